"""The engine's child processes and the memory that they share. After a fault the whole group is replaced."""

import asyncio
import json
import logging
import os
import secrets
import sys
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np

from gobot.engine.cluster.link import ClusterLink, ClusterOptions, DriverArgs, SentNetwork
from gobot.engine.networks import NetworkCopy, NetworkId, PatternsCopy
from gobot.engine.processes.child import ONE_THREAD, ChildArgs, Wakeups, build_number
from gobot.engine.rates import CPU, MEASURED_SIZES, Rates
from gobot.engine.shared_memory import (
    MAX_CHILDREN,
    MAX_LOCAL_SLOTS,
    POOL_START,
    QUEUED,
    NetworkUsage,
    Slot,
    attach,
)
from gobot.engine.system import clear_wakeup, new_memory, new_wakeup, notify
from gobot.errors import InputError
from gobot.jit import Array
from gobot.paths import BUNDLED_NETWORK, RANKS_NETWORK
from gobot.settings.model import EngineSettings

log = logging.getLogger(__name__)

START_TIMEOUT = 300.0  # seconds for a child to load its network
CHECK_INTERVAL = 0.2  # seconds
KILL_TIMEOUT = 3.0  # seconds; one that is stuck in a GPU's driver may never die, and is left behind
MAX_CPU_EVALUATORS = 8  # each holds a copy of torch and of the network

MODULES = {"worker": "gobot.engine.processes.worker", "evaluator": "gobot.engine.processes.evaluator"}


class ProcessGroupError(Exception):
    """A child could not be started, has died or hung, or has produced an invalid result."""


@dataclass(frozen=True)
class ProcessOptions:
    cores: int = 1
    niceness: int = 0  # added to this process's nice value, once the children have loaded
    single_worker: bool = False  # one process alone grows the trees, whatever the settings say
    stopped_limit: float = 0.5  # seconds for which a child may be stopped by a signal
    evaluator_module: str = MODULES["evaluator"]
    cluster: ClusterOptions = field(default_factory=ClusterOptions)


@dataclass
class _ChildProcess:
    """One of the children."""

    role: str
    process: asyncio.subprocess.Process
    ready: bool = False
    stopped_at: float | None = None

    def stopped_for(self, now: float) -> float:
        """Return the seconds for which the child has been seen stopped by a signal, or 0.

        The system tells this sooner than a missing heartbeat would, and also while the child loads.
        """
        try:
            stopped = os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            stopped = None
        self.stopped_at = (self.stopped_at or now) if stopped else None
        return now - (self.stopped_at or now)


async def reap(processes: Collection[asyncio.subprocess.Process], seconds: float = KILL_TIMEOUT) -> list[int]:
    """Wait for killed processes to end, and return the ids of those that have not.

    The wait is counted in intervals, so that a time for which the daemon was suspended costs only one.
    """
    endings = [asyncio.create_task(process.communicate(b"")) for process in processes]
    try:
        for _ in range(round(seconds / CHECK_INTERVAL)):
            if not all(ending.done() for ending in endings):
                await asyncio.wait(endings, timeout=CHECK_INTERVAL)
    finally:
        for ending in endings:
            ending.cancel()
    return [process.pid for process in processes if process.returncode is None]


