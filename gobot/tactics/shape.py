"""What one move leaves behind, for the players that look no further."""

import numpy as np

from gobot.go.board import Board, end_of, liberties, play, short_sides
from gobot.go.points import BLACK, EMPTY, NOWHERE, ORIGIN, SIDES, WHITE, Move
from gobot.jit import Array, copy_record, kernel
from gobot.tactics.reader import Reader, capturing_move

# Room for any ladder: a reading that runs out of patience calls the chain free.
LADDER_NODE_BUDGET = 5000


@kernel
def _count_after_each(board: Board, desk: Board, moves: Array, counts: Array) -> None:
    for number, move in enumerate(moves):
        copy_record(desk, board)
        play(desk, move, board.to_play)
        for point in range(ORIGIN, end_of(desk)):
            color = desk.color[point]
            if color == EMPTY:
                for owner in (BLACK, WHITE):
                    for side in SIDES:
                        if desk.color[point + side] == owner:
                            counts[number, 0 if owner == board.to_play else 2] += 1
                            break
            elif color >= BLACK and desk.chain[point] == point:
                counts[number, 1 if color == board.to_play else 3] += 1


def liberties_and_chains_after(board: Board, moves: list[Move]) -> Array:
    """A row for each move: the mover's liberties and chains, then the opponent's.

    A liberty that several chains of one colour share counts once.
    """
    counts = np.zeros((len(moves), 4), np.int64)
    _count_after_each(board, Board(), np.array(moves, np.int64), counts)
    return counts


@kernel
def _is_still_caught(reader: Reader, desk: Board, move: Move) -> bool:
    play(desk, move, desk.to_play)
    if desk.just_captured or desk.color[move] == EMPTY or liberties(desk, move) > 2:
        return False
    return capturing_move(reader, desk, move) != NOWHERE


def is_caught_after(board: Board, move: Move) -> bool:
    """Whether a move that captures nothing leaves its own chain to be taken by force."""
    reader = Reader()
    reader.node_budget = LADDER_NODE_BUDGET
    return _is_still_caught(reader, board.clone(), move)


def runs_in_vain(board: Board, move: Move) -> bool:
    """Whether a move extends a chain that is in atari, only to be caught all the same."""
    return bool(short_sides(board, move, board.to_play, 1)) and is_caught_after(board, move)
