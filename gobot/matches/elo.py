"""Converting a match score to an Elo difference."""

import math
from dataclasses import dataclass
from statistics import NormalDist

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Elo:
    """A lead in Elo points. After a clean sweep the estimate and one bound are infinite."""

    estimate: float
    low: float
    high: float


def wilson_interval(points: float, games: int) -> tuple[float, float]:
    """Return the 95% interval of the share of points, which holds for few games and lopsided scores.

    A draw is half a point, and makes the interval a little wider than it need be.
    """
    z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    centre = (points + z * z / 2) / (games + z * z)
    spread = z * math.sqrt(points * (games - points) / games + z * z / 4) / (games + z * z)
    return 0.0 if points == 0 else centre - spread, 1.0 if points == games else centre + spread


def elo_lead(points: float, games: int) -> Elo:
    return Elo(_lead(points / games), *map(_lead, wilson_interval(points, games)))


def _lead(share: float) -> float:
    if share in (0, 1):
        return math.inf if share else -math.inf
    return 400 * math.log10(share / (1 - share))
