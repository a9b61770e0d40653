"""The board: stones, chains, exact liberties and the age of each chain. It knows only simple ko.

A playout's moves are too random for the processor to predict, so the hottest code here multiplies by a
condition where it could have branched on it.
"""

import math

import numpy as np

from gobot.go.points import (
    BLACK,
    CELLS,
    EDGE,
    EMPTY,
    NOWHERE,
    ORIGIN,
    PASS,
    SIDES,
    STRIDE,
    Move,
)
from gobot.jit import Array, Record, array, inline, kernel, stack_array

# A chain's liberties are held as one number: their count, their sum and the sum of their squares. One
# addition adds a liberty, and the last one or two can be recovered without walking the chain.
_SUM_SHIFT, _SQUARE_SHIFT = 10, 30
_COUNT_MASK, _SUM_MASK = (1 << _SUM_SHIFT) - 1, (1 << _SQUARE_SHIFT - _SUM_SHIFT) - 1

ZOBRIST = np.random.default_rng(19).integers(-(2**63), 2**63, (4, CELLS), dtype=np.int64)

_FIRST_SIDE = np.array([SIDES[(sides & -sides).bit_length() - 1] for sides in range(16)])

NO_CHAIN = 0  # the chain of empty and off-board cells


class Board(Record):
    size: int
    to_play: int
    move_number: int  # moves played, passes included
    last: Move
    second_last: Move
    ko: Move  # the point that simple ko forbids, or NOWHERE
    hash: int
    just_captured: int  # how many stones the last move took
    just_captured_at: Move  # one of them
    lost: Array = array(np.int64, 4)  # by colour: its stones captured so far
    color: Array = array(np.uint8, CELLS)
    chain: Array = array(np.uint16, CELLS)  # a chain is named by one of its stones
    next_stone: Array = array(np.uint16, CELLS)  # the stones of a chain form a ring
    # The rest are indexed by chain.
    stones: Array = array(np.uint16, CELLS)
    born: Array = array(np.uint16, CELLS)  # the move number of its oldest stone; 0 for set-up stones
    liberty_set: Array = array(np.int64, CELLS)


@kernel
def clear(board: Board, size: int) -> None:
    board.size, board.to_play, board.move_number, board.hash = size, BLACK, 0, 0
    board.last = board.second_last = board.ko = board.just_captured_at = NOWHERE
    board.just_captured = 0
    for color in range(4):
        board.lost[color] = 0
    for cell in range(CELLS):
        inside = cell >= ORIGIN and (cell - ORIGIN) % STRIDE < size and (cell - ORIGIN) // STRIDE < size
        board.color[cell] = EMPTY if inside else EDGE
        board.chain[cell] = NO_CHAIN
    board.liberty_set[NO_CHAIN] = 1  # Patterns can then read any cell without testing for a stone.


@inline
def end_of(board: Board) -> int:
    """Return the cell after the last point. The range from ORIGIN to it also has edge cells between rows."""
    return ORIGIN + (board.size - 1) * STRIDE + board.size


@inline
def _as_liberty(point: Move) -> int:
    return 1 + (point << _SUM_SHIFT) + (point * point << _SQUARE_SHIFT)


@inline
def liberties(board: Board, stone: Move) -> int:
    return board.liberty_set[board.chain[stone]] & _COUNT_MASK


@inline
def chain_size(board: Board, stone: Move) -> int:
    return board.stones[board.chain[stone]]


@inline
def only_liberty(board: Board, stone: Move) -> Move:
    """Return the liberty of a chain in atari."""
    return board.liberty_set[board.chain[stone]] >> _SUM_SHIFT & _SUM_MASK


@inline
def both_liberties(board: Board, stone: Move) -> tuple[Move, Move]:
    """Return the liberties of a chain that has two, from (a - b)^2 = 2(a^2 + b^2) - (a + b)^2.

    For a chain in atari the first is 0.
    """
    packed = board.liberty_set[board.chain[stone]]
    total = packed >> _SUM_SHIFT & _SUM_MASK
    gap = int(math.sqrt(2 * (packed >> _SQUARE_SHIFT) - total * total))
    return (total - gap) >> 1, (total + gap) >> 1


@inline
def touches(board: Board, point: Move, chain: int) -> bool:
    chains = board.chain
    return (
        (chains[point - STRIDE] == chain)
        | (chains[point - 1] == chain)
        | (chains[point + 1] == chain)
        | (chains[point + STRIDE] == chain)
    )


@inline
def new_neighbour(board: Board, point: Move, side: int) -> int:
    """Return the chain on one of a point's four sides, or NO_CHAIN if an earlier side has the same one."""
    chain = board.chain[point + SIDES[side]]
    is_new = True
    for earlier in range(side):
        is_new &= board.chain[point + SIDES[earlier]] != chain
    return chain * is_new


@inline
def short_sides(board: Board, point: Move, color: int, max_liberties: int) -> int:
    """Return a bit for each side of a point where a chain of `color` has at most `max_liberties`."""
    sides = 0
    for i in range(4):
        there = point + SIDES[i]
        sides |= ((board.color[there] == color) & (liberties(board, there) <= max_liberties)) << i
    return sides


@inline
def first_side(sides: int) -> int:
    """Return the step to the first of a bit set of sides. `sides &= sides - 1` then drops that side."""
    return _FIRST_SIDE[sides]


@inline
def empty_sides(board: Board, point: Move) -> int:
    count = 0
    for side in SIDES:
        count += board.color[point + side] == EMPTY
    return count


@inline
def is_suicide(board: Board, point: Move, color: int) -> bool:
    for side in SIDES:
        there = board.color[point + side]
        if there == EMPTY:
            return False
        if there != EDGE and (there == color) == (liberties(board, point + side) > 1):
            return False  # It joins a chain with a liberty to spare, or it captures.
    return True


