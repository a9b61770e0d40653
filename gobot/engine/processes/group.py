"""One life of the engine's processes and of the memory that they share. It is never mended, only replaced."""

import asyncio
import json
import logging
import os
import secrets
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from gobot.engine.networks import NetworkCopy
from gobot.engine.processes.child import ChildArgs, Wakeups, build_number
from gobot.engine.shared_memory import MOST_CHILDREN, MOST_SLOTS, POOL_START, attach
from gobot.engine.system import new_memory, new_wakeup, notify, silence
from gobot.errors import InputError
from gobot.go.points import MAX_SIZE
from gobot.settings.model import EngineSettings

log = logging.getLogger(__name__)

START_LIMIT = 300.0  # seconds for a child to load its network
CHECK_INTERVAL = 0.2  # seconds
STOPPED_LIMIT = 0.5  # seconds for which a child may be stopped by a signal
DYING_LIMIT = 3.0  # seconds; one that is stuck in a GPU's driver may never die, and is left behind
MOST_CPU_EVALUATORS = 8  # each holds a copy of torch and of the network

MODULES = {"worker": "gobot.engine.processes.worker", "evaluator": "gobot.engine.processes.evaluator"}

# Library threads would only fight the other children for the cores.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class ProcessGroupError(Exception):
    """A child has died, hung or talked nonsense."""


@dataclass
class _ChildProcess:
    """One of the children."""

    role: str
    process: asyncio.subprocess.Process
    ready: bool = False
    stopped_at: float | None = None

    def stopped_for(self, now: float) -> float:
        """The system tells this sooner than a missing heartbeat would, and also while the child loads."""
        try:
            stopped = os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            stopped = None
        self.stopped_at = (self.stopped_at or now) if stopped else None
        return now - (self.stopped_at or now)


