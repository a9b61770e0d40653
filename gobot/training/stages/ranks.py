"""Calibration: finding by play how much work makes each rank on the ranks' network.

Players at set amounts of work, the rungs, are rated among themselves, the crawler and some outside engines
of known rank. A straight scale of ranks is laid from the crawler to those anchors, each rank's work is
read off between the rungs, and then each rank is tried against the one four below.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from gobot.errors import InputError
from gobot.matches.league import League
from gobot.matches.match import Match
from gobot.matches.ratings import anchored, rate
from gobot.matches.terms import BuiltIn, Entrant, Outside
from gobot.paths import RANKS_NETWORK, digest_of
from gobot.settings.ranks import SIMPLE_LEVELS, WEAKEST_RANK, Rank, RankTable, Rating
from gobot.settings.values import FIRST_PRO, write_rank

RUNGS = (
    *(0.0003, 0.001, 0.002, 0.004, 0.007, 0.011, 0.017, 0.025, 0.037, 0.055, 0.08, 0.12, 0.2, 0.4),
    *(1.0, 6.0, 24.0, 96.0),
)
CRAWLER_RANK = WEAKEST_RANK - 1
# Elo for a rank above the anchors, at least: AlphaGo's paper gives so much for a dan rank. A network's lead
# over weaker copies of itself overstates its lead over others.
DAN_STEP = 230
STRIDE, STRIDE_SCORE = 4, 0.65  # each rank must take this share of the points from the one so far below


@dataclass(frozen=True)
class Anchor:
    name: str
    rank: int
    engine: Outside


@dataclass(frozen=True)
class CalibrationBudget:
    """The number of games for each pair of players."""

    games: int
    search_games: int  # where either side searches
    anchor_games: int
    check_games: int

    def at(self, work: float, games: int) -> int:
        return min(games, self.search_games) if work > 1 else games


def name_of(work: float) -> str:
    return f"work {work:g}"


def place_ranks(ratings: list[Rating], rungs: Sequence[float], anchors: Mapping[str, int]) -> RankTable:
    """Return the ladder that gives each rank its work, from the rungs' ratings.

    `anchors` maps each anchor's name to its rank. Raise InputError if the anchors are no stronger than the
    crawler, or if the rungs reach fewer than two ranks.
    """
    rated = {rating.name: rating for rating in ratings}
    anchor_elo, anchor_rank = fmean(rated[name].elo for name in anchors), fmean(anchors.values())
    step = (anchor_elo - rated["crawler"].elo) / (anchor_rank - CRAWLER_RANK)
    if step <= 0:
        raise InputError("the anchors played no better than the crawler, so they give no scale")
    measured = [rated[name_of(work)] for work in rungs]
    # More work is never weaker, so ratings that noise has put out of order are smoothed to a rising curve.
    raw = np.array([rating.elo for rating in measured])
    rising = (np.maximum.accumulate(raw) + np.minimum.accumulate(raw[::-1])[::-1]) / 2
    ranks = []
    for rank in range(WEAKEST_RANK, FIRST_PRO):
        if (
            wanted := anchor_elo
            + (rank - anchor_rank) * (step if rank < anchor_rank else max(step, DAN_STEP))
        ) > rising[-1]:
            break
        work, elo = float(np.exp(np.interp(wanted, rising, np.log(rungs)))), round(max(wanted, rising[0]))
        half_width = round(np.interp(wanted, rising, [rating.high - rating.elo for rating in measured]))
        work = round(work) if work > 1 else float(f"{work:.3g}")
        ranks.append(
            Rank(name=write_rank(rank), elo=elo, low=elo - half_width, high=elo + half_width, work=work)
        )
    if len(ranks) < 2:
        raise InputError("even the most work is too weak for a ladder on the anchors' scale")
    return RankTable(
        network=digest_of(RANKS_NETWORK), elo_per_rank=round(step), ranks=ranks, measured=ratings
    )


def falls_short(rank: Rank) -> bool:
    return rank.points < STRIDE_SCORE * rank.games


class Calibration:
    """One calibration. `entrant` makes a player of a level, and `play` plays the games that matches lack."""

    def __init__(
        self,
        league: League,
        entrant: Callable[[str], BuiltIn],
        play: Callable[[Sequence[Match]], Awaitable[None]],
        budget: CalibrationBudget,
        rungs: Sequence[float] = RUNGS,
    ) -> None:
        self._league, self._entrant, self._play = league, entrant, play
        self._budget, self._rungs = budget, rungs

    async def run(self, anchors: Sequence[Anchor]) -> RankTable:
        await self._rate_rungs()
        await asyncio.gather(*map(self._find_equal, anchors))
        ratings = anchored(rate(self._league.pair_scores()), anchors[0].name)
        ladder = place_ranks(ratings, self._rungs, {anchor.name: anchor.rank for anchor in anchors})
        await self._check(ladder.ranks)
        return ladder

    def _enter(self, work: float, name: str = "") -> str:
        name = name or name_of(work)
        self._league.entrants[name] = self._entrant("policy").model_copy(update={"work": work})
        return name

    async def _rate_rungs(self) -> None:
        """Play each rung against the next. The crawler, where the scale starts, plays the weakest three."""
        league, budget, rungs = self._league, self._budget, self._rungs
        simple: dict[str, Entrant] = {level: self._entrant(level) for level in SIMPLE_LEVELS}
        names = [self._enter(work) for work in rungs]
        matches = league.round_robin(simple, budget.games, None)
        matches += [league.match(name, "crawler", budget.games) for name in names[:3]]
        matches.append(league.match(names[0], "random", budget.games))
        for below, name, work in zip(names, names[1:], rungs[1:], strict=False):
            matches.append(league.match(name, below, budget.at(work, budget.games)))
        await self._play(matches)

    async def _find_equal(self, anchor: Anchor) -> None:
        """Play an anchor against the rungs nearest to its strength, since its games are slow.

        It climbs a rung after a pair of games that it wins, and drops one after a pair that it loses.
        """
        self._league.entrants[anchor.name] = anchor.engine
        rung, games = 2 * len(self._rungs) // 3, [0] * len(self._rungs)
        while sum(games) < self._budget.anchor_games:
            games[rung] += 2
            match = self._league.match(anchor.name, name_of(self._rungs[rung]), games[rung])
            await self._play([match])
            points = sum(game.points for game in match.played()[-2:])
            rung = min(max(rung + (points > 1) - (points < 1), 0), len(games) - 1)

    async def _check(self, ranks: Sequence[Rank]) -> None:
        """Play each rank against the one STRIDE below, and record its score. These new games move no rank."""
        names = [self._enter(rank.work, f"{rank.name} at {rank.work:g}") for rank in ranks]
        matches = [
            self._league.match(name, below, self._budget.at(rank.work, self._budget.check_games))
            for below, name, rank in zip(names, names[STRIDE:], ranks[STRIDE:], strict=False)
        ]
        await self._play(matches)
        for rank, match in zip(ranks[STRIDE:], matches, strict=True):
            rank.games, rank.points = len(match.played()), match.points()
