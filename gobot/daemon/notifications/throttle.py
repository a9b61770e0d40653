"""Limiting how often one kind of alert is sent. No I/O."""

import math
from collections.abc import Hashable


class Throttle:
    """Lets one alert of each kind through in `interval` seconds. Of the others, the last waits."""

    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._held: dict[Hashable, tuple[str, int]] = {}  # the latest text, and how many there have been
        self._released: dict[Hashable, float] = {}

    def add(self, kind: Hashable, text: str) -> None:
        self._held[kind] = text, self._held.get(kind, ("", 0))[1] + 1

    def release(self, now: float) -> list[str]:
        """Remove and return the alerts that may be sent now."""
        texts = []
        for kind in [
            kind for kind in self._held if now - self._released.get(kind, -math.inf) >= self._interval
        ]:
            text, count = self._held.pop(kind)
            self._released[kind] = now
            texts.append(text if count == 1 else f"{text} ({count - 1} more like this came before it.)")
        return texts
