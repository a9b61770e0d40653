"""Distillation that fits a given time. The clock drives the schedule, and labels are made as needed."""

import copy
import itertools
import logging
from collections.abc import Callable
from dataclasses import asdict, astuple, dataclass
from pathlib import Path

import numpy as np
import torch

from gobot.errors import InputError
from gobot.jit import Array
from gobot.network.cpu.heap import keep_freed_memory
from gobot.network.formats.files import load_network, save_network
from gobot.network.modules import Network, build_network, shape_of
from gobot.paths import digest_of
from gobot.training.data.corpus import Corpus
from gobot.training.data.probes import student_probe
from gobot.training.data.serving import Jobs
from gobot.training.data.stream import LabelStream, shares_of_kinds
from gobot.training.loop.distributed import Distributed
from gobot.training.loop.learning import Student, add_curve_point, add_gradients, require_finite
from gobot.training.loop.optimiser import Optimiser
from gobot.training.loop.run import Run, TimeLimitError
from gobot.training.loop.soap import FIRST_STEPS
from gobot.training.stages.distill import LOSS_WEIGHTS

log = logging.getLogger(__name__)

# These are blocks and channels. The last is the largest whose file stays under 15 MB.
SHAPES = ((4, 32), (6, 48), (6, 64), (6, 96), (10, 96), (10, 128), (12, 128))
EXAMPLES_PER_WEIGHT = 8  # A network of 6 blocks of 48 channels had almost stopped learning at ten.
LEARNING_SHARE = 2 / 3  # of the time, at least; labelling has the rest
TIMED_STEPS = 3  # for each shape, after the optimiser's first steps, which are slower
JOB_BATCHES, FIRST_FILL_BATCHES = 4, 64  # the positions in a job, and those that are labelled before a step
FIRST_FILL_SHARE = 0.15  # of a sitting, after which learning begins with the labels that there are
REPORT_SHARE, MAX_REPORT_SECONDS = 0.04, 60.0  # of the time, which is left for the final report
CHECKPOINT_SECONDS = 60.0
# The features' weight in the loss falls to zero over this last share of the run.
FEATURES_WEIGHT, FEATURES_FADE = 12.0, 0.3


@dataclass(frozen=True)
class TimedConfig:
    seconds: float  # over all sittings, from the start of each process
    batch: int  # over all board sizes and all ranks
    rate: float
    reuse: float  # examples learned for each position labelled
    self_play_share: float
    buffer: int  # positions that each rank keeps


@dataclass
class Totals:
    """What a run has done, over all its sittings and ranks."""

    blocks: int = 0
    channels: int = 0
    steps: int = 0
    jobs: int = 0
    labelled: int = 0
    seconds: float = 0.0
    progress: float = 0.0  # through the schedule, from 0 to 1

    @classmethod
    def from_array(cls, array: Array) -> "Totals":
        *counts, seconds, progress = array.tolist()
        blocks, channels, steps, jobs, labelled = map(int, counts)
        return cls(blocks, channels, steps, jobs, labelled, seconds, progress)


def largest_shape(examples_for: Callable[[Network], float]) -> tuple[int, int]:
    """Return the largest of SHAPES that would get enough examples for its weights, or else the smallest."""
    chosen = SHAPES[0]
    for shape in SHAPES[1:]:
        network = build_network(*shape)
        weights = sum(weight.numel() for weight in network.parameters())
        if examples_for(network) < EXAMPLES_PER_WEIGHT * weights:
            break
        chosen = shape
    return chosen


