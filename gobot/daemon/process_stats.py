"""The open files and memory of a set of processes. Reading them can block."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class ProcessStats:
    open_files: int = 0
    memory: int = 0  # bytes of PSS, which divides a shared page among the processes that map it


def measure(pids: Iterable[int]) -> ProcessStats:
    """Return the totals for these processes. One that has already exited is skipped."""
    files = memory = 0
    for pid in pids:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            files += process.num_fds()
            memory += process.memory_full_info().pss
    return ProcessStats(files, memory)
