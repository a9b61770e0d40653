"""Waiting longer after each failure."""

import random


class Backoff:
    """Delays that double up to a limit. Jitter keeps clients that failed together from retrying together."""

    def __init__(self, first: float, longest: float) -> None:
        self._first = self._delay = first
        self._longest = longest

    def next(self) -> float:
        delay, self._delay = self._delay, min(self._longest, 2 * self._delay)
        return delay * random.uniform(0.75, 1.25)

    def reset(self) -> None:
        self._delay = self._first
