"""How many positions a second one evaluator gets through: as once measured, and as it has been lately."""

import hashlib
import json
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, TypeAlias

import numba
import numpy as np
from llvmlite import binding
from pydantic import Field, TypeAdapter

from gobot.caches import mark_used, prune
from gobot.jit import fingerprint
from gobot.paths import cache_dir, write_atomically

Rates: TypeAlias = dict[int, Annotated[float, Field(gt=0, allow_inf_nan=False)]]  # by the board's size

CPU = "cpu"  # the `processor` of an evaluator that has no GPU; a GPU goes by its model's name
MEASURED_SIZES = (9, 13, 19)
BATCH_SECONDS = 0.25  # the longest that a batch of several positions may hold up the requests behind it
MEASUREMENT_WEIGHT = 3.0  # The measured rate counts for as much as so many seconds of running.
HALF_LIFE = 120.0  # seconds in which what was seen loses half of its weight


@cache
def _build() -> str:
    """Return all that a rate depends on besides the network and the GPU."""
    cpu = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    libraries = version("torch"), numba.__version__, bool(numba.config.BOUNDSCHECK)
    return repr((cpu, libraries, fingerprint("gobot.network.backend")))


def _folder(processor: str) -> Path:
    return cache_dir() / "rates" / hashlib.sha256((_build() + processor).encode()).hexdigest()[:16]


def cached_rates(digest: str, processor: str = CPU) -> Rates | None:
    """Return what this build measured for a network on this processor, or None. The call blocks."""
    with suppress(OSError, ValueError):
        rates = TypeAdapter(Rates).validate_json((_folder(processor) / f"{digest}.json").read_bytes())
        if tuple(rates) == MEASURED_SIZES:
            mark_used(_folder(processor))
            return rates
    return None


def save_rates(digest: str, processor: str, rates: Rates) -> None:
    """Keep measured rates. If the cache cannot be written, they are measured again next time."""
    with suppress(OSError):
        write_atomically(_folder(processor) / f"{digest}.json", json.dumps(rates).encode())
        prune(_folder(processor).parent.iterdir())


def rate_at(rates: Rates, size: int) -> float:
    """Return the rate on any board. Between two measured boards, a position's time follows its area."""
    return 1 / float(np.interp(size**2, [side**2 for side in rates], [1 / rate for rate in rates.values()]))


def max_batch(rates: Rates, size: int, full_batch: int) -> int:
    """Return how many positions a batch may hold, which is fewer than `full_batch` for a slow network."""
    return min(max(int(BATCH_SECONDS * rate_at(rates, size)), 1), full_batch)


class RateEstimate:
    """A network's measured rates, corrected by the batches that it has run. The time is passed in.

    Corrections fade, or a network that was passed over while the machine was busy would never be tried again.
    """

    def __init__(self, measured: Rates) -> None:
        self.measured = measured
        self._expected = self._taken = self._updated = 0.0

    def _fade(self, now: float) -> None:
        kept = 0.5 ** (max(now - self._updated, 0.0) / HALF_LIFE)
        self._expected, self._taken, self._updated = kept * self._expected, kept * self._taken, now

    def observe(self, size: int, positions: int, seconds: float, now: float) -> None:
        """Note that so many positions took so many of an evaluator's seconds."""
        self._fade(now)
        self._expected += positions / self.idle_rate(size)
        self._taken += seconds

    def idle_rate(self, size: int) -> float:
        """Return the rate as it was measured, which no load changes."""
        return rate_at(self.measured, size)

    def rate(self, size: int, now: float) -> float:
        self._fade(now)
        correction = (MEASUREMENT_WEIGHT + self._expected) / (MEASUREMENT_WEIGHT + self._taken)
        return correction * self.idle_rate(size)
