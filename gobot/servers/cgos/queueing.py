"""Whether an account should be in the queue for the next round."""

import math
import time
from collections.abc import Callable


class QueuePolicy:
    """Decides whether to queue. CGOS bans a name whose strength varies, so a missed round beats a bad one."""

    def __init__(
        self, healthy: Callable[[], bool], unavailable_reason: Callable[[], str | None], recovery: float
    ) -> None:
        self._healthy, self._unavailable_reason, self._recovery = healthy, unavailable_reason, recovery
        self._last_unhealthy = -math.inf

    def note_health(self) -> None:
        """Sample the engine's health. Call it often, since one that keeps crashing is healthy in between."""
        if not self._healthy():
            self._last_unhealthy = time.monotonic()

    def why_sit_out(self) -> str | None:
        """Return the reason not to play the next round, or None if there is none."""
        self.note_health()
        if not self._healthy() or time.monotonic() - self._last_unhealthy < self._recovery:
            return "the engine is unwell"
        return self._unavailable_reason()