def divide_cores(cores: int, workers: int | None, rollout_weight: float, gpus: int | None) -> tuple[int, int]:
    """How many workers and evaluators to run. `gpus` is 0 for a network on the CPU, None for no network."""
    if gpus is None:
        return workers or cores, 0
    if gpus:
        return workers or max(1, cores - gpus), gpus
    if rollout_weight == 0:  # a worker then needs only a sliver of a core
        return workers or 1, min(cores, MOST_CPU_EVALUATORS)
    evaluators = min(max(1, cores - workers if workers else cores // 2), MOST_CPU_EVALUATORS)
    return workers or max(1, cores - evaluators), evaluators


class ProcessGroup:
    def __init__(
        self,
        settings: EngineSettings,
        networks: list[NetworkCopy],
        rollout_weights: Mapping[int, float],
        gpus: int | None,
        on_news: Callable[[], None],
    ) -> None:
        """The last of `networks` serves the ranks. With `gpus` None, `settings.device` decides how many."""
        self.networks, self.gpus = networks, gpus if networks else 0
        self.culprit: str | None = None  # the role of the child that failed
        self._complaint: str | None = None
        self._settings, self._weights, self._on_news = settings, rollout_weights, on_news
        self._memory = new_memory(POOL_START + settings.memory)
        self.shared, self.pool, self.cache = attach(self._memory)
        self.shared.build = build_number()
        self.shared.ranks_network = len(networks) - 1
        self._wakeups = Wakeups(new_wakeup(), new_wakeup(), new_wakeup())
        self._children: list[_ChildProcess] = []

    async def start(self, cores: int) -> None:
        """Raises InputError for a bad network or device, and ProcessGroupError for anything else."""
        settings = self._settings
        asyncio.get_running_loop().add_reader(self._wakeups.daemon, self._answer_bell)
        await self._spawn("worker")
        if self.networks:
            device = settings.device if self.gpus is None else "cuda" if self.gpus else "cpu"
            await self._spawn("evaluator", device)
            if self.gpus is None:  # only an evaluator can tell, so the rest wait for its word
                self.gpus = (await self._report(self._children[1], "gpus"))["gpus"]
        divide = partial(
            divide_cores,
            min(cores, MOST_CHILDREN // 2),
            None if settings.workers == "auto" else settings.workers,
            gpus=self.gpus if self.networks else None,
        )
        # Where only some boards have rollouts, spare evaluators use the workers' cores on the others.
        workers, regulars = divide(max(self._weights.values()))
        _, evaluators = divide(min(self._weights.values()))
        for _ in range(1, workers):
            await self._spawn("worker")
        for number in range(1, evaluators):
            await self._spawn("evaluator", f"cuda:{number}" if self.gpus else "cpu", number >= regulars)
        reports = [await self._report(child, "ready") for child in self._children]
        facts = {"network": settings.network, "device": "cpu"}
        if evaluators:
            batch, lanes, half = (reports[1][name] for name in ("batch", "lanes", "half"))
            self.shared.batch, self.shared.lanes = batch, lanes * evaluators
            self.shared.spare_lanes = lanes * (evaluators - regulars)
            self.shared.slots_in_use = min((self.shared.lanes + 1) * batch, MOST_SLOTS)
            if self.gpus:
                facts["device"] = "cuda, half precision" if half else "cuda, full precision"
        counts = {"workers": workers, "evaluators": evaluators, "rollout_weight": self._weights[MAX_SIZE]}
        log.info("engine ready", extra=facts | counts)

    async def _spawn(self, role: str, device: str = "cpu", spare: bool = False) -> None:
        settings = self._settings
        args = ChildArgs(
            number=len(self._children),
            memory=self._memory,
            wakeups=self._wakeups,
            seed=secrets.randbits(63),
            stone_age=settings.stone_age if settings.reader else "no reader",
            networks=[str(network.location) for network in self.networks],
            device=device,
            spare=spare,
        )
        try:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "gobot.engine.processes.child_main", str(os.getpid())),
                *(MODULES[role], json.dumps(asdict(args))),
                stdin=asyncio.subprocess.PIPE,  # a child whose pipe has closed has no more work
                stdout=asyncio.subprocess.PIPE,
                pass_fds=(self._memory, *self._wakeups, *(network.descriptor for network in self.networks)),
                env=os.environ | _ONE_THREAD,
                process_group=0,  # a Ctrl-C is for the daemon to handle
            )
        except OSError as error:
            raise ProcessGroupError(f"the engine's {role} could not be started: {error}") from None
        self._children.append(_ChildProcess(role, process))

    async def _report(self, child: _ChildProcess, subject: str) -> dict[str, Any]:
        """Wait for a child's word on a subject, with an eye on the others."""
        assert child.process.stdout
        deadline = time.monotonic() + START_LIMIT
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
            with suppress(ValueError):  # a library may print as well
                report = json.loads(line) if line.startswith(b"{") else {}
            if "error" in report:
                self.culprit = child.role
                message = report["error"]
                for network in self.networks:
                    message = network.named_in(message)
                raise InputError(message)
            if subject in report:
                child.ready = "ready" in report
                return report
        raise self._blame(child.role, "did not start")

    def _blame(self, role: str, fault: str) -> ProcessGroupError:
        self.culprit = role
        return ProcessGroupError(f"the engine's {role} {fault}")

    def _answer_bell(self) -> None:
        silence(self._wakeups.daemon)
        self._on_news()

    def give_way(self, niceness: int) -> None:
        """Put the children's priority so far below this process's."""
        for pid in self.pids:
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, pid, os.getpriority(os.PRIO_PROCESS, 0) + niceness)

    def wake_workers(self) -> None:
        notify(self._wakeups.workers)

    @property
    def pids(self) -> list[int]:
        return [child.process.pid for child in self._children]

    @property
    def evaluators(self) -> int:
        return sum(child.role == "evaluator" for child in self._children)

    def complain(self, fault: str) -> None:
        """Of the workers' results. The next check fails."""
        self._complaint = fault

    def check(self) -> None:
        """Raises ProcessGroupError unless every child is alive and heard from."""
        if self._complaint:
            raise self._blame("worker", self._complaint)
        now = time.monotonic()
        for child, due in zip(self._children, self.shared.due.tolist(), strict=False):
            if status := child.process.returncode:
                raise self._blame(child.role, f"ended with status {status}")
            if status == 0 and child.ready:  # else its last report says why
                raise self._blame(child.role, "ended")
            if (child.ready and now > due) or child.stopped_for(now) > STOPPED_LIMIT:
                raise self._blame(child.role, "is frozen")

    async def dismiss(self) -> None:
        """The children keep nothing worth saving, so they are simply killed."""
        asyncio.get_running_loop().remove_reader(self._wakeups.daemon)
        for wakeup in self._wakeups:
            os.close(wakeup)
        for child in self._children:
            with suppress(ProcessLookupError):
                child.process.kill()
        del self.shared, self.pool, self.cache
        try:
            async with asyncio.timeout(DYING_LIMIT):
                for child in self._children:
                    await child.process.communicate(b"")
        except TimeoutError:
            stuck = [child.process.pid for child in self._children if child.process.returncode is None]
            log.error("the engine's children are slow to die", extra={"pids": stuck})
        await asyncio.to_thread(os.close, self._memory)  # whoever lets go last waits while it is freed
