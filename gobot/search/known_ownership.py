"""Correcting an evaluation by the ownership that reading has established.

Each leaf is corrected by its own error, so a move gains nothing by changing the network's mind about a group.
"""

import math

import numpy as np

from gobot.go.points import BLACK, WHITE, move_at
from gobot.jit import Array, inline, kernel
from gobot.search.params import LEAD_SCALE
from gobot.search.tree import Tree


@inline
def _change(share: float, ownership: float) -> float:
    """Return what moves Black's ownership by a share of the way towards the owner that its sign names."""
    return share - abs(share) * ownership


def corrected_ownership(ownership: Array, shares: Array) -> Array:
    """Return a board's ownership after the same change at each point. Both are in reading order."""
    return np.asarray(ownership + shares - np.abs(shares) * ownership)


def known_shares(tree: Tree) -> Array:
    """Return a tree's share for each point, in reading order."""
    shares = np.zeros(tree.position.board.size**2, np.float32)
    shares[tree.known_indices[: tree.known_count]] = tree.known_shares[: tree.known_count]
    return shares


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
    for i in range(tree.known_count):
        shift += sign * _change(tree.known_shares[i], sign * ownership[tree.known_indices[i]])
    if not shift:
        return value, lead
    return _shifted_value(value, lead, shift, tree.position.board.size), lead + shift


@kernel
def playout_shift(tree: Tree, owner: Array) -> float:
    """Return the points by which Black's lead in a playout with these final owners is to be corrected."""
    shift = 0.0
    for i in range(tree.known_count):
        color = owner[move_at(tree.known_indices[i], tree.position.board.size)]
        shift += _change(tree.known_shares[i], (color == BLACK) - (color == WHITE))
    return shift
