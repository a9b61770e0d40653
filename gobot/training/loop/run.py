"""One run of a stage: its checkpoint, its learning curve, its progress bar and its time limit."""

import json
import logging
import math
import shutil
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from gobot.errors import InputError
from gobot.jit import Array
from gobot.paths import write_atomically
from gobot.training.data.shards import read_arrays, write_arrays

log = logging.getLogger(__name__)

CURVE_VERSION = 1

Track: TypeAlias = Callable[[range, str], Iterable[int]]


class TimeLimitError(Exception):
    """The time limit has come, and all that was done is saved."""


def _untracked(steps: range, _: str) -> range:
    return steps


@dataclass
class Run:
    output: Path
    seed: int = 0
    track: Track = _untracked
    started: float = field(default_factory=time.monotonic)  # this sitting's start, by `clock`
    time_limit: float = math.inf  # seconds for this sitting
    clock: Callable[[], float] = time.monotonic
    checkpoint_steps: int = 100
    curve_points: int = 20
    curve_examples: int = 512  # from each side of the split, for a point of the curve
    curve: list[dict[str, float]] = field(default_factory=list)
    _recipe: dict[str, Any] = field(default_factory=dict)

    def sidecar(self, suffix: str) -> Path:
        return self.output.with_name(f"{self.output.name}.{suffix}")

    @property
    def scratch(self) -> Path:
        """Return the path of a folder that lasts as long as the checkpoint."""
        return self.sidecar("scratch")

    @property
    def elapsed(self) -> float:
        return self.clock() - self.started

    @property
    def overdue(self) -> bool:
        return self.elapsed > self.time_limit

    def is_curve_point(self, done: int, steps: int) -> bool:
        return done * self.curve_points // steps > (done - 1) * self.curve_points // steps

    def resume(self, recipe: Mapping[str, Any]) -> tuple[int, dict[str, Array]]:
        """Return the checkpoint's step and arrays, or step 0 and no arrays if there is none.

        `recipe` holds every parameter that affects the result. Raise InputError if the checkpoint is damaged,
        or was made with another recipe or seed.
        """
        self._recipe = json.loads(json.dumps({**recipe, "seed": self.seed}))
        if not (path := self.sidecar("checkpoint")).exists():
            return 0, {}
        arrays, facts = read_arrays(path, "checkpoint")
        match facts:
            case {"recipe": dict(was), "step": int(step), "curve": list(curve)} if step >= 0:
                pass
            case _:
                raise InputError(f"{path} is damaged; remove it to start afresh")
        if was != self._recipe:
            changes = (
                f"{key} was {was.get(key)}"
                for key in was | self._recipe
                if was.get(key) != self._recipe.get(key)
            )
            raise InputError(
                f"{path} belongs to another run ({', '.join(changes)}); repeat that, or remove it"
            )
        self.curve = curve
        return step, arrays

    def save(self, step: int, arrays: Mapping[str, Array]) -> None:
        facts = {"recipe": self._recipe, "step": step, "curve": self.curve}
        write_arrays(self.sidecar("checkpoint"), "checkpoint", arrays, **facts)

    def add_curve_point(self, step: int, **figures: float) -> None:
        """Add a point to the learning curve, log it, and rewrite the curve's file."""
        self.curve.append({"step": step} | {name: round(figure, 4) for name, figure in figures.items()})
        log.info(", ".join(f"{name.replace('_', ' ')} {value}" for name, value in self.curve[-1].items()))
        content = {
            "format": "gobot-curve",
            "version": CURVE_VERSION,
            "recipe": self._recipe,
            "points": self.curve,
        }
        write_atomically(self.sidecar("curve.json"), f"{json.dumps(content, indent=1)}\n".encode())

    def finish(self) -> None:
        """Remove the checkpoint and the scratch folder. Call it once the output is written and reported."""
        self.sidecar("checkpoint").unlink(missing_ok=True)
        shutil.rmtree(self.scratch, ignore_errors=True)
