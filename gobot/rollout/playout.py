"""A playout: the rest of the game, played by the reader, good replies and the rollout policy."""

import numpy as np

from gobot.go.areas import mark_area
from gobot.go.board import Board, end_of, liberties_after, short_sides, touches
from gobot.go.points import CELLS, MAX_AREA, NOWHERE, ORIGIN, PASS, STRIDE, Move, owner_sign
from gobot.jit import Array, Record, array, copy_record, inline, kernel
from gobot.rollout.policy import FeatureMatches
from gobot.rollout.replies import Replies, as_reply, good_reply, prefetch_reply
from gobot.rollout.rng import Rng
from gobot.rollout.sampler import (
    Sampler,
    can_be_drawn,
    draw,
    play_and_reshape,
    prepare_draw,
    rule_out,
    weigh_all,
)
from gobot.rollout.stone_age import TACTICS, StoneAge, is_prehistoric, patterns_apply, tactical_reply
from gobot.rollout.tables import Tables
from gobot.tactics.nakade import is_wasteful_self_atari
from gobot.tactics.reader import Reader

LONGEST = 3  # in boardfuls of moves; playouts know no superko, so this is what ends a triple ko
READER_NODE_BUDGET = 200  # enough for a ladder across the board, with a few branches


class Playout(Record):
    """One process's working space for playouts."""

    board: Board
    sampler: Sampler
    tactics: FeatureMatches
    reader: Reader
    age: StoneAge
    rng: Rng
    guarded: Move  # a stone whose chain never goes into atari by its own move, or 0
    length: int
    line: Array = array(np.int32, LONGEST * MAX_AREA + 2)  # the moves, as replies
    owner: Array = array(np.uint8, CELLS)  # at the end of the last playout


def new_playout(seed: int, stone_age: int = TACTICS) -> Playout:
    playout = Playout()
    playout.rng.state = int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])
    playout.age.mode = stone_age
    playout.reader.node_budget = READER_NODE_BUDGET
    return playout


@kernel
def _gives_up_guarded(playout: Playout, move: Move) -> bool:
    """Return whether a move puts the guarded chain into atari and captures nothing.

    A small chain in seki looks like a nakade sacrifice, so a playout without the guard gives it away.
    """
    board, stone, color = playout.board, playout.guarded, playout.board.to_play
    return (
        board.color[stone] == color
        and is_prehistoric(playout.age, board, stone)
        and touches(board, move, board.chain[stone])
        and not short_sides(board, move, color ^ 1, 1)
        and liberties_after(board, move, color, 2) < 2
    )


@inline
def _is_acceptable(playout: Playout, move: Move, hopeless: Move) -> bool:
    board = playout.board
    if playout.guarded and _gives_up_guarded(playout, move):
        return False
    return move != board.ko and move != hopeless and not is_wasteful_self_atari(board, move, board.to_play)


@inline
def choose_move(playout: Playout, tables: Tables, replies: Replies) -> Move:
    """Return the reader's urgent move, or else the last good reply, or else a draw from the policy."""
    board, sampler, color = playout.board, playout.sampler, playout.board.to_play
    urgent, hopeless = tactical_reply(playout.age, playout.reader, board)
    if urgent != NOWHERE and can_be_drawn(sampler, board, tables, urgent):
        return urgent
    with_patterns = patterns_apply(playout.age, board)
    if with_patterns:
        reply = good_reply(replies, sampler, board)
        if reply != NOWHERE and _is_acceptable(playout, reply, hopeless):
            return reply
    prepare_draw(sampler, board, tables, playout.tactics, with_patterns)
    while True:
        move = draw(sampler, color, playout.rng)
        if move == PASS or _is_acceptable(playout, move, hopeless):
            return move
        rule_out(sampler, move)


@kernel
def begin(playout: Playout, tables: Tables, start: Board) -> None:
    copy_record(playout.board, start)
    weigh_all(playout.sampler, playout.board, tables)
    playout.age.start_move = start.move_number
    playout.line[0], playout.line[1], playout.length = start.second_last, start.last, 2


@kernel
def play_out(playout: Playout, tables: Tables, replies: Replies, start: Board) -> int:
    """Play from `start` to the end, and return Black's area less White's."""
    begin(playout, tables, start)
    board, passes = playout.board, 0
    while passes < 2 and playout.length - 2 < LONGEST * board.size**2:
        move = choose_move(playout, tables, replies)
        # A player who passes only because of a ko has not finished.
        passes = passes + 1 if move == PASS and board.ko == NOWHERE else 0
        playout.line[playout.length] = as_reply(playout.sampler, move)
        playout.length += 1
        prefetch_reply(replies, board, move)
        play_and_reshape(playout.sampler, board, tables, move)
    mark_area(board, playout.owner)
    lead = 0
    for point in range(ORIGIN, end_of(board)):
        lead += owner_sign(playout.owner[point])
    return lead


@kernel
def add_ownership(playout: Playout, totals: Array) -> None:
    """Add the last playout's final owners to `totals`, in reading order: 1 for Black, -1 for White."""
    size = playout.board.size
    for y in range(size):
        for x in range(size):
            totals[y * size + x] += owner_sign(playout.owner[ORIGIN + y * STRIDE + x])


def mean_ownership(playout: Playout, tables: Tables, board: Board, playouts: int) -> Array:
    """Return each point's mean owner, from 1 for Black to -1 for White, over independent playouts."""
    totals, no_replies = np.zeros(board.size**2, np.float32), Replies()
    for _ in range(playouts):
        play_out(playout, tables, no_replies, board)
        add_ownership(playout, totals)
    return totals / playouts
