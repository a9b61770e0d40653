"""Whether an account should be in the queue for the next round."""

import math
import time
from collections.abc import Callable


class QueuePolicy:
    """CGOS bans a name whose strength varies, so it is better to miss a round than to play it badly."""

    def __init__(
        self, healthy: Callable[[], bool], unavailable_reason: Callable[[], str | None], recovery: float
    ) -> None:
        self._healthy, self._unavailable_reason, self._recovery = healthy, unavailable_reason, recovery
        self._last_unhealthy = -math.inf

    def note_health(self) -> None:
        """Call this often, since an engine that keeps crashing is well in between."""
        if not self._healthy():
            self._last_unhealthy = time.monotonic()

    def why_sit_out(self) -> str | None:
        """Why not to play the next round, if there is a reason."""
        self.note_health()
        if not self._healthy() or time.monotonic() - self._last_unhealthy < self._recovery:
            return "the engine is unwell"
        return self._unavailable_reason()
