"""Correcting an evaluation by the ownership that reading has established.

Each leaf is corrected by its own error, so a move gains nothing by changing the network's mind about a group.
"""

import math
from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from gobot.go.points import Move, all_points, move_at, owner_sign
from gobot.jit import Array, inline, kernel
from gobot.search.params import LEAD_SCALE
from gobot.search.tree import Tree

Owned = TypeVar("Owned", float, Array)


def corrected_ownership(ownership: Owned, share: Owned) -> Owned:
    """Return Black's ownership, moved by a share of the way towards the owner that the share's sign names."""
    return share + (1 - abs(share)) * ownership


_corrected = inline(corrected_ownership)


@inline
def _change(share: float, ownership: float) -> float:
    return _corrected(ownership, share) - ownership


def shares_of(known: Mapping[Move, float], size: int) -> Array:
    """Return each point's share in reading order, which is 0 where nothing is known."""
    return np.array([known.get(point, 0.0) for point in all_points(size)], np.float32)


@inline
def _shifted_value(value: float, lead: float, shift: float, size: int) -> float:
    """Return the value that goes with `shift` more points of lead.

    A large shift goes by the new lead alone, since a saturated value says nothing about it.
    """
    scale = LEAD_SCALE * size
    excess = math.atanh(min(max(value, -0.9999), 0.9999)) - lead / scale
    return math.tanh((lead + shift) / scale + excess * math.exp(-abs(shift) / scale))


@kernel
def correct_evaluation(
    tree: Tree, value: float, lead: float, ownership: Array, sign: int
) -> tuple[float, float]:
    """Return the corrected value and lead. They and `ownership` are for the player whose sign is given."""
    shift = 0.0
    for index in range(tree.position.board.size**2 if tree.has_known else 0):
        shift += sign * _change(tree.known_shares[index], sign * ownership[index])
    if not shift:
        return value, lead
    return _shifted_value(value, lead, shift, tree.position.board.size), lead + shift


@kernel
def playout_shift(tree: Tree, owner: Array) -> float:
    """Return the points by which Black's lead in a playout with these final owners is to be corrected."""
    shift, size = 0.0, tree.position.board.size
    for index in range(size * size if tree.has_known else 0):
        shift += _change(tree.known_shares[index], owner_sign(owner[move_at(index, size)]))
    return shift
