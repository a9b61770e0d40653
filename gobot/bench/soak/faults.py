"""Injecting a soak's faults, and waiting for the daemon to recover from each."""

import asyncio
import logging
import signal
import time
from collections import Counter
from collections.abc import Callable

import psutil

from gobot.bench.cluster.rig import ClusterRig
from gobot.bench.rig.daemon import DaemonProcess
from gobot.bench.rig.load_rig import POLL_INTERVAL
from gobot.bench.rig.processes import children_of, is_alive, send
from gobot.bench.soak.cluster_faults import ClusterFaults
from gobot.bench.soak.opponents import OpponentPool
from gobot.bench.soak.plan import CLUSTER_FAULTS, MAIN_ACCOUNT, OUTSIDE_ACCOUNT, SoakFault
from gobot.bench.soak.sampling import ResourceSampler
from gobot.engine.processes.group import MODULES
from gobot.practice.server import PracticeServer

log = logging.getLogger(__name__)

LONGEST_RECOVERY = 120.0  # seconds
LONGEST_CLUSTER_FAULT = 300.0  # seconds, in which the cluster may have to start twice
DOWNTIME = 2.0  # seconds between a kill and the next start
LAG, LAGGING_MOVES = 1.0, 4  # seconds, and for how many moves of each live game
OUTSIDE_READY = "an outside engine is ready"  # the event in the daemon's log


