"""CGOS's lines, read into messages and written from moves. Nothing here does I/O."""

import json
import math
import re
import string
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TypeAlias

from gobot import __version__
from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import PASS, Color, Move, from_gtp, to_gtp
from gobot.go.result import Ending, Result
from gobot.search.snapshot import Candidate, Snapshot
from gobot.servers.events import MAX_NAME_LENGTH

MAX_LINE = 256 << 10  # bytes; a resumed game takes about 11 for each move
MAX_KOMI = 1000  # either way
ANALYSIS = "genmove_analyze"
SHOWN_MOVES = 5  # in the analysis of a move, which then stays under 2 KiB

_OWNERSHIP_DIGITS = (
    string.ascii_uppercase + string.ascii_lowercase + string.digits + "+"
)  # of ownership, -1 to 1
_RATED = re.compile(r"([^(]+)\((-?[0-9]{1,6})\??\)")  # a question mark while it is provisional
_COLORS = {"b": Color.BLACK, "w": Color.WHITE}
_ENDINGS = {"resign": Ending.RESIGNATION, "time": Ending.TIME}
# The older server leaves out "Error:" before a wrong password.
_REFUSALS = ("User name", "Password", "send <password>", "Sorry, password", "Not removing", "invalid resp")


class MalformedLineError(ValueError):
    """A line that we know by its first word, and cannot read."""


class Prompt(Enum):
    """The steps of a login."""

    PROTOCOL = auto()
    PROTOCOL_WITH_ANALYSIS = auto()
    USERNAME = auto()
    PASSWORD = auto()


@dataclass(frozen=True)
class Setup:
    game_id: str
    size: int
    komi: float
    white: str
    black: str
    moves: tuple[str, ...]  # Black's first
    ratings: dict[str, int] = field(default_factory=dict, compare=False)  # by name
    seconds: float | None = field(default=None, compare=False)  # each side's time for the game


@dataclass(frozen=True)
class Play:
    color: Color
    move: str
    seconds: float | None = field(default=None, compare=False)  # left on that player's clock


@dataclass(frozen=True)
class Genmove:
    color: Color
    seconds: float  # left on our clock; below zero after a long absence


@dataclass(frozen=True)
class GameOver:
    result: Result
    text: str


@dataclass(frozen=True)
class Info:
    text: str

    @property
    def duplicate_login(self) -> bool:
        return self.text.startswith("another login")


@dataclass(frozen=True)
class Error:
    """The server is about to close the connection."""

    text: str

    @property
    def refuses_login(self) -> bool:
        """Whether it objects to the name or the password, which no second try would cure."""
        return self.text.startswith(_REFUSALS)


Message: TypeAlias = Prompt | Setup | Play | Genmove | GameOver | Info | Error


def read_line(line: bytes) -> Message | None:
    """Return the line's message, or None if it is no part of the protocol. Raise MalformedLineError."""
    words = line.decode("utf-8", "replace").split()
    try:
        match words:
            case ["protocol", *offers]:
                return Prompt.PROTOCOL_WITH_ANALYSIS if ANALYSIS in offers else Prompt.PROTOCOL
            case ["username"]:
                return Prompt.USERNAME
            case ["password"]:
                return Prompt.PASSWORD
            case ["setup", game_id, size, komi, milliseconds, white, black, *history] if (
                len(history) % 2 == 0
            ):
                if not re.fullmatch(r"[0-9]{1,18}", game_id) or abs(_number(komi)) > MAX_KOMI:
                    raise ValueError
                ratings = {
                    rated[1]: int(rated[2]) for rated in map(_RATED.fullmatch, (white, black)) if rated
                }
                white, black = (player.partition("(")[0][:MAX_NAME_LENGTH] for player in (white, black))
                moves, seconds = tuple(history[::2]), _number(milliseconds) / 1000
                return Setup(game_id, int(size), _number(komi), white, black, moves, ratings, seconds)
            case ["play", color, move, *_, milliseconds]:  # the opponent's text is passed on as it came
                return Play(_COLORS[color.lower()], move, _number(milliseconds) / 1000)
            case ["genmove", color, milliseconds]:
                return Genmove(_COLORS[color.lower()], _number(milliseconds) / 1000)
            case ["gameover", _, result, *text]:
                return GameOver(_read_result(result), " ".join([result, *text]))
            case ["info", *text]:
                return Info(" ".join(text))
            case ["Error:", *text] | (["Sorry,", *_] as text):
                return Error(" ".join(text))
            case ["setup" | "play" | "genmove" | "gameover", *_]:
                raise ValueError
    except (KeyError, ValueError):
        raise MalformedLineError(f"cannot read {' '.join(words)[:100]!r}") from None
    return None


def _number(word: str) -> float:
    if not math.isfinite(number := float(word)):
        raise ValueError
    return number


def _read_result(word: str) -> Result:
    if word.lower() == "draw":
        return Result(Ending.SCORE)
    if not (won := re.fullmatch(r"([bw])\+(.*)", word.lower())):
        return Result(Ending.CANCELLED)
    if not re.fullmatch(r"[0-9]{1,4}(\.[0-9]*)?", won[2]):
        return Result(_ENDINGS.get(won[2], Ending.OTHER), _COLORS[won[1]])
    margin = float(won[2])  # the older server writes a draw as B+0.0
    return Result(Ending.SCORE, _COLORS[won[1]], margin) if margin else Result(Ending.SCORE)


def read_move(word: str, size: int) -> Move:
    """Parse a move as loosely as the server, which relays the opponent's spelling.

    Raise MalformedLineError if it is no move on this board.
    """
    try:
        return PASS if word.lower().startswith("pa") else from_gtp(f"{word[:1]}{int(word[1:])}", size)
    except (InputError, ValueError):
        raise MalformedLineError(f"{word[:20]!r} is not a move on a {size}x{size} board") from None


def write_greeting(*, analysis: bool) -> str:
    return f"e1 gobot {__version__}" + f" {ANALYSIS}" * analysis


def write_move(move: Move, game: Game, snapshot: Snapshot) -> str:
    """Return the line for a move, with the analysis in `snapshot` if it has any.

    `snapshot` must be empty unless the extension has been agreed, or the server drops the connection.
    """
    vertex = to_gtp(move, game.size)
    if not snapshot.candidates:
        return vertex
    analysis = _search_stats(snapshot)
    analysis["moves"] = [
        {
            "move": to_gtp(candidate.move, game.size),
            **_search_stats(candidate),
            "prior": round(candidate.prior, 4),
            "pv": " ".join(to_gtp(step, game.size) for step in candidate.pv[1:]),
        }
        for candidate in snapshot.candidates[:SHOWN_MOVES]
    ]
    if snapshot.ownership is not None:
        ours = (game.to_play.sign * snapshot.ownership).clip(-1, 1)
        analysis["ownership"] = "".join(_OWNERSHIP_DIGITS[round((value + 1) * 31)] for value in ours.tolist())
    return f"{vertex} {json.dumps(analysis, separators=(',', ':'))}"


def _search_stats(view: Snapshot | Candidate) -> dict[str, object]:
    stats: dict[str, object] = {"visits": view.visits}
    if view.win_rate is not None:
        stats["winrate"] = round(view.win_rate, 4)
    if view.score is not None:
        stats["score"] = round(view.score, 1)
    return stats
