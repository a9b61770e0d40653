"""The daemon's child processes. Reading about them can block.

psutil tells a process from a later one with the same id, so a signal never reaches a stranger.
"""

import signal
from contextlib import suppress

import psutil


def children_of(pid: int, argument: str | None = None) -> list[psutil.Process]:
    """Return a process's living children, or those of them with `argument` in their command line."""
    found = []
    with suppress(psutil.Error):
        for child in filter(is_alive, psutil.Process(pid).children()):
            with suppress(psutil.Error):
                if argument is None or argument in child.cmdline():
                    found.append(child)
    return found


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() not in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
    except psutil.NoSuchProcess:
        return False


def send(process: psutil.Process, signum: signal.Signals) -> None:
    with suppress(psutil.NoSuchProcess):
        process.send_signal(signum)


def heap_of(pid: int) -> int:
    """Return the bytes of a process's anonymous resident memory, or 0 if they cannot be read."""
    try:
        memory = psutil.Process(pid).memory_info()
    except psutil.Error:
        return 0
    return memory.rss - memory.shared
