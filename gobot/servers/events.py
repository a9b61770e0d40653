"""What every server's client says to the daemon, and what the daemon may ask of it.

A client keeps the record of each game, so a game's event is the whole truth and replaces the one before.
The daemon answers a `Turn` or a `Counting` by handing it back; an answer to one that has been replaced
is dropped.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import Protocol, TypeAlias, runtime_checkable

from gobot.errors import InputError
from gobot.go.clock import Clock
from gobot.go.game import Game
from gobot.go.points import Color, Move
from gobot.go.result import Result
from gobot.play.player import Decision
from gobot.settings.model import Settings

MAX_NAME_LENGTH = 100  # a longer name is cut


class LoginError(InputError):
    """The server refuses credentials that have never worked."""


@dataclass(frozen=True)
class Person:
    id: str
    name: str
    rank: int | None = field(default=None, compare=False)  # in steps from 30 kyu
    rating: float | None = field(default=None, compare=False)  # on the server's own scale


@dataclass(frozen=True)
class Challenge:
    id: str
    game_id: str  # of the game that accepting starts
    challenger: Person
    width: int
    height: int
    speed: str
    rules: str
    handicap: int | None  # None, here and for komi: the server will decide
    komi: float | None
    rengo: bool = False
    ranked: bool = False
    rank: int | None = None  # the challenger's, in steps from 30 kyu
    clock: Clock | None = None  # None if the server does not say
    lag: float = 0.0  # the link's round trip, in seconds


class DeclineReason(Enum):
    """Why a challenge is declined. The names, in lower case, are labels of the metrics."""

    UNAVAILABLE = auto()
    UNSUPPORTED = auto()
    BLOCKED = auto()
    NOT_INVITED = auto()
    RANK = auto()
    RANKED = auto()
    UNRANKED = auto()
    NOT_SQUARE = auto()
    BOARD_SIZE = auto()
    SPEED = auto()
    CLOCK = auto()
    MAIN_TIME = auto()
    OVERTIME = auto()
    PERIODS = auto()
    MAX_TIME = auto()
    TOO_FAST = auto()
    HANDICAP = auto()
    KOMI = auto()
    TOO_MANY_GAMES = auto()
    TOO_MANY_WITH_PLAYER = auto()
    DAILY_QUOTA = auto()
    NO_CAPACITY = auto()


@dataclass(frozen=True)
class Refusal:
    reason: DeclineReason
    message: str  # for the challenger
    limit: int | None = None  # the number of games that has been reached, or the most handicap stones
    cause: str | None = None  # for the operator alone, where `message` does not give it
    allowed: tuple[float, float] | None = None  # the range that was missed


@dataclass(frozen=True)
class ChatLine:
    speaker: str
    text: str
    move_number: int


@dataclass(frozen=True)
class FinishedGame:
    """A game that is over. What the server does not say is left out."""

    game: Game
    color: Color  # ours
    black: Person
    white: Person
    result: Result  # as the server gives it, also for an annulled game
    ranked: bool | None = None
    annulled: bool = False  # if so the game counts for nobody, whoever `result` names
    time_control: Clock | None = None  # the clock as the game began
    chat: Sequence[ChatLine] = ()
    dead: frozenset[Move] | None = None  # the stones that the server took off for its count


class ConnectionState(StrEnum):
    CONNECTING = "connecting"
    CONNECTED = "connected"
    SITTING_OUT = "sitting out"
    STOPPED = "stopped"


@dataclass(frozen=True)
class Presence:
    """The state of an account's connection, with its username and rating."""

    state: ConnectionState = ConnectionState.CONNECTING
    username: str = ""
    rating: float | None = None  # on the server's own scale, as of the last game


@dataclass(frozen=True)
class GameSnapshot:
    """A game as it stands now. What the server does not say is left out."""

    game: Game  # the client's own, which the next move changes
    color: Color  # ours
    black: Person
    white: Person
    clocks: Mapping[Color, Clock] = field(default_factory=dict)
    ticking: Color | None = None  # whose clock is running
    counting: bool = False
    speed: str = ""
    ranked: bool | None = None
    chat: Sequence[ChatLine] = ()
    time_control: Clock | None = None  # the clock as the game began
    paused: bool = False

    @property
    def opponent(self) -> Person:
        return self.white if self.color is Color.BLACK else self.black


