"""What to do after a fault: how long to wait, and whether to trust the GPU again. The time is passed in."""

from collections import deque

FIRST_WAIT = 0.25  # seconds
LONGEST_WAIT = 1.0  # after a crew that worked: games are waiting, and starting takes seconds anyway
LONGEST_WAIT_TO_START = 30.0  # after one that did not even start, which the next may well not either
STRIKES, STRIKE_WINDOW = 3, 600.0  # so many faults of the GPU within so many seconds, and it is given up


class Recovery:
    def __init__(self) -> None:
        self.failed_starts = 0  # in a row
        self.gave_up_gpu = False
        self._faults: deque[float] = deque(maxlen=8)
        self._strikes: deque[float] = deque(maxlen=STRIKES)

    def wait_after(self, now: float, *, started: bool) -> float:
        """Note a fault of a crew that had or had not started. Returns the seconds until the next may."""
        self._faults.append(now)
        self.failed_starts = 0 if started else self.failed_starts + 1
        if started:
            recent = sum(now - fault < 60 for fault in self._faults)
            return min(FIRST_WAIT * 2 ** (recent - 1), LONGEST_WAIT)
        return min(FIRST_WAIT * 2 ** min(self.failed_starts - 1, 16), LONGEST_WAIT_TO_START)

    def strike(self, now: float) -> bool:
        """Note that the fault was the GPU's. Returns whether it was its last."""
        self._strikes.append(now)
        if len(self._strikes) == STRIKES and now - self._strikes[0] < STRIKE_WINDOW:
            self.gave_up_gpu, self.failed_starts = True, 0
        return self.gave_up_gpu
