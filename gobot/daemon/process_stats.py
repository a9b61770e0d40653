"""The open files and memory of a set of processes, read from Linux's /proc. Reading can block."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ProcessStats:
    open_files: int = 0
    memory: int = 0  # bytes of PSS, which divides a shared page among the processes that map it


def measure(pids: Iterable[int]) -> ProcessStats:
    """Return the totals for these processes. One that has already exited is skipped."""
    files = memory = 0
    for pid in pids:
        with suppress(OSError):
            files += sum(1 for _ in Path(f"/proc/{pid}/fd").iterdir())
            memory += _pss(Path(f"/proc/{pid}"))
    return ProcessStats(files, memory)


def _pss(process: Path) -> int:
    try:
        text = (process / "smaps_rollup").read_bytes()
    except FileNotFoundError:  # Some sandboxes provide only smaps.
        text = (process / "smaps").read_bytes()
    return 1024 * sum(int(line.split()[1]) for line in text.splitlines() if line.startswith(b"Pss:"))
