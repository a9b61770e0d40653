"""Patterns as integers: the 3x3 shape round a point, and the 12-point diamond.

      8            A cell's code takes three bits: empty, off the board, or a stone's colour with its
   4  0  5         chain's liberties (one, two, or more). A diamond holds the codes of these twelve
9  1  .  2  10     cells and then of its centre. A shape holds the codes of cells 0 to 3 and only the
   6  3  7         colours of 4 to 7, which makes it short enough to index a table.
     11
"""

import numpy as np

from gobot.go.board import Board, liberties
from gobot.go.points import BLACK, CORNERS, EDGE, EMPTY, SIDES, STRIDE, WHITE, Move
from gobot.jit import Array, inline, kernel

DIAMOND = (*SIDES, *CORNERS, *(2 * side for side in SIDES))
SHAPE_CODES = 1 << 20
RESPONSE_SHIFT = 39  # a response is a diamond's code with the answering cell's number above it

_SIDE_BITS, _CORNER_BITS, _DIAMOND_BITS = 0o1111, 0x55 << 12, 0o1111111111111  # each cell's lowest bit


@inline
def cell_code(board: Board, cell: int) -> int:
    return board.color[cell] + 2 * min(liberties(board, cell) - 1, 2)


@inline
def shape_at(board: Board, point: Move) -> int:
    code = 0
    for i in range(4):
        code |= cell_code(board, point + SIDES[i]) << 3 * i | board.color[point + CORNERS[i]] << 12 + 2 * i
    return code


@inline
def shape_for(shape: int, color: int) -> int:
    """Return a shape as `color` sees it. Weights are learned for Black, so White's colours are exchanged."""
    stones = (shape >> 1 | shape >> 2) & _SIDE_BITS | shape >> 1 & _CORNER_BITS
    return shape ^ stones if color == WHITE else shape


@inline
def diamond_for(board: Board, point: Move, color: int) -> int:
    code = cell_code(board, point) << 36
    for i in range(12):
        code |= cell_code(board, point + DIAMOND[i]) << 3 * i
    return code ^ (code >> 1 | code >> 2) & _DIAMOND_BITS if color == WHITE else code


@kernel
def is_possible(shape: int) -> bool:
    """Return whether a shape can occur: a corner is off the board exactly when a side beside it is."""
    for i in range(4):
        above_or_below, left_or_right = shape >> 9 * (i >> 1) & 7, shape >> 3 + 3 * (i & 1) & 7
        if (shape >> 12 + 2 * i & 3 == EDGE) != (above_or_below == EDGE or left_or_right == EDGE):
            return False
    return True


@kernel
def is_sensible(shape: int) -> bool:
    """Return whether Black's move in the middle of a shape is neither suicide nor fills a true eye."""
    has_liberty, enclosed = False, True
    enemy_corners = on_edge = 0
    for i in range(4):
        side_code, corner = shape >> 3 * i & 7, shape >> 12 + 2 * i & 3
        safe_friend = side_code > WHITE and side_code & 1 == 0
        has_liberty |= side_code == EMPTY or side_code == WHITE or safe_friend
        enclosed &= side_code == EDGE or safe_friend
        enemy_corners += corner == BLACK ^ 1
        on_edge |= corner == EDGE
    return has_liberty and not (enclosed and enemy_corners + on_edge < 2)


def _permutations() -> Array:
    """Return, for each symmetry of the board, where it sends each cell of the diamond."""
    cells = [divmod(offset + 2 * STRIDE + 2, STRIDE) for offset in DIAMOND]
    flips = [[(y, x), (4 - y, x), (y, 4 - x), (4 - y, 4 - x)] for y, x in cells]
    images = [[*flipped, *((x, y) for y, x in flipped)] for flipped in flips]
    return np.array([[cells.index(cell) for cell in row] for row in images]).T


_PERMUTATIONS = _permutations()


def _images(codes: Array, shifts: list[int], masks: list[int]) -> Array:
    images = np.zeros((8, len(codes)), np.int64)
    for image, permutation in zip(images, _PERMUTATIONS, strict=True):
        for cell, (shift, mask) in enumerate(zip(shifts, masks, strict=True)):
            image |= (codes >> shift & mask) << shifts[permutation[cell]]
    return images


def shape_images(shapes: Array) -> Array:
    """Return the eight rotations and reflections of the codes, one row for each symmetry."""
    return _images(shapes, [0, 3, 6, 9, 12, 14, 16, 18], [7] * 4 + [3] * 4)


def diamond_images(diamonds: Array) -> Array:
    return _images(diamonds, list(range(0, 36, 3)), [7] * 12) | diamonds & 7 << 36


def response_images(responses: Array) -> Array:
    return diamond_images(responses) | _PERMUTATIONS[:, responses >> RESPONSE_SHIFT] << RESPONSE_SHIFT
