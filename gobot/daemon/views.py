"""Read-only views of the daemon's current state, for the web page, the metrics and `gobot ctl`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from gobot.go.points import Move
from gobot.jit import Array
from gobot.play.player import Decision
from gobot.servers.events import ConnectionState, GameSnapshot, Person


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

    @classmethod
    def of(cls, decision: Decision, number: int, seconds: float, time_left: float, lag: float) -> Self:
        decided = decision.move, decision.win_rate, decision.score, decision.visits, decision.budget
        return cls(number, *decided, seconds, time_left, lag, decision.degraded)


@dataclass(frozen=True)
class GameView:
    account: str
    id: str
    practice: bool  # whether it is on the built-in server
    opponent: Person
    level: str | None  # None until the game has first needed its player
    game_snapshot: GameSnapshot | None  # None until the server has described the game
    move_stats: Sequence[MoveStats]
    ownership: Array | None  # by our last search, in reading order; Black is 1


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