@dataclass(frozen=True)
class Ready:
    """The account has logged in, and each game under way has been `Joined`."""


@dataclass(frozen=True)
class Joined:
    """The first event of a game, be it new or found under way."""

    game_id: str
    opponent: Person
    recalled: bool = False  # if so it is probably over, or never began


@dataclass(frozen=True)
class SpeedKnown:
    """The speed of a game that has been `Joined`. It may come again, and replaces no other event."""

    game_id: str
    speed: str


@dataclass(frozen=True)
class Turn:
    """Our move is wanted."""

    game_id: str
    game: Game
    clock: Clock  # ours, as of now
    lag: float  # the link's round trip, in seconds
    refused: frozenset[Move] = frozenset()  # moves that the server keeps turning down here
    correspondence: bool = False  # if so, it may wait for other such games


@dataclass(frozen=True)
class Waiting:
    """The opponent is to move, and will do so soon enough for pondering to pay."""

    game_id: str
    game: Game


@dataclass(frozen=True)
class Counting:
    """The server wants to know which stones are dead."""

    game_id: str
    game: Game


@dataclass(frozen=True)
class Idle:
    """There is nothing to think about for now; the position may be in doubt."""

    game_id: str


@dataclass(frozen=True)
class Finished:
    """The last event of a game."""

    game_id: str
    record: FinishedGame | None  # None if the server never gave a position that we could read


GameEvent: TypeAlias = Turn | Waiting | Counting | Idle | Finished
Event: TypeAlias = Ready | Challenge | Joined | SpeedKnown | GameEvent
Listener: TypeAlias = Callable[[Event], None]


class Server(Protocol):
    """One account on one server."""

    @property
    def presence(self) -> Presence: ...

    async def run(self, emit: Listener) -> None:
        """Pass events to `emit` until cancelled or there is no more to play, or raise LoginError."""

    async def accept(self, challenge: Challenge) -> None:
        """Accept a challenge. If the game starts, `Joined` is emitted before this returns.

        A game whose automatic handicap turns out to be over the settings' limit is then cancelled.
        """

    async def decline(self, challenge: Challenge, refusal: Refusal) -> None: ...

    def play(self, turn: Turn, move: Move) -> None:
        """Play a point, PASS or RESIGN."""

    def mark_dead(self, counting: Counting, stones: frozenset[Move]) -> None: ...

    def snapshot_of(self, game_id: str) -> GameSnapshot | None:
        """Return the game as it stands, or None unless it is running and the server has described it."""

    def reconfigure(self, settings: Settings, *, accepting: bool) -> None:
        """Apply a change in the account's settings, or in whether it accepts new games."""

    def recall(self, game_id: str, opponent: Person) -> bool:
        """After `Ready`, join a game that the server has not listed, to learn how it ended.

        Return False if that is not possible.
        """

    def resign(self, game_id: str) -> None:
        """Resign without waiting for a `Turn`, where the server allows that."""

    def resync(self, game_id: str) -> None:
        """Rebuild a game from the server's record, or raise InputError."""


@runtime_checkable
class Commentator(Protocol):
    """A `Server` that can publish what the player thinks."""

    def comment(self, turn: Turn, decision: Decision) -> None:
        """Publish the player's evaluation. It is called just before `play`."""


@runtime_checkable
class AnnulmentSource(Protocol):
    """A `Server` on which a finished game can be annulled later."""

    async def is_annulled(self, game_id: str) -> bool | None:
        """Return whether the game is annulled now, or None if the server cannot be asked or does not say."""


@runtime_checkable
class Chatter(Protocol):
    """A `Server` on which the bot can speak in a game's open chat, also after the game."""

    def say(self, game_id: str, text: str, move_number: int) -> bool:
        """Send a line about the position after that many moves. Return False if the link is down."""
