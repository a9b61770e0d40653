"""The engine as the rest of gobot sees it: one for all games, which survives the loss of its processes."""

import asyncio
import logging
import math
import time
from dataclasses import dataclass, fields
from typing import Self

from gobot.engine.crew import Crew, CrewError
from gobot.engine.layout import CALIBRATED, EVALUATE, MOST_JOBS, SEARCH, SURVEY, Counters
from gobot.engine.searches import Limits, Search
from gobot.engine.system import usable_cores
from gobot.errors import InputError
from gobot.go.game import Game
from gobot.jit import Array
from gobot.network.signature import is_ours
from gobot.search.pool import share_used
from gobot.search.snapshot import Snapshot
from gobot.settings.model import EngineSettings

log = logging.getLogger(__name__)

OWN_NETWORK_ROLLOUT_WEIGHT = 0.75
WATCH_INTERVAL = 0.2  # seconds
FIRST_BACKOFF, LONGEST_BACKOFF = 0.25, 30.0
CROWDED = 0.75  # of the memory or of the jobs; beyond it, trees that no move waits for are dropped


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

    def plus(self, counters: Counters, restarts: int = 0) -> "EngineStats":
        names = [field.name for field in fields(self) if field.name != "restarts"]
        totals = {name: getattr(self, name) + getattr(counters, name) for name in names}
        return EngineStats(**totals, restarts=self.restarts + restarts)


def _rollout_weight(settings: EngineSettings) -> float:
    if settings.network_file is None:
        return 1.0
    if settings.rollout_weight != "auto":
        return settings.rollout_weight
    # KataGo's networks judge far better than rollouts do; one trained on expert games alone does not.
    return OWN_NETWORK_ROLLOUT_WEIGHT if is_ours(settings.network_file) else 0.0


class Engine:
    """Use it with `async with`, after `compile_kernels`."""

    def __init__(self, settings: EngineSettings, cores: int | None = None) -> None:
        """By default it takes all the cores that it may."""
        self._settings, self._rollout_weight, self._cores = settings, _rollout_weight(settings), cores
        self._crew: Crew | None = None
        self._searches: dict[Search, None] = {}  # a set that keeps the oldest first
        self._past = EngineStats()

    async def __aenter__(self) -> Self:
        try:
            await self._start()
        except CrewError as error:
            raise InputError(str(error)) from None
        self._watcher = asyncio.create_task(self._watch())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._watcher.cancel()
        await asyncio.wait([self._watcher])
        for search in list(self._searches):
            search.release()
        await self._dismiss(restarts=0)

    @property
    def healthy(self) -> bool:
        return self._crew is not None

    @property
    def pids(self) -> list[int]:
        return self._crew.pids if self._crew else []

    @property
    def evaluators(self) -> int:
        return self._crew.evaluators if self._crew else 0

    def stats(self) -> EngineStats:
        return self._past.plus(self._crew.shared.counters) if self._crew else self._past

    def search(self, game: Game, limits: Limits, *, reuse: Search | None = None) -> Search:
        """Start a search. `reuse` is released, and the part of its tree that still applies is kept."""
        return self._submit(game, limits, SEARCH, self._rollout_weight, reuse)

    async def evaluate(self, game: Game, seconds: float = math.inf) -> Snapshot:
        """The network's view without a search, averaged over all symmetries. Empty if time runs out."""
        return await self.outcome(self._submit(game, Limits(seconds, visits=1), EVALUATE, 0.0))

    async def calibrated(self, game: Game, evaluations: int, seconds: float = math.inf) -> Snapshot:
        """A search by the bundled network alone, which no load or hardware changes until time runs out."""
        return await self.outcome(self._submit(game, Limits(seconds, evaluations), CALIBRATED, 0.0))

    async def ownership(self, game: Game, playouts: int, seconds: float = math.inf) -> Array | None:
        """Each point's mean owner, Black being 1. None if time runs out before a quarter of the playouts."""
        snapshot = await self.outcome(self._submit(game, Limits(seconds, visits=playouts), SURVEY, 1.0))
        return snapshot.ownership if snapshot.ownership_samples >= playouts / 4 else None

    def outlook(self, game: Game) -> Snapshot:
        """From the largest search of this very position that anyone holds. Empty if there is none."""
        snapshots = (
            search.snapshot()
            for search in self._searches
            if search.purpose == SEARCH
            and search.game.to_play is game.to_play
            and game.moves_since(search.game) == []
        )
        return max(snapshots, key=lambda snapshot: snapshot.visits, default=Snapshot())

    @staticmethod
    async def outcome(search: Search) -> Snapshot:
        """Wait for a search to finish, and release it."""
        try:
            await search.wait()
            return search.snapshot()
        finally:
            search.release()

    def _submit(
        self, game: Game, limits: Limits, purpose: int, weight: float, reuse: Search | None = None
    ) -> Search:
        search = Search(game, limits, purpose, weight if self._settings.network_file else None, self._forget)
        self._searches[search] = None
        if self._crew:
            search.post(self._crew, reuse)
        if reuse:
            reuse.release()
        return search

    def _forget(self, search: Search) -> None:
        self._searches.pop(search, None)

    def _tend(self) -> None:
        """Note the searches that have finished, and post those that are waiting for a job."""
        for search in self._searches:
            search.refresh()
            if self._crew and not search.posted and not search.finished:
                search.post(self._crew)

    def _make_room(self, crew: Crew) -> None:
        posted = [search for search in self._searches if search.posted]
        if max(share_used(crew.pool), len(posted) / MOST_JOBS) > CROWDED:
            spare = [search for search in posted if search.limits.ponder or search.finished]
            for search in spare[: 1 + len(spare) // 8]:
                search.stop()
                search.lose_tree()

    async def _start(self) -> None:
        crew = Crew(self._settings, self._rollout_weight, self._tend)
        try:
            await crew.start(self._cores or usable_cores())
        except BaseException:
            await crew.dismiss()
            raise
        self._crew = crew
        self._tend()

    async def _dismiss(self, restarts: int) -> None:
        if crew := self._crew:
            self._crew, self._past = None, self._past.plus(crew.shared.counters, restarts)
            for search in self._searches:
                search.lose_tree()
            await crew.dismiss()

    async def _watch(self) -> None:
        """Any fault ends all the children and discards their memory, which a dying one may have left torn."""
        backoff, last_fault = FIRST_BACKOFF, -math.inf
        while True:
            try:
                if self._crew:
                    self._crew.check()
                    self._make_room(self._crew)
                else:
                    await self._start()
                await asyncio.sleep(WATCH_INTERVAL)
            except (CrewError, InputError, OSError) as error:
                recent = time.monotonic() - last_fault < 4 * LONGEST_BACKOFF
                backoff, last_fault = (
                    min(2 * backoff, LONGEST_BACKOFF) if recent else FIRST_BACKOFF,
                    time.monotonic(),
                )
                log.error("restarting the engine", extra={"cause": str(error), "wait": backoff})
                await self._dismiss(restarts=1)
                await asyncio.sleep(backoff)
