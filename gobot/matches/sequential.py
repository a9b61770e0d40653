"""Wald's sequential test, which settles whether a change is a gain in about half the games of a fixed one."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

ERROR_RATE = 0.05  # the chance of each wrong answer


@dataclass(frozen=True)
class SequentialTest:
    """A test between two hypotheses about A's lead, in Elo points."""

    low: float
    high: float

    def decide(self, points: Iterable[float]) -> bool | None:
        """Return True for the high lead, False for the low, or None if A's points do not yet decide."""
        low, high = (1 / (1 + 10 ** (-lead / 400)) for lead in (self.low, self.high))
        log_likelihood_ratio = 0.0
        for point in points:
            log_likelihood_ratio += point * math.log(high / low) + (1 - point) * math.log(
                (1 - high) / (1 - low)
            )
            if abs(log_likelihood_ratio) >= math.log((1 - ERROR_RATE) / ERROR_RATE):
                return log_likelihood_ratio > 0
        return None
