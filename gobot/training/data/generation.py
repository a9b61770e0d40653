"""Making the shards of examples that a folder lacks, on a pool."""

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
    """Named by all that shapes its examples, so that runs share what they can and nothing else."""
    return data / hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()[:12]


def split(total: int, most: int) -> list[tuple[int, int]]:
    """The first number and the count of each part."""
    return [(first, min(most, total - first)) for first in range(0, total, most)]


def generate_shards(
    task_factories: Mapping[Path, Callable[[], Task]],
    job: Callable[[Task], Examples],
    description: str,
    pool: JobPool,
    run: Run,
) -> None:
    """An order makes its task only when that is about to be run."""
    missing = [path for path in task_factories if not path.exists()]
    results = pool.map(job, (task_factories[path]() for path in missing))
    for number in run.track(range(len(missing)), description) if missing else ():
        if number and run.overdue:
            raise TimeLimitError
        write_examples(missing[number], next(results))
