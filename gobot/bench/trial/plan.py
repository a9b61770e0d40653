"""The games of a trial, and what goes wrong in each. The same seed gives the same plan."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from gobot.bench.rig.terms import OGS_RULES, OPPONENT_NAMES, shuffled_cycle
from gobot.go.clock import Absolute, ByoYomi, Canadian, Clock, Fischer, NoClock, Simple
from gobot.go.handicap import most_fixed_stones
from gobot.go.points import Color
from gobot.practice.bridge import BridgeQuirks
from gobot.practice.faults import Fault
from gobot.practice.offers import Offer

Route: TypeAlias = Literal["ogs", "cgos", "kgs"]
TrialFault: TypeAlias = tuple[str, Fault] | Literal["drop"]

SIZES = (9, 9, 13, 9, 9, 19, 9, 13, 9, 9)
_ROUTES: tuple[Route, ...] = ("ogs", "cgos", "kgs", "ogs", "kgs", "ogs", "cgos", "ogs", "kgs", "ogs")
_KGS_CLOCKS: tuple[Clock, ...] = (ByoYomi(10, 10, 3), Canadian(10, 30, 10), Absolute(300), NoClock())
_CLOCKS: dict[Route, Sequence[Clock]] = {
    "ogs": (*_KGS_CLOCKS, Fischer(30, 5, 60), Simple(20)),
    "cgos": (Absolute(300),),
    "kgs": _KGS_CLOCKS,
}
_RULES: dict[Route, Sequence[str]] = {
    "ogs": OGS_RULES,
    "cgos": ("tromp-taylor",),
    "kgs": ("chinese", "japanese", "aga", "nz"),
}
_EVENTS = {"ogs": ("move", "clock", "active_game", "phase"), "cgos": ("play", "genmove", "gameover")}
_HANDICAPS = (0, 0, 0, 0, 0, 0, 2, 3, 4, 5, 6, 7, 8, 9)
_LAGS = (0.0, 0.0, 0.02, 0.05, 0.2)  # seconds


@dataclass(frozen=True)
class TrialGame:
    route: Route
    offer: Offer
    opponent: str
    seed: int
    lag: float
    faults: dict[int, TrialFault] = field(
        default_factory=dict
    )  # by the opponent's turn at which each strikes
    quirks: BridgeQuirks = field(default_factory=BridgeQuirks)  # for KGS


def plan(games: int, sizes: Sequence[int], seed: int) -> list[TrialGame]:
    """Return a trial's games, the largest boards first, so that none is left to run on alone."""
    rng = random.Random(seed)
    routes = {route: _trial_games(route, sizes, rng) for route in _CLOCKS}
    trial_games = [next(routes[_ROUTES[number % len(_ROUTES)]]) for number in range(games)]
    return sorted(trial_games, key=lambda trial_game: -trial_game.offer.size)


def _trial_games(route: Route, sizes: Sequence[int], rng: random.Random) -> Iterator[TrialGame]:
    clocks, rules, handicaps = (
        shuffled_cycle(_CLOCKS[route], rng),
        shuffled_cycle(_RULES[route], rng),
        shuffled_cycle(_HANDICAPS, rng),
    )
    ranked, colors = shuffled_cycle((True, False), rng), shuffled_cycle(list(Color), rng)
    for size in shuffled_cycle(sizes, rng):
        stones = 0 if route == "cgos" else min(next(handicaps), most_fixed_stones(size))
        offer = Offer(
            size,
            next(clocks),
            rules=next(rules),
            handicap=stones,
            bot_color=next(colors),
            ranked=next(ranked),
        )
        opponent = rng.choice(OPPONENT_NAMES)
        turns, lag = rng.sample(range(size * size // 4), 3), rng.choice(_LAGS)
        if route == "kgs":
            yield TrialGame(
                route, offer, opponent, rng.getrandbits(32), lag, quirks=_quirks(lag, turns[0], rng)
            )
            continue
        faults: dict[int, TrialFault] = {
            turn: (rng.choice(_EVENTS[route]), rng.choice((Fault.LOSE, Fault.REPEAT))) for turn in turns[1:]
        }
        if route == "cgos" or rng.random() < 1 / 5:  # on OGS a drop strikes every game at once
            faults[turns[0]] = "drop"
        yield TrialGame(route, offer, opponent, rng.getrandbits(32), lag, faults)


def _quirks(lag: float, move: int, rng: random.Random) -> BridgeQuirks:
    return BridgeQuirks(
        time_left=rng.choice(("before", "after", "never")),
        terms_first=rng.random() < 0.5,
        takes_back=rng.choice(("undo", "replay", "nothing")),
        disputes=rng.random() < 0.5,
        repeats=rng.random() < 0.3,
        lag=lag,
        restarts_at=move + 4 if rng.random() < 0.5 else None,
    )
