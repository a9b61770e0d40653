"""The sections that say whom the bot plays, and how it behaves at the board."""

# ruff: noqa: RUF012 (pydantic copies a default, but ruff cannot see that a Section is a model)

import unicodedata
from dataclasses import dataclass
from typing import Annotated, Literal, Self, TypeAlias, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from gobot.settings import values
from gobot.settings.fields import LISTED, Section, shown, span, within, word

Speed: TypeAlias = Literal["blitz", "rapid", "live", "correspondence"]
ClockKind: TypeAlias = Literal["fischer", "byoyomi", "canadian", "simple", "absolute", "none"]
RuleSet: TypeAlias = Literal["chinese", "japanese", "korean", "aga", "new-zealand", "ing", "tromp-taylor"]
Undo: TypeAlias = Literal["never", "unranked", "always"]
Analysis: TypeAlias = Literal["off", "hidden", "open"]

SPEEDS: tuple[Speed, ...] = get_args(Speed)
MAX_KOMI = 99  # in either direction
MAX_CHAT_LENGTH = 300
MAX_TIME = 24 * 3600
DEFAULT_GAMES = 4  # at once in real time, and as many again by correspondence


def _name(text: str) -> str:
    if not (name := text.strip()):
        raise ValueError("must be a player's name or number")
    return name


def _chat_line(text: str) -> str:
    line = " ".join(text.split())
    if len(line) > MAX_CHAT_LENGTH or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in line):
        raise ValueError(f"must be plain text of up to {MAX_CHAT_LENGTH} characters")
    return line


_NOT_EMPTY = Field(min_length=1)
_Games: TypeAlias = Annotated[int, within(values.read_whole_number, 1, 1000)]
_Stones: TypeAlias = Annotated[int, within(values.read_whole_number, 0, 120)]
_Time: TypeAlias = Annotated[
    float, within(values.read_duration, 0, MAX_TIME, values.write_duration), shown(values.write_duration)
]
_Times: TypeAlias = Annotated[
    tuple[float, float],
    span(values.read_duration, 0, MAX_TIME, values.write_duration),
    shown(values.write_duration),
]
_Periods: TypeAlias = Annotated[tuple[int, int], span(values.read_whole_number, 0, 300), shown(str)]
_Komis: TypeAlias = Annotated[
    tuple[float, float], span(values.read_number, -MAX_KOMI, MAX_KOMI), shown("{:g}".format)
]
_Ranks: TypeAlias = Annotated[
    tuple[int, int], span(values.read_rank, 0, values.TOP_RANK), shown(values.write_rank)
]
_Names: TypeAlias = Annotated[list[Annotated[str, AfterValidator(_name)]], BeforeValidator(values.read_names)]
_Line: TypeAlias = Annotated[str, AfterValidator(_chat_line)]


@dataclass(frozen=True)
class Limit:
    """A limit on the games that run at once."""

    key: str
    most: int
    speed: str | None = None  # a speed, "realtime" for all but correspondence, or None for all
    per_player: bool = False

    def counts(self, speed: str) -> bool:
        """Return whether a game at this speed counts. One of unknown speed is taken to be in real time."""
        return speed != "correspondence" if self.speed == "realtime" else self.speed in (None, speed)


class GameLimits(Section):
    """Here and below, None sets no limit."""

    max_games: _Games | None = None
    max_games_per_player: _Games | None = None
    max_realtime_games: _Games | None = None
    max_blitz_games: _Games | None = None
    max_rapid_games: _Games | None = None
    max_live_games: _Games | None = None
    max_correspondence_games: _Games | None = None
    daily_games_per_player: _Games | None = None

    def limits(self) -> list[Limit]:
        """Return the limits on games at once that are in force, the narrowest first."""
        kinds = [
            ("max_games_per_player", None, True),
            *((f"max_{speed}_games", speed, False) for speed in (*SPEEDS, "realtime")),
            ("max_games", None, False),
        ]
        return [Limit(key, most, speed, each) for key, speed, each in kinds if (most := getattr(self, key))]


class ChallengeSettings(GameLimits):
    """An unset `max_games` or `max_games_per_player` limits real-time and correspondence games apart."""

    board_sizes: Annotated[
        list[Annotated[int, within(values.read_board_size, 5, 19)]], _NOT_EMPTY, LISTED
    ] = [
        9,
        13,
        19,
    ]
    rules: Annotated[list[Annotated[RuleSet, word(RuleSet, nz="new-zealand")]], _NOT_EMPTY, LISTED] = list(
        get_args(RuleSet)
    )
    ranked: bool = True
    unranked: bool = True
    max_handicap: _Stones | None = None
    max_ranked_handicap: _Stones | None = None
    automatic_handicap: bool = True
    komi: _Komis = (-MAX_KOMI, MAX_KOMI)
    speeds: Annotated[list[Annotated[Speed, word(Speed)]], _NOT_EMPTY, LISTED] = ["blitz", "rapid", "live"]
    clocks: Annotated[
        list[Annotated[ClockKind, word(ClockKind, **{"byo-yomi": "byoyomi"})]], _NOT_EMPTY, LISTED
    ] = list(get_args(ClockKind))
    main_time: _Times | None = None
    overtime: _Times | None = None
    periods: _Periods | None = None
    min_time_per_move: _Time = 0.5
    rank: _Ranks | None = None
    allow: _Names = []
    block: _Names = []

    def limits(self) -> list[Limit]:
        kinds = ("realtime", "correspondence")
        each = [] if self.max_games_per_player else [Limit("max_games_per_player", 1, k, True) for k in kinds]
        return each + GameLimits.limits(self._with_default_games())

    def _with_default_games(self) -> Self:
        keys = () if self.max_games else ("max_realtime_games", "max_correspondence_games")
        return self.model_copy(update={key: getattr(self, key) or DEFAULT_GAMES for key in keys})

    def and_also(self, other: GameLimits) -> Self:
        """Return this section with the tighter of each two limits, for a server to advertise."""
        own = dict(self._with_default_games()) | {"max_games_per_player": self.most_with_one_player}
        both = {key: (own[key], getattr(other, key)) for key in GameLimits.model_fields}
        return self.model_copy(update={key: min(filter(None, both[key]), default=None) for key in both})

    def most_at(self, speed: str) -> int:
        """Return the most games at once that these limits allow at one speed."""
        return min(limit.most for limit in self.limits() if limit.counts(speed) and not limit.per_player)

    @property
    def most_with_one_player(self) -> int:
        """Return the most games at once that these limits allow with one opponent."""
        return self.max_games_per_player or len({speed == "correspondence" for speed in self.speeds})

    def under(self, other: Self | None) -> Self:
        """Return this section with the keys of `other` laid over it, except that the block lists add up."""
        block = list(dict.fromkeys(self.block + (other.block if other else [])))
        return super().under(other).model_copy(update={"block": block})

    def handicap_limit(self, *, ranked: bool) -> int | None:
        limits = (self.max_handicap, self.max_ranked_handicap if ranked else None)
        return min((limit for limit in limits if limit is not None), default=None)


class ConductSettings(Section):
    greeting: _Line = "Hello, and have a good game."
    farewell: _Line = "Thank you for the game."
    analysis: Annotated[Analysis, word(Analysis, false="off", no="off", malkovich="hidden")] = "off"
    undo: Annotated[Undo, word(Undo, false="never", no="never", off="never")] = "never"
    max_undos: _Games = 3
    max_pause: _Time = 300.0
