"""`gobot run` as a child process, watched through its log."""

import asyncio
import json
import sys
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from gobot.errors import InputError

STOPPING_TIME = 30  # seconds


class Daemon:
    def __init__(self) -> None:
        self.events: Counter[str] = Counter()
        self.degraded_moves = self.errors = 0
        self.last_words = ""
        self.stopped = False
        self._changed = asyncio.Condition()

    async def until(self, condition: Callable[[], bool]) -> None:
        """Raises InputError if the daemon stops first."""
        async with self._changed:
            await self._changed.wait_for(lambda: self.stopped or condition())
        if self.stopped:
            raise InputError(f"the daemon has stopped: {self.last_words}")

    async def follow(self, log: asyncio.StreamReader, copy: Path) -> None:
        with copy.open("wb", buffering=0) as file:
            while not self.stopped:
                line = await log.readline()
                file.write(line)
                self.stopped, self.last_words = (
                    not line,
                    line.decode(errors="replace").strip() or self.last_words,
                )
                with suppress(ValueError):
                    entry = json.loads(line)
                    self.events[entry["event"]] += 1
                    self.degraded_moves += "degraded" in entry
                    self.errors += entry["level"] == "error"
                async with self._changed:
                    self._changed.notify_all()


@asynccontextmanager
async def running_daemon(settings: dict[str, Any], folder: Path) -> AsyncIterator[Daemon]:
    """Its settings, log and records are all kept in `folder`."""
    config = folder / "gobot.yaml"
    config.write_text(
        json.dumps(settings | {"state_dir": str(folder), "log": {"format": "json"}, "web": {"listen": "0"}})
    )
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "gobot", "run", "--config", config),
        stdin=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.PIPE,
        limit=1 << 20,
    )
    assert process.stderr
    daemon = Daemon()
    following = asyncio.create_task(daemon.follow(process.stderr, folder / "daemon.log"))
    try:
        yield daemon
    finally:
        for stop in (process.terminate, process.kill):
            with suppress(ProcessLookupError, TimeoutError):
                stop()
                await asyncio.wait_for(process.wait(), STOPPING_TIME)
        await following
