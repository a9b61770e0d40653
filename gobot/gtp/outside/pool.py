"""A bounded pool of one outside engine's processes, which replaces those that fail."""

import asyncio
import contextvars
import logging
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from gobot.errors import InputError
from gobot.go.game import Game
from gobot.gtp.outside.confinement import Confinement, EngineCommand
from gobot.gtp.outside.controller import EngineError, RefusedError
from gobot.gtp.outside.engine import OutsideEngine

log = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass(frozen=True)
class PoolTimeouts:
    """All are in seconds."""

    load: float = 900.0  # for loading a network, which takes TensorRT minutes the first time
    reply: float = 10.0  # for a command that needs no thought
    grace: float = 5.0  # for a move that is late, before its engine counts as hung
    counting: float = 10.0  # for a list of dead stones
    idle: float = 600.0  # before a spare process is closed
    first_retry: float = 0.25  # It doubles with each failure in a row.
    last_retry: float = 30.0


class UnavailableError(EngineError):
    """No process was free in time."""


@dataclass(eq=False)
class _Process:
    engine: OutsideEngine
    busy: bool = False
    last_used: float = field(default_factory=time.monotonic)
    retired: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def usable(self) -> bool:
        return self.engine.controller.usable and not self.retired.is_set()


class EnginePool:
    """It runs a process for each game that has joined, up to its size, and keeps one ready until retired."""

    def __init__(self, command: EngineCommand, confinement: Confinement, timeouts: PoolTimeouts) -> None:
        self.command, self.confinement, self.timeouts = command, confinement, timeouts
        self.name = command.program  # The engine's own name and version replace it.
        self.start_failure: str | None = None  # why the latest start failed
        self.failures = 0  # processes that have failed, or failed to start
        self._size, self._keep_ready, self._closed = 1, False, False
        self._games: set[object] = set()
        self._processes: list[_Process] = []  # those that have started
        self._supervisors: set[asyncio.Task[None]] = set()  # one for each process, from its start to its exit
        self._jobs: set[asyncio.Task[object]] = set()
        self._changed = asyncio.Event()
        self._turns = asyncio.Lock()  # It wakes its waiters in order.
        self._retry_delay, self._retry_at = 0.0, 0.0
        self._timer: asyncio.TimerHandle | None = None

    @property
    def running(self) -> int:
        """Return how many processes have started and still work."""
        return sum(process.usable for process in self._processes)

    @property
    def thinking(self) -> bool:
        """Return whether any process is at work on a game."""
        return bool(self._jobs)

    @property
    def pids(self) -> list[int]:
        return [process.engine.controller.pid for process in self._processes]

    @property
    def games_per_process(self) -> int:
        return max(1, math.ceil(len(self._games) / max(1, self.running)))

    @property
    def retired(self) -> bool:
        return not self._keep_ready

    @property
    def starting(self) -> bool:
        """Return whether it has no running process, and is expected to have one soon."""
        return not (self.running or self.start_failure or self.retired)

    async def until_started(self) -> None:
        while self.starting:
            await self._changed.wait()

    def configure(self, size: int) -> None:
        self._size, self._keep_ready = size, True
        self._adjust()

    def retire(self) -> None:
        """Keep processes only for the games that still use the engine."""
        self._keep_ready = False
        self._adjust()

    def join(self, game: object) -> None:
        self._games.add(game)
        self._adjust()

    def leave(self, game: object) -> None:
        self._games.discard(game)
        self._adjust()

    async def run(self, game: Game, job: Callable[[OutsideEngine], Awaitable[T]], start_wait: float) -> T:
        """Wait for a free process, set `game` up on it, and return what `job` does with it.

        Raise EngineError if the engine fails, and UnavailableError if none is running after `start_wait`
        seconds. Cancelling the call leaves the engine to finish the command that it has been given, since
        only killing it could stop that.
        """
        game = game.copy()
        process, abandoned = await self._acquire(game, start_wait), False

        async def work() -> T:
            await process.engine.set_up(game)
            if abandoned:
                raise asyncio.CancelledError
            return await job(process.engine)

        task = asyncio.create_task(work())
        self._jobs.add(task)
        task.add_done_callback(lambda _: self._release(process, task))
        try:
            await asyncio.wait([task])
        finally:
            abandoned = True
        return task.result()

    async def close(self) -> None:
        self._closed = True
        self._adjust()
        tasks = [*self._jobs, *self._supervisors]
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks)

    async def _acquire(self, game: Game, start_wait: float) -> _Process:
        give_up_at = time.monotonic() + start_wait
        async with self._turns:
            while not (free := [each for each in self._processes if each.usable and not each.busy]):
                left = None if self.running else give_up_at - time.monotonic()
                if left is not None and (left <= 0 or self.start_failure or self._retry_at > give_up_at):
                    raise UnavailableError(self.start_failure or f"{self.command.program} is not running yet")
                with suppress(TimeoutError):
                    async with asyncio.timeout(left):
                        await self._changed.wait()
        # A process that has the game keeps its tree. The one unused for longest is the least likely to have
        # another running game.
        process = min(free, key=lambda each: (not each.engine.follows(game), each.last_used))
        process.busy = True
        return process

    def _release(self, process: _Process, job: asyncio.Task[object]) -> None:
        self._jobs.discard(job)
        process.busy, process.last_used = False, time.monotonic()
        error = None if job.cancelled() else job.exception()
        if error and not isinstance(error, RefusedError):
            self._fail(process, str(error))
        elif not (error or job.cancelled() or self.start_failure):
            self._retry_delay = 0.0
        self._adjust()

    def _fail(self, process: _Process | None, cause: str) -> None:
        if process:
            process.engine.controller.kill()
            process.retired.set()
        self.failures += 1
        self._retry_at = time.monotonic() + self._retry_delay
        self._retry_delay = min(
            max(self.timeouts.first_retry, 2 * self._retry_delay), self.timeouts.last_retry
        )
        log.error("an outside engine failed", extra={"engine": self.command.program, "cause": cause})

    def _adjust(self) -> None:
        """Start or retire processes to suit the games, wake the waiters, and set the time to look again."""
        self._changed.set()
        self._changed = asyncio.Event()
        if self._timer:
            self._timer.cancel()
        if self._closed:
            return
        now, due = time.monotonic(), []
        wanted = min(self._size, max(len(self._games), self._keep_ready))
        if wanted and self.running >= wanted:  # The process that failed to start is no longer needed.
            self.start_failure = None
        for process in sorted(self._processes, key=lambda each: each.last_used):
            if process.usable and not process.busy and self.running > wanted:
                expiry = process.last_used + self.timeouts.idle
                if self._keep_ready and self.running <= self._size and expiry > now:
                    due.append(expiry)
                else:
                    process.retired.set()
        # One starts at a time, so that an engine that cannot start fails once for each retry.
        if len(self._processes) == len(self._supervisors) < wanted:
            if now < self._retry_at:
                due.append(self._retry_at)
            else:
                self._start_process()
        if due:
            self._timer = asyncio.get_running_loop().call_later(min(due) - now, self._adjust)

    def _start_process(self) -> None:
        # The process outlives the game that asked for it, so its log lines must not name that game.
        supervisor = asyncio.create_task(self._supervise(), context=contextvars.Context())
        self._supervisors.add(supervisor)
        supervisor.add_done_callback(self._supervisors.discard)
        supervisor.add_done_callback(lambda _: self._adjust())

    async def _supervise(self) -> None:
        """Start a process, offer it to the games until it exits or is retired, and close it."""
        try:
            controller = await self.confinement.start(self.command, self.timeouts.reply)
            try:
                await self._offer(_Process(await OutsideEngine.greet(controller, self.timeouts.load)))
            finally:
                await controller.close()
        except InputError as error:
            self.start_failure = str(error)
            self._fail(None, str(error))

    async def _offer(self, process: _Process) -> None:
        controller = process.engine.controller
        self.name, self.start_failure = process.engine.name, None
        log.info("an outside engine is ready", extra={"engine": self.name, "pid": controller.pid})
        self._processes.append(process)
        endings = [asyncio.create_task(process.retired.wait()), asyncio.create_task(controller.exited())]
        try:
            self._adjust()
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            if not (process.busy or process.retired.is_set()):  # A job reports its own failure.
                process.retired.set()
                self._fail(process, f"{controller.name} {await controller.describe_exit()}")
        finally:
            self._processes.remove(process)
            for ending in endings:
                ending.cancel()
