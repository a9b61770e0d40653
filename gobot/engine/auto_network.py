"""Which network `auto` plays a move with. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

# The evaluations a move that a network needs before it beats the next weaker one at equal time.
# docs/strength.md says where each figure comes from.
CROSS_OVER = {"b6c96": 10, "b10c128": 40, "b10c384": 16}
DEFAULT_CROSS_OVER = 64  # for the larger networks
HYSTERESIS = 0.7  # A game keeps its network down to this share of the cross-over, as a change loses the tree.


@dataclass(frozen=True)
class Option:
    network: Path
    rate: float  # evaluations a second
    cross_over: int


def cross_over(name: str) -> int:
    """Return the cross-over point of the network that has this name in the catalogue."""
    return CROSS_OVER.get(name, DEFAULT_CROSS_OVER)


def strongest_fed(
    options: Sequence[Option],
    seconds: float,
    visits: int | None = None,
    current: Path | None = None,
    min_rate: float = 0.0,
) -> Path | None:
    """Return the last of `options` that reaches its cross-over in `seconds`, or None if none does.

    `options` come with the weakest first. One must also have `min_rate`, and reach `visits` if given.
    """
    for option in reversed(options):
        needed = max(option.cross_over, visits or 0) * (HYSTERESIS if option.network == current else 1)
        if option.rate * seconds >= needed and option.rate >= min_rate:
            return option.network
    return None
