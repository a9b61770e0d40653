"""Data in shards: files of arrays, and a way to shuffle more of them than fit in memory."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from gobot.errors import InputError
from gobot.jit import Array
from gobot.paths import write_safetensors

VERSION = "1"

Rows = TypeVar("Rows")


def write_arrays(path: Path, kind: str, arrays: Mapping[str, Array], **facts: Any) -> None:
    """Write a safetensors file of the format `gobot-<kind>`, with `facts` as JSON in its metadata.

    Raise InputError if it cannot be written.
    """
    metadata = {"format": f"gobot-{kind}", "version": VERSION, "facts": json.dumps(facts)}
    contiguous = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    try:
        write_safetensors(path, safetensors.numpy.save(contiguous, metadata))
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def read_facts(path: Path, kind: str) -> dict[str, Any]:
    """Return a file's metadata. Raise InputError if it is unreadable or of another kind or version."""
    try:
        with safe_open(path, "np") as file:
            metadata = file.metadata() or {}
        if (metadata.get("format"), metadata.get("version")) != (f"gobot-{kind}", VERSION):
            raise ValueError(f"it is not a gobot-{kind} file of version {VERSION}")
        return json.loads(metadata.get("facts", ""))
    except (OSError, SafetensorError, ValueError, RecursionError) as error:
        raise InputError(f"cannot read {path}: {error}") from None


def read_arrays(path: Path, kind: str) -> tuple[dict[str, Array], dict[str, Any]]:
    facts = read_facts(path, kind)
    return safetensors.numpy.load_file(path), facts


class ShardSampler(Generic[Rows]):
    """An endless sampler of the rows of some shards, which yields each row once in an epoch.

    An epoch takes the shards in a new order, a window at a time, and shuffles the rows in each window. A
    sample depends only on the seed and its offset, so a run can resume anywhere.
    """

    def __init__(
        self, counts: Mapping[Path, int], load: Callable[[Sequence[Path]], Rows], seed: int, window: int = 24
    ) -> None:
        """`window` is the most shards that are in memory at once."""
        self._counts, self._load, self._seed, self._window = counts, load, seed, window
        self.rows = sum(counts.values())
        self._loaded: tuple[list[Path], Rows] | None = None
        self._span, self._order = range(0), np.zeros(0, np.int64)

    def _open_window(self, offset: int) -> None:
        epoch, paths = offset // self.rows, sorted(self._counts)
        shuffled = np.random.default_rng([self._seed, epoch]).permutation(len(paths))
        self._span = range(epoch * self.rows, epoch * self.rows)
        for numbers in np.array_split(shuffled, -(-len(paths) // self._window)):
            window = [paths[number] for number in sorted(numbers)]
            self._span = range(self._span.stop, self._span.stop + sum(self._counts[path] for path in window))
            if offset in self._span:
                break
        if not self._loaded or self._loaded[0] != window:
            self._loaded = None  # This frees the last window before the next is read.
            self._loaded = window, self._load(window)
        self._order = np.random.default_rng([self._seed, epoch, self._span.start]).permutation(
            len(self._span)
        )

    def sample(self, offset: int, count: int) -> Iterator[tuple[Rows, Array]]:
        """Yield a loaded window and row indices in it, for each window that the `count` rows span."""
        while count:
            if offset not in self._span:
                self._open_window(offset)
            assert self._loaded
            numbers = self._order[offset - self._span.start :][:count]
            yield self._loaded[1], numbers
            offset, count = offset + len(numbers), count - len(numbers)
