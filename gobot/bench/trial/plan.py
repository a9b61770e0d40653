"""The games of a trial, and what goes wrong in each. The same seed gives the same plan."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, TypeVar

from gobot.go.clock import Absolute, ByoYomi, Canadian, Clock, Fischer, NoClock, Simple
from gobot.go.handicap import most_fixed_stones
from gobot.go.points import Color
from gobot.practice.bridge import Habits
from gobot.practice.faults import Fault
from gobot.practice.offers import Offer

Route: TypeAlias = Literal["ogs", "cgos", "kgs"]
Mishap: TypeAlias = tuple[str, Fault] | Literal["drop"]
_Item = TypeVar("_Item")

SIZES = (9, 9, 13, 9, 9, 19, 9, 13, 9, 9)
_ROUTES: tuple[Route, ...] = ("ogs", "cgos", "kgs", "ogs", "kgs", "ogs", "cgos", "ogs", "kgs", "ogs")
_KGS_CLOCKS: tuple[Clock, ...] = (ByoYomi(10, 10, 3), Canadian(10, 30, 10), Absolute(300), NoClock())
_CLOCKS: dict[Route, Sequence[Clock]] = {
    "ogs": (*_KGS_CLOCKS, Fischer(30, 5, 60), Simple(20)),
    "cgos": (Absolute(300),),
    "kgs": _KGS_CLOCKS,
}
OGS_RULES = ("chinese", "japanese", "aga", "korean", "nz", "ing")
SPARRING = ("random", "crawler", "hasty", "hasty")
_RULES: dict[Route, Sequence[str]] = {
    "ogs": OGS_RULES,
    "cgos": ("tromp-taylor",),
    "kgs": ("chinese", "japanese", "aga", "nz"),
}
_EVENTS = {"ogs": ("move", "clock", "active_game", "phase"), "cgos": ("play", "genmove", "gameover")}
_HANDICAPS = (0, 0, 0, 0, 0, 0, 2, 3, 4, 5, 6, 7, 8, 9)
_LAGS = (0.0, 0.0, 0.02, 0.05, 0.2)  # seconds


@dataclass(frozen=True)
class Fixture:
    route: Route
    offer: Offer
    opponent: str
    seed: int
    lag: float
    mishaps: dict[int, Mishap] = field(default_factory=dict)  # by the opponent's turn at which each strikes
    habits: Habits = field(default_factory=Habits)  # for KGS


def plan(games: int, sizes: Sequence[int], seed: int) -> list[Fixture]:
    """The longest games come first, so that none is left to run on alone."""
    dice = random.Random(seed)
    routes = {route: _fixtures(route, sizes, dice) for route in _CLOCKS}
    fixtures = [next(routes[_ROUTES[number % len(_ROUTES)]]) for number in range(games)]
    return sorted(fixtures, key=lambda fixture: -fixture.offer.size)


def dealt(items: Sequence[_Item], dice: random.Random) -> Iterator[_Item]:
    """Each item once before any comes again, so that a short trial has them all."""
    while True:
        yield from dice.sample(items, len(items))


def _fixtures(route: Route, sizes: Sequence[int], dice: random.Random) -> Iterator[Fixture]:
    clocks, rules, handicaps = (
        dealt(_CLOCKS[route], dice),
        dealt(_RULES[route], dice),
        dealt(_HANDICAPS, dice),
    )
    ranked, colors = dealt((True, False), dice), dealt(list(Color), dice)
    for size in dealt(sizes, dice):
        stones = 0 if route == "cgos" else min(next(handicaps), most_fixed_stones(size))
        offer = Offer(
            size,
            next(clocks),
            rules=next(rules),
            handicap=stones,
            bot_color=next(colors),
            ranked=next(ranked),
        )
        opponent = dice.choice(SPARRING)
        turns, lag = dice.sample(range(size * size // 4), 3), dice.choice(_LAGS)
        if route == "kgs":
            yield Fixture(
                route, offer, opponent, dice.getrandbits(32), lag, habits=_habits(lag, turns[0], dice)
            )
            continue
        mishaps: dict[int, Mishap] = {
            turn: (dice.choice(_EVENTS[route]), dice.choice((Fault.LOSE, Fault.REPEAT))) for turn in turns[1:]
        }
        if route == "cgos" or dice.random() < 1 / 5:  # on OGS a drop strikes every game at once
            mishaps[turns[0]] = "drop"
        yield Fixture(route, offer, opponent, dice.getrandbits(32), lag, mishaps)


def _habits(lag: float, move: int, dice: random.Random) -> Habits:
    return Habits(
        time_left=dice.choice(("before", "after", "never")),
        terms_first=dice.random() < 0.5,
        takes_back=dice.choice(("undo", "replay", "nothing")),
        disputes=dice.random() < 0.5,
        repeats=dice.random() < 0.3,
        lag=lag,
        restarts_at=move + 4 if dice.random() < 0.5 else None,
    )
