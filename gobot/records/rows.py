"""What the store holds, as plain values. Win rates, scores and counts are from our side."""

from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any
from urllib.parse import quote

REASONS = ("score", "resignation", "time", "cancelled", "other")
NO_NETWORK = "none"
MAX_ID_LENGTH = 100  # in a file's name


class StoredOutcome(StrEnum):
    WIN = "win"
    LOSS = "loss"
    DRAW = "draw"
    VOID = "void"  # cancelled, annulled, or ended with no winner named
    UNKNOWN = "unknown"  # it ended in our absence, and the server cannot say how
    PLAYING = "playing"


@dataclass(frozen=True)
class StoredGame:
    """A row of `games`. Its color, size, rules, komi and handicap may be None until we move or it ends."""

    id: int  # the store's own
    site: str
    account: str
    game_id: str  # the server's
    opponent: str
    opponent_id: str
    color: str | None
    size: int | None
    rules: str | None
    komi: float | None
    handicap: int | None
    speed: str | None
    began: str
    ended: str | None
    result: str  # a StoredOutcome
    reason: str | None
    score: str | None  # as SGF writes it
    server_count: float | None
    our_count: float | None
    dead: str | None  # the stones that we took for dead
    moves: int
    degraded: int
    version: str
    network: str
    level: str
    file: str | None  # the SGF's path, relative to the state folder
    # The optional fields below are None where the server did not say, or version 1 did not store them.
    ranked: bool | None
    annulled: bool | None
    clock: dict[str, Any] | None  # as the game began: its `system`, and that system's figures
    our_rank: str | None  # such as 5k; ranks and ratings are as the game began
    our_rating: float | None
    opponent_rank: str | None
    opponent_rating: float | None
    rank_offset: float | None  # the ranks that were added to the level's work
    server_dead: str | None  # the stones that the server counted as dead
    practice: bool  # whether it was on the built-in server


@dataclass(frozen=True)
class StoredMove:
    """One of our own moves. Times are in seconds."""

    number: int
    move: str
    win_rate: float | None
    score: float | None
    visits: int
    budget: float
    seconds: float
    time_left: float | None  # once it was made; None without a clock
    lag: float
    degraded: str | None


@dataclass(frozen=True)
class PlayerVersion:
    """The gobot version, network and level that played from `first_move` on. A change starts a new one."""

    first_move: int
    version: str
    network: str
    level: str


@dataclass(frozen=True)
class StoredChat:
    move_number: int
    speaker: str
    text: str


def sgf_path(account: str, game_id: str, ended: str) -> str:
    """Return the path of a game's SGF, relative to the state folder. `ended` is a `timestamp`."""
    name = quote(game_id, safe="", errors="replace")[:MAX_ID_LENGTH]
    return f"games/{account}/{ended.replace(':', '')}-{name}.sgf"


def timestamp(moment: datetime) -> str:
    """Return the time as ISO 8601 text in UTC, which sorts chronologically."""
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
