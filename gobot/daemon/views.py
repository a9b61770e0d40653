"""Read-only views of the daemon's current state, for the web page, the metrics and `gobot ctl`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np

from gobot.engine.cluster.status import ClusterStatus
from gobot.go.points import RESIGN, Move, from_gtp, to_gtp
from gobot.go.result import Ending
from gobot.play.player import Decision
from gobot.records.rows import StoredMove
from gobot.review.result import pack_ownership
from gobot.servers.events import Challenge, ConnectionState, GameSnapshot, Person, Refusal

DaemonState: TypeAlias = Literal["starting", "running", "draining", "stopping"]
EngineState: TypeAlias = Literal["unused", "loading", "ready", "down"]


@dataclass(frozen=True)
class MoveStats:
    """One of our moves. The win rate and the score are ours, and times are in seconds."""

    number: int  # from 1, counting both sides' moves
    move: Move
    win_rate: float | None
    score: float | None
    visits: int
    budget: float
    seconds: float
    time_left: float  # as the move was sent; infinite with no clock
    lag: float
    degraded: str | None
    ownership: str | None = None  # from `pack_ownership`; the records do not keep it

    @classmethod
    def of(cls, decision: Decision, number: int, seconds: float, time_left: float, lag: float) -> Self:
        decided = decision.move, decision.win_rate, decision.score, decision.visits, decision.budget
        owners = decision.ownership
        ownership = None if owners is None else pack_ownership(np.nan_to_num(owners).tolist())
        return cls(number, *decided, seconds, time_left, lag, decision.degraded, ownership)

    @classmethod
    def of_stored(cls, move: StoredMove, size: int) -> Self:
        point = RESIGN if move.move == to_gtp(RESIGN, size) else from_gtp(move.move, size)
        time_left = math.inf if move.time_left is None else move.time_left
        decided = point, move.win_rate, move.score, move.visits, move.budget
        return cls(move.number, *decided, move.seconds, time_left, move.lag, move.degraded)


@dataclass(frozen=True)
class GameView:
    account: str
    id: str
    practice: bool  # whether it is on the built-in server
    opponent: Person
    level: str | None  # None until the game has first needed its player
    game_snapshot: GameSnapshot | None  # None until the server has described the game
    move_stats: Sequence[MoveStats]
    connected: bool  # whether its account's link is up; if not, `game_snapshot` may be stale
    network: str | None = None  # the one that chose our last move


@dataclass(frozen=True)
class ChallengeView:
    time: float  # in epoch seconds
    challenge: Challenge
    refusal: Refusal | None  # None if it was accepted


@dataclass(frozen=True)
class RecentResult:
    account: str
    game_id: str
    opponent: Person
    outcome: str  # a StoredOutcome
    ending: Ending


@dataclass(frozen=True)
class AccountView:
    name: str
    kind: str
    site: str
    practice: bool
    state: ConnectionState
    username: str
    rating: float | None
    games: int
    draining: bool = False  # alone or with the whole daemon
    retiring: bool = False  # whether it stops once its games are over
    network: str | None = None  # the one that an unhurried move on 19x19 would now have


@dataclass(frozen=True)
class DaemonStatus:
    """The one state that the page, `gobot ctl status` and `systemctl status` show."""

    state: DaemonState
    why_unhealthy: str | None
    why_unready: str | None
    engine: EngineState
    problems: Sequence[str]  # a sentence for each
    accounts: Sequence[AccountView]
    live_games: int
    uptime: float
    capacity_used: float = 0.0  # the share of the engine that the running games are promised
    cluster: ClusterStatus | None = None

    @property
    def summary(self) -> str:
        """Return the state, its counts and every problem as one line."""
        accounts = len(self.accounts)
        connected = sum(account.state is ConnectionState.CONNECTED for account in self.accounts)
        games = sum(account.games for account in self.accounts)
        facts = (
            f"{games} game{'s' * (games != 1)} ({self.live_games} live)",
            f"{connected} of {accounts} account{'s' * (accounts != 1)} connected",
            f"engine {self.engine}",
        )
        return "; ".join([f"{self.state.capitalize()}: {', '.join(facts)}", *self.problems])
