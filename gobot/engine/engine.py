"""The engine as the rest of gobot sees it: one for all games, which survives the loss of its processes."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from gobot.engine.auto_network import Option, strongest_fed
from gobot.engine.cluster.status import ClusterStatus
from gobot.engine.handle import Limits, Search
from gobot.engine.network_set import NetworkNeeds, NetworkSet
from gobot.engine.networks import NetworkId
from gobot.engine.processes.group import ProcessGroup, ProcessOptions
from gobot.engine.processes.recovery import RecoveryLimits
from gobot.engine.processes.supervisor import Supervisor
from gobot.engine.rates import RateEstimate, rate_at
from gobot.engine.shared_memory import EVALUATING, MAX_JOBS, QUEUED, REMOTE, Slot
from gobot.engine.specs import (
    CALIBRATED,
    FIGHT,
    OWNERSHIP,
    SearchSpec,
    evaluation_spec,
    move_spec,
    review_spec,
)
from gobot.engine.stats import EngineLoad, EngineStats
from gobot.engine.system import usable_cores
from gobot.errors import InputError
from gobot.features.symmetry import SYMMETRIES
from gobot.go.game import Game
from gobot.go.points import Move
from gobot.jit import Array
from gobot.network.formats.traits import Traits, read_traits
from gobot.paths import BUNDLED_NETWORK, RANKS_NETWORK
from gobot.search.pool import share_used
from gobot.search.snapshot import Snapshot
from gobot.settings import places
from gobot.settings.model import EngineSettings

RECENT_CHECKS = 25  # over which the batch size is averaged
EVICTION_THRESHOLD = 0.75  # of the memory or of the jobs; beyond it, trees that no move waits for are dropped
MAX_AVERAGING_SECONDS = 0.25  # A network that needs longer for all eight symmetries evaluates just one.
MAX_BACKLOG = 2.0  # seconds of requests that a lost node may leave before their searches begin again


class Engine:
    """The searches of all games, and their processes. Use `async with`, after `compile_kernels`."""

    def __init__(
        self,
        settings: EngineSettings,
        cores: int | None = None,
        *,
        needs: NetworkNeeds | None = None,
        wait: bool = True,
        niceness: int = 0,
        fall_back: bool = False,
        seed: int | None = None,
        processes: ProcessOptions | None = None,
        recovery: RecoveryLimits | None = None,
    ) -> None:
        """By default the engine uses every usable core, and entering it waits until it is `ready`.

        Without `needs`, `auto` is the bundled network, and any other is loaded when it is first named.
        Once the children have loaded, their nice value is set to this process's plus `niceness`.
        With `fall_back`, a bundled network replaces one that will not start, and `network_fault` says why.
        With a `seed`, a search that stops at a number of visits has the same result in every run. It is
        slower, since there is one worker and each search waits for each of its evaluations.
        """
        options = replace(processes or ProcessOptions(), cores=cores or usable_cores(), niceness=niceness)
        options = options if seed is None else replace(options, single_worker=True)
        networks = NetworkSet(settings, needs or NetworkNeeds())
        self._supervisor = Supervisor(
            networks, options, recovery or RecoveryLimits(), self, fall_back=fall_back
        )
        self._waits, self._seed = wait, seed
        self._searches: dict[Search, None] = {}  # a set that keeps the oldest first
        self._snapshot_lock = asyncio.Lock()
        self._earlier_stats = EngineStats()
        self._recent: deque[EngineStats] = deque(maxlen=RECENT_CHECKS)
        # These describe the group that was started last, and so outlast a fault.
        self._ids: dict[Path, NetworkId] = {}
        self._estimates: dict[NetworkId, RateEstimate] = {}
        self._evaluators = self._remote_evaluators = 0

    # Starting and stopping.

    async def __aenter__(self) -> Self:
        self._supervisor.start()
        try:
            if self._waits:
                await self.ready()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        for search in list(self._searches):
            search.release()
        await self._supervisor.stop()
        self._networks.copies.clear()

    async def ready(self) -> None:
        """Wait for the first start. Raise InputError if it has failed for good, as with a bad network."""
        await self._supervisor.loaded.wait()
        if self.failure:
            raise InputError(self.failure)

    async def reconfigure(
        self, settings: EngineSettings, needs: NetworkNeeds | None = None, in_use: Iterable[str] = ()
    ) -> None:
        """Read the networks anew, and change to new processes if they or the settings differ.

        The old processes play until the new ones are ready. Raise InputError, and change nothing, if those
        will not start. If no first start has succeeded, only have it begin with these, and return at once.
        `in_use` names the networks of running games, which stay loaded even if nothing else needs them.
        """
        networks = NetworkSet(settings, needs or self._networks.needs)
        for path in map(self.network_file, in_use):
            if path in self._networks.copies:
                networks.keep(self._networks.copies[path])
        await self._supervisor.reconfigure(networks)

    # Its state.

    @property
    def _group(self) -> ProcessGroup | None:
        return self._supervisor.group

    @property
    def _networks(self) -> NetworkSet:
        return self._supervisor.networks

    @property
    def settings(self) -> EngineSettings:
        return self._networks.settings

    @property
    def loading(self) -> bool:
        """Return whether the first start is still under way. Searches wait for it as for any restart."""
        return not self._supervisor.loaded.is_set()

    @property
    def failure(self) -> str | None:
        """Return why the first start has failed for good, or None."""
        return self._supervisor.failure

    @property
    def network_fault(self) -> str | None:
        """Return why another network plays in place of one that the settings name, or None."""
        return None if self.failure else next(iter(self._networks.named_faults.values()), None)

    @property
    def healthy(self) -> bool:
        return self._group is not None

    @property
    def down_for(self) -> float:
        return 0.0 if self._group else time.monotonic() - self._supervisor.last_up

    @property
    def device(self) -> str:
        return "cuda" if self._supervisor.hardware.gpus else "cpu"

    @property
    def gave_up_gpu(self) -> bool:
        return self._supervisor.recovery.gave_up_gpu

    @property
    def pids(self) -> list[int]:
        group = self._group
        return [*group.pids, *filter(None, [group.cluster.pid if group.cluster else None])] if group else []

    @property
    def evaluators(self) -> int:
        """Return how many local evaluators there are, or were before a fault."""
        return self._evaluators

    @property
    def cluster(self) -> ClusterStatus | None:
        """Return the state of `engine.cluster`, or None if there is none or the engine is down."""
        return self._group.cluster.status if self._group and self._group.cluster else None

    def stats(self) -> EngineStats:
        stats = self._earlier_stats.plus(self._group.shared.counters) if self._group else self._earlier_stats
        return replace(stats, restarts=self._supervisor.restarts)

    def load(self) -> EngineLoad:
        unfinished = [search for search in self._searches if not search.finished]
        counts = len(unfinished), sum(not search.posted for search in unfinished)
        if not self._group:
            return EngineLoad(*counts)
        states = np.frombuffer(self._group.shared.slots, Slot.dtype)["state"][
            : self._group.shared.slots_in_use
        ]
        now = self.stats()
        then = self._recent[0] if self._recent else now
        return EngineLoad(
            *counts,
            queue_depth=int(np.isin(states, (QUEUED, EVALUATING, REMOTE)).sum()),
            batch_size=(now.evaluations - then.evaluations) / max(now.batches - then.batches, 1),
            memory_used=share_used(self._group.pool),
        )

    # Its networks.

    @property
    def networks(self) -> list[NetworkId]:
        """Return the networks that the evaluators last loaded."""
        return list(self._ids.values())

    @property
    def network(self) -> NetworkId | None:
        """Return what was last loaded for `engine.network`, which for `auto` is the bundled network."""
        return self.network_id(self.network_named(None))

    @property
    def ranks_network(self) -> NetworkId | None:
        return self._ids.get(RANKS_NETWORK)

    @property
    def bundled_network(self) -> Path:
        """Return the fast network that is loaded beside any other."""
        return self._networks.resolve(BUNDLED_NETWORK)

    def network_id(self, network: Path | None) -> NetworkId | None:
        """Return the file and digest of what answers for a network, or None if it has not been loaded."""
        return self._ids.get(self._answering(network)) if network else None

    def _answering(self, network: Path) -> Path:
        """Return the network that answers for another. No search waits for one that only `auto` wants."""
        path = self._networks.resolve(network)
        return self.bundled_network if path not in self._ids and self._networks.is_optional(path) else path

    def network_named(self, name: str | None) -> Path | None:
        """Return the file for a value of `strength.network`, and have it loaded if it is not yet.

        None stands for `engine.network`, and `auto` gives the weakest network that it may choose.
        """
        if not (path := self.network_file(name)):
            return None
        self._networks.require(path)
        return self._networks.resolve(path)

    def network_file(self, name: str | None) -> Path | None:
        """Return the file that a name stands for, whether or not it is loaded or can be."""
        return self._networks.file_named(name or self.settings.network)

    def fault_of(self, name: str | None) -> str | None:
        """Return why a named network has been given up, or None."""
        path = self.network_file(name)
        return self._networks.faults.get(path) if path else None

    def is_auto(self, name: str | None) -> bool:
        return (name or self.settings.network) == places.AUTO

    def rate(self, network: Path | None, size: int) -> float | None:
        """Return the evaluations a second here and on the cluster, or None until the network is loaded."""
        if not (loaded := self.network_id(network)):
            return None
        remote = (
            self.cluster.rates.get(loaded.digest) if self.cluster and loaded.path != RANKS_NETWORK else None
        )
        local = self._evaluators * self._estimates[loaded].rate(size, time.monotonic())
        return local + rate_at(remote, size) if remote else local

    def strongest_network(
        self,
        size: int,
        seconds: float,
        visits: int | None = None,
        current: Path | None = None,
        min_rate: float = 0.0,
    ) -> Path:
        """Return the strongest network that so many seconds of the whole engine can feed, as `auto` does."""
        options = [
            Option(path, rate, cross_over)
            for path, cross_over in self._networks.cross_overs.items()
            if path in self._ids and (rate := self.rate(path, size))
        ]
        return strongest_fed(options, seconds, visits, current, min_rate) or self.bundled_network

    def concurrent_searches(self, own: Search | None = None) -> float:
        """Return how many other searches a move can expect to share the engine with.

        A game that waits for its opponent counts as half of one, since it may be on move at any moment.
        """
        others = (search for search in self._searches if search.spec.is_for_move and search is not own)
        return sum(0.5 if search.finished or search.limits.ponder else 1.0 for search in others)

    # Searches.

    def _traits(self, network: Path | None) -> Traits:
        if network in self._networks.copies:
            return self._networks.copies[network].traits
        try:
            return read_traits(network) if network else Traits()
        except InputError:  # Loading the network will report it.
            return Traits()

    def move_spec(self, size: int, network: Path | None, advantage: float = 0.0) -> SearchSpec:
        """Return the spec of a search for a move, with a network from `network_named` or with none."""
        return move_spec(self.settings, network, self._traits(network), size, advantage)

    def review_spec(self, network: Path | None) -> SearchSpec:
        """Return the spec of a review's searches, which no game counts when it budgets a move."""
        return review_spec(self.settings, network)

    def search(
        self, game: Game, limits: Limits, spec: SearchSpec | None = None, *, reuse: Search | None = None
    ) -> Search:
        """Start a search, by default one for a move with `engine.network`.

        `reuse` is released, and the part of its tree that still applies is kept.
        """
        spec = spec or self.move_spec(game.size, self.network_named(None))
        search = Search(game, limits, spec, self._forget, self._snapshot_lock, self._seed)
        self._searches[search] = None
        self._post(search, reuse)
        if reuse:
            reuse.release()
        return search

    async def evaluate(
        self, game: Game, seconds: float = math.inf, like: SearchSpec | None = None
    ) -> Snapshot:
        """Return the evaluation, without a search, by the network of `like` or else by `engine.network`.

        It is averaged over all symmetries, unless the network is slow. It is empty if time runs out.
        """
        network = like.network if like else self.network_named(None)
        loaded = self.network_id(network)
        is_slow = loaded and MAX_AVERAGING_SECONDS * self._estimates[loaded].idle_rate(game.size) < SYMMETRIES
        spec = evaluation_spec(network, all_symmetries=not is_slow)
        return await self.result_of(self.search(game, Limits(seconds, visits=1), spec))

    async def calibrated(self, game: Game, evaluations: int, seconds: float = math.inf) -> Snapshot:
        """Return the result of a search by the ranks' network alone.

        Neither load nor hardware changes it, unless time runs out.
        """
        self._networks.require(RANKS_NETWORK)
        return await self.result_of(self.search(game, Limits(seconds, evaluations), CALIBRATED))

    async def ownership(self, game: Game, playouts: int, seconds: float = math.inf) -> Array | None:
        """Return each point's mean owner, Black being 1, or None if under a quarter of the playouts ran."""
        snapshot = await self.result_of(self.search(game, Limits(seconds, visits=playouts), OWNERSHIP))
        return snapshot.ownership if snapshot.ownership_samples >= playouts / 4 else None

    def fight(self, game: Game, target: Move, limits: Limits, reuse: Search | None = None) -> Search:
        """Start a search without the network, in which the final owner of `target` is the winner."""
        return self.search(game, replace(limits, target=target), FIGHT, reuse=reuse)

    def snapshot(self, game: Game) -> Snapshot:
        """Return a snapshot of the largest held search of this exact position, or an empty one."""
        snapshots = (
            search.snapshot()
            for search in self._searches
            if search.spec.is_for_move
            and len(search.game.moves) == len(game.moves)
            and search.game.to_play is game.to_play
            and game.moves_since(search.game) == []
        )
        return max(snapshots, key=lambda snapshot: snapshot.visits, default=Snapshot())

    @staticmethod
    async def result_of(search: Search) -> Snapshot:
        """Wait for a search to finish, release it, and return its last snapshot."""
        try:
            await search.wait()
            return search.snapshot()
        finally:
            search.release()

    def _post(self, search: Search, reuse: Search | None = None) -> bool:
        """Post a search if its network is loaded. Return False if no job is vacant, or there is no group."""
        network = search.spec.network and self._answering(search.spec.network)
        if network and network not in self._ids:
            self._networks.require(network)
            return self._group is not None
        if self._group:
            search.post(self._group, list(self._ids).index(network) if network else 0, reuse)
        return search.posted

    def _forget(self, search: Search) -> None:
        self._searches.pop(search, None)

    # What the supervisor reports.

    def on_started(self, group: ProcessGroup) -> None:
        self._ids, self._evaluators = {copy.id.path: copy.id for copy in group.networks}, group.evaluators
        earlier, self._estimates = self._estimates, {}
        for loaded, rates in zip(self._ids.values(), group.rates, strict=True):
            is_known = loaded in earlier and earlier[loaded].measured == rates
            self._estimates[loaded] = earlier[loaded] if is_known else RateEstimate(rates)
        self.on_wakeup()

    def on_wakeup(self) -> None:
        """Note the searches that have finished, and post those that are waiting for a job."""
        has_room = True
        for search in self._searches:
            search.refresh()
            if has_room and not search.posted and not search.finished:
                has_room = self._post(search)

    def on_checked(self, group: ProcessGroup) -> None:
        """Take the group's figures, and drop the oldest idle trees if memory or jobs are running short."""
        self._recent.append(self.stats())
        for loaded, size, positions, seconds in group.new_usage():
            self._estimates[loaded].observe(size, positions, seconds, time.monotonic())
        if group.cluster:
            self._follow_cluster(group, group.cluster.status.evaluators)
        self.on_wakeup()  # A network that a search waits for may have been given up.
        posted = [search for search in self._searches if search.posted]
        if max(share_used(group.pool), len(posted) / MAX_JOBS) > EVICTION_THRESHOLD:
            evictable = [search for search in posted if search.limits.ponder or search.finished]
            for search in evictable[: 1 + len(evictable) // 8]:
                search.stop()
                search.drop_tree()

    def _follow_cluster(self, group: ProcessGroup, remote_evaluators: int) -> None:
        """After a node is lost, drop the trees whose requests would hold up all others, and so free those."""
        before, self._remote_evaluators = self._remote_evaluators, remote_evaluators
        if remote_evaluators >= before:
            return
        for (loaded, size), count in group.queued().items():
            if count > max(MAX_BACKLOG * (self.rate(loaded.path, size) or 0.0), group.shared.lanes):
                for search in self._searches:
                    if search.game.size == size and self.network_id(search.spec.network) == loaded:
                        search.drop_tree()

    def on_stopping(self, group: ProcessGroup, *, has_failed: bool) -> None:
        self._earlier_stats = self._earlier_stats.plus(group.shared.counters)
        for search in self._searches:
            search.drop_tree()
            # If its position caused the fault, it would do so again for minutes.
            if has_failed and search.limits.ponder:
                search.stop()
