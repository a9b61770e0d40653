"""Nakade: eye spaces that one move turns into a single eye, and the sacrifices that make them."""

import numpy as np

from gobot.go.board import (
    Board,
    add_once,
    empty_sides,
    liberties,
    liberties_after,
    new_neighbour,
    short_sides,
)
from gobot.go.points import EMPTY, NOWHERE, SIDES, STRIDE, Move
from gobot.jit import Array, inline, kernel, stack_array

LARGEST_SHAPE = 6
_ONE_TOO_MANY = LARGEST_SHAPE + 1

NO_SHAPE, THREE, PYRAMID_FOUR, SQUARE_FOUR, CROSSED_FIVE, BULKY_FIVE, RABBITY_SIX = range(7)
SHAPES = 7


@kernel
def _shape_of(points: Array, count: int) -> tuple[int, Move]:
    """Return the nakade shape of a connected set of points, and its vital point, which touches the most.

    Return NO_SHAPE and NOWHERE if the set is not a nakade shape.
    """
    links, most, centre = 0, 0, NOWHERE
    for point in points[:count]:
        touching = 0
        for other in points[:count]:
            touching += abs(point - other) == 1 or abs(point - other) == STRIDE
        links += touching
        if touching > most:
            most, centre = touching, point
    has_square = links == 2 * count
    if count == 3:
        return THREE, centre
    if count == 4 and (has_square or most == 3):
        return SQUARE_FOUR if has_square else PYRAMID_FOUR, centre
    if count == 5 and (has_square or most == 4):
        return BULKY_FIVE if has_square else CROSSED_FIVE, centre
    if count == 6 and has_square and most == 4:
        return RABBITY_SIX, centre
    return NO_SHAPE, NOWHERE


@kernel
def _gather(board: Board, seed: Move, color: int, points: Array) -> int:
    """List `seed` and the cells of `color` joined to it, until `points` is full, and return the count."""
    points[0] = seed
    cursor, count = 0, 1
    while cursor < count < len(points):
        for side in SIDES:
            if board.color[points[cursor] + side] == color:
                count = add_once(points, count, points[cursor] + side)
        cursor += 1
    return count


@kernel
def nakade_after_capture(board: Board) -> tuple[int, Move]:
    """Return the shape and vital point of the space that the last move's capture left, or NO_SHAPE."""
    if not 3 <= board.just_captured <= LARGEST_SHAPE:
        return NO_SHAPE, NOWHERE
    points = stack_array(np.int64, _ONE_TOO_MANY)
    return _shape_of(points, _gather(board, board.just_captured_at, EMPTY, points))


@inline
def _touches_color(board: Board, point: Move, color: int) -> bool:
    for side in SIDES:
        if board.color[point + side] == color:
            return True
    return False


@kernel
def _is_wasteful(board: Board, point: Move, color: int) -> bool:
    stones, has_liberties = 1, empty_sides(board, point) > 1
    for side in range(4):
        chain = new_neighbour(board, point, side)
        is_friend, count = board.color[chain] == color, liberties(board, chain)
        stones += is_friend * board.stones[chain]
        has_liberties |= is_friend & (count > 2) | (board.color[chain] == color ^ 1) & (count == 1)
    if has_liberties | (stones < 4) or liberties_after(board, point, color, 2) > 1:
        return False
    points = stack_array(np.int64, _ONE_TOO_MANY)
    count = _gather(board, point, color, points)
    if _shape_of(points, count)[0] == NO_SHAPE:
        return True
    for stone in points[:count]:
        for side in SIDES:
            if stone + side != point and board.color[stone + side] == EMPTY:
                return not _touches_color(board, stone + side, color ^ 1)  # the one liberty left
    return False


@inline
def is_wasteful_self_atari(board: Board, point: Move, color: int) -> bool:
    """Return whether a self-atari captures nothing and gives up four or more stones to no purpose.

    That is so if they have an eye or form no killing shape. Playouts that make such moves break every seki.
    """
    return short_sides(board, point, color, 2) != 0 and _is_wasteful(board, point, color)
