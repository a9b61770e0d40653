"""The daemon's side of a cluster: it keeps a driver process running, and never waits for Ray."""

import asyncio
import logging
import os
import re
import shutil
import signal
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import psutil
from pydantic import TypeAdapter

from gobot.engine.cluster.dispatcher import OFFLOAD_RATIO, Dispatcher, ServedNetwork
from gobot.engine.cluster.joining import NO_USAGE_REPORTS
from gobot.engine.cluster.status import ClusterStatus
from gobot.engine.processes import launcher
from gobot.engine.processes.child import HEARTBEAT_TIMEOUT, ONE_THREAD, Wakeups
from gobot.engine.rates import Rates
from gobot.engine.shared_memory import QUEUED, REMOTE, Shared, Slot
from gobot.engine.system import notify
from gobot.paths import cache_dir
from gobot.settings.installed import key_files

log = logging.getLogger(__name__)

DRIVER = "gobot.engine.cluster.driver"
START_TIMEOUT = 180.0  # seconds without a report from a driver that is not connected yet
FIRST_WAIT, LONGEST_WAIT = 1.0, 30.0  # seconds before the next driver
STATUS = TypeAdapter(ClusterStatus)

# Ray passes its environment on, so the driver gets only what is known to hold no key.
_PASSED_ON = re.compile(r"PATH|HOME|USER|TMPDIR|TZ|LANG|LD_LIBRARY_PATH|PYTHONPATH|(LC|NUMBA|RAY)_\w+")


@dataclass(frozen=True)
class ClusterOptions:
    settings_file: Path | None = None  # It is hidden from the driver if it holds a key.
    offload_ratio: float = OFFLOAD_RATIO
    actor: str = "gobot.engine.cluster.actor:Evaluator"
    actor_arguments: tuple[float, ...] = ()


@dataclass(frozen=True)
class SentNetwork:
    number: int  # its index in the shared memory
    name: str
    digest: str
    descriptor: int
    local_rates: Rates  # of all the local evaluators together

    def read(self) -> bytes:
        return os.pread(self.descriptor, os.fstat(self.descriptor).st_size, 0)


@dataclass(frozen=True)
class DriverArgs:
    """The driver's command line. Memory and wakeups are inherited descriptors."""

    address: str
    memory: int
    wakeups: tuple[int, int, int]
    networks: Sequence[SentNetwork]
    offload_ratio: float
    actor: str
    actor_arguments: tuple[float, ...]
    folder: Path = Path()  # for Ray's sockets and logs

    @property
    def served(self) -> dict[int, ServedNetwork]:
        return {each.number: ServedNetwork(each.digest, each.local_rates) for each in self.networks}


def driver_environment() -> dict[str, str]:
    passed_on = {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}
    return passed_on | ONE_THREAD | NO_USAGE_REPORTS | {"GOBOT_CACHE_DIR": str(cache_dir().absolute())}


def new_folder() -> Path:
    """Return a new folder for Ray's sockets and logs, and remove those that killed daemons have left."""
    for folder in Path(tempfile.gettempdir()).glob("gobot-ray-*-*"):
        if (owner := folder.name.split("-")[2]).isdecimal() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(folder, ignore_errors=True)
    return Path(tempfile.mkdtemp(prefix=f"gobot-ray-{os.getpid()}-"))


class ClusterLink:
    """A process group's link to a cluster. The driver's death or hang costs the group nothing but a delay."""

    def __init__(self, shared: Shared, args: DriverArgs, settings_file: Path | None) -> None:
        self.status = ClusterStatus(args.address)
        self.pid: int | None = None
        self._shared, self._args, self._settings_file = shared, args, settings_file
        self._logged: set[str] = set()  # the problems that stand
        self._task = asyncio.create_task(self._supervise())

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])
        del self._shared

    async def _supervise(self) -> None:
        wait = FIRST_WAIT
        while True:
            try:
                problem = await self._run_driver()
            except OSError as error:
                problem = f"the cluster's driver could not be started: {error}"
            wait = FIRST_WAIT if self.status.evaluators else min(2 * wait, LONGEST_WAIT)
            self._update(ClusterStatus(self._args.address, problem=problem))
            await asyncio.sleep(wait)

    async def _run_driver(self) -> str:
        """Run one driver until it fails, take back what it held, and return why it failed."""
        args = replace(self._args, folder=await asyncio.to_thread(new_folder))
        try:
            # Any member of a Ray cluster can run code on any node, so ours is kept from the keys.
            process = await asyncio.create_subprocess_exec(
                *launcher.command(key_files(self._settings_file)),
                *(sys.executable, "-P", "-m", DRIVER, TypeAdapter(DriverArgs).dump_json(args)),
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
                pass_fds=(args.memory, *args.wakeups, *(network.descriptor for network in args.networks)),
                env=driver_environment(),
                cwd=args.folder,
                process_group=0,
                limit=1 << 22,
            )
            self.pid = process.pid
            try:
                return await self._read_reports(process)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                self.pid = None
                await process.wait()
                self._take_back()
        finally:
            await asyncio.to_thread(shutil.rmtree, args.folder, ignore_errors=True)

    async def _read_reports(self, process: asyncio.subprocess.Process) -> str:
        assert process.stdout
        last = ClusterStatus(self._args.address)
        while True:
            try:
                async with asyncio.timeout(HEARTBEAT_TIMEOUT if last.connected else START_TIMEOUT):
                    line = await process.stdout.readline()
            except TimeoutError:
                return "the cluster's driver is frozen"
            if not line.endswith(b"\n"):
                return last.problem or f"the connection to {self._args.address} was lost"
            self._update(last := STATUS.validate_json(line))

    def _take_back(self) -> None:
        """Undo all that a driver has done to the shared memory. It must be dead."""
        Dispatcher(self._shared, self._args.served).publish(0.0)  # It has no evaluators.
        states = np.frombuffer(self._shared.slots, Slot.dtype)["state"][: self._shared.slots_in_use]
        states[np.flatnonzero(states == REMOTE)] = QUEUED
        notify(Wakeups(*self._args.wakeups).evaluators)

    def _update(self, status: ClusterStatus) -> None:
        served = {node.name for node in self.status.nodes if node.state == "serving"}
        for node in status.nodes:
            if node.state == "serving" and node.name not in served:
                log.info("a cluster node serves", extra={"node": node.name, "processor": node.processor})
        for problem in (problems := set(status.problems())) - self._logged:
            log.warning("the cluster has a problem", extra={"cause": problem})
        self.status, self._logged = status, problems
