"""Both players' clocks: set by the controller's time commands, and kept here when it sends none."""

import math
from dataclasses import dataclass, replace

from gobot.errors import InputError
from gobot.go.clock import Absolute, ByoYomi, Canadian, Clock, Fischer, LimitedFischer, NoClock
from gobot.go.points import Color
from gobot.gtp.arguments import read_count, read_number
from gobot.gtp.lag import Lag
from gobot.play.time.budget import RESERVE, seconds_per_move

KATA_SYSTEMS = ("none", "absolute", "byoyomi", "canadian", "fischer", "fischer-capped")

_KGS_FORMS = "none, absolute M, byoyomi M B P or canadian M B S"


def read_time_settings(main: str, period: str, stones: str) -> Clock:
    main_time, period_time, count = _seconds(main), _seconds(period), read_count(stones)
    if period_time == 0:
        return _sudden_death(main_time)
    return Canadian(main_time, period_time, count) if count else NoClock()


def read_kgs_time_settings(system: str, *words: str, forms: str = _KGS_FORMS) -> Clock:
    match system.lower(), *words:
        case ["none"]:
            return NoClock()
        case ["absolute", main]:
            return _sudden_death(_seconds(main))
        case ["canadian", main, period, stones]:
            return read_time_settings(main, period, stones)
        case ["byoyomi", main, period, periods]:
            clock = ByoYomi(_seconds(main), _seconds(period), read_count(periods))
            return clock if clock.period and clock.periods else _sudden_death(clock.main)
    raise InputError(f"syntax error: expected {forms}")


def read_kata_time_settings(system: str, *words: str) -> Clock:
    match system.lower(), *words:
        case ["fischer", main, increment]:
            return _fischer(_seconds(main), _seconds(increment), math.inf, math.inf)
        case ["fischer-capped", main, increment, cap, per_move]:
            return _fischer(_seconds(main), _seconds(increment), _limit(cap), _limit(per_move))
    forms = f"fischer M INC, fischer-capped M INC CAP PER_MOVE, {_KGS_FORMS}"
    return read_kgs_time_settings(system, *words, forms=forms)


def _fischer(main: float, increment: float, cap: float, per_move: float) -> Clock:
    if cap < main:
        raise InputError("syntax error: the cap is less than the main time")
    if per_move < math.inf:
        return LimitedFischer(main, increment, cap, per_move)
    return Fischer(main, increment, cap) if increment else _sudden_death(main)


def _seconds(word: str) -> float:
    if (seconds := read_number(word)) < 0:
        raise InputError(f"syntax error: {word!r} is not a length of time")
    return seconds


def _limit(word: str) -> float:
    """Return a limit in seconds, which is infinite if the word is negative."""
    return math.inf if (seconds := read_number(word)) < 0 else seconds


def _sudden_death(main: float) -> Clock:
    """Return an absolute clock, or NoClock for zero time, which is how some controllers say "no clock"."""
    return Absolute(main) if main else NoClock()


@dataclass
class _SideClock:
    clock: Clock  # as we believe that it stands
    without_lag: Clock  # the last report, less our own time since
    unreported: int = 0  # our moves since that report
    has_moved: bool = False
    has_report: bool = False
    min_lag: float = 0.0  # raised when a byo-yomi period is lost unexpectedly


class Clocks:
    """The clocks of one game."""

    def __init__(self, settings: Clock | None = None, lag: Lag | None = None) -> None:
        """`settings` is None until the controller has sent any."""
        self.settings, self._lag = settings, lag or Lag()
        self._sides = {color: _SideClock(settings or NoClock(), settings or NoClock()) for color in Color}

    def __getitem__(self, color: Color) -> Clock:
        return self._sides[color].clock

    def lag(self, color: Color, area: int) -> float:
        """Return the seconds of lag to allow for that colour's next move, on a board of `area` points."""
        side = self._sides[color]
        settings = self.settings or side.clock
        if side.has_moved and self._lag_is_unknown(side) and not _has_margin_for_any_lag(side.clock):
            return self._lag.worst(settings, area)
        return max(self._lag.likely(settings, area), side.min_lag)

    def _lag_is_unknown(self, side: _SideClock) -> bool:
        return not (side.has_report or self._lag.known)

    def charge(self, color: Color, seconds: float, area: int) -> None:
        """Charge a move to that colour's clock: the `seconds` measured here, plus the assumed lag."""
        side = self._sides[color]
        settings = self.settings or side.clock
        lag = self._lag.worst(settings, area) if self._lag_is_unknown(side) else self._lag.estimate
        clock = _after_move(side.clock, seconds + lag)
        if isinstance(clock, Canadian) and not side.has_report:
            # We cannot tell where the controller's periods begin, so no move may leave time to the next.
            clock = replace(clock, used=max(clock.used, clock.played * seconds_per_move(clock)))
        side.clock, side.without_lag = clock, _after_move(side.without_lag, seconds)
        side.unreported, side.has_moved = side.unreported + 1, True

    def run(self, color: Color, seconds: float) -> None:
        """Charge time that has already been spent on a move that is yet to be made."""
        side = self._sides[color]
        side.clock, side.without_lag = side.clock.running(seconds), side.without_lag.running(seconds)

    def correct(self, color: Color, seconds: float, count: int) -> None:
        """Apply a `time_left` report.

        `count` is 0 in main time, and the stones or periods left in overtime.
        """
        side, clock = self._sides[color], self._reported(max(0.0, seconds), count)
        if side.unreported:
            expected = side.without_lag
            self._lag.learn(expected, clock, side.unreported)
            if isinstance(expected, ByoYomi) and 0 < count < expected.periods:
                side.min_lag = max(self._lag.estimate, side.min_lag) + RESERVE
        # Time lost between two reports is counted with the next move.
        if side.unreported or not side.has_moved:
            side.without_lag = clock
        side.clock, side.unreported, side.has_report = clock, 0, True

    def _reported(self, seconds: float, count: int) -> Clock:
        match self.settings:
            case NoClock():
                return self.settings
            case Fischer():
                return replace(self.settings, main=seconds)
            case ByoYomi(period=period) if count:
                return ByoYomi(0, period, count, used=max(0.0, period - seconds))
            case Canadian(period=period, stones=stones) if 0 < count <= stones and seconds <= period:
                return Canadian(0, period, stones, used=period - seconds, played=stones - count)
            case _ if count:
                return Canadian(0, seconds, count)
            case Absolute() | ByoYomi() | Canadian():
                return replace(self.settings, main=seconds)
        return _sudden_death(seconds)


def _has_margin_for_any_lag(clock: Clock) -> bool:
    """Return whether the clock can absorb the worst lag without a larger allowance.

    A period that every move renews can. One too short for the margin counts too once main time is gone, since
    there is then no other time to draw on.
    """
    if isinstance(clock, ByoYomi) or (isinstance(clock, Canadian) and clock.stones == 1):
        return clock.period > RESERVE or not clock.main
    return isinstance(clock, NoClock)


def _after_move(clock: Clock, seconds: float) -> Clock:
    """Return the clock after a move. One period always remains, as the controller let any overrun pass."""
    clock = clock.moved(seconds)
    return replace(clock, periods=1) if isinstance(clock, ByoYomi) and clock.periods == 0 else clock
