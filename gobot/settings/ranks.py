"""The ladder of ranks that ships with gobot, and the names of all the levels."""

import functools
import math
import unicodedata
from contextlib import suppress
from typing import Literal

from pydantic import BaseModel, ValidationError

from gobot.errors import InputError
from gobot.paths import BUNDLED_RANKS
from gobot.settings.values import read_rank, write_rank

WEAKEST_RANK = read_rank("25k")
MAX_RANK_OFFSET = 10  # ranks, in either direction
RANKS_BEYOND_LADDER = 5  # by which an offset may go past either end
SIMPLE_LEVELS, STRONGEST_LEVELS = ("random", "crawler"), ("policy", "max")


class Rating(BaseModel):
    """A player's rating in Elo points, with its 95% interval."""

    name: str
    elo: int
    low: int
    high: int


class Rank(Rating):
    work: float  # see RankPlayer
    games: int = 0  # against the rank four below
    points: float = 0.0


class RankTable(BaseModel):
    format: Literal["gobot-ranks"] = "gobot-ranks"
    version: Literal[1] = 1
    network: str  # the digest of the network that was calibrated
    elo_per_rank: int  # up to the anchors
    ranks: list[Rank]  # the weakest first
    measured: list[Rating]  # the players that the ranks were placed among


@functools.cache
def bundled_ranks() -> dict[str, Rank]:
    """Return the bundled ranks by name, the weakest first. Raise InputError if their file is unreadable."""
    try:
        return {rank.name: rank for rank in RankTable.model_validate_json(BUNDLED_RANKS.read_bytes()).ranks}
    except (OSError, ValidationError):
        raise InputError(f"{BUNDLED_RANKS} is missing or damaged; `gobot train ranks` makes it") from None


def offset_range(rank: int) -> tuple[int, int]:
    """Return the lowest and highest offsets that still change a rank's work."""
    strongest = WEAKEST_RANK + len(bundled_ranks()) - 1
    return (
        max(-MAX_RANK_OFFSET, WEAKEST_RANK - RANKS_BEYOND_LADDER - rank),
        min(MAX_RANK_OFFSET, strongest + RANKS_BEYOND_LADDER - rank),
    )


def work_at(level: str, offset: float = 0.0) -> float:
    """Return the work of a bundled rank with `offset` ranks added.

    Its logarithm is interpolated between the ranks, and goes on past the ladder's ends at the mean slope.
    """
    works, names = [rank.work for rank in bundled_ranks().values()], list(bundled_ranks())
    last = len(works) - 1
    place = min(max(names.index(level) + offset, -RANKS_BEYOND_LADDER), last + RANKS_BEYOND_LADDER)
    below = min(max(math.floor(place), 0), last)
    factor = works[below + 1] / works[below] if 0 <= place < last else (works[-1] / works[0]) ** (1 / last)
    return works[below] * factor ** (place - below)


def levels_in_words() -> str:
    weakest, *_, strongest = bundled_ranks()
    return f"random, crawler, a rank from {weakest} to {strongest}, policy or max"


def _normalize_level(value: object) -> str:
    text = unicodedata.normalize("NFKC", str(value)).strip().lower()
    with suppress(ValueError):
        return write_rank(read_rank(text))
    return text


def is_level(value: object) -> bool:
    text = _normalize_level(value)
    return text in SIMPLE_LEVELS + STRONGEST_LEVELS or text in bundled_ranks()


def read_level(value: object) -> str:
    if not is_level(value):
        raise ValueError(f"must be {levels_in_words()}")
    return _normalize_level(value)
