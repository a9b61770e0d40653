"""The sections that say whom the bot plays, and how it behaves at the board."""

# ruff: noqa: RUF012 (pydantic copies a default, but ruff cannot see that a Section is a model)

import re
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
MAX_CLOCK_TIME = 90 * 24 * 3600  # in `clock_ranges`, which also serve correspondence
DEFAULT_GAMES = 4  # at once in real time, and as many again by correspondence
DEFAULT_GREETING, DEFAULT_FAREWELL = "Hello, and have a good game.", "Thank you for the game."


def _name(text: str) -> str:
    if not (name := text.strip()):
        raise ValueError("must be a player's name or number")
    return name


def _chat_line(text: str) -> str:
    line = " ".join(text.split())
    if len(line) > MAX_CHAT_LENGTH or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in line):
        raise ValueError(f"must be plain text of up to {MAX_CHAT_LENGTH} characters")
    return line


def _translatable(value: object) -> str | dict[str, str]:
    """Return a chat line, or one for each language code. Raise ValueError if it is neither."""
    if isinstance(value, str):
        return _chat_line(value)
    if not isinstance(value, dict) or not all(
        isinstance(line, str) and line.strip() for line in value.values()
    ):
        raise ValueError("must be text, or `language: text` lines")
    lines = {str(language).replace("_", "-"): _chat_line(line) for language, line in value.items()}
    if not all(re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]{2,8})?", language) for language in lines):
        raise ValueError("must name each language by its code, such as de or zh-cn")
    if "en" not in lines:
        raise ValueError("must have a text for `en`, which is shown to everybody else")
    return lines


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
_ClockTimes: TypeAlias = Annotated[
    tuple[float, float],
    span(values.read_duration, 0, MAX_CLOCK_TIME, values.write_duration),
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
_Translatable: TypeAlias = Annotated[str | dict[str, str], BeforeValidator(_translatable)]
_Speeds: TypeAlias = Annotated[list[Annotated[Speed, word(Speed)]], _NOT_EMPTY, LISTED]
_Clocks: TypeAlias = Annotated[
    list[Annotated[ClockKind, word(ClockKind, **{"byo-yomi": "byoyomi"})]], _NOT_EMPTY, LISTED
]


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


class ClockRanges(Section):
    """The ranges for some speeds and clocks."""

    speeds: _Speeds = list(SPEEDS)
    clocks: _Clocks = list(get_args(ClockKind))
    main_time: _ClockTimes | None = None
    overtime: _ClockTimes | None = None
    periods: _Periods | None = None
    max_time: _ClockTimes | None = None  # a Fischer clock's cap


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
    max_unranked_handicap: _Stones | None = None
    automatic_handicap: bool = True
    komi: _Komis = (-MAX_KOMI, MAX_KOMI)
    speeds: _Speeds = ["blitz", "rapid", "live"]
    clocks: _Clocks = list(get_args(ClockKind))
    main_time: _Times | None = None
    overtime: _Times | None = None
    periods: _Periods | None = None
    clock_ranges: list[ClockRanges] = []
    min_time_per_move: _Time = 0.5
    rank: _Ranks | None = None
    rank_if_ranked: _Ranks | None = None
    allow: _Names = []
    trusted: _Names = []
    block: _Names = []
    hidden: bool = False

    def limits(self) -> list[Limit]:
        kinds = ("realtime", "correspondence")
        each = [] if self.max_games_per_player else [Limit("max_games_per_player", 1, k, True) for k in kinds]
        return each + GameLimits.limits(self._with_default_games())

    def _with_default_games(self) -> Self:
        keys = () if self.max_games else ("max_realtime_games", "max_correspondence_games")
        return self.model_copy(update={key: getattr(self, key) or DEFAULT_GAMES for key in keys})

    def tightened_by(self, other: GameLimits) -> Self:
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
        limits = (self.max_handicap, self.max_ranked_handicap if ranked else self.max_unranked_handicap)
        return min((limit for limit in limits if limit is not None), default=None)

    def rank_range(self, *, ranked: bool) -> tuple[int, int] | None:
        """Return the weakest and the strongest rank that may play such a game, or None if any may."""
        ranges = [ends for ends in (self.rank, self.rank_if_ranked if ranked else None) if ends]
        return (max(low for low, _ in ranges), min(high for _, high in ranges)) if ranges else None

    def ranges_for(self, speed: str, clock: str) -> ClockRanges | None:
        """Return the ranges for a kind of clock at a speed, or None if it is not played at that speed."""
        entries = [entry for entry in self.clock_ranges if speed in entry.speeds]
        own = next((entry for entry in entries if clock in entry.clocks), None)
        if clock not in self.clocks or (entries and not own):
            return None
        if speed == "correspondence":  # Its days would fit no range that suits the other speeds.
            return ClockRanges().under(own)
        general = {"main_time": self.main_time, "overtime": self.overtime, "periods": self.periods}
        return ClockRanges().model_copy(update=general).under(own)

    def for_trusted(self) -> "ChallengeSettings":
        """Return the terms for a trusted player, which are any that the bot is able to play."""
        return ChallengeSettings(
            board_sizes=list(range(5, 20)), speeds=list(SPEEDS), min_time_per_move=0, block=self.block
        )


class ConductSettings(Section):
    greeting: _Translatable = DEFAULT_GREETING
    farewell: _Translatable = DEFAULT_FAREWELL
    farewell_score: bool = False
    analysis: Annotated[Analysis, word(Analysis, false="off", no="off", malkovich="hidden")] = "off"
    undo: Annotated[Undo, word(Undo, false="never", no="never", off="never")] = "never"
    max_undos: _Games = 3
    review: bool = False
    max_pause: Annotated[
        float,
        within(values.read_duration, 0, 2 * MAX_TIME, values.write_duration),
        shown(values.write_duration),
    ] = 300.0
    engine_name: _Line | None = None
