"""The performance rank: the rank at which OGS's rating system would best predict a set of results. No I/O.

Ranks are in steps from 30 kyu, and a whole number is the middle of its rank. The formulas for ratings and
handicaps are those of the server's own rating code, online-go/goratings.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from gobot.go.rule_names import rules_named
from gobot.jit import Array
from gobot.records.rows import StoredGame, StoredOutcome
from gobot.settings.values import FIRST_DAN, FIRST_PRO, read_rank, write_rank

RATING_AT_30K, RANKS_PER_LOG_RATING = 525, 23.15
LOG_ODDS_PER_RATING = math.log(10) / 400
FAIR_KOMI, STONE_VALUE = 6, 12  # points by territory; each is one more by area
RANKS_PER_STONE = {9: 6.0, 13: 3.0, 19: 1.0}

MIN_MOVES = 1 / 10  # boardfuls; a shorter game says nothing of strength
# Games against one person share that person's habits and the error in their rank, so they count for less.
CORRELATION = 0.1
HALF_INTERVAL = 1.92  # the fall in log-likelihood at the ends of a 95% interval

_RANKS = np.arange(-10, FIRST_PRO + 5, 0.05)  # at which the likelihood is computed
_POINTS = {StoredOutcome.WIN.value: 1.0, StoredOutcome.DRAW.value: 0.5, StoredOutcome.LOSS.value: 0.0}


@dataclass(frozen=True)
class RatedResult:
    opponent: str
    opponent_rank: float  # with the handicap and komi allowed for
    points: float  # ours: 1, 0.5 or 0


@dataclass(frozen=True)
class Performance:
    """A rank with its 95% interval. Wins alone give only `low`, and losses alone only `high`."""

    rank: float | None
    low: float | None
    high: float | None
    games: int
    opponents: int

    def __str__(self) -> str:
        low, rank, high = (
            None if one is None else rank_in_words(one) for one in (self.low, self.rank, self.high)
        )
        if low and high:
            interval = f"{low} to {high}"
        else:
            interval = f"at least {low}" if low else f"at most {high}" if high else "any rank"
        return f"{rank} ({interval})" if rank else interval


def rank_in_words(rank: float) -> str:
    """Return a rank to one decimal, such as `12.4k`. Between 1k and 1d it is the nearer of the two."""
    if rank >= FIRST_DAN - 0.5:
        return f"{max(1.0, rank - FIRST_DAN + 1):.1f}d"
    return write_rank(round(min(rank, FIRST_DAN - 1), 1))


def log_odds(rank: Array | float, opponent_rank: Array | float) -> Array:
    """Return the log-odds that a player of `rank` wins an even game."""
    ours, theirs = (
        RATING_AT_30K * np.exp((one + 0.5) / RANKS_PER_LOG_RATING) for one in (rank, opponent_rank)
    )
    return LOG_ODDS_PER_RATING * (ours - theirs)


def black_advantage(size: int, rules: str, komi: float, handicap: int) -> float:
    """Return what the handicap and komi are worth to Black, in ranks. Raise ValueError for unknown rules."""
    rule_set = rules_named(rules)
    by_area = not rule_set.territory
    extra_stones, white_points = max(0, handicap - 1), komi + rule_set.compensation.points(handicap)
    points = FAIR_KOMI + by_area + extra_stones * (STONE_VALUE + by_area) - white_points
    return (
        points / STONE_VALUE * float(np.interp(size, list(RANKS_PER_STONE), list(RANKS_PER_STONE.values())))
    )


def rated_result(game: StoredGame) -> RatedResult | None:
    """Return what a game says about our strength, or None if it says nothing.

    That is so if it is void or very short, if the opponent has no rank, or if we lost it by time or forfeit.
    """
    if game.result not in _POINTS or not (game.opponent_rank and game.size and game.rules and game.color):
        return None
    was_played_out = game.result != StoredOutcome.LOSS or game.reason in ("score", "resignation")
    if not was_played_out or game.moves < MIN_MOVES * game.size**2 or game.komi is None:
        return None
    with suppress(ValueError):  # Damage can leave a rank or rules that cannot be read.
        advantage = black_advantage(game.size, game.rules, game.komi, game.handicap or 0)
        rank = min(read_rank(game.opponent_rank), FIRST_PRO) + (
            -advantage if game.color == "black" else advantage
        )
        return RatedResult(f"{game.site} {game.opponent_id}", rank, _POINTS[game.result])
    return None


def weights_of(results: Sequence[RatedResult]) -> Array:
    """Return each result's weight. Any number of games against one person weigh less than 1 / CORRELATION."""
    games = Counter(result.opponent for result in results)
    return np.array([1 / (1 + CORRELATION * (games[result.opponent] - 1)) for result in results])


def log_likelihoods(odds: Array, points: Array) -> Array:
    """Return the log-likelihood of scoring `points` at these log-odds."""
    return points * odds - np.logaddexp(0, odds)


def performance_of(games: Iterable[StoredGame]) -> Performance | None:
    """Return the maximum-likelihood rank and its interval, or None if no game says anything of strength."""
    if not (results := list(filter(None, map(rated_result, games)))):
        return None
    # Like results are merged, so that the cost does not grow with the number of games.
    merged: Counter[tuple[float, float]] = Counter()
    for result, weight in zip(results, weights_of(results), strict=True):
        merged[round(result.opponent_rank, 1), result.points] += weight
    ranks, points = np.array(list(merged)).T
    curve = log_likelihoods(log_odds(_RANKS[:, None], ranks), points) @ np.array(list(merged.values()))
    inside = np.flatnonzero(curve >= curve.max() - HALF_INTERVAL)
    rank, low, high = (
        round(float(_RANKS[at]), 2) if 0 < at < len(_RANKS) - 1 else None
        for at in (curve.argmax(), inside[0], inside[-1])
    )
    is_one_sided = points.min() == 1 or points.max() == 0
    opponents = len({result.opponent for result in results})
    return Performance(None if is_one_sided else rank, low, high, len(results), opponents)
