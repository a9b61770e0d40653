"""Distillation: learning policy, value, score and ownership from any network that gobot can load."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gobot.network.formats.files import load_network
from gobot.paths import digest_of
from gobot.training.data.corpus import Corpus, GameSplit
from gobot.training.data.examples import StoredExamples
from gobot.training.data.generation import folder_for, generate_shards, split
from gobot.training.data.labelling import SELF_PLAY_PARTS, SELF_PLAY_RECORDS, Labelling, label
from gobot.training.data.serving import Jobs
from gobot.training.loop.learning import Dataset, LossWeights, Student
from gobot.training.loop.run import Run

SHARD_POSITIONS, VALIDATION_POSITIONS = 8192, 1024
# A teacher's targets carry no noise, unlike a game's result.
LOSS_WEIGHTS = LossWeights(policy=1.0, value=2.0, score=2.0, ownership=8.0)


@dataclass(frozen=True)
class DistillConfig:
    teacher: Path
    expert_positions: int
    self_play_positions: int  # over all sizes
    data: Path  # where the labelled shards are kept


def prepare_dataset(corpus: Corpus, config: DistillConfig, student: Student, jobs: Jobs, run: Run) -> Dataset:
    """Have the teacher label the shards that are missing, and return the dataset."""
    load_network(config.teacher)  # This reports a bad file before any job starts.
    labels = {"stage": "distill", "games": corpus.digest, "teacher": digest_of(config.teacher)}
    folder, teacher = folder_for(config.data, labels | {"seed": run.seed}), jobs.pool.send(config.teacher)
    task_factories: dict[Path, Callable[[], Labelling]] = {}
    shards: dict[bool, dict[int, list[Path]]] = {False: defaultdict(list), True: defaultdict(list)}

    def task(
        game_split: GameSplit, held_out: bool, self_play: bool, size: int, first: int, count: int
    ) -> Labelling:
        games = list(
            game_split.sample(first, min(SELF_PLAY_RECORDS, len(game_split)) if self_play else count)
        )
        seed = [run.seed, held_out, self_play, size, first]
        return Labelling(teacher, jobs.device, size, count, games, self_play, seed)

    def plan_shards(
        game_split: GameSplit, held_out: bool, self_play: bool, size: int, positions: int
    ) -> None:
        kind = f"{'validation' if held_out else 'training'}-{'self-play' if self_play else 'expert'}"
        for first, count in split(
            min(positions, VALIDATION_POSITIONS) if held_out else positions, SHARD_POSITIONS
        ):
            path = folder / f"{kind}-{size}-{first}-{count}.safetensors"
            task_factories[path] = partial(task, game_split, held_out, self_play, size, first, count)
            shards[held_out][size].append(path)

    for held_out in shards:
        game_splits = corpus.game_splits(held_out=held_out, seed=run.seed)
        games = sum(map(len, game_splits.values()))
        for size, game_split in game_splits.items():
            plan_shards(
                game_split, held_out, False, size, -(-config.expert_positions * len(game_split) // games)
            )
        for size, parts in SELF_PLAY_PARTS.items():
            game_split = game_splits.get(size) or GameSplit({}, run.seed)
            positions = -(-config.self_play_positions * parts // sum(SELF_PLAY_PARTS.values()))
            plan_shards(game_split, held_out, True, size, positions)
    generate_shards(task_factories, label, "Labelling", jobs.pool, run)

    training, validation = (
        [StoredExamples(paths, run.seed) for paths in side.values()] for side in shards.values()
    )
    counts = {
        "expert_positions": config.expert_positions,
        "self_play_positions": config.self_play_positions,
    }
    return Dataset(
        training,
        [len(source) for source in training],
        validation,
        LOSS_WEIGHTS,
        labels | counts | student.recipe(),
    )
