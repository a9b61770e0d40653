"""Examples, which are a network's inputs with its targets, and the shards that store them."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol, Self

import numpy as np

from gobot.features.symmetry import SYMMETRIES, apply_symmetry
from gobot.jit import Array
from gobot.training.data.shards import ShardSampler, read_arrays, read_facts, write_arrays

BY_POINT = ("planes", "policy", "ownership", "features")  # the columns that a symmetry permutes
HALF_PRECISION_COLUMNS = ("policy", "ownership")  # when they are stored
FEATURE_UNIT = 1 / 8  # Features are kept as bytes, and the largest has a deviation of about 4.


class Examples(NamedTuple):
    """Positions of one size, a row for each. Points are in reading order; targets are the mover's."""

    planes: Array
    globals: Array
    policy: Array  # a probability for each point and for the pass
    outcome: Array  # the chances of a win, a loss and no result; zeros if nothing is known
    lead: Array
    ownership: Array
    features: Array  # a probed teacher's, as [position, point, feature] in whole FEATURE_UNITs

    @property
    def size(self) -> int:
        return round(self.planes.shape[1] ** 0.5)

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def rows(self, which: Array | slice) -> Self:
        return type(self)(*(column[which] for column in self))

    def augmented(self, rng: np.random.Generator) -> Self:
        """Return the examples, each under a random symmetry."""
        symmetries = rng.integers(SYMMETRIES, size=len(self.planes))
        return self._replace(
            **{name: apply_symmetry(getattr(self, name), self.size, symmetries) for name in BY_POINT}
        )


def without_features(planes: Array, *columns: Array) -> Examples:
    """Return the examples that have these other columns, in their order."""
    return Examples._make([planes, *columns, np.empty((*planes.shape, 0), np.int8)])


def outcome_of(value: Array) -> Array:
    """Return outcome targets from values, which are the probability of a win less that of a loss."""
    return np.stack([(1 + value) / 2, (1 - value) / 2, np.zeros_like(value)], axis=1).astype(np.float32)


class Source(Protocol):
    """An endless, seeded sequence of examples of one board size."""

    def __len__(self) -> int:
        """Return the number of examples in one epoch."""

    def sample(self, offset: int, count: int) -> Examples: ...


_STORED_COLUMNS = [name for name in Examples._fields if name != "features"]


def write_examples(path: Path, examples: Examples) -> None:
    columns = {name: getattr(examples, name) for name in _STORED_COLUMNS}
    halved = {name: columns[name].astype(np.float16) for name in HALF_PRECISION_COLUMNS}
    write_arrays(path, "examples", columns | halved, rows=len(examples.planes))


def _read_examples(paths: Sequence[Path]) -> Examples:
    shards = (read_arrays(path, "examples")[0] for path in paths)
    return Examples.joined(without_features(*(shard[name] for name in _STORED_COLUMNS)) for shard in shards)


class StoredExamples:
    def __init__(self, paths: Iterable[Path], seed: int) -> None:
        self._sampler = ShardSampler(
            {path: read_facts(path, "examples")["rows"] for path in paths}, _read_examples, seed
        )

    def __len__(self) -> int:
        return self._sampler.rows

    def sample(self, offset: int, count: int) -> Examples:
        return Examples.joined(
            window.rows(numbers) for window, numbers in self._sampler.sample(offset, count)
        )
