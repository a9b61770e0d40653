"""Waiting longer after each failure."""

import random
from collections.abc import Mapping


class Backoff:
    """Delays that double up to a limit. Jitter keeps clients that failed together from retrying together."""

    def __init__(self, first: float, longest: float) -> None:
        self._first = self._delay = first
        self._longest = longest

    def next(self, at_least: float = 0.0) -> float:
        """Return the next delay in seconds, which is never below `at_least`."""
        delay, self._delay = self._delay, min(self._longest, 2 * self._delay)
        return max(delay * random.uniform(0.75, 1.25), at_least * random.uniform(1, 1.25))

    def reset(self) -> None:
        self._delay = self._first


def read_retry_after(headers: Mapping[str, str], longest: float) -> float:
    """Return the seconds of the Retry-After header, capped at `longest`, or 0 if it has no whole number."""
    text = headers.get("Retry-After", "")
    return min(float(text), longest) if text.isascii() and text.isdigit() else 0.0
