"""The value head, learned as AlphaGo's value network was: from one position of each self-play game.

The rest of the network is frozen, so the priors that the search gets stay the supervised ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gobot.matches.pool import SharedFile
from gobot.network.formats.files import load_network, load_own_network
from gobot.paths import digest_of
from gobot.training.data.examples import Examples, StoredExamples, outcome_of, without_features
from gobot.training.data.generation import folder_for, generate_shards, split
from gobot.training.data.selfplay import Mover, even_games, play_games, results_of
from gobot.training.data.serving import JobDevice, Jobs, backend_for
from gobot.training.loop.distributed import Distributed
from gobot.training.loop.learning import Dataset, LossWeights, Schedule, learn, mean_losses
from gobot.training.loop.run import Run

SHARD_POSITIONS, GAMES_AT_ONCE = 512, 64
LATEST_RANDOM_MOVE = 450 / 361  # of the random move, as a multiple of the board's area
# One validation game is added for every so many, and the report uses at most so many positions.
VALIDATION_SHARE, REPORT_POSITIONS = 8, 8192
LOSS_WEIGHTS = LossWeights(policy=0.0, value=1.0, score=0.3, ownership=1.5)


@dataclass(frozen=True)
class Games:
    supervised: Path
    reinforced: Path
    size: int
    count: int
    data: Path  # where their shards are kept


@dataclass(frozen=True)
class Fit:
    """Mean squared errors, of values from -1 to 1."""

    trained_on: str
    positions: int
    training_error: float
    validation_error: float


class _Task(NamedTuple):
    supervised: SharedFile
    reinforced: SharedFile
    device: JobDevice
    size: int
    positions: int
    whole_games: bool
    seed: Sequence[int]


def _play_some(task: _Task, count: int, rng: np.random.Generator) -> Examples:
    """Play `count` games, and return the position after each one's random move, or all their positions.

    The supervised policy plays up to the random move, and the reinforced one from there to the end.
    """
    supervised, reinforced = (Mover(backend_for(shared_file, task.device)) for shared_file in task[:2])
    games, turns = (
        even_games(task.size, count),
        rng.integers(round(LATEST_RANDOM_MOVE * task.size**2), size=count),
    )

    def mover_of(number: int) -> Mover:
        since = len(games[number].moves) - turns[number]
        return supervised if since < 0 else reinforced if since > 0 else Mover(None)

    rows = []
    for played in play_games(games, mover_of, rng):
        follows_random = [len(games[number].moves) == turns[number] + 2 for number in played.games]
        kept = np.array(follows_random) | task.whole_games
        rows.append(
            [x[kept] for x in (played.inputs.planes, played.inputs.globals, played.signs, played.games)]
        )
    planes, global_features, signs, played_in = map(np.concatenate, zip(*rows, strict=True))
    margins, owners = results_of(games)
    leads, no_policy = (
        (signs * margins[played_in]).astype(np.float32),
        np.zeros((len(planes), task.size**2 + 1)),
    )
    examples = without_features(
        planes,
        global_features,
        no_policy,
        outcome_of(np.sign(leads)),
        leads,
        signs[:, None] * owners[played_in],
    )
    return examples.rows(np.argsort(played_in, kind="stable"))


def _play(task: _Task) -> Examples:
    """Return the task's examples. A game that ends before its random move gives none, and is replaced."""
    rng, parts = np.random.default_rng(task.seed), list[Examples]()
    while (missing := task.positions - sum(len(part.planes) for part in parts)) > 0:
        games = -(-missing // task.size**2) if task.whole_games else missing
        parts.append(_play_some(task, min(games, GAMES_AT_ONCE), rng))
    return Examples.joined(parts).rows(slice(task.positions))


def train_value(games: Games, schedule: Schedule, jobs: Jobs, run: Run, world: Distributed) -> list[Fit]:
    """Train the value head, write the run's output, and return its errors and those of a control.

    The control is trained on as many positions, taken from whole games.
    """
    # This reports a bad file before any job starts.
    load_own_network(games.supervised)
    load_network(games.reinforced)
    policies = games.supervised, games.reinforced
    recipe = {"stage": "value", "policies": [*map(digest_of, policies)], "size": games.size}
    folder, shared_files = (
        folder_for(games.data, recipe | {"seed": run.seed}),
        [*map(jobs.pool.send, policies)],
    )

    def generate(name: str, positions: int, whole_games: bool) -> StoredExamples:
        terms = *shared_files, jobs.device, games.size
        task_factories = {
            folder / f"{name}-{first}-{count}.safetensors": partial(
                _Task._make, (*terms, count, whole_games, [run.seed, first, *name.encode()])
            )
            for first, count in split(positions, SHARD_POSITIONS)
        }
        with world.leader_first():
            generate_shards(task_factories, _play, f"Playing {name} games", jobs.pool, run)
        return StoredExamples(task_factories, run.seed)

    validation = generate("validation", -(-games.count // VALIDATION_SHARE), False)

    def fit(name: str, training: StoredExamples, run: Run) -> Fit:
        network = load_own_network(games.supervised).requires_grad_(False)
        network.value.requires_grad_(True)
        dataset = Dataset([training], [1], [validation], LOSS_WEIGHTS, recipe | {"games": games.count})
        learn(network, dataset, schedule, run, world)
        errors = (
            mean_losses(network, source, REPORT_POSITIONS, world)["value_error"]
            for source in (training, validation)
        )
        return Fit(name, len(training), *errors)

    sparse, whole = generate("training", games.count, False), generate("control", games.count, True)
    control = replace(run, output=run.scratch / "control", curve=[])
    overfitted = fit("all positions of fewer games", whole, control)
    return [fit("one position of each game", sparse, run), overfitted]
