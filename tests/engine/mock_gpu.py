"""The real evaluator over a stand-in for torch, which has one GPU. MOCK_GPU says what is wrong with that."""

import os
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np

MOCKED = ("cuda.runner", "formats.files", "cpu.runner", "cpu.layers", "modules")
for name in ("torch", *(f"gobot.network.{module}" for module in MOCKED)):
    sys.modules[name] = MagicMock()
sys.modules["torch"].device = lambda name: SimpleNamespace(type=name.partition(":")[0])
sys.modules["torch"].cuda.device_count = lambda: 1

sys.modules["gobot.network.cuda.runner"].EAGER_RUNS = 0

from gobot.engine import rates  # noqa: E402
from gobot.network import backend  # noqa: E402
from gobot.network.decoding import row_length  # noqa: E402

rates.save_rates = lambda *_: None  # The real evaluators share the cache.


class Runner:
    batch, lanes = 8, 1

    def __init__(self, device):
        self._fault = os.environ["MOCK_GPU"] if device.type == "cuda" else ""
        if self._fault == "dead":
            raise RuntimeError("CUDA error: unspecified launch failure")

    def start(self, packed, numbers):
        rows = np.zeros((len(packed), row_length(packed.shape[1])), np.float32)
        is_warm_up = not numbers.any()
        return lambda: rows + np.nan if self._fault == "nan" and not is_warm_up else rows


backend.open_backend = lambda network, device: backend.Backend(Runner(device))

from gobot.engine.processes import evaluator  # noqa: E402

if __name__ == "__main__":
    evaluator.run_child(evaluator.main)
