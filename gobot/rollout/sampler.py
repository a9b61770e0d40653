"""The rollout policy, updated incrementally: a move changes the weights of only a few points.

A move updates shapes at once, and only prefetches their weights, which are seldom cached. They are put in
place when a draw needs them. This is the engine's innermost loop. Where it can, it does a little needless
work to avoid a branch.
"""

import numpy as np

from gobot.go.board import Board, both_liberties, first_side, liberties, new_neighbour, play, short_sides
from gobot.go.points import CELLS, CORNERS, EMPTY, NOWHERE, ORIGIN, PASS, SIDES, Move
from gobot.jit import Array, Record, array, inline, kernel
from gobot.rollout.patterns import DIAMOND, cell_code, diamond_for, shape_at
from gobot.rollout.policy import FeatureMatches, match_tactics
from gobot.rollout.rng import Rng, uniform
from gobot.rollout.tables import (
    NO_RESPONSE,
    Tables,
    find_row,
    prefetch_row,
    prefetch_weights,
    response_factor,
    shape_weights,
)

_BLOCK_BITS = 4  # weights are totalled in blocks of cells, so that a draw scans few of them
_BLOCK = 1 << _BLOCK_BITS
_BLOCKS = CELLS // _BLOCK + 1
_ANSWERS = 16  # the diamond round the last move, and up to four rescues or nakade points beyond it


class Sampler(Record):
    """Each point's weights from its 3x3 shape, as a pair in one word: Black's low, and White's high."""

    totals: int
    diamond: int  # round the last move
    row: int  # where the search for its responses begins
    block_totals: Array = array(np.int64, _BLOCKS)
    weights: Array = array(np.int64, _BLOCKS * _BLOCK)
    shape: Array = array(np.int32, CELLS)  # up to date for empty points
    answers: Array = array(np.int32, _ANSWERS)
    factors: Array = array(np.float32, _ANSWERS)
    running_total: Array = array(np.float32, _ANSWERS)
    stale_count: int
    stale: Array = array(np.int16, 16 * CELLS)  # points whose weights are out of date, some more than once


@inline
def _weight_for(pair: int, color: int) -> int:
    return pair >> 32 * (color & 1) & 0xFFFFFFFF


@inline
def _current_weights(sampler: Sampler, board: Board, tables: Tables, cell: int) -> int:
    is_empty = board.color[cell] == EMPTY
    return is_empty * shape_weights(tables, is_empty * sampler.shape[cell])


@inline
def can_be_drawn(sampler: Sampler, board: Board, tables: Tables, point: Move) -> bool:
    """Return whether a point's shape has a weight above zero for the side to play."""
    return _weight_for(_current_weights(sampler, board, tables, point), board.to_play) > 0


@inline
def _set_weights(sampler: Sampler, cell: int, pair: int) -> None:
    change = pair - sampler.weights[cell]
    sampler.weights[cell] = pair
    sampler.block_totals[cell >> _BLOCK_BITS] += change
    sampler.totals += change


@inline
def _mark_stale(sampler: Sampler, point: Move, wanted: bool) -> None:
    sampler.stale[sampler.stale_count] = point
    sampler.stale_count += wanted


@inline
def rule_out(sampler: Sampler, point: Move) -> None:
    """Keep a point from being drawn until the weights are next brought up to date."""
    _set_weights(sampler, point, 0)
    _mark_stale(sampler, point, True)


@inline
def reweigh(sampler: Sampler, board: Board, tables: Tables) -> None:
    for i in range(sampler.stale_count):
        _set_weights(sampler, sampler.stale[i], _current_weights(sampler, board, tables, sampler.stale[i]))
    sampler.stale_count = 0


@inline
def _prefetch_responses(sampler: Sampler, board: Board, tables: Tables) -> None:
    sampler.diamond = diamond_for(board, board.last, board.to_play) if board.last > NOWHERE else 0
    sampler.row = prefetch_row(tables, sampler.diamond)


@kernel
def weigh_all(sampler: Sampler, board: Board, tables: Tables) -> None:
    _prefetch_responses(sampler, board, tables)
    sampler.totals = sampler.stale_count = 0
    for block in range(_BLOCKS):
        sampler.block_totals[block] = 0
    for cell in range(CELLS):
        sampler.weights[cell] = 0
        _mark_stale(sampler, cell, board.color[cell] == EMPTY)
    for i in range(sampler.stale_count):
        sampler.shape[sampler.stale[i]] = shape_at(board, sampler.stale[i])
        prefetch_weights(tables, sampler.shape[sampler.stale[i]])
    reweigh(sampler, board, tables)


@inline
def _mark_short_liberties(sampler: Sampler, board: Board, stone: Move) -> None:
    """Mark a chain's liberties as stale if it has at most two, since shapes tell no higher counts apart."""
    if liberties(board, stone) <= 2:
        first, second = both_liberties(board, stone)
        _mark_stale(sampler, first, first != 0)
        _mark_stale(sampler, second, True)