class FaultInjector:
    """An injector of faults, which signals only `daemon` and that daemon's children, and `rig`'s nodes."""

    def __init__(
        self,
        daemon: DaemonProcess,
        server: PracticeServer,
        opponent_pool: OpponentPool,
        sampler: ResourceSampler,
        concurrency: int,
        rig: ClusterRig | None = None,
    ) -> None:
        self.tally: Counter[str] = Counter()
        self.recoveries: list[float] = []  # seconds from a fault to a child until the engine searched again
        self.outside_recoveries: list[float] = []  # the same, until the outside engine made a move again
        self._daemon, self._server = daemon, server
        self._opponent_pool, self._sampler = opponent_pool, sampler
        self._concurrency = concurrency
        self._cluster = rig and ClusterFaults(rig, daemon, sampler, lambda: self._await_moves(concurrency))

    async def inject(self, fault: SoakFault) -> None:
        """Inject a fault, and wait until the daemon recovers.

        A recovery that times out is counted and logged.
        """
        started = time.monotonic()
        try:
            async with asyncio.timeout(
                LONGEST_CLUSTER_FAULT if fault in CLUSTER_FAULTS else LONGEST_RECOVERY
            ):
                await self._inject(fault)
        except TimeoutError:
            self.tally["blows_not_got_over"] += 1
            log.error("the daemon did not recover from a fault", extra={"fault": fault.value})
        else:
            log.info(
                "recovered from a fault",
                extra={"fault": fault.value, "seconds": round(time.monotonic() - started, 1)},
            )
        self.tally[fault] += 1

    async def _inject(self, fault: SoakFault) -> None:
        match fault:
            case SoakFault.CORRESPONDENCE:
                self._opponent_pool.start_correspondence()
                await self._await_moves(self._concurrency)
            case SoakFault.BURST:
                self._opponent_pool.burst()
                await self._await_moves(self._concurrency)
            case SoakFault.KILL_WORKER | SoakFault.FREEZE_WORKER:
                await self._kill_or_freeze("worker", frozen=fault is SoakFault.FREEZE_WORKER)
            case SoakFault.KILL_EVALUATOR | SoakFault.FREEZE_EVALUATOR:
                await self._kill_or_freeze("evaluator", frozen=fault is SoakFault.FREEZE_EVALUATOR)
            case SoakFault.KILL_OUTSIDE | SoakFault.FREEZE_OUTSIDE:
                await self._signal_outside(
                    signal.SIGKILL if fault is SoakFault.KILL_OUTSIDE else signal.SIGSTOP
                )
            case SoakFault.CUT_LINK:
                # This makes the first reconnection fail too.
                self._server.faults.handshake_statuses.append(502)
                self._server.drop_links()
                await self._await_event("logged in")
                await self._await_moves(self._concurrency)
            case SoakFault.DELAY_LINK:
                await self._delay_link()
            case SoakFault.RELOAD:
                await self._reload()
            case SoakFault.KILL_DAEMON:
                await self._kill_daemon()
            case _:
                assert self._cluster
                await self._cluster.inject(fault)

    async def _await_event(self, event: str) -> None:
        events = self._daemon.events
        wanted = events[event] + 1
        await self._daemon.until(lambda: events[event] >= wanted)

    async def _await_moves(self, count: int) -> None:
        moves = self._daemon.moves
        wanted = moves[MAIN_ACCOUNT] + count
        await self._daemon.until(lambda: moves[MAIN_ACCOUNT] >= wanted)

    async def _await_rise(self, before: Counter[str], *metrics: str) -> None:
        while True:
            now = await self._sampler.scrape()
            if any(now[metric] > before[metric] for metric in metrics):
                return
            await asyncio.sleep(POLL_INTERVAL)

    async def _await_search(self) -> None:
        """Wait until the new child processes are up, and have done some work."""
        await self._await_event("engine ready")
        await self._await_rise(
            await self._sampler.scrape(), "gobot_rollouts_total", "gobot_network_evaluations_total"
        )

    async def _find_child(self, argument: str | None, pid: Callable[[], int] | None = None) -> psutil.Process:
        """Return a child of the daemon. There is none only while one is restarting of its own accord."""
        while True:
            for child in reversed(await asyncio.to_thread(children_of, self._daemon.pid, argument)):
                if pid is None or child.pid == pid():
                    return child
            await asyncio.sleep(POLL_INTERVAL)

    async def _signal_outside(self, signum: signal.Signals) -> None:
        """Kill or freeze the outside engine, and wait until another has taken its place and made a move."""
        daemon = self._daemon
        target = await self._find_child(None, lambda: daemon.latest[OUTSIDE_READY]["pid"])
        send(target, signum)
        started = time.monotonic()
        try:
            await self._await_event(OUTSIDE_READY)
            before = daemon.sound_moves[OUTSIDE_ACCOUNT]
            await daemon.until(lambda: daemon.sound_moves[OUTSIDE_ACCOUNT] > before)
            self.tally["processes_left"] += is_alive(target)
        finally:
            self.outside_recoveries.append(time.monotonic() - started)
            send(target, signal.SIGKILL)

    async def _kill_or_freeze(self, role: str, *, frozen: bool) -> None:
        send(await self._find_child(MODULES[role]), signal.SIGSTOP if frozen else signal.SIGKILL)
        started = time.monotonic()
        try:
            await self._await_search()
        finally:
            self.recoveries.append(time.monotonic() - started)

    async def _delay_link(self) -> None:
        self._server.faults.lag = LAG
        try:
            await self._await_moves(LAGGING_MOVES * self._concurrency)
        finally:
            self._server.faults.lag = 0.0

    async def _reload(self) -> None:
        """Have the daemon reload an invalid settings file, and then a valid one."""
        greeting = f"Good luck, from reload {self.tally[SoakFault.RELOAD] + 1}."
        for change, outcome in (({"greting": greeting}, "refused"), ({"greeting": greeting}, "applied")):
            before = await self._sampler.scrape()
            self._daemon.configure(conduct=change)
            self._daemon.send(signal.SIGHUP)
            await self._await_rise(before, f"gobot_reloads_total:{outcome}")

    async def _kill_daemon(self) -> None:
        """Kill the daemon, end some of its games, and start it again.

        One child is frozen first, so that it cannot notice its parent's death by itself.
        """
        children = await asyncio.to_thread(children_of, self._daemon.pid)
        await self._sampler.collect_totals()
        try:
            for child in children[:1]:
                send(child, signal.SIGSTOP)
            await self._daemon.kill()
            self._opponent_pool.resign_some()
            await asyncio.sleep(DOWNTIME)
            await self._daemon.start()
            await self._await_search()
            await self._await_moves(self._concurrency)
            self.tally["processes_left"] += sum(map(is_alive, children))
        finally:
            for child in children:
                send(child, signal.SIGKILL)
