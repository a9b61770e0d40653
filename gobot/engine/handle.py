"""The daemon's side of a search: its handle, and the job that stands for it in shared memory."""

import asyncio
import ctypes
import math
import random
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from gobot.engine.processes.group import ProcessGroup
from gobot.engine.shared_memory import (
    ABANDONED,
    HANDED_OVER,
    HELD,
    LIVE,
    MAX_REUSE_DEPTH,
    NO_JOB,
    POSTED,
    VACANT,
    Job,
)
from gobot.engine.specs import SearchSpec
from gobot.go.game import Game
from gobot.go.points import BLACK, Color, Move, index_of
from gobot.jit import Array, atomic_load, atomic_store, kernel
from gobot.search.known_ownership import shares_of
from gobot.search.snapshot import Snapshot, take_snapshot
from gobot.search.tree import MAX_DEPTH, Edge, Node

MAX_VISITS = 2_000_000_000  # an edge counts in 32 bits
_MAX_BUDGET = 60.0  # seconds; longer searches all get this one's share of the workers


@dataclass(frozen=True)
class Limits:
    seconds: float = math.inf
    visits: int | None = None  # those of a reused subtree included
    ponder: bool = False  # it gets only the time and the memory that no other search wants
    grace: float = 0.0  # more seconds that it may run, which earn it no larger share of the workers
    # For how many plies from the root a colour may not play a move. With no other move it may always pass.
    avoid: Mapping[tuple[Color, Move], int] = field(default_factory=dict)
    target: Move | None = None  # a point that alone decides who wins
    ko_winner: Color | None = None  # in a race, the side that is taken to win every ko
    # Points whose owner is better known than the network knows it: 1 for Black and -1 for White, times the
    # share of the way by which each evaluation's ownership is moved towards that owner.
    known: Mapping[Move, float] = field(default_factory=dict)


@kernel
def publish(job: Job) -> None:
    atomic_store(job, "state", POSTED)


@kernel
def has_root(job: Job) -> bool:
    return atomic_load(job, "state") >= LIVE


def _is_finite(snapshot: Snapshot) -> bool:
    total = (snapshot.win_rate or 0.0) + (snapshot.score or 0.0) + sum(snapshot.priors.values())
    total += sum(candidate.win_rate + candidate.score for candidate in snapshot.candidates)
    return math.isfinite(total if snapshot.ownership is None else total + snapshot.ownership.sum())


