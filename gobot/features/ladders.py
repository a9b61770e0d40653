"""The ladders on a board, as a network is shown them.

A position's inputs hold those of its last three boards, two of which the search has usually just seen.
"""

import numpy as np

from gobot.go.board import ZOBRIST, Board, both_liberties, end_of, liberties
from gobot.go.points import EDGE, EMPTY, MAX_AREA, ORIGIN, index_of
from gobot.jit import Array, Record, array, kernel
from gobot.tactics.reader import Reader, atari_captures, cannot_escape

PATIENCE = 25_000
REMEMBERED = 1 << 12  # boards

# Bits of a mark. The attack on a chain of some colour is ATTACK_ON << (color & 1).
LADDERED, ATTACK_ON = 1, 2


class Chart(Record):
    key: int
    marks: Array = array(np.uint8, MAX_AREA)  # in reading order


class Ladders(Record):
    reader: Reader
    charts: Array = array(Chart, REMEMBERED)


def new_ladders() -> Ladders:
    ladders = Ladders()
    ladders.reader.patience = PATIENCE
    return ladders


@kernel
def _mark(reader: Reader, board: Board, marks: Array) -> None:
    for index in range(MAX_AREA):
        marks[index] = 0
    for chain in range(ORIGIN, end_of(board)):
        if board.chain[chain] != chain or liberties(board, chain) > 2:
            continue
        caught = False
        if liberties(board, chain) == 1:
            caught = cannot_escape(reader, board, chain)
        else:
            for atari in both_liberties(board, chain):
                if atari_captures(reader, board, chain, atari):
                    caught = True
                    marks[index_of(atari, board.size)] |= ATTACK_ON << (board.color[chain] & 1)
        stone = chain
        for _ in range(board.stones[chain] if caught else 0):
            marks[index_of(stone, board.size)] |= LADDERED
            stone = board.next_stone[stone]


@kernel
def chart(ladders: Ladders, board: Board) -> int:
    """Returns the number of the board's chart, which holds until the next call."""
    key = board.hash ^ ZOBRIST[EMPTY, board.ko] ^ ZOBRIST[EDGE, board.size]
    number = key & REMEMBERED - 1
    if ladders.charts[number].key != key:
        ladders.charts[number].key = key
        _mark(ladders.reader, board, ladders.charts[number].marks)
    return number
