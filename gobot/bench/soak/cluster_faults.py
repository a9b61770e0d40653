"""Injecting a soak's faults into its cluster, and waiting for the daemon to use the cluster again."""

import asyncio
import signal
from collections.abc import Awaitable, Callable

from gobot.bench.cluster.rig import ClusterRig
from gobot.bench.rig.daemon import DaemonProcess
from gobot.bench.rig.processes import children_of, send
from gobot.bench.soak.plan import SoakFault
from gobot.bench.soak.sampling import ResourceSampler
from gobot.engine.cluster.link import DRIVER

NODE_CORES = (1, 1)  # The first node is the head.
SCRAPE_INTERVAL = 0.5  # seconds
FREEZE_TIME = 5.0  # seconds at least: long enough to be late, and too short for Ray to give the node up


class ClusterFaults:
    """`await_moves` waits until the games have gone on for a move each."""

    def __init__(
        self,
        rig: ClusterRig,
        daemon: DaemonProcess,
        sampler: ResourceSampler,
        await_moves: Callable[[], Awaitable[None]],
    ) -> None:
        self._rig, self._daemon, self._sampler, self._await_moves = rig, daemon, sampler, await_moves

    async def until_all_evaluate(self) -> None:
        """Wait until each node has been seen to answer requests."""
        waiting = {f"gobot_cluster_evaluations_total:{node.address}" for node in self._rig.nodes.values()}
        before = await self._sampler.scrape()
        while waiting:
            await asyncio.sleep(SCRAPE_INTERVAL)
            now = await self._sampler.scrape()
            waiting, before = {metric for metric in waiting if now[metric] <= before[metric]}, now

    async def inject(self, fault: SoakFault) -> None:
        """Break a cluster that is in use, see the games go on, mend it, and see it used again."""
        rig = self._rig
        await self.until_all_evaluate()
        match fault:
            case SoakFault.KILL_NODE:
                await rig.kill(1)
                await self._await_moves()
                await rig.start(1)
            case SoakFault.FREEZE_NODE:
                rig.nodes[1].send(signal.SIGSTOP)
                try:
                    await asyncio.gather(self._await_moves(), asyncio.sleep(FREEZE_TIME))
                finally:
                    rig.nodes[1].send(signal.SIGCONT)
            case SoakFault.KILL_CLUSTER:
                await rig.kill_all()
                await self._await_moves()
                await rig.start_all()
            case SoakFault.FREEZE_DRIVER:
                for driver in await asyncio.to_thread(children_of, self._daemon.pid, DRIVER):
                    send(driver, signal.SIGSTOP)
                await self._await_moves()
        await self.until_all_evaluate()
