"""Seeded randomness for kernels."""

import numpy as np

from gobot.jit import Record, inline, scalar


class Rng(Record):
    state: int = scalar(np.uint64)


@inline
def uniform(rng: Rng) -> float:
    """Return a number in [0, 1), from the high bits of a linear congruential generator."""
    state = np.uint64(rng.state) * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    rng.state = int(state)
    return float(np.int64(state >> np.uint64(16))) * 2.0**-48
