"""An endless stream of positions that a teacher labels while its student trains."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import torch

from gobot.matches.pool import SharedFile
from gobot.training.data.corpus import Corpus, GameSplit
from gobot.training.data.examples import Examples
from gobot.training.data.labelling import SELF_PLAY_PARTS, SELF_PLAY_RECORDS, Labelling, label
from gobot.training.data.replay import ReplayBuffer
from gobot.training.data.serving import JobDevice, Jobs, ProbedNetwork

# Examples are drawn from this share of all the labels, the latest. Each is then drawn about equally often.
LATEST_SHARE = 0.5


class Kind(NamedTuple):
    size: int
    self_play: bool


@dataclass(frozen=True)
class _Task:
    """A job reads its games itself, so that the learning process need not copy them."""

    corpus: Corpus
    teacher: ProbedNetwork
    device: JobDevice
    kind: Kind
    held_out: bool
    positions: int
    seed: int
    number: int  # among the jobs of all ranks


@functools.cache
def _game_split(corpus: Corpus, held_out: bool, size: int, seed: int) -> GameSplit:
    return corpus.game_split(held_out=held_out, size=size, seed=seed)


def _label(task: _Task) -> Examples:
    size, self_play = task.kind
    game_split = _game_split(task.corpus, task.held_out, size, task.seed)
    count = min(SELF_PLAY_RECORDS, len(game_split)) if self_play else task.positions
    games = list(game_split.sample(task.number * task.positions, count))
    seed = [task.seed, task.held_out, task.number]
    return label(Labelling(task.teacher, task.device, size, task.positions, games, self_play, seed))


def shares_of_kinds(corpus: Corpus, self_play_share: float) -> dict[Kind, float]:
    """Return each kind's share of the positions. The records' commonest board size comes first."""
    games = {size: len(split) for size, split in corpus.game_splits(held_out=False).items()}
    shares = {
        Kind(size, self_play): total * part / sum(parts.values())
        for self_play, total, parts in (
            (False, 1 - self_play_share, games),
            (True, self_play_share, SELF_PLAY_PARTS),
        )
        for size, part in parts.items()
    }
    return {kind: share for kind, share in shares.items() if share}


class LabelStream:
    """One rank's labelled positions, in a replay buffer for each board size."""

    def __init__(
        self,
        corpus: Corpus,
        teacher: SharedFile,
        jobs: Jobs,
        shares: dict[Kind, float],
        *,
        job_positions: int,
        capacity: int,
        device: torch.device,
        seed: int,
        numbers: Iterator[int],
    ) -> None:
        """`numbers` gives each job a number that no other rank or earlier sitting has used."""
        self.labelled, self.jobs_done, self._first_fill = 0, 0, 0
        self._task = functools.partial(_Task, corpus, ProbedNetwork(**vars(teacher)), jobs.device, seed=seed)
        self._corpus, self._pool, self._kinds = corpus, jobs.pool, len(shares)
        self.size_shares: dict[int, float] = {}
        for kind, share in shares.items():
            self.size_shares[kind.size] = self.size_shares.get(kind.size, 0) + share
        self.buffers = {
            size: ReplayBuffer(size, max(job_positions, round(share * capacity)), device)
            for size, share in self.size_shares.items()
        }
        self._device = device
        tasks = (
            self._task(kind, False, job_positions, number=number)
            for kind, number in zip(_in_proportion(shares), numbers, strict=False)
        )
        self._results = jobs.pool.map(_label, tasks)

    def receive(self) -> None:
        """Wait for the next job, and add its examples."""
        examples = next(self._results)
        self.buffers[examples.size].add(examples)
        self.labelled, self.jobs_done = self.labelled + len(examples.planes), self.jobs_done + 1

    def fill(self, positions: int, has_time: Callable[[], bool]) -> None:
        """Receive a job of each kind, and then up to `positions` while there is time.

        `draw` never chooses among fewer than these.
        """
        while self.jobs_done < self._kinds or (self.labelled < positions and has_time()):
            self.receive()
        self._first_fill = self.labelled

    def draw(self, batch: int, generator: torch.Generator) -> list[Examples]:
        """Return a batch, as its examples of each board size."""
        latest = max(LATEST_SHARE, self._first_fill / self.labelled)
        return [
            self.buffers[size].draw(max(1, round(batch * share)), latest, generator)
            for size, share in self.size_shares.items()
        ]

    def held_out(self, positions: int) -> ReplayBuffer:
        """Return labelled positions from the held-out games of their commonest size."""
        size = next(iter(self._corpus.game_splits(held_out=True)))
        buffer = ReplayBuffer(size, positions, self._device)
        buffer.add(*self._pool.map(_label, [self._task(Kind(size, False), True, positions, number=0)]))
        return buffer


def _in_proportion(shares: dict[Kind, float]) -> Iterator[Kind]:
    """Yield each kind once, and then always the one that is furthest behind its share."""
    counts = Counter[Kind]()
    while True:
        counts[kind := min(shares, key=lambda kind: counts[kind] / shares[kind])] += 1
        yield kind
