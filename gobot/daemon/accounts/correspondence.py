"""Whose correspondence move is thought about next."""

import asyncio
import math
from collections import deque
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager, suppress


class CorrespondenceQueue:
    """One move at a time, so that hundreds of slow games weigh on the engine like a single live one.

    Opponents take turns, so one with many games delays each of the others by one move only.
    """

    def __init__(self) -> None:
        self._queues: dict[Hashable, deque[asyncio.Event]] = {}  # by opponent, in the order of service
        self._serving: asyncio.Event | None = None

    @asynccontextmanager
    async def turn(self, opponent: Hashable, longest_wait: float) -> AsyncIterator[None]:
        """A move that has waited as long as its clock allows goes ahead out of turn."""
        ticket = asyncio.Event()
        queue = self._queues.setdefault(opponent, deque())
        queue.append(ticket)
        self._call_next()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(longest_wait if math.isfinite(longest_wait) else None):
                    await ticket.wait()
            yield
        finally:
            queue.remove(ticket)
            if self._serving is ticket:
                self._serving = None
                self._queues[opponent] = self._queues.pop(opponent)  # to the back
            if not queue:
                del self._queues[opponent]
            self._call_next()

    def _call_next(self) -> None:
        if self._serving is None and self._queues:
            self._serving = next(iter(self._queues.values()))[0]
            self._serving.set()
