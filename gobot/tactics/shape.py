"""What one move leaves behind, for the players that look no further."""

import numpy as np

from gobot.go.board import Board, end_of, liberties, play, short_sides
from gobot.go.points import BLACK, EMPTY, NOWHERE, ORIGIN, SIDES, WHITE, Move
from gobot.jit import Array, copy_record, kernel
from gobot.tactics.reader import Reader, capturing_move

# This must be enough for any ladder, since a reading that exceeds its budget calls the chain free.
LADDER_NODE_BUDGET = 5000


@kernel
def _count_after_each(board: Board, scratch: Board, moves: Array, counts: Array) -> None:
    for number, move in enumerate(moves):
        copy_record(scratch, board)
        play(scratch, move, board.to_play)
        for point in range(ORIGIN, end_of(scratch)):
            color = scratch.color[point]
            if color == EMPTY:
                for owner in (BLACK, WHITE):
                    for side in SIDES:
                        if scratch.color[point + side] == owner:
                            counts[number, 0 if owner == board.to_play else 2] += 1
                            break
            elif color >= BLACK and scratch.chain[point] == point:
                counts[number, 1 if color == board.to_play else 3] += 1


def liberties_and_chains_after(board: Board, moves: list[Move]) -> Array:
    """Return a row for each move: the mover's liberties and chains, then the opponent's.

    A liberty that several chains of one colour share counts once.
    """
    counts = np.zeros((len(moves), 4), np.int64)
    _count_after_each(board, Board(), np.array(moves, np.int64), counts)
    return counts


@kernel
def _is_still_caught(reader: Reader, scratch: Board, move: Move) -> bool:
    play(scratch, move, scratch.to_play)
    if scratch.just_captured or scratch.color[move] == EMPTY or liberties(scratch, move) > 2:
        return False
    return capturing_move(reader, scratch, move) != NOWHERE


def is_caught_after(board: Board, move: Move) -> bool:
    """Return whether a move captures nothing and leaves its own chain to be taken by force."""
    reader = Reader()
    reader.node_budget = LADDER_NODE_BUDGET
    return _is_still_caught(reader, board.clone(), move)


def is_failed_escape(board: Board, move: Move) -> bool:
    """Return whether a move extends a chain that is in atari, only to be caught all the same."""
    return bool(short_sides(board, move, board.to_play, 1)) and is_caught_after(board, move)