def divide_cores(cores: int, workers: int | None, rollout_weight: float, gpus: int | None) -> tuple[int, int]:
    """Return how many workers and evaluators to run.

    `gpus` is 0 for a network on the CPU, and None for no network.
    """
    if gpus is None:
        return workers or cores, 0
    if gpus:
        return workers or max(1, cores - gpus), gpus
    if rollout_weight == 0:  # A worker then needs only a small part of a core.
        return workers or 1, min(cores, MAX_CPU_EVALUATORS)
    evaluators = min(max(1, cores - workers if workers else cores // 2), MAX_CPU_EVALUATORS)
    return workers or max(1, cores - evaluators), evaluators


class ProcessGroup:
    def __init__(
        self,
        settings: EngineSettings,
        networks: list[NetworkCopy],
        rollout_weights: Collection[float],
        gpus: int | None,
        on_update: Callable[[], None],
        options: ProcessOptions,
        patterns: PatternsCopy | None = None,
    ) -> None:
        """With `gpus` None, `settings.device` decides how many. `rollout_weights` divide the cores."""
        self.networks, self.gpus = networks, gpus if networks else 0
        self.failed_role: str | None = None  # the role of the child that failed
        self._worker_fault: str | None = None
        self.settings, self._weights, self._on_update = settings, rollout_weights, on_update
        self._options, self.patterns = options, patterns
        self.processor = CPU
        self.rates: list[Rates] = []  # of each network, for one evaluator
        self._memory = new_memory(POOL_START + settings.memory)
        self.shared, self.pool, self.cache = attach(self._memory)
        self.shared.build = build_number()
        self._counted = self._usage().copy()
        self._wakeups = Wakeups(new_wakeup(), new_wakeup(), new_wakeup())
        self._children: list[_ChildProcess] = []
        self.cluster: ClusterLink | None = None

    async def start(self) -> None:
        """Start the children, and wait until all are ready.

        Raise InputError for a bad network or device, and ProcessGroupError for anything else.
        """
        settings = self.settings
        asyncio.get_running_loop().add_reader(self._wakeups.daemon, self._on_wakeup)
        await self._spawn("worker")
        if self.networks:
            device = settings.device if self.gpus is None else "cuda" if self.gpus else "cpu"
            await self._spawn("evaluator", device)
            if self.gpus is None:  # Only an evaluator can count the GPUs, so the rest wait for its report.
                self.gpus = (await self._read_report(self._children[1], "gpus"))["gpus"]
        divide = partial(
            divide_cores,
            min(self._options.cores, MAX_CHILDREN // 2),
            1 if self._options.single_worker else None if settings.workers == "auto" else settings.workers,
            gpus=self.gpus if self.networks else None,
        )
        # Where only some boards have rollouts, spare evaluators use the workers' cores on the others.
        workers, regular_evaluators = divide(max(self._weights))
        _, evaluators = divide(min(self._weights))
        if settings.cluster and settings.workers == "auto" and not self._options.single_worker:
            workers = max(
                workers, min(self._options.cores, MAX_CHILDREN // 2) // 2
            )  # They feed its nodes too.
        for _ in range(1, workers):
            await self._spawn("worker")
        for number in range(1, evaluators):
            await self._spawn(
                "evaluator", f"cuda:{number}" if self.gpus else "cpu", number >= regular_evaluators
            )
        reports = [await self._read_report(child, "ready") for child in self._children]
        log_fields = {"network": settings.network, "device": "cpu"}
        if len(self.networks) > 2:  # The bundled network and the ranks' are always among them.
            log_fields["loaded"] = ", ".join(network.id.path.name for network in self.networks)
        if evaluators:
            batch, lanes, half = (reports[1][name] for name in ("batch", "lanes", "half"))
            self.processor = reports[1]["processor"]
            self.rates = [dict(zip(MEASURED_SIZES, rates, strict=True)) for rates in reports[1]["rates"]]
            self.shared.batch, self.shared.lanes = batch, lanes * evaluators
            self.shared.spare_lanes = lanes * (evaluators - regular_evaluators)
            self.shared.slots_in_use = min((self.shared.lanes + 1) * batch, MAX_LOCAL_SLOTS)
            if self.gpus:
                log_fields["device"] = "cuda, half precision" if half else "cuda, full precision"
        counts = {"workers": workers, "evaluators": evaluators, "rollout_weight": min(self._weights)}
        self._lower_priority()
        if settings.cluster:
            self._link_to(settings.cluster)
        log.info("engine ready", extra=log_fields | counts)

    def _link_to(self, address: str) -> None:
        """Have a cluster serve all networks but the ranks', whose searches wait for each evaluation."""
        sent, options = [], self._options.cluster
        for number, (copy, rates) in enumerate(zip(self.networks, self.rates, strict=True)):
            self.shared.networks[number].local_roots = copy.id.path == BUNDLED_NETWORK
            local_rates = {size: self.evaluators * rate for size, rate in rates.items()}
            if copy.id.path != RANKS_NETWORK:
                sent.append(SentNetwork(number, copy.id.name, copy.id.digest, copy.descriptor, local_rates))
        if sent:
            self.shared.has_cluster = True
            actor = options.offload_ratio, options.actor, options.actor_arguments
            args = DriverArgs(address, self._memory, self._wakeups, sent, *actor)
            self.cluster = ClusterLink(self.shared, args, options.settings_file)

    async def _spawn(self, role: str, device: str = "cpu", spare: bool = False) -> None:
        settings = self.settings
        args = ChildArgs(
            number=len(self._children),
            memory=self._memory,
            wakeups=self._wakeups,
            seed=secrets.randbits(63),
            stone_age=settings.stone_age if settings.reader else "no reader",
            networks=[str(network.location) for network in self.networks],
            digests=[network.id.digest for network in self.networks],
            patterns=str(self.patterns.location) if self.patterns else None,
            device=device,
            spare=spare,
            single_worker=self._options.single_worker,
        )
        copies = [*self.networks, *filter(None, [self.patterns])]
        module = self._options.evaluator_module if role == "evaluator" else MODULES[role]
        try:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "gobot.engine.processes.child_main", str(os.getpid())),
                *(module, json.dumps(asdict(args))),
                stdin=asyncio.subprocess.PIPE,  # a child whose pipe has closed has no more work
                stdout=asyncio.subprocess.PIPE,
                pass_fds=(self._memory, *self._wakeups, *(copy.descriptor for copy in copies)),
                env=os.environ | ONE_THREAD,
                process_group=0,  # a Ctrl-C is for the daemon to handle
            )
        except OSError as error:
            raise ProcessGroupError(f"the engine's {role} could not be started: {error}") from None
        self._children.append(_ChildProcess(role, process))

    async def _read_report(self, child: _ChildProcess, key: str) -> dict[str, Any]:
        """Return a child's next report that has `key`, checking all the children while waiting.

        Raise InputError if it reports an error, and ProcessGroupError if a child fails or time runs out.
        """
        assert child.process.stdout
        deadline = time.monotonic() + START_TIMEOUT
        while time.monotonic() < deadline:
            try:
                async with asyncio.timeout(CHECK_INTERVAL):
                    line = await child.process.stdout.readline()
            except TimeoutError:
                self.check()
                continue
            if not line:
                break
            report: dict[str, Any] = {}
            with suppress(ValueError):  # A library may print to the same pipe.
                report = json.loads(line) if line.startswith(b"{") else {}
            if "error" in report:
                self.failed_role = child.role
                errors = (network.own_error(report["error"]) for network in self.networks)
                raise next(filter(None, errors), InputError(report["error"]))
            if key in report:
                child.ready = "ready" in report
                return report
        raise self._child_failed(child.role, "did not start")

    def _child_failed(self, role: str, fault: str) -> ProcessGroupError:
        """Record which role has failed, and return the error to raise."""
        self.failed_role = role
        return ProcessGroupError(f"the engine's {role} {fault}")

    def _on_wakeup(self) -> None:
        clear_wakeup(self._wakeups.daemon)
        self._on_update()

    def _lower_priority(self) -> None:
        """Set the children's nice value to this process's plus `niceness`, where that is permitted."""
        niceness = self._options.niceness
        for pid in self.pids:
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, pid, os.getpriority(os.PRIO_PROCESS, 0) + niceness)

    def wake_evaluators(self) -> None:
        notify(self._wakeups.evaluators)

    def wake_workers(self) -> None:
        notify(self._wakeups.workers)

    @property
    def pids(self) -> list[int]:
        return [child.process.pid for child in self._children]

    @property
    def evaluators(self) -> int:
        return sum(child.role == "evaluator" for child in self._children)

    def _usage(self) -> Array:
        return np.frombuffer(self.shared.networks, NetworkUsage.dtype)["boards"][: len(self.networks)]

    def new_usage(self) -> Iterator[tuple[NetworkId, int, int, float]]:
        """Yield each network and board size that has run since the last call, its positions and seconds."""
        before, self._counted = self._counted, self._usage().copy()
        positions, seconds = (self._counted[name] - before[name] for name in ("positions", "seconds"))
        for number, size in np.argwhere((positions > 0) | (seconds > 0)).tolist():
            yield self.networks[number].id, size, int(positions[number, size]), float(seconds[number, size])

    def queued(self) -> Counter[tuple[NetworkId, int]]:
        """Return how many requests wait for an evaluator, by their network and board size."""
        slots = np.frombuffer(self.shared.slots, Slot.dtype)[: self.shared.slots_in_use]
        is_queued = slots["state"] == QUEUED
        numbers, sizes = slots["network"][is_queued], slots["request"]["board_size"][is_queued]
        return Counter(zip((self.networks[number].id for number in numbers), sizes.tolist(), strict=True))

    def report_worker_fault(self, fault: str) -> None:
        """Record a fault in the workers' results, which makes the next `check` raise."""
        self._worker_fault = fault

    def check(self) -> None:
        """Raise ProcessGroupError if a child has ended or is frozen, or a worker's fault was reported."""
        if self._worker_fault:
            raise self._child_failed("worker", self._worker_fault)
        now = time.monotonic()
        for child, deadline in zip(self._children, self.shared.heartbeat_deadlines.tolist(), strict=False):
            if status := child.process.returncode:
                raise self._child_failed(child.role, f"ended with status {status}")
            if status == 0 and child.ready:  # One that was not ready says why in its last report.
                raise self._child_failed(child.role, "ended")
            if (child.ready and now > deadline) or child.stopped_for(now) > self._options.stopped_limit:
                raise self._child_failed(child.role, "is frozen")

    async def close(self) -> None:
        """Kill the children, which keep nothing worth saving, and free the shared memory."""
        asyncio.get_running_loop().remove_reader(self._wakeups.daemon)
        for child in self._children:
            with suppress(ProcessLookupError):
                child.process.kill()
        if self.cluster:
            await self.cluster.close()
        for wakeup in self._wakeups:
            os.close(wakeup)
        del self.shared, self.pool, self.cache
        if stuck := await reap([child.process for child in self._children]):
            log.error("the engine's children are slow to die", extra={"pids": stuck})
        await asyncio.to_thread(os.close, self._memory)  # The last close blocks while the memory is freed.