class Search:
    """A search's handle. It holds the tree's memory until it is released, or reused by the next search."""

    def __init__(
        self,
        game: Game,
        limits: Limits,
        spec: SearchSpec,
        forget: Callable[["Search"], None],
        snapshot_lock: asyncio.Lock,
        seed: int | None = None,
    ) -> None:
        """All searches of an engine must share one `snapshot_lock`."""
        self.game, self.limits = game.copy(), limits
        self.spec, self._forget, self._seed = spec, forget, seed
        self._process_group: ProcessGroup | None = None
        self._number = NO_JOB
        self._last_snapshot = Snapshot()  # all that is left once the tree has gone
        self._last_counts: tuple[float, ...] = ()  # the tree's counts when that was taken
        self._earlier_ownership: Array | None = None  # by a reused search of the same position
        self._snapshot_lock = snapshot_lock
        self._finished = asyncio.Event()
        self._timer = asyncio.get_running_loop().call_later(
            min(limits.seconds + limits.grace, 1e9), self.stop
        )

    @property
    def finished(self) -> bool:
        return self._finished.is_set()

    @property
    def posted(self) -> bool:
        return self._process_group is not None

    async def wait(self, seconds: float = math.inf) -> None:
        """Wait until the search has finished, or for at most `seconds`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(None if math.isinf(seconds) else seconds):
                await self._finished.wait()
        # Callers resume one at a time, or fifty that finish together would block the loop for all their work.
        async with self._snapshot_lock:
            await asyncio.sleep(0)

    def snapshot(self) -> Snapshot:
        """Return the results so far. This needs no other process, so it works while they are all hung."""
        if self._process_group and has_root(self._process_group.shared.jobs[self._number]):
            pool, tree = self._process_group.pool, self._process_group.shared.trees[self._number]
            root = Edge.over(pool[tree.root :])
            eval_state = Node.over(pool[root.child :]).eval_state
            counts = root.visits, root.network.weight, tree.ownership_samples, eval_state
            if counts != self._last_counts:
                fresh = take_snapshot(pool, tree)
                if fresh.ownership is None:
                    fresh = replace(fresh, ownership=self._earlier_ownership)
                if not _is_finite(fresh):
                    self._process_group.report_worker_fault("has a result that is not a number")
                # After a restart, the lost tree's snapshot may still have more visits.
                elif fresh.visits >= self._last_snapshot.visits:
                    self._last_snapshot, self._last_counts = fresh, counts
        return self._last_snapshot

    def stop(self) -> None:
        """End the work and keep the tree."""
        self._timer.cancel()
        self._finished.set()
        if self._process_group:
            self._process_group.shared.jobs[self._number].wanted = False

    def release(self) -> None:
        self.stop()
        self._release_job(ABANDONED)
        self._forget(self)

    # The rest is for the engine.

    def _release_job(self, holder: int) -> None:
        if self._process_group:
            self._process_group.shared.jobs[self._number].holder = holder
            self._process_group.wake_workers()
            self._process_group = None

    def drop_tree(self) -> None:
        """Keep a last snapshot and free the tree's memory. An unfinished search can be posted again."""
        self._last_snapshot, self._last_counts = self.snapshot(), ()
        self._release_job(ABANDONED)

    def refresh(self) -> None:
        """Mark the search as finished if a worker has ended its job."""
        if self._process_group and not self._process_group.shared.jobs[self._number].wanted:
            self.stop()

    def _reuse_moves_from(self, earlier: "Search") -> list[Move] | None:
        """Return the moves from an earlier search's root to this one's, or None if reuse is impossible."""
        moves = self.game.moves_since(earlier.game)
        terms = [(each.target, each.ko_winner, each.known) for each in (self.limits, earlier.limits)]
        is_alike = earlier.spec.is_like(self.spec) and terms[0] == terms[1]
        if moves is None or len(moves) > MAX_REUSE_DEPTH or not is_alike:
            return None
        # What is avoided depends on the distance from the root.
        if self.limits.avoid != earlier.limits.avoid or (moves and self.limits.avoid):
            return None
        colors = [*(color for color, _ in moves), self.game.to_play]
        alternating = all(color == earlier.game.to_play ^ i % 2 for i, color in enumerate(colors))
        return [move for _, move in moves] if alternating else None

    def post(self, process_group: ProcessGroup, network: int, reuse_from: "Search | None" = None) -> None:
        """Hand the search to the workers if a job is vacant, and otherwise leave it unposted.

        `network` is the index, among the group's networks, of the one that is to answer.
        """
        number = next((n for n, job in enumerate(process_group.shared.jobs) if job.state == VACANT), None)
        if number is None:
            return
        job, tree = process_group.shared.jobs[number], process_group.shared.trees[number]
        ctypes.memset(ctypes.addressof(tree), 0, ctypes.sizeof(tree))
        tree.position = self.game.position
        tree.params, job.seeded = self.spec.params, self._seed is not None
        if job.seeded:
            tree.params.sequential = True
            job.rng.state = random.Random(f"{self._seed} {self.game.moves}").getrandbits(64)
        tree.target, avoid_until = self.limits.target or 0, tree.avoid_until
        tree.ko_winner, tree.has_known = self.limits.ko_winner or 0, bool(self.limits.known)
        if tree.has_known:
            tree.known_shares[: self.game.size**2] = shares_of(self.limits.known, self.game.size)
        for (color, move), plies in self.limits.avoid.items():
            avoid_until[color - BLACK, index_of(move, self.game.size)] = min(plies, MAX_DEPTH)
        job.generation += 1
        job.holder, job.wanted, job.effort, job.reuse_from = HELD, True, 0, NO_JOB
        job.network, job.pondering = network, self.limits.ponder
        job.seconds = min(max(self.limits.seconds, 0.01), _MAX_BUDGET)
        job.visits = min(self.limits.visits or MAX_VISITS, MAX_VISITS)
        if (
            reuse_from
            and reuse_from._process_group is process_group
            and (reuse_moves := self._reuse_moves_from(reuse_from)) is not None
        ):
            job.reuse_from, job.steps, job.reuse_moves[: len(reuse_moves)] = (
                reuse_from._number,
                len(reuse_moves),
                reuse_moves,
            )
            if not reuse_moves:  # The tree may have all its visits already, and would then sample nothing.
                self._earlier_ownership = reuse_from.snapshot().ownership
            reuse_from._release_job(HANDED_OVER)
        publish(job)
        self._process_group, self._number = process_group, number
        process_group.wake_workers()
        if self.spec.params.reads_race:  # An idle evaluator on a CPU reads too.
            process_group.wake_evaluators()
