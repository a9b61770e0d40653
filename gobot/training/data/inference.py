"""Evaluating batches of positions with a network, without a search."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gobot.features.ladders import new_ladders
from gobot.features.planes import Inputs, encode
from gobot.features.symmetry import SYMMETRIES
from gobot.go.board import is_playable
from gobot.go.points import MAX_AREA, move_at
from gobot.go.position import LEGAL, Position, legality
from gobot.jit import Array, kernel
from gobot.network.backend import Answers, Backend
from gobot.rollout.patterns import is_sensible, shape_at, shape_for


class InputBatch(NamedTuple):
    """Positions of one size, a row for each."""

    size: int
    planes: Array
    globals: Array
    legal: Array  # each point in reading order, then the pass
    sensible: Array  # the legal points that fill no true eye, and the pass only where there are none


@kernel
def _mark_moves(position: Position, legal: Array, sensible: Array) -> None:
    board, color, area = position.board, position.board.to_play, position.board.size**2
    legal[area] = sensible[area] = True
    for index in range(area):
        point = move_at(index, board.size)
        legal[index] = is_playable(board, point, color) and legality(position, point, color) == LEGAL
        sensible[index] = legal[index] and is_sensible(shape_for(shape_at(board, point), color))
        sensible[area] &= not sensible[index]


_ladders = functools.cache(new_ladders)


def encode_batch(positions: Iterable[Position]) -> InputBatch:
    """Return the network inputs and move masks of one or more positions of the same size."""
    rows = []
    for position in positions:
        size, inputs = position.board.size, Inputs()
        encode(position, _ladders(), inputs)
        legal, sensible = np.zeros((2, size * size + 1), np.bool_)
        _mark_moves(position, legal, sensible)
        rows.append((inputs.planes[: size * size], inputs.globals, legal, sensible))
    return InputBatch(size, *map(np.stack, zip(*rows, strict=True)))


def evaluate_batch(backend: Backend, inputs: InputBatch, rng: np.random.Generator) -> Answers:
    """Return the network's outputs, evaluating each position under a random symmetry."""
    count, batch = len(inputs.planes), backend.runner.batch * (MAX_AREA // inputs.size**2)
    columns = inputs.planes, inputs.globals, rng.integers(SYMMETRIES, size=count)
    started = [
        backend.start(inputs.size, *(column[first : first + batch] for column in columns))
        for first in range(0, count, batch)
    ]
    return Answers(*map(np.concatenate, zip(*(collect() for collect in started), strict=True)))


def move_probabilities(log_policy: Array, allowed: Array, temperature: float = 1.0) -> Array:
    """Return the softmax of the policy over the allowed moves, at a temperature."""
    logits = np.where(allowed, log_policy / temperature, -np.inf)
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)
