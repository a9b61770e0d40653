"""The driver process: it owns the connection to Ray, and sends batches from the shared slots to the nodes.

It reports a `ClusterStatus` on each line of its output, and ends when the connection is lost.
"""

import asyncio
import gc
import importlib.util
import logging
import os
import sys
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, TextIO

import numpy as np
from pydantic import TypeAdapter

from gobot.engine.batches import claim_remote_batch, mark_answered, requeue_remote
from gobot.engine.cluster.dispatcher import Call, Dispatcher, RemoteEvaluator, total_rates
from gobot.engine.cluster.joining import is_loopback, last_error, own_address, start_own_node
from gobot.engine.cluster.link import STATUS, DriverArgs
from gobot.engine.cluster.status import ClusterStatus
from gobot.engine.processes.child import Wakeups, build_number
from gobot.engine.shared_memory import attach
from gobot.engine.system import WakeupListener, notify
from gobot.errors import InputError

if TYPE_CHECKING:
    from gobot.engine.cluster.nodes import ClusterNode

REPORT_INTERVAL = 0.25  # seconds
POLL_INTERVAL = 2.0  # seconds between looks for the head, and then at its list of nodes
HEAD_TIMEOUT = 20.0  # seconds


class Driver:
    def __init__(self, args: DriverArgs, output: TextIO) -> None:
        self._args, self._output, self._wakeups = args, output, Wakeups(*args.wakeups)
        self._shared, _, _ = attach(args.memory)
        self._dispatcher = Dispatcher(self._shared, args.served, args.offload_ratio)
        self._status = ClusterStatus(args.address)
        self._nodes: dict[str, tuple[ClusterNode, asyncio.Task[None]]] = {}  # by Ray's id

    async def run(self) -> None:
        """Serve until something fails, and report what."""
        try:
            await self._join()
            await asyncio.gather(self._follow_nodes(), self._tend())
        except InputError as error:
            self._report(ClusterStatus(self._args.address, problem=str(error)))
        except Exception as error:
            cause = last_error(f"Error: {error}") or type(error).__name__
            problem = f"cannot use the Ray cluster at {self._args.address}: {cause}"
            self._report(ClusterStatus(self._args.address, problem=problem))
        os._exit(0)  # Ray's own exit would wait for a head that may be gone.

    def _report(self, status: ClusterStatus) -> None:
        print(STATUS.dump_json(status).decode(), file=self._output, flush=True)

    async def _join(self) -> None:
        # Ray opens its folder to every user, so it gets one inside the private one.
        cluster, folder = self._args.address, self._args.folder / "ray"
        if self._shared.build != build_number():
            raise InputError("gobot was upgraded while it ran; restart it")
        if not importlib.util.find_spec("ray"):
            raise InputError("Ray is not installed: pip install 'gobot[ray]'")
        while True:
            try:
                address = await asyncio.to_thread(own_address, cluster)
                break
            except InputError as error:
                self._report(replace(self._status, problem=str(error)))
                await asyncio.sleep(POLL_INTERVAL)
        options = {}
        if is_loopback(address):  # The head is this machine's node, and Ray must not seek an outer address.
            os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        else:
            largest = max(os.fstat(network.descriptor).st_size for network in self._args.networks)
            self._own_node = await start_own_node(cluster, address, folder, largest)
            options = {"_node_ip_address": address, "_temp_dir": str(folder)}
        import ray

        joining = asyncio.to_thread(
            ray.init, cluster, logging_level=logging.CRITICAL, log_to_driver=False, **options
        )
        try:
            await asyncio.wait_for(joining, 3 * HEAD_TIMEOUT)
        except TimeoutError:
            raise InputError(f"what listens at {cluster} does not answer as a Ray head") from None
        self._load_kernels()
        gc.freeze()
        gc.enable()
        listener = WakeupListener(self._wakeups.evaluators)
        asyncio.get_running_loop().add_reader(listener.fileno(), self._on_requests, listener)

    def _load_kernels(self) -> None:
        """Load the kernels before the heartbeat begins. No request is remote yet, so nothing is claimed."""
        none = np.zeros(0, np.int64)
        claim_remote_batch(self._shared, none, np.zeros((1, 1), np.int64))
        mark_answered(self._shared, none)
        requeue_remote(self._shared, none)

    async def _follow_nodes(self) -> None:
        """Use each node that joins, and drop each that leaves. Raise InputError if the head is lost."""
        import ray

        from gobot.engine.cluster.nodes import ClusterNode

        while True:
            try:
                listed = await asyncio.wait_for(asyncio.to_thread(ray.nodes), HEAD_TIMEOUT)
            except TimeoutError:
                raise InputError(f"the head at {self._args.address} has stopped answering") from None
            alive = {each["NodeID"]: each for each in listed if each["Alive"]}
            for key, (_, task) in list(self._nodes.items()):
                if task.done():
                    task.result()
                if key not in alive:
                    task.cancel()
                    await asyncio.wait([task])
                    del self._nodes[key]
            for key in alive.keys() - self._nodes.keys():
                node = ClusterNode(alive[key], self._args, self._dispatcher, self._on_change)
                self._nodes[key] = node, asyncio.create_task(node.run())
            self._status = replace(self._status, connected=True)
            await asyncio.sleep(POLL_INTERVAL)

    async def _tend(self) -> None:
        """Take back late batches, publish the cluster's capacity, and report, which is the heartbeat too."""
        while True:
            await asyncio.sleep(REPORT_INTERVAL)
            self._dispatcher.take_back_late(now := time.monotonic())
            self._dispatcher.publish(now)
            notify(self._wakeups.evaluators)  # Requests may have come back, or been left to the local ones.
            self._send(self._dispatcher.new_pings(now))
            self._report(self._current_status(now))

    def _current_status(self, now: float) -> ClusterStatus:
        nodes, seen = [], Counter[str]()
        # A node that has started again shares its name with its old self, until Ray gives that up.
        for node, _ in reversed(self._nodes.values()):
            if node.size:
                seen[node.name] += 1
                suffix = f" ({seen[node.name]})" if seen[node.name] > 1 else ""
                nodes.append(node.status(node.name + suffix, now))
        serving = self._dispatcher.serving
        rates = {
            each.digest: total_rates(serving, each.digest, now) for each in self._args.networks if serving
        }
        return replace(self._status, nodes=tuple(sorted(nodes, key=lambda node: node.name)), rates=rates)

    def _send(self, calls: Iterable[tuple[RemoteEvaluator, Call]]) -> None:
        for evaluator, call in calls:
            next(node for node, _ in self._nodes.values() if evaluator in node.actors).send(evaluator, call)

    def _on_requests(self, listener: WakeupListener) -> None:
        listener.wait(0)
        self._on_change(False)

    def _on_change(self, has_answers: bool) -> None:
        if has_answers:
            notify(self._wakeups.workers)
        self._send(self._dispatcher.new_calls(time.monotonic()))


def main() -> None:
    # Ray prints to the standard output too.
    output = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    asyncio.run(Driver(TypeAdapter(DriverArgs).validate_json(sys.argv[1]), output).run())


if __name__ == "__main__":
    main()
