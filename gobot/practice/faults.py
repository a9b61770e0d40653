"""Ways for the practice server to misbehave, as real servers and networks do."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from gobot.go.points import Move


class Fault(Enum):
    LOSE = auto()
    REPEAT = auto()
    GARBLE = auto()  # the frame is valid, but its data is not
    TRUNCATE = auto()  # the frame is not even JSON
    DELAY = auto()  # the next frame overtakes it


class Rejection(Enum):
    """What a refused move or login may get. Which of these the real server does is unknown."""

    ERROR_REPLY = auto()
    ERROR_EVENT = auto()
    SILENCE = auto()
    HANG_UP = auto()
    EMPTY_REPLY = auto()
    # For moves only:
    GAME_ERROR = auto()
    GAMEDATA = auto()
    FORFEIT = auto()


@dataclass
class Faults:
    lag: float = 0.0  # seconds for which every frame to the bot is held up
    drift: float = 0.0  # seconds by which the server's clock is ahead
    refuse_logins: int = 0  # the next so many
    login_rejection: Rejection = Rejection.EMPTY_REPLY
    replies_first: bool = False  # to a login, before the stored notifications and the games
    one_socket: bool = False  # a login cuts the account's other links
    # For the next websocket handshakes and REST calls, each with a web page.
    handshake_statuses: list[int] = field(default_factory=list)
    rest_statuses: list[int] = field(default_factory=list)
    retry_after: int = 0  # seconds, in a header of those
    lose_rest_replies: int = 0  # the next so many, after doing what was asked
    knows_no_codes: bool = False  # it takes a refusal only without a rejection code
    gamedata_delay: float = 0.0  # seconds; other frames overtake it
    forbidden: set[Move] = field(default_factory=set)  # moves that it refuses the bot, whatever the rules say
    move_rejection: Rejection = Rejection.ERROR_REPLY
    move_events: tuple[str, ...] = ("active_game", "clock", "move")  # in this order; real logs have others
    ignores_rejoining: bool = False  # `game/connect` draws no gamedata on a socket that has joined already
    grace: float = 60.0  # seconds from the bot's `game/disconnect` to its forfeit of a live game
    notice_delay: float = 0.0  # seconds from the end of a game to its notification
    closing_events: tuple[str, ...] = ("phase", "gamedata", "active_game")  # of a game, in this order
    disputes: int = 0  # so many times, the opponent answers the bot's marks by marking all its stones dead
    waits_for_acceptance: bool = False  # of the dead stones, when it should count the game by itself
    ignored_commands: list[str] = field(default_factory=list)  # each ignores one command of that name
    # Fields that replace those of every event of a name, such as {"gamedata": {"width": 25}}.
    changed_fields: dict[str, dict[str, Any]] = field(default_factory=dict)
    # Each applies to one event, named without its game: ("move", Fault.LOSE).
    events: list[tuple[str, Fault]] = field(default_factory=list)

    def take_event_fault(self, event: str) -> Fault | None:
        """Remove and return the first fault that is queued for the event, or return None."""
        name = event.rpartition("/")[2]
        for at, (wanted, _) in enumerate(self.events):
            if wanted == name:
                return self.events.pop(at)[1]
        return None
