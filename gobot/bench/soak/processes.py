"""The daemon's children, as /proc shows them. Reading that can block."""

import os
import signal
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gobot.engine.processes.group import MODULES


def _parent_and_start_time(pid: int) -> tuple[int, int] | None:
    """Return a process's parent and start time, or None if it is not alive."""
    try:
        state, parent, *rest = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except (OSError, ValueError):
        return None
    return None if state in (b"Z", b"X") else (int(parent), int(rest[17]))


@dataclass(frozen=True)
class ProcessInfo:
    pid: int
    start_time: int  # tells it from a later process with the same pid
    role: str

    @property
    def alive(self) -> bool:
        stat = _parent_and_start_time(self.pid)
        return stat is not None and stat[1] == self.start_time

    def send(self, signum: signal.Signals) -> None:
        if self.alive:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signum)


def children_of(parent: int) -> list[ProcessInfo]:
    children = []
    for pid in (int(folder.name) for folder in Path("/proc").glob("[0-9]*")):
        if (stat := _parent_and_start_time(pid)) and stat[0] == parent:
            with suppress(OSError):
                words = Path(f"/proc/{pid}/cmdline").read_text(errors="replace").split("\0")
                role = next((role for role, module in MODULES.items() if module in words), "")
                children.append(ProcessInfo(pid, stat[1], role))
    return children


def heap_of(pid: int) -> int:
    """Return the bytes of a process's anonymous resident memory, or 0 if they cannot be read."""
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("RssAnon:"):
                return 1024 * int(line.split()[1])
    return 0
