"""The one board diagram, for logs, tests and bug reports. What `draw` writes, `read` reads.

       A B C D E
     5 . . . . .
     4 . X O . .
     3 X O .(O).
     2 . X O . .
     1 . . . . .

X is Black and O is White. The labels and the brackets round the last move are optional.
"""

from collections.abc import Mapping

from gobot.errors import InputError
from gobot.go.points import COLUMNS, NOWHERE, Color, Move, point_at

_SYMBOLS = {Color.BLACK: "X", Color.WHITE: "O", None: "."}
_COLORS = {symbol: color for color, symbol in _SYMBOLS.items()}


def draw(size: int, stones: Mapping[Move, Color], last: Move = NOWHERE) -> str:
    lines = ["   " + " ".join(COLUMNS[:size])]
    for y in range(size):
        line = f"{size - y:2}"
        for x in range(size):
            point = point_at(x, y)
            line += "(" if point == last else ")" if point - 1 == last else " "
            line += _SYMBOLS[stones.get(point)]
        lines.append(line + ")" * (point_at(size - 1, y) == last))
    return "\n".join(lines)


def read(diagram: str) -> tuple[int, dict[Move, Color]]:
    """Return the size and the stones. Raise InputError if the diagram is not a square of X, O and dots."""
    rows = ["".join(c for c in line if c not in "0123456789() \t") for line in diagram.splitlines()]
    rows = [row for row in rows if row and not row.startswith("AB")]
    stones: dict[Move, Color] = {}
    for y, row in enumerate(rows):
        if len(row) != len(rows) or not set(row) <= _COLORS.keys():
            raise InputError(f"row {y + 1} of the diagram should be {len(rows)} of X, O and '.', not {row!r}")
        stones |= {point_at(x, y): color for x, symbol in enumerate(row) if (color := _COLORS[symbol])}
    return len(rows), stones
