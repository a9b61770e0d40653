"""Both players' clocks: set by the controller's time commands, and kept here when it sends none."""

from dataclasses import replace

from gobot.errors import InputError
from gobot.go.clock import Absolute, ByoYomi, Canadian, Clock, NoClock
from gobot.go.points import Color
from gobot.gtp.words import read_count, read_number


def read_time_settings(main: str, period: str, stones: str) -> Clock:
    main_time, period_time, count = _seconds(main), _seconds(period), read_count(stones)
    if period_time == 0:
        return _sudden_death(main_time)
    return Canadian(main_time, period_time, count) if count else NoClock()


def read_kgs_time_settings(system: str, *words: str) -> Clock:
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
    raise InputError("syntax error: expected none, absolute M, byoyomi M B P or canadian M B S")


def _seconds(word: str) -> float:
    if (seconds := read_number(word)) < 0:
        raise InputError(f"syntax error: {word!r} is not a length of time")
    return seconds


def _sudden_death(main: float) -> Clock:
    """No time at all is how some controllers say that there is no clock."""
    return Absolute(main) if main else NoClock()


class Clocks:
    def __init__(self, settings: Clock | None = None) -> None:
        """`settings` is None until the controller has sent any."""
        self.settings = settings
        self._clocks: dict[Color, Clock] = dict.fromkeys(Color, settings or NoClock())

    def __getitem__(self, color: Color) -> Clock:
        return self._clocks[color]

    def charge(self, color: Color, seconds: float) -> None:
        """Account for a move."""
        clock = self._clocks[color].moved(seconds)
        if isinstance(clock, ByoYomi) and clock.periods == 0:
            clock = replace(clock, periods=1)  # if play goes on, the controller has let it pass
        self._clocks[color] = clock

    def run(self, color: Color, seconds: float) -> None:
        """Account for time that has gone on a move that is yet to be made."""
        self._clocks[color] = self._clocks[color].running(seconds)

    def correct(self, color: Color, seconds: float, count: int) -> None:
        """Take `time_left`. A `count` of 0 means main time; in overtime it is stones or periods left."""
        seconds = max(0.0, seconds)
        clock: Clock
        match self.settings:
            case NoClock():
                return
            case ByoYomi(period=period) if count:
                clock = ByoYomi(0, period, count, used=max(0.0, period - seconds))
            case Canadian(period=period, stones=stones) if 0 < count <= stones and seconds <= period:
                clock = Canadian(0, period, stones, used=period - seconds, played=stones - count)
            case _ if count:
                clock = Canadian(0, seconds, count)
            case Absolute() | ByoYomi() | Canadian():
                clock = replace(self.settings, main=seconds)
            case _:
                clock = _sudden_death(seconds)
        self._clocks[color] = clock
