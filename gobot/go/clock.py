"""Game clocks. Each is one player's time as an immutable value, in seconds; the caller measures time.

Every clock answers the same three questions:

    time_left           how long this move may take before the game is lost, all overtime included
    running(seconds)    the clock after that much time, with the move not yet made
    moved(seconds)      the clock after a move that took that long
"""

import math
from dataclasses import dataclass, replace
from typing import Self, TypeAlias


@dataclass(frozen=True)
class NoClock:
    @property
    def time_left(self) -> float:
        return math.inf

    def running(self, seconds: float) -> Self:
        return self

    def moved(self, seconds: float) -> Self:
        return self


@dataclass(frozen=True)
class Absolute:
    main: float

    @property
    def time_left(self) -> float:
        return self.main

    def running(self, seconds: float) -> Self:
        return replace(self, main=self.main - seconds)

    def moved(self, seconds: float) -> Self:
        return self.running(seconds)


@dataclass(frozen=True)
class Fischer:
    main: float
    increment: float
    cap: float = math.inf

    @property
    def time_left(self) -> float:
        return self.main

    def running(self, seconds: float) -> Self:
        return replace(self, main=self.main - seconds)

    def moved(self, seconds: float) -> Self:
        return replace(self, main=min(self.cap, self.main - seconds + self.increment))


@dataclass(frozen=True)
class LimitedFischer(Fischer):
    """A Fischer clock on which no move may take longer than `per_move`."""

    per_move: float = math.inf
    used: float = 0.0  # of this move's time

    @property
    def time_left(self) -> float:
        return min(self.main, self.per_move - self.used)

    def running(self, seconds: float) -> Self:
        return replace(super().running(seconds), used=self.used + seconds)

    def moved(self, seconds: float) -> Self:
        return replace(super().moved(seconds), used=0.0)


@dataclass(frozen=True)
class Simple:
    per_move: float
    used: float = 0.0  # of this move's time

    @property
    def time_left(self) -> float:
        return self.per_move - self.used

    def running(self, seconds: float) -> Self:
        return replace(self, used=self.used + seconds)

    def moved(self, seconds: float) -> Self:
        return replace(self, used=0.0)


@dataclass(frozen=True)
class ByoYomi:
    main: float
    period: float
    periods: int  # the running one included
    used: float = 0.0  # of the running period

    @property
    def time_left(self) -> float:
        return self.main + self.periods * self.period - self.used

    def running(self, seconds: float) -> Self:
        over = self.used + max(0.0, seconds - self.main)
        spent = min(self.periods, int(over // self.period)) if self.period > 0 else 0
        main = max(0.0, self.main - seconds)
        return replace(self, main=main, periods=self.periods - spent, used=over - spent * self.period)

    def moved(self, seconds: float) -> Self:
        return replace(self.running(seconds), used=0.0)


@dataclass(frozen=True)
class Canadian:
    main: float
    period: float
    stones: int  # to be played in each period
    used: float = 0.0  # of the running period
    played: int = 0  # in the running period

    @property
    def time_left(self) -> float:
        return self.main + self.period - self.used

    def running(self, seconds: float) -> Self:
        return replace(
            self, main=max(0.0, self.main - seconds), used=self.used + max(0.0, seconds - self.main)
        )

    def moved(self, seconds: float) -> Self:
        after = self.running(seconds)
        if after.main > 0:
            return after
        if after.played + 1 >= self.stones:
            return replace(after, used=0.0, played=0)
        return replace(after, played=after.played + 1)


Clock: TypeAlias = NoClock | Absolute | Fischer | Simple | ByoYomi | Canadian
