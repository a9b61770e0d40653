"""The rollout policy, updated incrementally: a move changes the weights of only a few points.

This is the engine's innermost loop. Where it can, it does a little needless work to avoid a branch.
"""

import numpy as np

from gobot.go.board import Board, both_liberties, first_side, liberties, new_neighbour, play, short_sides
from gobot.go.points import CELLS, CORNERS, EMPTY, NOWHERE, ORIGIN, PASS, SIDES, Move
from gobot.jit import Array, Record, array, inline, kernel, prefetch
from gobot.rollout.dice import Dice, uniform
from gobot.rollout.patterns import DIAMOND, diamond_for, look_of, shape_at
from gobot.rollout.policy import Matches
from gobot.rollout.tables import NO_RESPONSE, ROW, Tables, home_of, slot_of

_BLOCK_BITS = 4  # weights are totalled in blocks of cells, so that a draw scans few of them
_BLOCK = 1 << _BLOCK_BITS
_BLOCKS = CELLS // _BLOCK + 1


class Sampler(Record):
    """Each point's weights from its 3x3 shape, as a pair in one word: Black's low, and White's high."""

    totals: int
    block_totals: Array = array(np.int64, _BLOCKS)
    weights: Array = array(np.int64, _BLOCKS * _BLOCK)
    shape: Array = array(np.int32, CELLS)  # up to date for empty points
    diamond: int  # round the last move, for the side to play
    # A list of points: those made stale by a move, and then those that answer it.
    listed: int
    points: Array = array(np.int16, 13 * CELLS)
    factors: Array = array(np.float32, CELLS)
    running_total: Array = array(np.float64, CELLS)


@inline
def _half(pair: int, color: int) -> int:
    return pair >> 32 * (color & 1) & 0xFFFFFFFF


@inline
def weight_of(sampler: Sampler, point: Move, color: int) -> int:
    return _half(sampler.weights[point], color)


@inline
def _set_weights(sampler: Sampler, cell: int, pair: int) -> None:
    change = pair - sampler.weights[cell]
    sampler.weights[cell] = pair
    sampler.block_totals[cell >> _BLOCK_BITS] += change
    sampler.totals += change


@inline
def rule_out(sampler: Sampler, point: Move) -> None:
    """Until the point is reweighed."""
    _set_weights(sampler, point, 0)


@inline
def _set_shape(sampler: Sampler, board: Board, tables: Tables, cell: int, shape: int) -> None:
    sampler.shape[cell] = shape
    is_empty = board.color[cell] == EMPTY
    _set_weights(sampler, cell, is_empty * tables.shape_weights[is_empty * shape])


@inline
def reweigh(sampler: Sampler, board: Board, tables: Tables, point: Move) -> None:
    _set_shape(sampler, board, tables, point, shape_at(board, point))


@inline
def _note_last_move(sampler: Sampler, board: Board, tables: Tables) -> None:
    """Send for its responses at once. They are far out in memory, and arrive while other work is done."""
    if board.last > NOWHERE:
        sampler.diamond = diamond_for(board, board.last, board.to_play)
        home = home_of(tables.answered_keys, sampler.diamond)
        prefetch(tables.answered_keys, home)
        prefetch(tables.response_factors, home * ROW)


@kernel
def weigh_all(sampler: Sampler, board: Board, tables: Tables) -> None:
    for cell in range(CELLS):
        _set_shape(sampler, board, tables, cell, shape_at(board, cell) if board.color[cell] == EMPTY else 0)
    _note_last_move(sampler, board, tables)


@inline
def _list_if(sampler: Sampler, point: Move, wanted: bool) -> None:
    sampler.points[sampler.listed] = point
    sampler.listed += wanted


@inline
def _list_short_liberties(sampler: Sampler, board: Board, stone: Move) -> None:
    """Shapes tell one and two liberties from more, so only such a chain's liberties can see it change."""
    if liberties(board, stone) <= 2:
        first, second = both_liberties(board, stone)
        _list_if(sampler, first, first != 0)
        _list_if(sampler, second, True)


@inline
def _list_round(sampler: Sampler, board: Board, point: Move, sides: int) -> None:
    while sides:
        _list_short_liberties(sampler, board, point + first_side(sides))
        sides &= sides - 1


