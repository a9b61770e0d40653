"""Keeping an evaluator on each GPU or core of one node, and carrying the dispatcher's calls to it."""

import asyncio
import pkgutil
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any

import ray
from ray.exceptions import RayActorError, RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from gobot.engine.cluster import actor
from gobot.engine.cluster.dispatcher import Call, Dispatcher, RemoteEvaluator, total_rates
from gobot.engine.cluster.joining import last_error
from gobot.engine.cluster.link import DriverArgs
from gobot.engine.cluster.status import NodeState, NodeStatus
from gobot.engine.cluster.wire import BatchReply
from gobot.errors import InputError

PLACEMENT_TIMEOUT = 60.0  # seconds for Ray to start a process on a node
LOAD_TIMEOUT = 900.0  # seconds to send a network, or to compile the kernels and load the networks
MAX_SILENCE = 30.0  # seconds, after which a late evaluator is replaced
FIRST_WAIT, LONGEST_WAIT = 1.0, 30.0  # seconds before another try


def _version_probe() -> Callable[[], str]:
    """Return a function that Ray sends by value, and that so runs on a node with any gobot or none."""

    def probe() -> str:
        try:
            import gobot
        except ImportError:
            return "no gobot"
        try:
            from gobot.engine.cluster.actor import version
        except ImportError:
            return f"gobot {gobot.__version__}"
        return f"gobot {version()}"

    return probe


def _describe(error: Exception) -> str:
    if isinstance(error, RayActorError):
        return "an evaluator has died, or cannot be reached"
    cause = getattr(error, "cause", None) or error
    return str(cause) if isinstance(cause, InputError) else last_error(f"Error: {cause}")[:200]


async def _within(seconds: float, fault: str, result: Any) -> Any:
    try:
        return await asyncio.wait_for(asyncio.wrap_future(result.future()), seconds)
    except TimeoutError:
        raise InputError(fault) from None


