"""Points, colours and their spellings.

A move is an integer: a cell of one padded grid that serves every board size. The padding is two cells
deep, so a pattern can look that far from any point without a bounds check. Row 0 is the top.
"""

from enum import IntEnum
from typing import TypeAlias

from gobot.errors import InputError
from gobot.jit import inline

Move: TypeAlias = int

MIN_SIZE, MAX_SIZE = 5, 19
MAX_AREA = MAX_SIZE * MAX_SIZE
STRIDE = MAX_SIZE + 2
CELLS = (MAX_SIZE + 4) * STRIDE + 1
ORIGIN = 2 * STRIDE + 2

RESIGN, PASS, NOWHERE = -1, 0, 1  # every point of the board is above these

SIDES = (-STRIDE, -1, 1, STRIDE)
CORNERS = (-STRIDE - 1, -STRIDE + 1, STRIDE - 1, STRIDE + 1)

# What a cell holds. In kernels, `color ^ 1` is the opponent.
EMPTY, EDGE, BLACK, WHITE = 0, 1, 2, 3

COLUMNS = "ABCDEFGHJKLMNOPQRST"


class Color(IntEnum):
    BLACK = BLACK
    WHITE = WHITE

    @property
    def opponent(self) -> "Color":
        return Color(self ^ 1)

    @property
    def letter(self) -> str:
        return self.name[0]

    @property
    def sign(self) -> int:
        """1 for Black and -1 for White. Scores and ownership are Black's unless they say otherwise."""
        return 1 if self is Color.BLACK else -1


def point_at(x: int, y: int) -> Move:
    return ORIGIN + y * STRIDE + x


def xy(point: Move) -> tuple[int, int]:
    y, x = divmod(point - ORIGIN, STRIDE)
    return x, y


def all_points(size: int) -> list[Move]:
    """Return the points in reading order: row by row from the top, each from left to right."""
    return [point_at(x, y) for y in range(size) for x in range(size)]


def on_board(point: Move, size: int) -> bool:
    return all(0 <= coordinate < size for coordinate in xy(point))


@inline
def index_of(move: Move, size: int) -> int:
    """Return a move's index in reading order, which networks use. The pass follows the last point."""
    if move == PASS:
        return size * size
    return (move - ORIGIN) // STRIDE * size + (move - ORIGIN) % STRIDE


@inline
def move_at(index: int, size: int) -> Move:
    """Return the move at an index in reading order. This is the inverse of `index_of`."""
    return PASS if index == size * size else ORIGIN + index // size * STRIDE + index % size


@inline
def sign_of(color: int) -> int:
    return 1 if color == BLACK else -1


@inline
def owner_sign(owner: int) -> int:
    """Return 1 for Black, -1 for White, and 0 for anything else."""
    return (owner == BLACK) - (owner == WHITE)


def to_gtp(move: Move, size: int) -> str:
    if move in (PASS, RESIGN):
        return "pass" if move == PASS else "resign"
    x, y = xy(move)
    return f"{COLUMNS[x]}{size - y}"


def from_gtp(text: str, size: int) -> Move:
    """Return the move for a vertex such as `Q16` or `pass`, in either case. Raise InputError for others."""
    if text.lower() == "pass":
        return PASS
    column, row = text[:1].upper(), text[1:]
    is_number = row.isascii() and row.isdigit() and len(row) <= 2
    if not (is_number and 1 <= int(row) <= size and column in COLUMNS[:size]):
        raise InputError(f"{text!r} is not a point of a {size}x{size} board")
    return point_at(COLUMNS.index(column), size - int(row))


def to_letters(point: Move) -> str:
    """Return a point as SGF and OGS write it, such as `pd`. Each has its own way to write a pass."""
    return "".join(chr(ord("a") + coordinate) for coordinate in xy(point))


def from_letters(text: str, size: int) -> Move:
    """Return the point for two letters such as `pd`. Raise InputError if the board has no such point."""
    if len(text) == 2:
        x, y = ord(text[0]) - ord("a"), ord(text[1]) - ord("a")
        if 0 <= x < size and 0 <= y < size:
            return point_at(x, y)
    raise InputError(f"{text!r} is not a point of a {size}x{size} board")
