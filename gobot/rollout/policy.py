"""The features of a position's moves, and the tree policy, which weighs all of them from scratch."""

import math

import numpy as np

from gobot.go.board import (
    Board,
    empty_sides,
    end_of,
    is_playable,
    liberties,
    liberties_after,
    new_neighbour,
    short_sides,
)
from gobot.go.points import CELLS, EMPTY, MAX_AREA, NOWHERE, ORIGIN, STRIDE, Move
from gobot.jit import Array, Record, array, inline, kernel, stack_array
from gobot.rollout.patterns import DIAMOND, diamond_for, shape_at, shape_for
from gobot.rollout.tables import (
    ANY_RESPONSE,
    DISTANCE,
    DISTANCES,
    NAKADE,
    NEIGHBOUR,
    NO_FEATURE,
    SAVES_ATARI,
    SELF_ATARI,
    Tables,
    slot_of,
)
from gobot.tactics.nakade import NO_SHAPE, nakade_after_capture
from gobot.tactics.reader import MOST_DEFENCES, list_defences

_MOST_MATCHES = 5 * MAX_AREA + 32 + 4 * MOST_DEFENCES + 1


class FeatureMatches(Record):
    """A list of (point, feature) pairs."""

    count: int
    point: Array = array(np.int16, _MOST_MATCHES)
    feature: Array = array(np.int32, _MOST_MATCHES)


@inline
def _add_match(matches: FeatureMatches, point: Move, feature: int) -> None:
    matches.point[matches.count], matches.feature[matches.count] = point, feature
    matches.count += 1


@inline
def _match_responses(board: Board, tables: Tables, matches: FeatureMatches) -> None:
    slot = slot_of(tables.answered_keys, diamond_for(board, board.last, board.to_play))
    for cell in range(12):
        point = board.last + DIAMOND[cell]
        if cell < 8 and board.color[point] == EMPTY:
            _add_match(matches, point, NEIGHBOUR + cell)
        if tables.response_features[slot, cell] != NO_FEATURE:
            _add_match(matches, point, ANY_RESPONSE)
            _add_match(matches, point, tables.response_features[slot, cell])


@inline
def match_tactics(board: Board, matches: FeatureMatches) -> None:
    """Start the list with the moves that save what the last move put in atari, and its capture's nakade."""
    matches.count = 0
    last, color = board.last, board.to_play
    if last <= NOWHERE or not (short_sides(board, last, color, 1) | board.just_captured):
        return
    for side in range(4):
        chain = new_neighbour(board, last, side)
        if board.color[chain] == color and liberties(board, chain) == 1:
            defences = stack_array(np.int16, MOST_DEFENCES)
            for move in defences[: list_defences(board, chain, defences)]:
                if liberties_after(board, move, color, 2) == 2:
                    _add_match(matches, move, SAVES_ATARI)
    shape, vital = nakade_after_capture(board)
    if shape != NO_SHAPE:
        _add_match(matches, vital, NAKADE + shape)


@inline
def _distance(point: Move, other: Move) -> int:
    manhattan = abs(point // STRIDE - other // STRIDE) + abs(point % STRIDE - other % STRIDE)
    return min(max(manhattan, 1), DISTANCES) - 1


@kernel
def match_all(board: Board, tables: Tables, matches: FeatureMatches) -> int:
    """List every feature of every playable move. Return how many, at the front, the rollout policy uses."""
    color = board.to_play
    match_tactics(board, matches)
    if board.last > NOWHERE:
        _match_responses(board, tables, matches)
    first_shape = matches.count
    for point in range(ORIGIN, end_of(board)):
        if is_playable(board, point, color):
            _add_match(matches, point, tables.shape_feature[shape_for(shape_at(board, point), color)])
    rollout_count = matches.count
    for point in matches.point[first_shape:rollout_count]:
        slot = slot_of(tables.diamond_keys, diamond_for(board, point, color))
        _add_match(matches, point, tables.diamond_features[slot])
        if empty_sides(board, point) < 2 and liberties_after(board, point, color, 2) == 1:
            _add_match(matches, point, SELF_ATARI)
        if board.last > NOWHERE:
            _add_match(matches, point, DISTANCE + _distance(point, board.last))
        if board.second_last > NOWHERE:
            _add_match(matches, point, DISTANCE + DISTANCES + _distance(point, board.second_last))
    return rollout_count


@kernel
def softmax(board: Board, matches: FeatureMatches, count: int, weights: Array, probabilities: Array) -> None:
    """Turn the first `count` matches into a probability for each cell, 0 where it cannot be played."""
    logits = stack_array(np.float32, CELLS)
    for i in range(count):
        logits[matches.point[i]] += weights[matches.feature[i]]
    total = 0.0
    for cell in range(CELLS):
        playable = is_playable(board, cell, board.to_play)
        probabilities[cell] = math.exp(min(logits[cell], np.float32(60))) if playable else 0.0
        total += probabilities[cell]
    if total > 0:
        for cell in range(CELLS):
            probabilities[cell] /= total


@kernel
def tree_policy(board: Board, tables: Tables, matches: FeatureMatches, probabilities: Array) -> None:
    match_all(board, tables, matches)
    softmax(board, matches, matches.count, tables.tree_weights, probabilities)
