"""Shared memory and wake-ups between processes. This is the only file that needs Linux.

Both are anonymous file descriptors, so they vanish with their last process however it ends, and a killed
waiter blocks nobody. `multiprocessing`'s locks, queues and named memory promise neither.
"""

import ctypes
import math
import mmap
import os
import select
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_MFD_CLOEXEC = 1


def new_memory(size: int) -> int:
    """Return a descriptor for zeroed memory, which the system provides page by page as it is touched."""
    # A Python that was built for an old C library has no `os.memfd_create`, whichever one it runs with.
    descriptor = ctypes.CDLL(None, use_errno=True).memfd_create(b"gobot", _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    os.ftruncate(descriptor, size)
    return descriptor


def map_memory(descriptor: int) -> mmap.mmap:
    return mmap.mmap(descriptor, 0)


def new_wakeup() -> int:
    """Return an eventfd that any process can notify, and any number can listen to."""
    return os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)


def notify(wakeup: int) -> None:
    os.eventfd_write(wakeup, 1)


class WakeupListener:
    """A waiter that sees every notification, even one sent while it was busy, and consumes none."""

    def __init__(self, wakeup: int, *pipes: int) -> None:
        self._wakeup, self._poll = wakeup, select.epoll()
        self._poll.register(wakeup, select.EPOLLIN | select.EPOLLET)
        for pipe in pipes:
            self._poll.register(pipe, select.EPOLLIN)

    def fileno(self) -> int:
        """Return a descriptor that is readable while `wait` would return at once."""
        return self._poll.fileno()

    def wait(self, seconds: float) -> bool:
        """Wait for a notification, for at most `seconds`. Return False if one of the pipes has closed."""
        return all(descriptor == self._wakeup for descriptor, _ in self._poll.poll(seconds))


def clear_wakeup(wakeup: int) -> None:
    """Consume a wakeup's notifications. This is only for a wakeup that a single event loop watches."""
    with suppress(BlockingIOError):
        os.eventfd_read(wakeup)


def _cgroup_values(name: str) -> Iterator[str]:
    """Yield a file's content for this process's control group (v2) and each group above it that has it."""
    with suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip().lstrip("/"))
        for folder in (group, *group.parents):
            with suppress(OSError):
                yield ("/sys/fs/cgroup" / folder / name).read_text().strip()


def usable_cores() -> int:
    """Return how many cores this process may run on, or fewer if a control group's quota is lower."""
    quotas = (value.split() for value in _cgroup_values("cpu.max"))
    limits = [math.ceil(int(quota) / int(period)) for quota, period in quotas if quota != "max"]
    return min([len(os.sched_getaffinity(0)), *limits])


def usable_memory() -> int:
    """Return the machine's memory in bytes, or a control group's limit if that is lower."""
    limits = [int(value) for value in _cgroup_values("memory.max") if value != "max"]
    return min([psutil.virtual_memory().total, *limits])
