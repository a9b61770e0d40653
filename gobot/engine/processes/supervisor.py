"""Keeping a process group running: the first start, a restart after each fault, and a change of networks."""

import asyncio
import logging
import time
from dataclasses import dataclass
from typing import Protocol

from gobot.engine.network_set import NetworkSet
from gobot.engine.networks import NetworkCopy, NetworkError
from gobot.engine.processes.group import (
    CHECK_INTERVAL,
    MAX_CPU_EVALUATORS,
    ProcessGroup,
    ProcessGroupError,
    ProcessOptions,
)
from gobot.engine.processes.recovery import MAX_WAIT, Recovery, RecoveryLimits
from gobot.engine.rates import CPU
from gobot.engine.specs import move_spec
from gobot.engine.system import usable_memory
from gobot.errors import InputError
from gobot.go.points import MAX_SIZE, MIN_SIZE
from gobot.network.formats.traits import Traits

log = logging.getLogger(__name__)


class GroupListener(Protocol):
    def on_started(self, group: ProcessGroup) -> None:
        """The group serves from now on."""

    def on_wakeup(self) -> None:
        """A worker has ended or cleared a job."""

    def on_checked(self, group: ProcessGroup) -> None:
        """The group has passed one of its regular checks."""

    def on_stopping(self, group: ProcessGroup, *, has_failed: bool) -> None:
        """The group's memory is about to be discarded."""


@dataclass(frozen=True)
class _Hardware:
    """What the evaluators run on, as the last group that had any found it."""

    gpus: int | None = None  # None until an evaluator has looked
    processor: str = CPU


