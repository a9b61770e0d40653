"""What to do after a fault: how long to wait, and whether to trust the GPU again. The time is passed in."""

from collections import deque
from dataclasses import dataclass

FIRST_WAIT, MAX_WAIT = 0.25, 30.0  # seconds


@dataclass(frozen=True)
class RecoveryLimits:
    first_tries: int = 3  # at the first start, before the engine is given up
    # The GPU is given up after so many faults within so many seconds.
    gpu_faults: int = 3
    gpu_fault_window: float = 600.0


class Recovery:
    def __init__(self, limits: RecoveryLimits) -> None:
        self._limits = limits
        self.failed_starts = 0  # in a row
        self.gave_up_gpu = False
        self._gpu_fault_times: deque[float] = deque(maxlen=limits.gpu_faults)

    def wait_after(self, *, started: bool) -> float:
        """Record a fault of a group that had or had not started, and return the seconds until a restart.

        After one that had started the wait never grows: games are waiting, and starting takes seconds anyway.
        """
        self.failed_starts = 0 if started else self.failed_starts + 1
        return min(FIRST_WAIT * 2 ** min(self.failed_starts, 16), MAX_WAIT)

    def note_gpu_fault(self, now: float) -> bool:
        """Record a fault of the GPU, and return whether the GPU has now been given up."""
        self._gpu_fault_times.append(now)
        is_frequent = now - self._gpu_fault_times[0] < self._limits.gpu_fault_window
        if is_frequent and len(self._gpu_fault_times) == self._limits.gpu_faults:
            self.gave_up_gpu, self.failed_starts = True, 0
        return self.gave_up_gpu
