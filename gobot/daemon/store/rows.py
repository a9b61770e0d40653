"""What the store holds, as plain values. Win rates, scores and counts are from our side."""

from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

REASONS = ("score", "resignation", "time", "cancelled", "other")


class Outcome(StrEnum):
    WIN = "win"
    LOSS = "loss"
    DRAW = "draw"
    VOID = "void"  # cancelled, or ended with no winner named
    UNKNOWN = "unknown"  # it ended in our absence, and the server cannot say how
    PLAYING = "playing"


@dataclass(frozen=True)
class StoredGame:
    """The terms are None until we have moved or the game has ended."""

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
    result: str  # an Outcome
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
    file: str | None  # the SGF, from the state folder


@dataclass(frozen=True)
class StoredMove:
    """One of our own. Times are in seconds."""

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
class Stint:
    """What played a game from a move on. An upgrade or a restart with other settings begins a new one."""

    first_move: int
    version: str
    network: str
    level: str


def timestamp(moment: datetime) -> str:
    """Text that sorts by time."""
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
