"""The engine as the rest of gobot sees it: one for all games, which survives the loss of its processes."""

import asyncio
import logging
import math
import time
from collections import deque
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import numpy as np

from gobot.engine.handle import Limits, Search
from gobot.engine.networks import NetworkCopy, NetworkId
from gobot.engine.processes.group import CHECK_INTERVAL, ProcessGroup, ProcessGroupError
from gobot.engine.processes.recovery import Recovery
from gobot.engine.shared_memory import (
    CALIBRATED,
    EVALUATE,
    EVALUATING,
    FIGHT,
    MOST_JOBS,
    OWNERSHIP,
    QUEUED,
    SEARCH,
    Counters,
    Slot,
)
from gobot.engine.system import usable_cores
from gobot.engine.tuning import PLAIN, ROLLOUTS_ALONE, WITH_RAVE, tunings, tunings_in_dispute
from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import Move
from gobot.jit import Array
from gobot.paths import BUNDLED_NETWORK, RANKS_NETWORK
from gobot.search.pool import share_used
from gobot.search.snapshot import Snapshot
from gobot.search.tree import Tuning
from gobot.settings.model import EngineSettings

log = logging.getLogger(__name__)

FIRST_TRIES = 3  # at the first start, before the engine is given up
RECENT_CHECKS = 25  # over which the batch size is averaged
EVICTION_THRESHOLD = 0.75  # of the memory or of the jobs; beyond it, trees that no move waits for are dropped


@dataclass(frozen=True)
class EngineStats:
    """Totals since the engine was made."""

    rollouts: int = 0
    evaluations: int = 0
    batches: int = 0
    cache_hits: int = 0
    reads: int = 0
    reads_skipped: int = 0
    restarts: int = 0

    def plus(self, counters: Counters) -> "EngineStats":
        names = [field.name for field in fields(self) if field.name != "restarts"]
        totals = {name: getattr(self, name) + getattr(counters, name) for name in names}
        return EngineStats(**totals, restarts=self.restarts)


@dataclass(frozen=True)
class EngineLoad:
    """How busy the engine is now."""

    searches: int = 0  # unfinished
    waiting: int = 0  # of those, the ones that have no job yet
    queue_depth: int = 0  # requests that wait for the network or are in it
    batch_size: float = 0.0  # the mean of the last few seconds
    memory_used: float = 0.0  # as a share of the trees' pool


