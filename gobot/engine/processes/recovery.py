"""What to do after a fault: how long to wait, and whether to trust the GPU again. The time is passed in."""

from collections import deque

FIRST_WAIT, LONGEST_WAIT = 0.25, 30.0  # seconds
STRIKES, STRIKE_WINDOW = 3, 600.0  # so many faults of the GPU within so many seconds, and it is given up


class Recovery:
    def __init__(self) -> None:
        self.failed_starts = 0  # in a row
        self.gave_up_gpu = False
        self._strikes: deque[float] = deque(maxlen=STRIKES)

    def wait_after(self, *, started: bool) -> float:
        """Note a fault of processes that had or had not started. Returns the seconds until the next may.

        After one that worked the wait never grows: games are waiting, and starting takes seconds anyway.
        """
        self.failed_starts = 0 if started else self.failed_starts + 1
        return min(FIRST_WAIT * 2 ** min(self.failed_starts, 16), LONGEST_WAIT)

    def strike(self, now: float) -> bool:
        """Note that the fault was the GPU's. Returns whether it was its last."""
        self._strikes.append(now)
        if len(self._strikes) == STRIKES and now - self._strikes[0] < STRIKE_WINDOW:
            self.gave_up_gpu, self.failed_starts = True, 0
        return self.gave_up_gpu
