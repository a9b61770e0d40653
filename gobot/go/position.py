"""A position: the board with the rules and as much history as superko and the networks need."""

import numpy as np

from gobot.go.board import Board, clear, empty_sides, hash_after, is_suicide, place, play
from gobot.go.points import CELLS, EMPTY, PASS, SIDES, Move, sign_of
from gobot.go.rules import Ko
from gobot.jit import Array, Record, array, copy_prefix, copy_record, inline, kernel

HISTORY_LENGTH = 1024  # superko looks back this many moves

LEGAL, OCCUPIED, SUICIDE, KO, SUPERKO = range(5)

SIMPLE_KO, POSITIONAL_SUPERKO = int(Ko.SIMPLE), int(Ko.POSITIONAL)


class HistoryEntry(Record):
    """The situation before a move, and that move."""

    hash: int
    color: int
    move: Move


class Position(Record):
    board: Board
    earlier: Array = array(Board, 2)  # the boards before the last two moves, by parity of the move number
    ko_rule: int
    avoids_repetition: bool  # no earlier board is played again, whatever the ko rule that networks are told
    suicide: bool
    territory: bool
    removes_dead: bool
    komi: float  # with White's compensation for a handicap
    stones_placed: int  # Black's less White's, captured ones included: area less this is territory
    passes: int  # consecutive ones, up to the last move
    # How many of the last moves alternated, with no end of the game before the newest.
    alternating_moves: int
    ever_occupied: Array = array(np.uint8, CELLS)
    turns: Array = array(HistoryEntry, HISTORY_LENGTH)  # a ring, by move number


_TURN_BYTES = HistoryEntry.dtype.itemsize
_BEFORE_TURNS = Position.dtype.itemsize - HISTORY_LENGTH * _TURN_BYTES


@kernel
def start(position: Position, size: int) -> None:
    """Empty the board and the history, and keep the rules."""
    clear(position.board, size)
    position.stones_placed = position.passes = position.alternating_moves = 0
    for cell in range(CELLS):
        position.ever_occupied[cell] = False


@kernel
def set_up(position: Position, point: Move, color: int) -> None:
    place(position.board, point, color)
    position.ever_occupied[point] = True
    position.stones_placed += sign_of(color)


@inline
def copy_position(target: Position, source: Position) -> None:
    """Copy a position without its unused history entries, which can be half of its bytes."""
    copy_prefix(target, source, _BEFORE_TURNS + min(source.board.move_number, HISTORY_LENGTH) * _TURN_BYTES)


@inline
def turn_ago(position: Position, ago: int) -> HistoryEntry:
    return position.turns[(position.board.move_number - ago) % HISTORY_LENGTH]


@inline
def _history_count(position: Position) -> int:
    return min(position.board.move_number, HISTORY_LENGTH)


@kernel
def legality_under(position: Position, move: Move, color: int, ko_rule: int) -> int:
    """Return LEGAL if the move may be played under `ko_rule`, or else the reason why not."""
    board = position.board
    if move == PASS:
        return LEGAL
    if board.color[move] != EMPTY:
        return OCCUPIED
    if move == board.ko and color == board.to_play:
        return KO
    suicide = is_suicide(board, move, color)
    if suicide:
        joins = False
        for side in SIDES:
            joins |= board.color[move + side] == color
        if not (joins and position.suicide):
            return SUICIDE
    # A board with a stone where none has ever stood is new, which spares most moves the look back.
    if ko_rule != SIMPLE_KO and (suicide or position.ever_occupied[move] > 0):
        after = hash_after(board, move, color)
        for ago in range(1, _history_count(position) + 1):
            turn = turn_ago(position, ago)
            if turn.hash == after and (ko_rule == POSITIONAL_SUPERKO or turn.color != color):
                return SUPERKO
    return LEGAL


@kernel
def legality(position: Position, move: Move, color: int) -> int:
    """Return LEGAL if the move may be played, or else the reason why not."""
    ko_rule = POSITIONAL_SUPERKO if position.avoids_repetition else position.ko_rule
    return legality_under(position, move, color, ko_rule)


@inline
def is_plainly_legal(position: Position, point: Move) -> bool:
    """Return True for most legal points, much sooner than `legality`. False means only "not sure"."""
    return (position.ever_occupied[point] == 0) & (empty_sides(position.board, point) > 0)


@kernel
def passed_here_before(position: Position) -> bool:
    """Return whether the ko rule is simple and the player to move has passed on this board before.

    A second such pass ends a cycle, and so the game.
    """
    board = position.board
    if position.ko_rule == SIMPLE_KO:
        for ago in range(1, _history_count(position) + 1):
            turn = turn_ago(position, ago)
            if turn.move == PASS and turn.hash == board.hash and turn.color == board.to_play:
                return True
    return False


@kernel
def _is_third_repetition(position: Position) -> bool:
    seen = 1
    for ago in range(1, _history_count(position) + 1):
        turn = turn_ago(position, ago)
        if turn.move == PASS:
            break
        seen += turn.hash == position.board.hash and turn.color == position.board.to_play
    return seen >= 3


@kernel
def advance(position: Position, move: Move, color: int) -> None:
    """Play a pass or a move on an empty point, legal or not."""
    board = position.board
    if color != board.to_play:
        position.alternating_moves = position.passes = 0
    ends = move == PASS and (position.passes > 0 or passed_here_before(position))
    turn = turn_ago(position, 0)
    turn.hash, turn.color, turn.move = board.hash, color, move
    copy_record(position.earlier[board.move_number % 2], board)
    play(board, move, color)
    if move == PASS:
        position.passes += 1
    else:
        ends = (
            position.ko_rule == SIMPLE_KO
            and position.ever_occupied[move] > 0
            and _is_third_repetition(position)
        )
        position.passes = 0
        position.stones_placed += sign_of(color)
        position.ever_occupied[move] = True
    position.alternating_moves = 1 if ends else position.alternating_moves + 1
