"""An evaluator that only waits, as a stand-in for a GPU. It runs no network."""

import time
from collections.abc import Mapping
from functools import cache

import numpy as np

from gobot.engine.cluster.actor import Evaluator, Loaded
from gobot.engine.cluster.wire import BatchReply, answer_row, input_row
from gobot.engine.rates import MEASURED_SIZES
from gobot.jit import Array

BATCH = 128  # as on a GPU
ANSWERS = 1024
POLICY_SPREAD = 3.0  # of the logits, which leaves a few moves most of the prior, as a network does


@cache
def _random_answers(size: int) -> Array:
    rng, rows = np.random.default_rng(size), np.zeros(ANSWERS, answer_row(size))
    logits = rng.normal(0, POLICY_SPREAD, rows["policy"].shape)
    logits[:, -1] = logits.min()  # A search that passes soon needs no more evaluations.
    rows["policy"] = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    rows["value"] = rng.uniform(-0.2, 0.2, ANSWERS)
    return rows


class StandIn(Evaluator):
    """It gives random answers, `rate` of them a second."""

    def __init__(self, rate: float) -> None:
        self._rate, self._rng = rate, np.random.default_rng()

    def load(self, names: Mapping[str, str], device: str) -> Loaded:
        return Loaded(
            "stand-in", BATCH, {digest: dict.fromkeys(MEASURED_SIZES, self._rate) for digest in names}
        )

    def evaluate(self, digest: str, size: int, rows: bytes) -> BatchReply:
        started, count = time.monotonic(), len(rows) // input_row(size).itemsize
        answers = self._rng.choice(_random_answers(size), count).tobytes()
        time.sleep(max(started + count / self._rate - time.monotonic(), 0))
        return BatchReply(answers, time.monotonic() - started)
