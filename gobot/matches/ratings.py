"""Bradley-Terry ratings: the Elo figures under which a set of results is likeliest."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from gobot.errors import InputError
from gobot.matches.elo import CONFIDENCE
from gobot.settings.ranks import Rating

ELO = 400 / math.log(10)  # points for each unit of log odds
PRIOR_DRAWS = 0.5  # Each pair that has met gets these, or a clean sweep would have no finite rating.


class PairScore(NamedTuple):
    a: str
    b: str
    games: int
    points: float  # a's


def rate(pair_scores: Sequence[PairScore]) -> list[Rating]:
    """Return the ratings, the weakest first. Raise InputError if games do not connect all the players.

    Ratings average zero, and each interval is for a player against that average.
    """
    names = list(dict.fromkeys(name for pair in pair_scores for name in (pair.a, pair.b)))
    design = np.array([[(name == t.a) - (name == t.b) for name in names] for t in pair_scores], float)
    if np.linalg.matrix_rank(design) < len(names) - 1:
        raise InputError("some players have no chain of games to the others, so they cannot be rated")
    games = np.array([pair.games for pair in pair_scores]) + PRIOR_DRAWS
    points = np.array([pair.points for pair in pair_scores]) + PRIOR_DRAWS / 2
    strengths = np.zeros(len(names))
    for _ in range(200):  # Newton's method, in steps too short to overshoot
        expected = 1 / (1 + np.exp(-design @ strengths))
        covariance = np.linalg.pinv(design.T * (games * expected * (1 - expected)) @ design, 1e-10, True)
        step = covariance @ design.T @ (points - games * expected)
        strengths += step / max(1.0, np.abs(design @ step).max())
        if np.abs(step).max() < 1e-9:
            break
    spreads = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) * np.sqrt(covariance.diagonal())
    rows = zip(names, np.rint(ELO * strengths).tolist(), np.rint(ELO * spreads).tolist(), strict=True)
    ratings = (Rating(name=name, elo=elo, low=elo - spread, high=elo + spread) for name, elo, spread in rows)
    return sorted(ratings, key=lambda rating: rating.elo)


def anchored(ratings: Sequence[Rating], name: str) -> list[Rating]:
    """Return the ratings shifted so that the named player is at zero."""
    zero = next(rating.elo for rating in ratings if rating.name == name)
    return [Rating(name=r.name, elo=r.elo - zero, low=r.low - zero, high=r.high - zero) for r in ratings]