@kernel
def _list_captured(sampler: Sampler, board: Board, stone: Move) -> None:
    """List the points that will see a chain go."""
    for _ in range(board.stones[stone]):
        _list_if(sampler, stone, True)
        for i in range(4):
            _list_if(sampler, stone + CORNERS[i], board.color[stone + CORNERS[i]] == EMPTY)
            if board.color[stone + SIDES[i]] == board.to_play:
                _list_short_liberties(sampler, board, stone + SIDES[i])
        stone = board.next_stone[stone]


@kernel
def play_and_reweigh(sampler: Sampler, board: Board, tables: Tables, move: Move) -> None:
    """Play a move that is not suicide for the side to play, and bring the weights up to date."""
    color = board.to_play
    if move == PASS:
        play(board, move, color)
        return
    sampler.listed = 0
    _list_round(sampler, board, move, short_sides(board, move, color, 2))
    if short_sides(board, move, color ^ 1, 1):
        for side in range(4):
            chain = new_neighbour(board, move, side)
            if board.color[chain] == color ^ 1 and liberties(board, chain) == 1:
                _list_captured(sampler, board, chain)
    play(board, move, color)
    _note_last_move(sampler, board, tables)

    # The eight cells round the stone each see it from the opposite direction.
    _set_shape(sampler, board, tables, move, 0)
    look = look_of(board, move)
    for i in range(4):
        side, corner = move + SIDES[3 - i], move + CORNERS[3 - i]
        _set_shape(sampler, board, tables, side, sampler.shape[side] | look << 3 * i)
        _set_shape(sampler, board, tables, corner, sampler.shape[corner] | color << 12 + 2 * i)
    _list_short_liberties(sampler, board, move)
    _list_round(sampler, board, move, short_sides(board, move, color ^ 1, 2))
    for i in range(sampler.listed):
        reweigh(sampler, board, tables, sampler.points[i])


@kernel
def list_answers(sampler: Sampler, board: Board, tables: Tables, tactics: Matches, responses: bool) -> None:
    """List the moves that answer the last one, each with the factor that its features put on its weight."""
    sampler.listed = 0
    if board.last <= NOWHERE:
        return
    slot = slot_of(tables.answered_keys, sampler.diamond) if responses else NO_RESPONSE
    for cell in range(12):
        sampler.points[cell], sampler.factors[cell] = (
            board.last + DIAMOND[cell],
            tables.response_factors[slot, cell],
        )
    sampler.listed = 12
    for i in range(tactics.count):
        place = 0
        while place < sampler.listed and sampler.points[place] != tactics.point[i]:
            place += 1
        if place == sampler.listed:
            sampler.factors[place] = 1.0
            _list_if(sampler, tactics.point[i], True)
        sampler.factors[place] *= tables.rollout_factors[tactics.feature[i]]


@inline
def _point_for(sampler: Sampler, color: int, ticket: int) -> Move:
    block = ORIGIN >> _BLOCK_BITS
    while ticket >= _half(sampler.block_totals[block], color):
        ticket -= _half(sampler.block_totals[block], color)
        block += 1
    point = first = block << _BLOCK_BITS
    for cell in range(first, first + _BLOCK):
        ticket -= weight_of(sampler, cell, color)
        point += ticket >= 0
    return point


@kernel
def draw(sampler: Sampler, color: int, dice: Dice) -> Move:
    """Draw a move in proportion to its weight, times its factor if it is listed. PASS if none is left."""
    total = _half(sampler.totals, color)
    if total == 0:
        return PASS
    answering = 0.0
    for i in range(sampler.listed):
        answering += weight_of(sampler, sampler.points[i], color) * sampler.factors[i]
        sampler.running_total[i] = answering
    while True:
        ticket = uniform(dice) * (answering + total)
        if ticket < answering:
            passed = 0
            for i in range(sampler.listed):
                passed += sampler.running_total[i] <= ticket
            return sampler.points[passed]
        point = _point_for(sampler, color, min(int(ticket - answering), total - 1))
        is_listed = False
        for i in range(sampler.listed):
            is_listed |= sampler.points[i] == point
        if not is_listed:  # a listed point has had its chance already
            return point
