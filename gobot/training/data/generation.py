"""Generating, on a job pool, the shards of examples that a folder lacks."""

import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from gobot.matches.pool import JobPool
from gobot.training.data.examples import Examples, write_examples
from gobot.training.loop.run import Run, TimeLimitError

Task = TypeVar("Task")


def folder_for(data: Path, recipe: Mapping[str, Any]) -> Path:
    """Return a folder named by the recipe's digest, so that runs share examples only if theirs are equal."""
    return data / hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()[:12]


def split(total: int, most: int) -> list[tuple[int, int]]:
    """Split `total` into parts of at most `most`, and return the first index and the count of each."""
    return [(first, min(most, total - first)) for first in range(0, total, most)]


def generate_shards(
    task_factories: Mapping[Path, Callable[[], Task]],
    job: Callable[[Task], Examples],
    description: str,
    pool: JobPool,
    run: Run,
) -> None:
    """Run `job` for each shard that does not exist, and write its examples.

    Each task is built only when it is about to run. Raise TimeLimitError at the run's deadline, but only
    after one shard has been written.
    """
    missing = [path for path in task_factories if not path.exists()]
    results = pool.map(job, (task_factories[path]() for path in missing))
    for number in run.track(range(len(missing)), description) if missing else ():
        if number and run.overdue:
            raise TimeLimitError
        write_examples(missing[number], next(results))