class ClusterNode:
    """`description` is an entry of `ray.nodes()`. `on_change` is told whether answers have been written."""

    def __init__(
        self,
        description: Mapping[str, Any],
        args: DriverArgs,
        dispatcher: Dispatcher,
        on_change: Callable[[bool], None],
    ) -> None:
        self.name: str = description["NodeName"]
        self._args, self._dispatcher, self._on_change = args, dispatcher, on_change
        self._placement = NodeAffinitySchedulingStrategy(description["NodeID"], soft=False)
        gpus, cores = (int(description["Resources"].get(name, 0)) for name in ("GPU", "CPU"))
        self.size, self._on_gpu = gpus or cores, bool(gpus)
        self.actors: dict[RemoteEvaluator, Any] = {}
        self._failures: dict[RemoteEvaluator, asyncio.Future[str]] = {}
        self._problems: dict[int, str] = {}  # by the evaluator's number, until it serves again
        self._processor = ""
        self._earlier_evaluations = self._earlier_requeued = 0
        self._preparing = asyncio.Lock()
        self._is_prepared = False

    async def run(self) -> None:
        """Keep its evaluators running until cancelled."""
        await asyncio.gather(*map(self._keep_evaluator, range(self.size)))

    def _task(self, function: Callable[..., object], *arguments: object) -> Any:
        options = {"num_cpus": 0, "max_retries": 0, "scheduling_strategy": self._placement}
        return ray.remote(**options)(function).remote(*arguments)

    async def _call(self, seconds: float, function: Callable[..., object], *arguments: object) -> Any:
        result = await asyncio.to_thread(self._task, function, *arguments)
        return await _within(seconds, f"it has not answered in {seconds:.0f} s", result)

    async def _prepare(self) -> None:
        """Check its version, and send it the networks that it lacks. Raise InputError or RayError."""
        async with self._preparing:
            if self._is_prepared:
                return
            theirs, ours = await self._call(PLACEMENT_TIMEOUT, _version_probe()), f"gobot {actor.version()}"
            if theirs != ours:
                raise InputError(f"it has {theirs}, and this is {ours}: install that, and restart Ray there")
            for network in self._args.networks:
                if not await self._call(PLACEMENT_TIMEOUT, actor.has_network, network.digest):
                    content = await asyncio.to_thread(network.read)
                    await self._call(LOAD_TIMEOUT, actor.store_network, network.digest, content)
            self._is_prepared = True

    def _new_actor(self) -> Any:
        options = {"num_cpus": int(not self._on_gpu), "num_gpus": int(self._on_gpu)}
        remote = ray.remote(**options, scheduling_strategy=self._placement)
        return remote(pkgutil.resolve_name(self._args.actor)).remote(*self._args.actor_arguments)

    async def _keep_evaluator(self, number: int) -> None:
        wait, names = FIRST_WAIT, {network.digest: network.name for network in self._args.networks}
        while True:
            handle = None
            try:
                await self._prepare()
                handle = await asyncio.to_thread(self._new_actor)
                taken = f"its {'GPUs' if self._on_gpu else 'cores'} are taken by another program"
                await _within(PLACEMENT_TIMEOUT, taken, handle.ping.remote())
                loading = handle.load.remote(names, "cuda" if self._on_gpu else "cpu")
                loaded = await _within(LOAD_TIMEOUT, "the networks have not loaded", loading)
                self._problems.pop(number, None)
                self._problems[number], wait = await self._serve(handle, loaded), FIRST_WAIT
            except (InputError, RayError) as error:
                self._problems[number], self._is_prepared = _describe(error), False
            finally:
                if handle:
                    asyncio.get_running_loop().run_in_executor(None, ray.kill, handle)
            await asyncio.sleep(wait)
            wait = min(2 * wait, LONGEST_WAIT)

    async def _serve(self, handle: Any, loaded: actor.Loaded) -> str:
        """Let the dispatcher use an actor until it fails, and return how it did."""
        evaluator, self._processor = RemoteEvaluator(loaded.rates, loaded.batch), loaded.processor
        failure = self._failures[evaluator] = asyncio.get_running_loop().create_future()
        self.actors[evaluator] = handle
        self._dispatcher.add(evaluator)
        try:
            while not (await asyncio.wait([failure], timeout=1))[0]:
                if evaluator.silence(time.monotonic()) > MAX_SILENCE:
                    return f"an evaluator has not answered in {MAX_SILENCE:.0f} s"
            return failure.result()
        finally:
            self._dispatcher.remove(evaluator)
            del self.actors[evaluator], self._failures[evaluator]
            self._earlier_evaluations += evaluator.evaluations
            self._earlier_requeued += evaluator.requeued
            self._on_change(False)

    def send(self, evaluator: RemoteEvaluator, call: Call) -> None:
        handle = self.actors[evaluator]
        result = handle.evaluate.remote(*call.request) if call.request else handle.ping.remote()
        loop = asyncio.get_running_loop()
        result.future().add_done_callback(
            lambda done: loop.call_soon_threadsafe(self._on_result, evaluator, call, done)
        )

    def _on_result(self, evaluator: RemoteEvaluator, call: Call, result: Future[BatchReply]) -> None:
        if not (failure := self._failures.get(evaluator)) or failure.done():
            return
        if isinstance(error := result.exception(), Exception):
            failure.set_result(_describe(error))
        else:
            self._on_change(self._dispatcher.on_reply(evaluator, call, result.result(), time.monotonic()))

    def status(self, name: str, now: float) -> NodeStatus:
        # One that has not answered a call yet has no round trip to show.
        serving = [each for each in self.actors if not each.is_late and each.round_trips]
        problem = next(iter(self._problems.values()), None)
        is_late = any(each.is_late for each in self.actors)
        state: NodeState = (
            "serving" if serving else "late" if is_late else "failed" if problem else "starting"
        )
        networks = self._args.networks if serving else []
        return NodeStatus(
            name,
            state,
            len(serving),
            self._processor,
            {network.name: total_rates(serving, network.digest, now) for network in networks},
            min((each.round_trip for each in serving), default=None),
            self._earlier_evaluations + sum(each.evaluations for each in self.actors),
            self._earlier_requeued + sum(each.requeued for each in self.actors),
            "it does not answer in time" if state == "late" else problem,
            self.size
            - len(self._problems)
            - sum(bool(each.is_late or each.round_trips) for each in self.actors),
        )
