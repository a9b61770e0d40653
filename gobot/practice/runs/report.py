"""What a rehearsal found."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class ChallengeOutcome:
    challenger: str
    terms: str
    accepted: bool
    level: str | None  # at which the game would be played, if it was accepted
    reason: str | None  # as the challenger is told it, if it was declined


@dataclass(frozen=True)
class GameOutcome:
    opponent: str
    terms: str
    color: str  # the bot's
    result: str  # as SGF writes it
    moves: int
    degraded: int  # of the bot's moves


@dataclass
class AccountReport:
    name: str
    kind: str
    challenges: list[ChallengeOutcome] = field(default_factory=list)
    games: list[GameOutcome] = field(default_factory=list)
    fault: str | None = None  # why it could not play its games


@dataclass
class RehearsalReport:
    state_dir: Path  # which has the games' records
    accounts: list[AccountReport] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    complete: bool = False  # False if it was stopped early
