"""`gobot run` as a child process, watched through its log."""

import asyncio
import json
import signal
import sys
from collections import Counter
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any

from gobot.errors import InputError

STOP_TIMEOUT = 30  # seconds


class DaemonProcess:
    """A daemon whose settings, log and records are kept in `folder`. Its counts carry over restarts."""

    _process: asyncio.subprocess.Process
    _log_reader: asyncio.Task[None]

    def __init__(self, settings: dict[str, Any], folder: Path) -> None:
        self.events: Counter[str] = Counter()
        self.latest: dict[str, dict[str, Any]] = {}  # the last entry of each event
        self.moves: Counter[str] = Counter()  # by account
        self.sound_moves: Counter[str] = Counter()  # those of them that were not degraded
        self.degraded_moves = self.errors = 0
        self.last_output = ""
        self._settings = settings | {
            "state_dir": str(folder),
            "log": {"format": "json"},
            "web": {"listen": "127.0.0.1:0"},
            "service": {"drain_time": 0},
        }
        self._config, self._log = folder / "gobot.yaml", folder / "daemon.log"
        self._exited_by_itself = self._stop_requested = False
        self._changed = asyncio.Condition()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def metrics_url(self) -> str:
        return self.latest["serving metrics"]["url"]

    def configure(self, **sections: Any) -> None:
        """Write its settings file, with these sections added."""
        self._config.write_text(json.dumps(self._settings | sections))

    async def start(self) -> None:
        self._process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "gobot", "run", "--config", self._config),
            stdin=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
            limit=1 << 20,
        )
        assert self._process.stderr
        self._stop_requested = False
        self._log_reader = asyncio.create_task(self._read_log(self._process.stderr))

    def send(self, signum: signal.Signals) -> None:
        with suppress(ProcessLookupError):
            self._process.send_signal(signum)

    async def kill(self) -> None:
        await self._end(signal.SIGKILL)

    async def stop(self) -> None:
        if not await self._end(signal.SIGTERM):
            await self.kill()

    async def _end(self, signum: signal.Signals) -> bool:
        """Send a signal, and return whether the daemon and its log ended within STOP_TIMEOUT.

        The log ends only when the daemon's children have gone too.
        """
        self._stop_requested = True
        self.send(signum)
        ended = asyncio.gather(self._process.wait(), self._log_reader)
        return bool((await asyncio.wait([ended], timeout=STOP_TIMEOUT))[0])

    async def until(self, condition: Callable[[], bool]) -> None:
        """Wait until the condition holds. Raise InputError if the daemon stops by itself first."""
        async with self._changed:
            await self._changed.wait_for(lambda: self._exited_by_itself or condition())
        if self._exited_by_itself:
            raise InputError(f"the daemon has stopped: {self.last_output}")

    async def during(self, *work: Coroutine[Any, Any, None]) -> None:
        """Run the coroutines until one of them ends. Raise InputError if the daemon stops by itself first."""
        jobs = [asyncio.create_task(job) for job in (*work, self.until(lambda: False))]
        try:
            (await asyncio.wait(jobs, return_when=asyncio.FIRST_COMPLETED))[0].pop().result()
        finally:
            for job in jobs:
                job.cancel()
            await asyncio.gather(*jobs, return_exceptions=True)

    async def _read_log(self, log: asyncio.StreamReader) -> None:
        with self._log.open("ab", buffering=0) as file:
            while line := await log.readline():
                file.write(line)
                self._record_line(line)
                await self._notify()
        self._exited_by_itself |= log is self._process.stderr and not self._stop_requested
        await self._notify()

    async def _notify(self) -> None:
        async with self._changed:
            self._changed.notify_all()

    def _record_line(self, line: bytes) -> None:
        self.last_output = line.decode(errors="replace").strip() or self.last_output
        with suppress(ValueError):
            entry = json.loads(line)
            self.events[entry["event"]] += 1
            self.degraded_moves += "degraded" in entry
            self.errors += entry["level"] == "error"
            self.latest[entry["event"]] = entry
            if entry["event"] == "move":
                self.moves[entry["account"]] += 1
                self.sound_moves[entry["account"]] += "degraded" not in entry
