"""Where handicap stones go."""

from gobot.errors import InputError
from gobot.go.points import Move, point_at


def most_fixed_stones(size: int) -> int:
    return 0 if size < 7 else 9 if size % 2 and size > 7 else 4


def fixed_handicap(size: int, stones: int, *, third_lower_right: bool = False) -> list[Move]:
    """Return the star points for a handicap. Raise InputError if the board has no such fixed handicap.

    GTP puts the third stone upper left, and OGS lower right.
    """
    if not 2 <= stones <= most_fixed_stones(size):
        raise InputError(f"a {size}x{size} board has no fixed handicap of {stones}")
    near = 3 if size >= 13 else 2
    middle, far = size // 2, size - 1 - near
    diagonal = [(far, far), (near, near)] if third_lower_right else [(near, near), (far, far)]
    stars = [
        (near, far),
        (far, near),
        *diagonal,
        (near, middle),
        (far, middle),
        (middle, far),
        (middle, near),
    ]
    chosen = [*stars[: stones - 1], (middle, middle)] if stones in (5, 7, 9) else stars[:stones]
    return [point_at(x, y) for x, y in chosen]