class Supervisor:
    def __init__(
        self,
        networks: NetworkSet,
        options: ProcessOptions,
        limits: RecoveryLimits,
        listener: GroupListener,
        *,
        fall_back: bool,
    ) -> None:
        """With `fall_back`, a bundled network replaces one that will not load at the first start."""
        self.networks, self.recovery, self.hardware = networks, Recovery(limits), _Hardware()
        self.group: ProcessGroup | None = None  # the one that serves
        self.failure: str | None = None  # why the first start has failed for good
        self.loaded = asyncio.Event()  # whether the first start is over, either way
        self.restarts, self.last_up = 0, time.monotonic()
        self._options, self._limits, self._listener, self._fall_back = options, limits, listener, fall_back
        self._starting = asyncio.Lock()
        self._latest: ProcessGroup | None = None  # the one that was started last, perhaps in vain
        self._tasks: list[asyncio.Task[None]] = []
        self._closing: set[asyncio.Task[None]] = set()  # These are never cancelled.

    def start(self) -> None:
        self.last_up = time.monotonic()
        self._tasks = [asyncio.create_task(self._supervise()), asyncio.create_task(self._follow_networks())]

    async def stop(self) -> None:
        tasks, self._tasks = self._tasks, []
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks)
        self._retire(has_failed=False)
        await self._closed()

    async def reconfigure(self, networks: NetworkSet) -> None:
        """Change to other networks and settings. Raise InputError, and change nothing, if they fail.

        A named network that had been given up already does not prevent the change.
        Before a first start has succeeded there is nothing to keep, so that start merely begins anew.
        """
        if self.failure or not self.loaded.is_set():
            is_started = bool(self._tasks)
            self.loaded.clear()
            await self.stop()
            self.networks, self.failure = networks, None
            self.recovery, self.hardware = Recovery(self._limits), _Hardware()
            if is_started:
                self.start()
            return None
        while True:
            try:
                return await self._change_to(networks)
            except (InputError, ProcessGroupError, OSError) as error:
                was_bad = isinstance(error, NetworkError) and error.path in self.networks.named_faults
                if not networks.give_up(error, even_required=was_bad):
                    raise InputError(str(error)) from None

    async def _change_to(self, networks: NetworkSet | None = None) -> None:
        """Make a group with these networks, or the present ones, serve. The old one serves until then."""
        async with self._starting:
            networks, hardware = networks or self.networks, self.hardware
            if networks.settings.device != self.networks.settings.device:
                hardware = _Hardware()
            evaluators = hardware.gpus or min(self._options.cores, MAX_CPU_EVALUATORS)
            self._latest = None
            copies = await asyncio.to_thread(networks.load, hardware.processor, evaluators, usable_memory())
            if self.group and self._is_served(self.group, networks, copies):
                networks.copies = {copy.id.path: copy for copy in self.group.networks}
                self.networks = networks
                return
            if self.loaded.is_set() and not self.group:
                # Clocks are running, and a large network is slow to load. The next group will have those.
                copies = [copy for copy in copies if not networks.is_optional(copy.id.path)]
            weights = _rollout_weights(networks)
            group = self._latest = ProcessGroup(
                networks.settings,
                copies,
                weights,
                hardware.gpus,
                self._listener.on_wakeup,
                self._options,
                networks.patterns,
            )
            try:
                await group.start()
            except BaseException:
                self._close(group)
                raise
            if not self._tasks:  # The engine was stopped meanwhile.
                self._close(group)
                return
            self._retire(has_failed=False)
            self.group, self.networks = group, networks
            self.hardware = _Hardware(group.gpus, group.processor) if copies else hardware
            # The rates that have just been measured may rule some of these networks out, or others in.
            networks.is_stale |= bool(networks.needs.auto_seconds)
            self.loaded.set()
            self._listener.on_started(group)

    @staticmethod
    def _is_served(group: ProcessGroup, networks: NetworkSet, copies: list[NetworkCopy]) -> bool:
        has_networks = {copy.id for copy in copies} == {copy.id for copy in group.networks}
        old, new = (patterns and patterns.digest for patterns in (group.patterns, networks.patterns))
        return has_networks and old == new and group.settings == networks.settings

    async def _supervise(self) -> None:
        """Start a group, and replace it after each fault. Return if the first start fails for good.

        Any fault ends all the children and discards their memory, which a dying one may have corrupted.
        """
        while not self.failure:
            try:
                await self._change_to()
                while self.group:
                    self.group.check()
                    self._listener.on_checked(self.group)
                    await asyncio.sleep(CHECK_INTERVAL)
            except Exception as error:
                wait = self._recover(self.group or self._latest, error)
                self._retire(has_failed=True)
                await self._closed()
                await asyncio.sleep(wait)
        self.loaded.set()

    async def _follow_networks(self) -> None:
        """Change the group whenever it lacks a network that is wanted, or holds one that cannot be used."""
        while True:
            await asyncio.sleep(CHECK_INTERVAL)
            if self.group and self.networks.is_stale:
                try:
                    await self._change_to()
                except (InputError, ProcessGroupError, OSError) as error:
                    self.networks.is_stale = True
                    if not self.networks.give_up(error, even_required=isinstance(error, NetworkError)):
                        log.error("could not change the engine's networks", extra={"cause": str(error)})
                        await asyncio.sleep(MAX_WAIT)

    def _recover(self, group: ProcessGroup | None, error: Exception) -> float:
        """Handle a fault, and return the seconds to wait before starting the next group."""
        recovery, cause, loading = self.recovery, str(error), not self.loaded.is_set()
        wait = recovery.wait_after(started=self.group is not None)
        # The operator is present at the first start, so a bad setting is reported and not worked around.
        if loading and isinstance(error, InputError):
            return self._fail_first_start(error)
        if isinstance(error, NetworkError) and self.networks.give_up(error, even_required=True):
            return 0.0
        device_is_required = loading and self.networks.settings.device != "auto"
        is_gpu_fault = group and group.gpus and group.failed_role == "evaluator"
        if is_gpu_fault and not device_is_required and recovery.note_gpu_fault(time.monotonic()):
            self.hardware, wait = _Hardware(gpus=0), 0.0
            log.error("the GPU keeps failing: on the CPU until gobot is restarted", extra={"cause": cause})
        if loading and recovery.failed_starts >= self._limits.first_tries:
            return self._fail_first_start(InputError(f"{cause}, on each of {self._limits.first_tries} tries"))
        is_expected = isinstance(error, ProcessGroupError | InputError | OSError)
        log.error("restarting the engine", extra={"cause": cause, "wait": wait}, exc_info=not is_expected)
        self.restarts += 1
        return wait

    def _fail_first_start(self, error: InputError) -> float:
        """Start over without the networks that may be to blame, or else record the failure. Return 0."""
        if self.networks.give_up(error, even_required=self._fall_back):
            self.recovery, self.hardware = Recovery(self._limits), _Hardware()
        else:
            self.failure = str(error)
        return 0.0

    def _retire(self, *, has_failed: bool) -> None:
        if group := self.group:
            self.group, self.last_up = None, time.monotonic()
            self._listener.on_stopping(group, has_failed=has_failed)
            self._close(group)

    def _close(self, group: ProcessGroup) -> None:
        closing = asyncio.create_task(group.close())
        self._closing.add(closing)
        closing.add_done_callback(self._closing.discard)

    async def _closed(self) -> None:
        if self._closing:
            await asyncio.wait(self._closing)


def _rollout_weights(networks: NetworkSet) -> set[float]:
    """Return each rollout weight that an ordinary search may have, by which the cores are divided."""
    traits = {
        path: networks.copies[path].traits if path in networks.copies else Traits()
        for path in networks.playing()
    }
    return {
        move_spec(networks.settings, path, its_traits, size).params.rollout_weight
        for path, its_traits in traits.items()
        for size in (MIN_SIZE, MAX_SIZE)
    }