class TimedDistillation:
    def __init__(
        self,
        corpus: Corpus,
        teacher: Path,
        student: Student | None,
        config: TimedConfig,
        jobs: Jobs,
        run: Run,
        world: Distributed,
    ) -> None:
        """Without a `student`, the size of a new one is chosen. Raise InputError for a bad file."""
        load_network(teacher)  # This reports a bad file before any job starts.
        self._student, self._config, self._run, self._world = student, config, run, world
        recipe = {"stage": "timed", "games": corpus.digest, "teacher": digest_of(teacher), **asdict(config)}
        _, self._saved = run.resume(recipe | (student.recipe() if student else {}))
        self.totals = Totals.from_array(self._saved.pop("totals")) if self._saved else Totals()
        self._earlier = copy.copy(self.totals)
        self._batch = max(1, config.batch // world.size)
        self._generator = torch.Generator(world.device).manual_seed(
            int(np.random.default_rng([run.seed, self.totals.steps, world.rank]).integers(1 << 63))
        )
        self._first_weights = LOSS_WEIGHTS._replace(features=FEATURES_WEIGHT).as_tensor(world.device)
        self._last_weights = LOSS_WEIGHTS.as_tensor(world.device)
        self._stream = LabelStream(
            corpus,
            jobs.pool.send(teacher),
            jobs,
            shares_of_kinds(corpus, config.self_play_share),
            job_positions=JOB_BATCHES * self._batch,
            capacity=config.buffer,
            device=world.device,
            seed=run.seed,
            numbers=itertools.count(self.totals.jobs + world.rank, world.size),
        )

    @property
    def seconds(self) -> float:
        """Return this rank's count of the time that the run has taken, over all sittings."""
        return self._earlier.seconds + self._run.elapsed

    @property
    def _learning_ends(self) -> float:
        return self._config.seconds - min(REPORT_SHARE * self._config.seconds, MAX_REPORT_SECONDS)

    def _optimiser(self, network: Network) -> Optimiser:
        network.probe = student_probe(shape_of(network)[1])
        return Optimiser(network, self._config.rate, self._world, "soap")

    def _step(self, network: Network, optimiser: Optimiser, progress: float, is_new: bool) -> torch.Tensor:
        batches = self._stream.draw(self._batch, self._generator)
        weights = self._last_weights.lerp(self._first_weights, min(1.0, (1 - progress) / FEATURES_FADE))
        loss = add_gradients(network, batches, weights, is_new, self._world)
        optimiser.step(progress)
        return loss

    def _steps_per_second(self, network: Network) -> float:
        optimiser, times = self._optimiser(network), []
        for _ in range(FIRST_STEPS + TIMED_STEPS):
            self._step(network, optimiser, 0.0, True).item()  # Reading the loss waits for a GPU.
            times.append(self._run.clock())
        return TIMED_STEPS / self._world.mean(times[-1] - times[-1 - TIMED_STEPS])

    def _new_network(self) -> Network:
        if self._student:
            return self._student.network(self._run.seed)
        if self._saved:
            return build_network(self.totals.blocks, self.totals.channels)
        seconds = LEARNING_SHARE * (self._learning_ends - self._world.mean(self.seconds))
        shape = largest_shape(lambda network: self._steps_per_second(network) * seconds * self._config.batch)
        log.info("the time allows %d blocks of %d channels", *shape)
        return Student(*shape).network(self._run.seed)

    def _save(self, network: Network, optimiser: Optimiser) -> None:
        totals, earlier, ranks = self.totals, self._earlier, self._world.size
        totals.jobs = earlier.jobs + ranks * self._stream.jobs_done
        totals.labelled, totals.seconds = earlier.labelled + ranks * self._stream.labelled, self.seconds
        if self._world.is_leader:
            arrays = optimiser.state() | {"totals": np.array(astuple(totals), np.float64)}
            self._run.save(totals.steps, arrays)
            save_network(network, self._run.output)

    def train(self) -> None:
        """Train, resuming from the checkpoint if there is one, and write the run's output as it goes.

        Raise TimeLimitError at the run's deadline. Raise InputError if the loss is not finite, or if the time
        is spent before the first step.
        """
        keep_freed_memory()
        config, run, world, stream, totals = self._config, self._run, self._world, self._stream, self.totals
        fill_seconds = FIRST_FILL_SHARE * min(config.seconds - totals.seconds, run.time_limit)
        stream.fill(FIRST_FILL_BATCHES * self._batch, lambda: world.mean(run.elapsed) < fill_seconds)
        validation = stream.held_out(run.curve_examples)
        network = self._new_network()
        totals.blocks, totals.channels = shape_of(network)
        is_new, optimiser = network.training, self._optimiser(network)
        optimiser.restore(self._saved)

        began = saved_at = world.mean(self.seconds)
        if began >= self._learning_ends and not self._saved:
            raise InputError(f"the start took {began:.0f} s, which leaves no time to learn; give it more")
        # The rest of the schedule is spread over the time that is left.
        pace, learned = (1 - totals.progress) / max(self._learning_ends - began, 1e-9), 0
        while totals.progress < 1:
            while learned >= config.reuse * stream.labelled:
                stream.receive()
            loss = self._step(network, optimiser, before := totals.progress, is_new)
            now, learned = world.mean(self.seconds), learned + self._batch
            totals.steps += 1
            totals.progress = min(1.0, self._earlier.progress + pace * (now - began))

            is_curve_point = int(totals.progress * run.curve_points) > int(before * run.curve_points)
            is_overdue = world.any_rank(run.overdue) and totals.progress < 1
            if is_curve_point or is_overdue or now > saved_at + CHECKPOINT_SECONDS:
                require_finite(loss, totals.steps, world)
                if is_curve_point and world.is_leader:
                    training = next(iter(stream.buffers.values()))
                    add_curve_point(network, training, validation, totals.steps, run, world)
                self._save(network, optimiser)
                saved_at = now
            if is_overdue:
                raise TimeLimitError
        if world.is_leader:  # An earlier sitting may have been killed between its last checkpoint and this.
            save_network(network, run.output)