@inline
def is_playable(board: Board, point: Move, color: int) -> bool:
    """Return whether a point is empty, is not the ko point and is not suicide. Superko is not checked."""
    return board.color[point] == EMPTY and point != board.ko and not is_suicide(board, point, color)


@inline
def _merge(board: Board, first: int, second: int) -> None:
    kept = first if board.stones[first] >= board.stones[second] else second
    absorbed = first + second - kept
    stone, gained = absorbed, 0
    for _ in range(board.stones[absorbed]):
        for side in SIDES:
            is_new = (board.color[stone + side] == EMPTY) & (not touches(board, stone + side, kept))
            gained += is_new * _as_liberty(stone + side)
        board.chain[stone] = kept
        stone = board.next_stone[stone]
    board.next_stone[kept], board.next_stone[absorbed] = board.next_stone[absorbed], board.next_stone[kept]
    board.liberty_set[kept] += gained
    board.stones[kept] += board.stones[absorbed]
    board.born[kept] = min(board.born[kept], board.born[absorbed])


@kernel
def _capture(board: Board, chain: int) -> None:
    color = board.color[chain]
    board.lost[color] += board.stones[chain]
    stone = chain
    for _ in range(board.stones[chain]):
        board.color[stone], board.chain[stone] = EMPTY, NO_CHAIN
        board.hash ^= ZOBRIST[color, stone]
        for side in range(4):
            neighbour = new_neighbour(board, stone, side)
            board.liberty_set[neighbour] += (neighbour != NO_CHAIN) * _as_liberty(stone)
        stone = board.next_stone[stone]


@inline
def place(board: Board, point: Move, color: int) -> None:
    """Put a stone on an empty point and join it to its neighbours. Nothing is captured."""
    own_liberties = friends = 0
    for side in range(4):
        own_liberties += (board.color[point + SIDES[side]] == EMPTY) * _as_liberty(point + SIDES[side])
        neighbour = new_neighbour(board, point, side)
        board.liberty_set[neighbour] -= (neighbour != NO_CHAIN) * _as_liberty(point)
        friends |= (board.color[neighbour] == color) << side
    board.color[point], board.chain[point], board.next_stone[point] = color, point, point
    board.stones[point], board.born[point], board.liberty_set[point] = 1, board.move_number, own_liberties
    board.hash ^= ZOBRIST[color, point]
    while friends:
        _merge(board, board.chain[point + first_side(friends)], board.chain[point])
        friends &= friends - 1


@kernel
def play(board: Board, move: Move, color: int) -> None:
    """Pass, or play on an empty point. The caller checks legality, and a suicide removes its chain."""
    board.move_number += 1
    board.second_last, board.last, board.to_play = board.last, move, color ^ 1
    board.ko, board.just_captured = NOWHERE, 0
    if move == PASS:
        return
    place(board, move, color)
    for side in SIDES:
        if liberties(board, move + side) == 0 and board.color[move + side] == color ^ 1:
            board.just_captured += chain_size(board, move + side)
            board.just_captured_at = move + side
            _capture(board, board.chain[move + side])
    if liberties(board, move) == 0:
        _capture(board, board.chain[move])
    elif board.just_captured == 1 and chain_size(board, move) == 1 and liberties(board, move) == 1:
        board.ko = board.just_captured_at


@kernel
def hash_after(board: Board, point: Move, color: int) -> int:
    """Return the hash that the board would have after a move."""
    suicide = is_suicide(board, point, color)
    result = board.hash if suicide else board.hash ^ ZOBRIST[color, point]
    removed = color if suicide else color ^ 1
    for side in range(4):
        stone = new_neighbour(board, point, side)
        if board.color[stone] == removed and liberties(board, stone) == 1:
            for _ in range(board.stones[stone]):
                result ^= ZOBRIST[removed, stone]
                stone = board.next_stone[stone]
    return result


@kernel
def liberties_after(board: Board, point: Move, color: int, enough: int) -> int:
    """Return the liberties that a new stone's chain would have, counted up to `enough` (at most 4)."""
    found = stack_array(np.int64, 8)
    count = longest = 0
    captures = short_sides(board, point, color ^ 1, 1)
    for i in range(4):
        there = point + SIDES[i]
        found[count] = there
        count += (board.color[there] == EMPTY) | captures >> i & 1
        longest = max(longest, (board.color[there] == color) * liberties(board, there))
    if (count >= enough) | (longest > enough):
        return enough
    for side in range(4):
        stone = new_neighbour(board, point, side)
        if board.color[stone] != color:
            continue
        if not captures and liberties(board, stone) <= 2:  # There is no need to walk the chain.
            first, second = both_liberties(board, stone)
            count = add_once(found, count, first + second - point) if first else count
            continue
        for _ in range(board.stones[stone]):
            if count >= enough:
                return enough
            for step in SIDES:
                if stone + step != point and _is_free_after(board, stone + step, point, color):
                    count = add_once(found, count, stone + step)
            stone = board.next_stone[stone]
    return min(count, enough)


@inline
def _is_free_after(board: Board, cell: Move, move: Move, color: int) -> bool:
    if board.color[cell] == EMPTY:
        return True
    return (
        board.color[cell] == color ^ 1 and liberties(board, cell) == 1 and only_liberty(board, cell) == move
    )


@inline
def add_once(points: Array, count: int, point: Move) -> int:
    """Append to a short list unless it is full or has the point already, and return the new count."""
    for i in range(count):
        if points[i] == point:
            return count
    if count == len(points):
        return count
    points[count] = point
    return count + 1
