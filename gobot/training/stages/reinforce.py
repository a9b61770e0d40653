"""REINFORCE: a policy plays earlier snapshots of itself, and makes the moves of its wins more likely."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from gobot.jit import Array
from gobot.matches.elo import wilson_interval
from gobot.matches.pool import SharedFile
from gobot.network.formats.files import load_own_network, save_network
from gobot.network.modules import Network
from gobot.paths import digest_of
from gobot.training.data.generation import split
from gobot.training.data.selfplay import GREEDY, Mover, even_games, play_games, results_of
from gobot.training.data.serving import JobDevice, Jobs, backend_for
from gobot.training.loop.distributed import Distributed
from gobot.training.loop.learning import forward
from gobot.training.loop.optimiser import Optimiser
from gobot.training.loop.run import Run, TimeLimitError

JOB_GAMES, CURVE_GAMES = 32, 32
BATCH_SIZE = 128  # positions in one backward pass
OPENING_MOVES = 6  # These are sampled even in greedy games, or all games would be alike.
_LEARNING, _CURVE, _EVALUATION = range(3)  # These give each purpose its own random stream.


@dataclass(frozen=True)
class ReinforceConfig:
    size: int
    iterations: int
    games: int  # in each iteration
    snapshot_every: int
    rate: float


@dataclass(frozen=True)
class Evaluation:
    """The result against the starting point, with its 95% interval."""

    moves: str
    games: int
    win_rate: float
    low: float
    high: float


class GameBatch(NamedTuple):
    learner: SharedFile
    opponent: SharedFile
    device: JobDevice
    size: int
    games: int
    temperature: float
    seed: Sequence[int]


class Experience(NamedTuple):
    """The learner's result in each game, and then a row for each of its moves."""

    results: Array
    planes: Array
    globals: Array
    sensible: Array
    moves: Array
    advantages: Array


def play_game_batch(batch: GameBatch) -> Experience:
    """Play a job's games, in which the learner's colour alternates, and return its moves and results."""
    learner, opponent = (backend_for(shared_file, batch.device) for shared_file in batch[:2])
    games, rng = even_games(batch.size, batch.games), np.random.default_rng(batch.seed)
    signs = np.resize([1, -1], batch.games)  # the learner's colours

    def mover_of(number: int) -> Mover:
        game = games[number]
        temperature = batch.temperature if len(game.moves) >= OPENING_MOVES else 1.0
        return Mover(learner if game.to_play.sign == signs[number] else opponent, temperature)

    rows = []
    for played in play_games(games, mover_of, rng):
        inputs, own = played.inputs, played.signs == signs[played.games]
        rows.append(
            [x[own] for x in (inputs.planes, inputs.globals, inputs.sensible, played.moves, played.games)]
        )
    planes, global_features, sensible, moves, played_in = map(np.concatenate, zip(*rows, strict=True))
    results = signs * np.sign(results_of(games)[0])
    # The baseline is the mean result with the same colour against the same opponent.
    baseline = np.array([results[signs == sign].mean() for sign in signs])
    advantages = (results - baseline)[played_in].astype(np.float32)
    return Experience(results, planes, global_features, sensible, moves, advantages)


def add_gradient(network: Network, experience: Experience, games: int, world: Distributed) -> None:
    for first, count in split(len(experience.moves), BATCH_SIZE):
        planes, global_features, *rest = (column[first : first + count] for column in experience[1:])
        sensible, moves, advantages = (torch.from_numpy(column).to(world.device) for column in rest)
        logits = forward(network, planes, global_features, world).policy.masked_fill(~sensible, -torch.inf)
        log_probabilities = logits.log_softmax(1).gather(1, moves[:, None])[:, 0]
        torch.autograd.backward(-(log_probabilities @ advantages) / games)


class Reinforcement:
    def __init__(
        self, start: Path, config: ReinforceConfig, jobs: Jobs, run: Run, world: Distributed
    ) -> None:
        self._start, self._config, self._run, self._world = start, config, run, world
        self._pool, self._jobs_device = jobs
        self._folder = run.scratch

    def _batches(
        self, learner: Path, opponents: Sequence[Path], games: int, temperature: float, *seed: int
    ) -> list[GameBatch]:
        """Return the jobs for `games` games, each job against an opponent drawn at random."""
        rng, sent = np.random.default_rng([self._run.seed, *seed]), self._pool.send(learner)
        terms = self._jobs_device, self._config.size
        return [
            GameBatch(
                sent,
                self._pool.send(opponents[int(rng.integers(len(opponents)))]),
                *terms,
                count,
                temperature,
                rng.integers(1 << 32, size=2).tolist(),
            )
            for _, count in split(games, JOB_GAMES)
        ]

    def _wins_over_start(self, learner: Path, games: int, temperature: float, *seed: int) -> int:
        batches = self._batches(learner, [self._start], games, temperature, *seed)
        return sum(
            int((experience.results > 0).sum()) for experience in self._pool.map(play_game_batch, batches)
        )

    def train(self) -> None:
        """Train, resuming from the checkpoint if there is one, and write the run's output.

        Raise TimeLimitError at the deadline.
        """
        config, run, latest = self._config, self._run, self._folder / "latest.safetensors"
        # The network stays in evaluation mode, since the games are played in that mode.
        network = load_own_network(self._start)
        optimiser = Optimiser(network, config.rate, self._world)
        first, saved = run.resume({"stage": "reinforce", "start": digest_of(self._start), **asdict(config)})
        optimiser.restore(saved)
        save_network(network, latest)
        for iteration in run.track(range(first, config.iterations), "Reinforcing"):
            if iteration % config.snapshot_every == 0:
                save_network(network, self._folder / f"{iteration}.safetensors")
            snapshots = [
                self._folder / f"{n}.safetensors" for n in range(0, iteration + 1, config.snapshot_every)
            ]
            wins = 0
            for experience in self._pool.map(
                play_game_batch, self._batches(latest, snapshots, config.games, 1.0, _LEARNING, iteration)
            ):
                add_gradient(network, experience, config.games, self._world)
                wins += int((experience.results > 0).sum())
            optimiser.step((iteration + 0.5) / config.iterations)
            save_network(network, latest)
            if run.is_curve_point(done := iteration + 1, config.iterations):
                games = min(CURVE_GAMES, config.games)
                fresh = self._wins_over_start(latest, games, 1.0, _CURVE, iteration)
                run.add_curve_point(
                    done, wins_over_snapshots=wins / config.games, wins_over_start=fresh / games
                )
            run.save(done, optimiser.state())
            if run.overdue and done < config.iterations:
                raise TimeLimitError
        save_network(network, run.output)

    def evaluate(self, games: int) -> list[Evaluation]:
        """Return the results against the starting network, with sampled moves and with greedy ones.

        A policy that has only grown more confident wins with sampled moves, but not with greedy ones.
        """
        evaluations: list[Evaluation] = []
        for moves, temperature in (("drawn from the policy", 1.0), ("first choices", GREEDY)):
            wins = self._wins_over_start(self._run.output, games, temperature, _EVALUATION, len(evaluations))
            evaluations.append(Evaluation(moves, games, wins / games, *wilson_interval(wins, games)))
        return evaluations
