"""The ladders on a board, as a network is shown them.

A position's inputs hold those of its last three boards, two of which the search has usually just seen.
"""

import numpy as np

from gobot.go.board import ZOBRIST, Board, both_liberties, end_of, liberties, only_liberty, short_sides
from gobot.go.points import EDGE, EMPTY, MAX_AREA, ORIGIN, index_of
from gobot.jit import Array, Record, array, kernel
from gobot.tactics.reader import Reader, atari_captures, cannot_escape

NODE_BUDGET = 25_000
REMEMBERED = 1 << 12  # boards
LONG_LADDER = 8  # moves; in a shorter one, a stone more may be a useful sacrifice or a ko threat

# Bits of a mark. The attack on a chain of some colour is ATTACK_ON << (color & 1), and its run likewise.
LADDERED, ATTACK_ON, VAIN_RUN = 1, 2, 8


class LadderMarks(Record):
    key: int
    marks: Array = array(np.uint8, MAX_AREA)  # in reading order


class Ladders(Record):
    reader: Reader
    charts: Array = array(LadderMarks, REMEMBERED)


def new_ladders() -> Ladders:
    ladders = Ladders()
    ladders.reader.node_budget = NODE_BUDGET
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
            run, color = only_liberty(board, chain), board.color[chain]
            is_long = reader.longest >= LONG_LADDER and board.stones[chain] > 1
            if caught and is_long and not short_sides(board, run, color ^ 1, 1):
                marks[index_of(run, board.size)] |= VAIN_RUN << (color & 1)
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


@kernel
def vain_run(ladders: Ladders, board: Board) -> int:
    """Where the player to move could run on in a long ladder that is lost, in reading order, or -1."""
    marks = ladders.charts[chart(ladders, board)].marks
    for index in range(board.size**2):
        if marks[index] & VAIN_RUN << (board.to_play & 1):
            return index
    return -1
