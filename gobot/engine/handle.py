"""The daemon's side of a search: its handle, and the job that stands for it in shared memory."""

import asyncio
import ctypes
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from gobot.engine.processes.group import Crew
from gobot.engine.shared_memory import (
    ABANDONED,
    BEQUEATHED,
    HELD,
    LIVE,
    LONGEST_INHERITANCE,
    NO_JOB,
    POSTED,
    VACANT,
    Job,
)
from gobot.go.game import Game
from gobot.go.points import BLACK, Color, Move, index_of
from gobot.jit import atomic_load, atomic_store, kernel
from gobot.search.snapshot import Snapshot, take_snapshot
from gobot.search.tree import DEEPEST, Edge, Node, Tuning

MOST_VISITS = 2_000_000_000  # an edge counts in 32 bits
_LONGEST_BUDGET = 60.0  # seconds; longer searches all get this one's share of the workers


@dataclass(frozen=True)
class Limits:
    seconds: float = math.inf
    visits: int | None = None  # those of a reused subtree included
    ponder: bool = False  # it gets only the time and the memory that no other search wants
    grace: float = 0.0  # more seconds that it may run, which earn it no larger share of the workers
    # For how many plies from the root a colour may not play a move. With no other move it may always pass.
    avoid: Mapping[tuple[Color, Move], int] = field(default_factory=dict)
    target: Move | None = None  # a point that alone decides who wins


@kernel
def publish(job: Job) -> None:
    atomic_store(job, "state", POSTED)


@kernel
def is_planted(job: Job) -> bool:
    return atomic_load(job, "state") >= LIVE


def _is_sound(snapshot: Snapshot) -> bool:
    total = (snapshot.win_rate or 0.0) + (snapshot.score or 0.0) + sum(snapshot.priors.values())
    total += sum(candidate.win_rate + candidate.score for candidate in snapshot.candidates)
    return math.isfinite(total if snapshot.ownership is None else total + snapshot.ownership.sum())


class Search:
    """Holds its tree's memory until it is released, or handed to the next search for reuse."""

    def __init__(
        self,
        game: Game,
        limits: Limits,
        purpose: int,
        tuning: Tuning,
        has_network: bool,
        forget: Callable[["Search"], None],
        turnstile: asyncio.Lock,
    ) -> None:
        """All share one `turnstile`."""
        self.game, self.limits = game.copy(), limits
        self.purpose, self._tuning, self._forget = purpose, tuning, forget
        self._has_network = has_network
        self._crew: Crew | None = None
        self._number = NO_JOB
        self._kept = Snapshot()  # the latest, which is all that is left once the tree has gone
        self._seen: tuple[int, ...] = ()  # the tree's counts when that was taken
        self._turnstile = turnstile
        self._finished = asyncio.Event()
        self._timer = asyncio.get_running_loop().call_later(
            min(limits.seconds + limits.grace, 1e9), self.stop
        )

    @property
    def finished(self) -> bool:
        return self._finished.is_set()

    @property
    def posted(self) -> bool:
        return self._crew is not None

    async def wait(self, seconds: float = math.inf) -> None:
        """Until the search has finished, or for so long."""
        with suppress(TimeoutError):
            async with asyncio.timeout(None if math.isinf(seconds) else seconds):
                await self._finished.wait()
        # Callers go on one by one, or fifty that are due together would hold up the loop for all their work.
        async with self._turnstile:
            await asyncio.sleep(0)

    def snapshot(self) -> Snapshot:
        """Needs no other process, so it works while they are all hung."""
        if self._crew and is_planted(self._crew.shared.jobs[self._number]):
            pool, tree = self._crew.pool, self._crew.shared.trees[self._number]
            root = Edge.over(pool[tree.root :])
            standing = Node.over(pool[root.child :]).standing
            counts = root.visits, root.network.count, tree.owned_samples, standing
            if counts != self._seen:
                fresh = take_snapshot(pool, tree)
                if not _is_sound(fresh):
                    self._crew.complain("has a result that is not a number")
                elif fresh.visits >= self._kept.visits:  # after a restart, the lost tree may still know more
                    self._kept, self._seen = fresh, counts
        return self._kept

    def stop(self) -> None:
        """End the work and keep the tree."""
        self._timer.cancel()
        self._finished.set()
        if self._crew:
            self._crew.shared.jobs[self._number].wanted = False

    def release(self) -> None:
        self.stop()
        self._give_up(ABANDONED)
        self._forget(self)

    # The rest is for the engine.

    def _give_up(self, fate: int) -> None:
        if self._crew:
            self._crew.shared.jobs[self._number].fate = fate
            self._crew.wake_workers()
            self._crew = None

    def lose_tree(self) -> None:
        """Keep what the tree has found and let its memory go. If unfinished, it can be posted again."""
        self._kept, self._seen = self.snapshot(), ()
        self._give_up(ABANDONED)

    def refresh(self) -> None:
        if self._crew and not self._crew.shared.jobs[self._number].wanted:
            self.stop()

    def _descent_from(self, earlier: "Search") -> list[Move] | None:
        """The path in an earlier search's tree that leads to this one's position, if there can be one."""
        moves = self.game.moves_since(earlier.game)
        is_alike = earlier.purpose == self.purpose and earlier._tuning is self._tuning
        is_alike &= earlier.limits.target == self.limits.target
        if moves is None or len(moves) > LONGEST_INHERITANCE or not is_alike:
            return None
        # What is barred depends on the distance from the root.
        if self.limits.avoid != earlier.limits.avoid or (moves and self.limits.avoid):
            return None
        colors = [*(color for color, _ in moves), self.game.to_play]
        alternating = all(color == earlier.game.to_play ^ i % 2 for i, color in enumerate(colors))
        return [move for _, move in moves] if alternating else None

    def post(self, crew: Crew, forebear: "Search | None" = None) -> None:
        """Take a vacant job, if there is one."""
        number = next((n for n, job in enumerate(crew.shared.jobs) if job.state == VACANT), None)
        if number is None:
            return
        job, tree = crew.shared.jobs[number], crew.shared.trees[number]
        ctypes.memset(ctypes.addressof(tree), 0, ctypes.sizeof(tree))
        tree.position = self.game.position
        tree.has_network, tree.tuning = self._has_network, self._tuning
        tree.target, barred = self.limits.target or 0, tree.barred
        for (color, move), plies in self.limits.avoid.items():
            barred[color - BLACK, index_of(move, self.game.size)] = min(plies, DEEPEST)
        job.generation += 1
        job.fate, job.wanted, job.effort, job.forebear = HELD, True, 0, NO_JOB
        job.purpose, job.pondering = self.purpose, self.limits.ponder
        job.seconds = min(max(self.limits.seconds, 0.01), _LONGEST_BUDGET)
        job.visits = min(self.limits.visits or MOST_VISITS, MOST_VISITS)
        if forebear and forebear._crew is crew and (descent := self._descent_from(forebear)) is not None:
            job.forebear, job.steps, job.descent[: len(descent)] = forebear._number, len(descent), descent
            forebear._give_up(BEQUEATHED)
        publish(job)
        self._crew, self._number = crew, number
        crew.wake_workers()
