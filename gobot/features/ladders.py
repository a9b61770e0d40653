"""The ladders on a board, as a network is shown them.

A position's inputs hold those of its last three boards, two of which the search has usually just seen.
"""

import numpy as np

from gobot.go.board import ZOBRIST, Board, both_liberties, end_of, liberties, only_liberty, short_sides
from gobot.go.points import EDGE, EMPTY, MAX_AREA, ORIGIN, index_of
from gobot.jit import Array, Record, array, kernel
from gobot.tactics.reader import Reader, atari_captures, cannot_escape

NODE_BUDGET = 25_000
CACHE_SIZE = 1 << 12  # boards
LONG_LADDER = 8  # moves; in a shorter one, a stone more may be a useful sacrifice or a ko threat

# Bits of a mark. The attack on a chain of some colour is ATTACK_ON << (color & 1), and its escape likewise.
LADDERED, ATTACK_ON, FAILED_ESCAPE = 1, 2, 8


class LadderMarks(Record):
    key: int
    marks: Array = array(np.uint8, MAX_AREA)  # in reading order


class Ladders(Record):
    reader: Reader
    cached: Array = array(LadderMarks, CACHE_SIZE)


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
            escape, color = only_liberty(board, chain), board.color[chain]
            is_long = reader.longest >= LONG_LADDER and board.stones[chain] > 1
            if caught and is_long and not short_sides(board, escape, color ^ 1, 1):
                marks[index_of(escape, board.size)] |= FAILED_ESCAPE << (color & 1)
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
def find_marks(ladders: Ladders, board: Board) -> int:
    """Return the index in `ladders.cached` of the board's marks, which are valid until the next call."""
    key = board.hash ^ ZOBRIST[EMPTY, board.ko] ^ ZOBRIST[EDGE, board.size]
    slot = key & CACHE_SIZE - 1
    if ladders.cached[slot].key != key:
        ladders.cached[slot].key = key
        _mark(ladders.reader, board, ladders.cached[slot].marks)
    return slot


@kernel
def failed_ladder_escape(ladders: Ladders, board: Board) -> int:
    """Return the index in reading order where the player to move could extend a long, lost ladder, or -1."""
    marks = ladders.cached[find_marks(ladders, board)].marks
    for index in range(board.size**2):
        if marks[index] & FAILED_ESCAPE << (board.to_play & 1):
            return index
    return -1
