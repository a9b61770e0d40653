"""One life of the engine's processes and of the memory that they share. It is never mended, only replaced."""

import asyncio
import json
import logging
import os
import secrets
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from gobot.engine.child import Bells, Orders, build_number
from gobot.engine.layout import MOST_CHILDREN, MOST_SLOTS, POOL_START, attach
from gobot.engine.system import new_bell, new_memory, ring, silence
from gobot.errors import InputError
from gobot.settings.model import EngineSettings

log = logging.getLogger(__name__)

START_LIMIT = 300.0  # seconds for a child to load its network
MOST_CPU_EVALUATORS = 8  # each holds a copy of torch and of the network

# Library threads would only fight the other children for the cores.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class CrewError(Exception):
    """A child has died or hung."""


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


class Crew:
    def __init__(self, settings: EngineSettings, rollout_weight: float, on_news: Callable[[], None]) -> None:
        self._settings, self._rollout_weight, self._on_news = settings, rollout_weight, on_news
        self._memory = new_memory(POOL_START + settings.memory)
        self.shared, self.pool, self.cache = attach(self._memory)
        self.shared.build = build_number()
        self._bells = Bells(new_bell(), new_bell(), new_bell())
        self._children: list[tuple[str, asyncio.subprocess.Process]] = []

    async def start(self, cores: int) -> None:
        """Raises InputError for a bad network or device, and CrewError for anything else."""
        settings = self._settings
        asyncio.get_running_loop().add_reader(self._bells.daemon, self._answer_bell)
        # Only an evaluator can tell whether there is a GPU, so one goes ahead of the rest.
        gpus, batch, lanes, device = None, 0, 0, "cpu"
        await self._spawn("worker")
        if settings.network_file:
            await self._spawn("evaluator", settings.device)
            facts = await self._ready(1)
            gpus, batch, lanes = facts["gpus"], facts["batch"], facts["lanes"]
            if gpus:
                device = "cuda, half precision" if facts["half"] else "cuda, full precision"
        wanted = None if settings.workers == "auto" else settings.workers
        workers, evaluators = divide_cores(min(cores, MOST_CHILDREN // 2), wanted, self._rollout_weight, gpus)
        self.shared.batch, self.shared.slots_in_use = batch, min((lanes * evaluators + 1) * batch, MOST_SLOTS)
        first_of_rest = len(self._children)
        for _ in range(1, workers):
            await self._spawn("worker")
        for number in range(1, evaluators):
            await self._spawn("evaluator", f"cuda:{number}" if gpus else "cpu")
        for number in (0, *range(first_of_rest, len(self._children))):
            await self._ready(number)
        facts = {"network": settings.network, "device": device}
        facts |= {"workers": workers, "evaluators": evaluators, "rollout_weight": self._rollout_weight}
        log.info("engine ready", extra=facts)

    async def _spawn(self, role: str, device: str = "cpu") -> None:
        settings = self._settings
        orders = Orders(
            number=len(self._children),
            memory=self._memory,
            bells=self._bells,
            seed=secrets.randbits(63),
            stone_age=settings.stone_age,
            network=str(settings.network_file),
            device=device,
        )
        try:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", f"gobot.engine.{role}", json.dumps(asdict(orders))),
                stdin=asyncio.subprocess.PIPE,  # closes when we die, which tells the child to go
                stdout=asyncio.subprocess.PIPE,
                pass_fds=(self._memory, *self._bells),
                env=os.environ | _ONE_THREAD,
                process_group=0,  # a Ctrl-C is for the daemon to handle
            )
        except OSError as error:
            raise CrewError(f"the engine's {role} could not be started: {error}") from None
        self._children.append((role, process))

    async def _ready(self, number: int) -> dict[str, Any]:
        role, process = self._children[number]
        assert process.stdout
        try:
            report: dict[str, Any] = json.loads(
                await asyncio.wait_for(process.stdout.readline(), START_LIMIT)
            )
        except (TimeoutError, ValueError):
            raise CrewError(f"the engine's {role} did not start") from None
        if "error" in report:
            raise InputError(report["error"])
        return report

    def _answer_bell(self) -> None:
        silence(self._bells.daemon)
        self._on_news()

    def wake_workers(self) -> None:
        ring(self._bells.workers)

    @property
    def pids(self) -> list[int]:
        return [process.pid for _, process in self._children]

    @property
    def evaluators(self) -> int:
        return sum(role == "evaluator" for role, _ in self._children)

    def check(self) -> None:
        """Raises CrewError unless every child is alive and heard from."""
        now = time.monotonic()
        for (role, process), due in zip(self._children, self.shared.due, strict=False):
            if process.returncode is not None:
                raise CrewError(f"the engine's {role} ended with status {process.returncode}")
            if now > due:
                raise CrewError(f"the engine's {role} is frozen")

    async def dismiss(self) -> None:
        """The children keep nothing worth saving, so they are simply killed."""
        asyncio.get_running_loop().remove_reader(self._bells.daemon)
        for descriptor in (self._memory, *self._bells):
            os.close(descriptor)
        for _, process in self._children:
            with suppress(ProcessLookupError):
                process.kill()
        for _, process in self._children:
            await process.communicate(b"")