@inline
def _mark_adjacent_chains(sampler: Sampler, board: Board, point: Move, sides: int) -> None:
    while sides:
        _mark_short_liberties(sampler, board, point + first_side(sides))
        sides &= sides - 1


@kernel
def _mark_captured(sampler: Sampler, board: Board, stone: Move) -> None:
    """Mark as stale the points whose shapes will change when a chain is captured."""
    for _ in range(board.stones[stone]):
        _mark_stale(sampler, stone, True)
        for corner in CORNERS:
            _mark_stale(sampler, stone + corner, board.color[stone + corner] == EMPTY)
        _mark_adjacent_chains(sampler, board, stone, short_sides(board, stone, board.to_play, 2))
        stone = board.next_stone[stone]


@inline
def _add_to_shape(sampler: Sampler, board: Board, tables: Tables, cell: int, bits: int) -> None:
    is_empty = board.color[cell] == EMPTY
    sampler.shape[cell] |= bits
    prefetch_weights(tables, is_empty * sampler.shape[cell])
    _mark_stale(sampler, cell, is_empty)


@inline
def play_and_reshape(sampler: Sampler, board: Board, tables: Tables, move: Move) -> None:
    """Play a move for the side to play, and update the shapes. The move must not be suicide."""
    color = board.to_play
    if sampler.stale_count > CELLS:  # A long run of moves without a draw would overflow the list.
        reweigh(sampler, board, tables)
    first_changed = sampler.stale_count
    if move != PASS:
        _mark_adjacent_chains(sampler, board, move, short_sides(board, move, color, 2))
        if short_sides(board, move, color ^ 1, 1):
            for side in range(4):
                chain = new_neighbour(board, move, side)
                if board.color[chain] == color ^ 1 and liberties(board, chain) == 1:
                    _mark_captured(sampler, board, chain)
    play(board, move, color)
    _prefetch_responses(sampler, board, tables)
    if move == PASS:
        return
    _set_weights(sampler, move, 0)
    _mark_short_liberties(sampler, board, move)
    _mark_adjacent_chains(sampler, board, move, short_sides(board, move, color ^ 1, 2))
    for i in range(first_changed, sampler.stale_count):
        sampler.shape[sampler.stale[i]] = shape_at(board, sampler.stale[i])
        prefetch_weights(tables, sampler.shape[sampler.stale[i]])
    # The eight cells round the stone each see it from the opposite direction.
    code = cell_code(board, move)
    for i in range(4):
        _add_to_shape(sampler, board, tables, move + SIDES[3 - i], code << 3 * i)
        _add_to_shape(sampler, board, tables, move + CORNERS[3 - i], color << 12 + 2 * i)


@inline
def prepare_draw(
    sampler: Sampler, board: Board, tables: Tables, tactics: FeatureMatches, responses: bool
) -> None:
    """Bring the weights up to date, and list the answers to the last move with their features' factors."""
    answering = board.last > NOWHERE
    reweigh(sampler, board, tables)
    match_tactics(board, tactics)
    row = find_row(tables, sampler.diamond, sampler.row) if responses else NO_RESPONSE
    for i in range(_ANSWERS):
        sampler.factors[i] = response_factor(tables, row, i) if i < 12 else 1
    for i in range(_ANSWERS):
        sampler.answers[i] = answering * (board.last + DIAMOND[i]) if i < 12 else PASS
    for i in range(tactics.count):
        for place in range(_ANSWERS):
            if sampler.answers[place] == tactics.point[i] or sampler.answers[place] == PASS:
                sampler.answers[place] = tactics.point[i]
                sampler.factors[place] *= tables.rollout_factors[tactics.feature[i]]
                break


@inline
def _point_for(sampler: Sampler, color: int, sample: int) -> Move:
    block = ORIGIN >> _BLOCK_BITS
    while sample >= _weight_for(sampler.block_totals[block], color):
        sample -= _weight_for(sampler.block_totals[block], color)
        block += 1
    point = first = block << _BLOCK_BITS
    for cell in range(_BLOCK):
        sample -= _weight_for(sampler.weights[first + cell], color)
        point += sample >= 0
    return point


@inline
def draw(sampler: Sampler, color: int, rng: Rng) -> Move:
    """Return a move drawn in proportion to its weight, times its factor if it is an answer.

    Return PASS if no point has any weight.
    """
    total = _weight_for(sampler.totals, color)
    if total == 0:
        return PASS
    answering = np.float32(0)
    for i in range(_ANSWERS):
        answering += np.float32(_weight_for(sampler.weights[sampler.answers[i]], color)) * sampler.factors[i]
        sampler.running_total[i] = answering
    while True:
        sample = uniform(rng) * (answering + total)
        if sample < answering:
            passed = 0
            for i in range(_ANSWERS):
                passed += sampler.running_total[i] <= sample
            return sampler.answers[passed]
        point = _point_for(sampler, color, min(int(sample - answering), total - 1))
        is_answer = False
        for i in range(_ANSWERS):
            is_answer |= sampler.answers[i] == point
        if not is_answer:  # An answer's weight was counted above, so it is not drawn here.
            return point