class Engine:
    """The searches of all games, and the processes that run them. Use `async with`, after `compile_kernels`.

    `network` and `ranks_network` name what the evaluators last loaded, and are None until they have.
    """

    def __init__(
        self,
        settings: EngineSettings,
        cores: int | None = None,
        *,
        wait: bool = True,
        niceness: int = 0,
        stand_in: bool = False,
    ) -> None:
        """By default the engine uses every usable core, and entering it waits until it is `ready`.

        Once the children have loaded, their nice value is set to this process's plus `niceness`.
        With `stand_in`, a bundled network replaces one that will not start, and `network_fault` says why.
        """
        self._cores, self._waits, self._niceness, self._may_fall_back = cores, wait, niceness, stand_in
        self.network: NetworkId | None = None
        self.ranks_network: NetworkId | None = None
        self.network_fault: str | None = None
        self.failure: str | None = None  # why the first start has failed for good
        self._networks: list[Path] = []
        self._copies: dict[Path, NetworkCopy] = {}
        self._configure(settings)
        self._process_group: ProcessGroup | None = None
        self._searches: dict[Search, None] = {}  # a set that keeps the oldest first
        self._snapshot_lock = asyncio.Lock()
        self._earlier_stats = EngineStats()
        self._recent: deque[EngineStats] = deque(maxlen=RECENT_CHECKS)
        self._stopping: asyncio.Task[None] | None = None  # of the last process group; it is never cancelled
        self._loaded = asyncio.Event()
        self._last_up = time.monotonic()

    def _configure(self, settings: EngineSettings) -> None:
        """Prepare for a first start with these settings."""
        self._settings, self.failure = settings, None
        self._tune(settings)
        if own := settings.network_file:
            self._networks = list(dict.fromkeys([own, RANKS_NETWORK]))
        elif self._networks:  # A search that has begun with a network must still get answers.
            self._networks = [RANKS_NETWORK]
        self._copies.clear()
        self._recovery = Recovery()
        self._gpus: int | None = None  # as the first evaluator finds them

    def _tune(self, settings: EngineSettings) -> None:
        self._tunings, self._tunings_in_dispute = tunings(settings), tunings_in_dispute(settings)

    async def __aenter__(self) -> Self:
        self._last_up = time.monotonic()
        self._supervisor = asyncio.create_task(self._supervise())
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
        await self._stop()
        self._copies.clear()

    async def _stop(self) -> None:
        self._supervisor.cancel()
        await asyncio.wait([self._supervisor])
        if self._stopping:
            await self._stopping

    async def ready(self) -> None:
        """Wait for the first start. Raise InputError if it has failed for good, as with a bad network."""
        await self._loaded.wait()
        if self.failure:
            raise InputError(self.failure)

    async def start_again(self, settings: EngineSettings) -> None:
        """Make another first start, reading the networks anew. Unfinished searches wait for it."""
        self._loaded.clear()
        await self._stop()
        self._configure(settings)
        self.network_fault, self._last_up = None, time.monotonic()
        self._supervisor = asyncio.create_task(self._supervise())

    @property
    def loading(self) -> bool:
        """Whether the first start is still under way. Searches wait for it as for any restart."""
        return not self._loaded.is_set()

    @property
    def healthy(self) -> bool:
        return self._process_group is not None

    @property
    def down_for(self) -> float:
        return 0.0 if self._process_group else time.monotonic() - self._last_up

    @property
    def device(self) -> str:
        return "cuda" if self._gpus else "cpu"

    @property
    def gave_up_gpu(self) -> bool:
        return self._recovery.gave_up_gpu

    @property
    def pids(self) -> list[int]:
        return self._process_group.pids if self._process_group else []

    @property
    def evaluators(self) -> int:
        return self._process_group.evaluators if self._process_group else 0

    def stats(self) -> EngineStats:
        return (
            self._earlier_stats.plus(self._process_group.shared.counters)
            if self._process_group
            else self._earlier_stats
        )

    def load(self) -> EngineLoad:
        unfinished = [search for search in self._searches if not search.finished]
        counts = len(unfinished), sum(not search.posted for search in unfinished)
        if not self._process_group:
            return EngineLoad(*counts)
        states = np.frombuffer(self._process_group.shared.slots, Slot.dtype)["state"]
        now = self.stats()
        then = self._recent[0] if self._recent else now
        return EngineLoad(
            *counts,
            queue_depth=int(np.count_nonzero((states == QUEUED) | (states == EVALUATING))),
            batch_size=(now.evaluations - then.evaluations) / max(now.batches - then.batches, 1),
            memory_used=share_used(self._process_group.pool),
        )

    def hears_disputes(self, size: int) -> bool:
        """Return whether a search on this board can be `disputed`, which mixes rollouts into its values."""
        return size in self._tunings_in_dispute

    def search(
        self, game: Game, limits: Limits, *, reuse: Search | None = None, disputed: bool = False
    ) -> Search:
        """Start a search. `reuse` is released, and the part of its tree that still applies is kept."""
        tuning = (self._tunings_in_dispute if disputed else self._tunings)[game.size]
        return self._submit(game, limits, SEARCH, tuning, reuse)

    async def evaluate(self, game: Game, seconds: float = math.inf) -> Snapshot:
        """Return the network's evaluation without a search, averaged over all symmetries.

        The snapshot is empty if time runs out.
        """
        tuning = PLAIN if self._settings.network_file else ROLLOUTS_ALONE
        return await self.outcome(self._submit(game, Limits(seconds, visits=1), EVALUATE, tuning))

    async def calibrated(self, game: Game, evaluations: int, seconds: float = math.inf) -> Snapshot:
        """Return the result of a search by the ranks' network alone.

        Neither load nor hardware changes it, unless time runs out.
        """
        self._networks = self._networks or [RANKS_NETWORK]  # A group without a network is then replaced.
        return await self.outcome(self._submit(game, Limits(seconds, evaluations), CALIBRATED, PLAIN))

    async def ownership(self, game: Game, playouts: int, seconds: float = math.inf) -> Array | None:
        """Return each point's mean owner, Black being 1, or None if under a quarter of the playouts ran."""
        snapshot = await self.outcome(
            self._submit(game, Limits(seconds, visits=playouts), OWNERSHIP, ROLLOUTS_ALONE)
        )
        return snapshot.ownership if snapshot.ownership_samples >= playouts / 4 else None

    def fight(self, game: Game, target: Move, limits: Limits, reuse: Search | None = None) -> Search:
        """Start a search without the network, in which the final owner of `target` is the winner."""
        return self._submit(game, replace(limits, target=target), FIGHT, WITH_RAVE, reuse)

    def snapshot(self, game: Game) -> Snapshot:
        """Return a snapshot of the largest held search of this exact position, or an empty one."""
        snapshots = (
            search.snapshot()
            for search in self._searches
            if search.purpose == SEARCH
            and len(search.game.moves) == len(game.moves)
            and search.game.to_play is game.to_play
            and game.moves_since(search.game) == []
        )
        return max(snapshots, key=lambda snapshot: snapshot.visits, default=Snapshot())

    @staticmethod
    async def outcome(search: Search) -> Snapshot:
        """Wait for a search to finish, release it, and return its last snapshot."""
        try:
            await search.wait()
            return search.snapshot()
        finally:
            search.release()

    def _submit(
        self, game: Game, limits: Limits, purpose: int, tuning: Tuning, reuse: Search | None = None
    ) -> Search:
        has_network = purpose == CALIBRATED or (self._settings.network_file is not None and purpose != FIGHT)
        search = Search(game, limits, purpose, tuning, has_network, self._forget, self._snapshot_lock)
        self._searches[search] = None
        if self._process_group:
            search.post(self._process_group, reuse)
        if reuse:
            reuse.release()
        return search

    def _forget(self, search: Search) -> None:
        self._searches.pop(search, None)

    def _update_searches(self) -> None:
        """Note the searches that have finished, and post those that are waiting for a job."""
        process_group = self._process_group
        for search in self._searches:
            search.refresh()
            if process_group and not search.posted and not search.finished:
                search.post(process_group)
                # If this search found no vacant job, neither will the rest.
                process_group = process_group if search.posted else None

    def _evict_trees(self, process_group: ProcessGroup) -> None:
        """Drop the oldest pondering or finished trees if memory or jobs are running short."""
        posted = [search for search in self._searches if search.posted]
        if max(share_used(process_group.pool), len(posted) / MOST_JOBS) > EVICTION_THRESHOLD:
            evictable = [search for search in posted if search.limits.ponder or search.finished]
            for search in evictable[: 1 + len(evictable) // 8]:
                search.stop()
                search.drop_tree()

    async def _supervise(self) -> None:
        """Start a process group, and replace it after each fault. Return if the first start fails for good.

        Any fault ends all the children and discards their memory, which a dying one may have corrupted.
        """
        while True:
            process_group, wait = None, 0.0
            try:
                networks = await self._copy_networks()
                weights = {size: tuning.rollout_weight for size, tuning in self._tunings.items()}
                process_group = ProcessGroup(
                    self._settings, networks, weights, self._gpus, self._update_searches
                )
                await process_group.start(self._cores or usable_cores())
                process_group.lower_priority(self._niceness)
                await self._run_group(process_group)
            except Exception as error:
                wait = self._recover(process_group, error)
            finally:
                if process_group:
                    await self._shut_down(process_group)
            if self.failure and not self._fall_back():
                self._loaded.set()
                return
            await asyncio.sleep(wait)

    async def _copy_networks(self) -> list[NetworkCopy]:
        """Return a copy of each wanted network, reading only the files that have not been read yet."""
        for path in (wanted := self._networks):
            if path not in self._copies:
                copy = self._copies[path] = await asyncio.to_thread(NetworkCopy, path)
                if path == self._settings.network_file:  # The tuning depends on the kind of file.
                    self._tune(self._settings.model_copy(update={"network": str(copy.location)}))
        return [self._copies[path] for path in wanted]

    def _fall_back(self) -> bool:
        """After a failed first start, change to a bundled network if allowed, and return whether it did."""
        own = self._settings.network_file
        if not (self._may_fall_back and own) or self.network_fault:
            self.network_fault = None  # If the fallback has failed too, the network was not the cause.
            return False
        self.network_fault = self.failure
        bundled = RANKS_NETWORK if own == BUNDLED_NETWORK else BUNDLED_NETWORK
        self._configure(self._settings.model_copy(update={"network": str(bundled)}))
        return True

    async def _run_group(self, process_group: ProcessGroup) -> None:
        """Serve searches with a started group. Raise if it fails, and return if it lacks a wanted network."""
        self._process_group, self._gpus = (
            process_group,
            process_group.gpus if process_group.networks else None,
        )
        loaded = {network.id.path: network.id for network in process_group.networks}
        own = self._settings.network_file
        self.network, self.ranks_network = loaded[own] if own else None, loaded.get(RANKS_NETWORK)
        self._loaded.set()
        self._update_searches()
        while list(loaded) == self._networks:
            self._recent.append(self.stats())
            await asyncio.sleep(CHECK_INTERVAL)
            process_group.check()
            self._evict_trees(process_group)

    def _recover(self, process_group: ProcessGroup | None, error: Exception) -> float:
        """Handle a fault, and return the seconds to wait before starting the next process group."""
        recovery, cause = self._recovery, str(error)
        wait = recovery.wait_after(started=self.healthy)
        # The operator is present at the first start, so a bad setting is reported and not worked around.
        if self.loading and isinstance(error, InputError):
            self.failure = cause
            return 0.0
        device_is_required = self.loading and self._settings.device != "auto"
        is_gpu_fault = process_group and process_group.gpus and process_group.failed_role == "evaluator"
        if is_gpu_fault and not device_is_required and recovery.note_gpu_fault(time.monotonic()):
            self._gpus, wait = 0, 0.0
            log.error("the GPU keeps failing: on the CPU until gobot is restarted", extra={"cause": cause})
        if self.loading and recovery.failed_starts >= FIRST_TRIES:
            self.failure = f"{cause}, on each of {FIRST_TRIES} tries"
            return 0.0
        is_expected = isinstance(error, ProcessGroupError | InputError | OSError)
        log.error("restarting the engine", extra={"cause": cause, "wait": wait}, exc_info=not is_expected)
        self._earlier_stats = replace(self._earlier_stats, restarts=self._earlier_stats.restarts + 1)
        return wait

    async def _shut_down(self, process_group: ProcessGroup) -> None:
        if self._process_group:
            self._process_group, self._earlier_stats, self._last_up = None, self.stats(), time.monotonic()
            for search in self._searches:
                search.drop_tree()
                # If its position caused the fault, it would do so again for minutes.
                if search.limits.ponder:
                    search.stop()
        self._stopping = asyncio.create_task(process_group.dismiss())
        await asyncio.shield(self._stopping)
