"""The ladders on a board, as a network is shown them.

A position's inputs hold those of its last three boards, two of which the search has usually just seen.
"""

import numpy as np

from gobot.go.board import ZOBRIST, Board, both_liberties, end_of, liberties, only_liberty, short_sides
from gobot.go.points import BLACK, EDGE, EMPTY, MAX_AREA, ORIGIN, WHITE, Move, index_of
from gobot.jit import Array, Record, array, inline, kernel
from gobot.tactics.reader import Reader, atari_captures, cannot_escape

NODE_BUDGET = 25_000
CACHE_SIZE = 1 << 12  # boards
LONG_LADDER = 8  # moves; in a shorter one, a stone more may be a useful sacrifice or a ko threat

CHASED_STONES = 4  # A smaller chain has not been chased yet, and one atari may be a useful exchange.

# Bits of a mark. The attack on a chain of some colour is ATTACK_ON << (color & 1), and a move with which some
# colour would carry on a long ladder that fails for it is FAILS_FOR << (color & 1).
LADDERED, ATTACK_ON, FAILS_FOR = 1, 2, 8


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


@inline
def _is_plain_chase(board: Board, chain: Move, atari: Move) -> bool:
    """Return whether an atari is on a chain that has been chased, and neither captures nor rescues."""
    in_atari = short_sides(board, atari, BLACK, 1) | short_sides(board, atari, WHITE, 1)
    return board.stones[chain] >= CHASED_STONES and not in_atari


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
                marks[index_of(escape, board.size)] |= FAILS_FOR << (color & 1)
        else:
            for atari in both_liberties(board, chain):
                reader.longest, color = 0, board.color[chain]
                if atari_captures(reader, board, chain, atari):
                    caught = True
                    marks[index_of(atari, board.size)] |= ATTACK_ON << (color & 1)
                elif reader.longest >= LONG_LADDER and _is_plain_chase(board, chain, atari):
                    marks[index_of(atari, board.size)] |= FAILS_FOR << (color & 1 ^ 1)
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
def mark_failed_ladders(ladders: Ladders, board: Board, wanted: bool, failed: Array) -> None:
    """Mark where the player to move would run a long, lost ladder or chase a broken one, if that is wanted.

    `failed` is in reading order, and is otherwise cleared.
    """
    marks, side = ladders.cached[find_marks(ladders, board)].marks, board.to_play & 1
    for index in range(board.size**2):
        fails, captures = marks[index] & FAILS_FOR << side, marks[index] & ATTACK_ON << (side ^ 1)
        failed[index] = wanted and fails != 0 and captures == 0
    failed[board.size**2] = False
