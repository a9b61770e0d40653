"""The real evaluator, without torch, over networks that only take time.

A file that holds a number is a network with that many evaluations a second, and the bundled ones are instant.
"""

import time

import numpy as np

from tests.engine import mock_gpu  # isort: skip

from gobot.engine.processes import evaluator
from gobot.engine.rates import MEASURED_SIZES
from gobot.errors import InputError
from gobot.network.backend import Backend
from gobot.network.decoding import row_length
from gobot.network.formats.signature import is_ours

INSTANT = 100_000


class Runner(mock_gpu.Runner):
    def __init__(self, rate):
        self.rate = rate

    def start(self, packed, numbers):
        time.sleep(len(packed) / self.rate)
        return lambda: np.zeros((len(packed), row_length(packed.shape[1])), np.float32)


def load_network(path):
    try:
        return INSTANT if is_ours(path) else float(path.read_text())
    except ValueError:
        raise InputError(f"cannot load the network {path}: it is damaged") from None


evaluator.load_network = load_network
evaluator.open_backend = lambda rate, device: Backend(Runner(rate))
evaluator.backend_rates = lambda backend, *_: dict.fromkeys(MEASURED_SIZES, backend.runner.rate)
evaluator.run_child(evaluator.main)
