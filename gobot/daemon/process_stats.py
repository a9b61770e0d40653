"""What a set of processes holds of the machine, as Linux's /proc tells it. Reading that can block."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ProcessStats:
    open_files: int = 0
    memory: int = 0  # bytes of PSS, which counts a shared page once over all who share it


def measure(pids: Iterable[int]) -> ProcessStats:
    """A process that has just ended counts for nothing."""
    files = memory = 0
    for pid in pids:
        with suppress(OSError):
            files += sum(1 for _ in Path(f"/proc/{pid}/fd").iterdir())
            memory += _pss(Path(f"/proc/{pid}"))
    return ProcessStats(files, memory)


def _pss(process: Path) -> int:
    try:
        text = (process / "smaps_rollup").read_bytes()
    except FileNotFoundError:  # some sandboxes have only the long form
        text = (process / "smaps").read_bytes()
    return 1024 * sum(int(line.split()[1]) for line in text.splitlines() if line.startswith(b"Pss:"))
