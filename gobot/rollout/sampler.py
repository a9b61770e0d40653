"""The rollout policy, updated incrementally: a move changes the weights of only a few points."""

import numpy as np

from gobot.go.board import (
    NO_CHAIN,
    Board,
    both_liberties,
    liberties,
    new_neighbour,
    only_liberty,
    play,
)
from gobot.go.points import BLACK, CELLS, CORNERS, EMPTY, PASS, SIDES, Move
from gobot.jit import Array, Record, array, inline, kernel
from gobot.rollout.dice import Dice, uniform
from gobot.rollout.patterns import shape_at
from gobot.rollout.policy import Matches
from gobot.rollout.tables import Tables

_BLOCK = 16  # weights are totalled by block, so that a draw scans few of them
_BLOCKS = CELLS // _BLOCK + 1


class Sampler(Record):
    """Each point's weight from its 3x3 shape, for each colour (`color & 1`)."""

    total: Array = array(np.int64, 2)
    block_total: Array = array(np.int64, 2, _BLOCKS)
    weight: Array = array(np.int32, 2, CELLS)
    shape: Array = array(np.int32, CELLS)
    # A short list of points without repeats: the stale ones during a move, the answers during a draw.
    listed: int
    points: Array = array(np.int16, CELLS + 1)
    is_listed: Array = array(np.uint8, CELLS)
    answer_weight: Array = array(np.float64, CELLS)


@inline
def set_weight(sampler: Sampler, color: int, point: Move, weight: int) -> None:
    change = weight - sampler.weight[color & 1, point]
    sampler.weight[color & 1, point] = weight
    sampler.block_total[color & 1, point // _BLOCK] += change
    sampler.total[color & 1] += change


@inline
def reweigh(sampler: Sampler, board: Board, tables: Tables, point: Move) -> None:
    black = white = 0
    if board.color[point] == EMPTY:
        shape = shape_at(board, point)
        sampler.shape[point] = shape
        black, white = tables.shape_weight[shape, 0], tables.shape_weight[shape, 1]
    set_weight(sampler, BLACK, point, black)
    set_weight(sampler, BLACK ^ 1, point, white)


@kernel
def weigh_all(sampler: Sampler, board: Board, tables: Tables) -> None:
    for cell in range(CELLS):
        reweigh(sampler, board, tables, cell)


@inline
def _list_if(sampler: Sampler, point: Move, wanted: bool) -> None:
    # Without a branch, which the processor could not predict.
    new = np.int64(wanted) & ~np.int64(sampler.is_listed[point])
    sampler.points[sampler.listed] = point
    sampler.is_listed[point] |= new
    sampler.listed += int(new)


@inline
def _list_short_liberties(sampler: Sampler, board: Board, cell: int) -> None:
    """Shapes tell one and two liberties from more, so only such a chain's liberties can see it change."""
    if board.chain[cell] != NO_CHAIN and liberties(board, cell) <= 2:
        if liberties(board, cell) == 1:
            _list_if(sampler, only_liberty(board, cell), True)
        else:
            for liberty in both_liberties(board, cell):
                _list_if(sampler, liberty, True)


@kernel
def _list_captured(sampler: Sampler, board: Board, stone: Move) -> None:
    for _ in range(board.stones[stone]):
        _list_if(sampler, stone, True)
        for i in range(4):
            _list_if(sampler, stone + CORNERS[i], board.color[stone + CORNERS[i]] == EMPTY)
            _list_short_liberties(sampler, board, stone + SIDES[i])
        stone = board.next_stone[stone]


@kernel
def play_and_reweigh(sampler: Sampler, board: Board, tables: Tables, move: Move) -> None:
    """Play a move that is not suicide for the side to play, and bring the weights up to date."""
    color = board.to_play
    if move == PASS:
        play(board, move, color)
        return
    _list_if(sampler, move, True)
    for side in range(4):
        chain = new_neighbour(board, move, side)
        if board.color[chain] == color:
            _list_short_liberties(sampler, board, chain)
        elif board.color[chain] == color ^ 1 and liberties(board, chain) == 1:
            _list_captured(sampler, board, chain)
    play(board, move, color)
    for i in range(4):
        _list_if(sampler, move + SIDES[i], board.color[move + SIDES[i]] == EMPTY)
        _list_if(sampler, move + CORNERS[i], board.color[move + CORNERS[i]] == EMPTY)
        _list_short_liberties(sampler, board, move + SIDES[i])
    for i in range(sampler.listed):
        sampler.is_listed[sampler.points[i]] = False
        reweigh(sampler, board, tables, sampler.points[i])
    sampler.listed = 0


@kernel
def _draw_unlisted(sampler: Sampler, color: int, ticket: int) -> Move:
    weights, block_totals = sampler.weight[color & 1], sampler.block_total[color & 1]
    for i in range(sampler.listed):
        block_totals[sampler.points[i] // _BLOCK] -= weights[sampler.points[i]]
    block = 0
    while ticket >= block_totals[block]:
        ticket -= block_totals[block]
        block += 1
    for i in range(sampler.listed):
        block_totals[sampler.points[i] // _BLOCK] += weights[sampler.points[i]]
    point = block * _BLOCK - 1
    while ticket >= 0:
        point += 1
        ticket -= 0 if sampler.is_listed[point] else weights[point]
    return point


@kernel
def draw(sampler: Sampler, tables: Tables, answers: Matches, color: int, dice: Dice) -> Move:
    """Draw a move in proportion to its shape's weight times its answering features'. PASS if none is left."""
    weights = sampler.weight[color & 1]
    for i in range(answers.count):
        _list_if(sampler, answers.point[i], True)
        sampler.answer_weight[answers.point[i]] = weights[answers.point[i]]
    for i in range(answers.count):
        sampler.answer_weight[answers.point[i]] *= tables.rollout_factors[answers.feature[i]]
    elsewhere, nearby = sampler.total[color & 1], 0.0
    for i in range(sampler.listed):
        elsewhere -= weights[sampler.points[i]]
        nearby += sampler.answer_weight[sampler.points[i]]

    move, ticket = PASS, uniform(dice) * (elsewhere + nearby)
    if ticket < elsewhere:
        move = _draw_unlisted(sampler, color, int(ticket))
    else:
        for i in range(sampler.listed):
            if ticket >= elsewhere and sampler.answer_weight[sampler.points[i]] > 0:
                move = sampler.points[i]
                ticket -= sampler.answer_weight[move]
    for i in range(sampler.listed):
        sampler.is_listed[sampler.points[i]] = False
    sampler.listed = 0
    return move
