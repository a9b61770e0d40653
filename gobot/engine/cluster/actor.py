"""What runs on a node: its store of networks, and the evaluator that Ray makes an actor of."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gobot import __version__
from gobot.caches import mark_used, prune
from gobot.engine.cluster.wire import BatchReply, max_rows, pack_answers, unpack_inputs
from gobot.engine.rates import Rates
from gobot.errors import InputError
from gobot.go.points import MIN_SIZE
from gobot.jit import fingerprint
from gobot.paths import cache_dir, digest_of, write_atomically
from gobot.search.simulation import EvalRequest


class Loaded(NamedTuple):
    processor: str
    batch: int
    rates: dict[str, Rates]  # by the network's digest


def version() -> str:
    """Return gobot's version, with a hash of the code that makes a network's inputs and answers."""
    return f"{__version__} ({fingerprint(__name__)[:8]})"


def _network_file(digest: str) -> Path:
    return cache_dir() / "networks" / digest / "network"


def has_network(digest: str) -> bool:
    path = _network_file(digest)
    mark_used(path.parent)
    return path.is_file() and digest_of(path) == digest


def store_network(digest: str, content: bytes) -> None:
    write_atomically(path := _network_file(digest), content)
    prune(path.parent.parent.iterdir())


class Evaluator:
    """It evaluates one batch at a time. Torch is imported late, since the driver imports this file too."""

    def load(self, names: Mapping[str, str], device: str) -> Loaded:
        """Load the stored networks, whose `names` are by digest. Raise InputError if one will not run."""
        import torch

        from gobot.engine.processes.evaluator import start_batch
        from gobot.engine.processes.measuring import backend_rates, processor_of, run_empty_batch
        from gobot.engine.warmup import compile_kernels
        from gobot.network.backend import choose_device, open_backend
        from gobot.network.cpu.heap import keep_freed_memory
        from gobot.network.formats.files import load_network

        compile_kernels()
        torch.set_num_threads(1)
        keep_freed_memory()
        chosen, rates, self._backends = choose_device(device), {}, {}
        for digest, name in names.items():
            try:
                backend = open_backend(load_network(_network_file(digest)), chosen)
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
            run_empty_batch(backend, MIN_SIZE, 1)  # This loads its kernels before any clock runs.
            self._backends[digest], rates[digest] = backend, backend_rates(backend, digest, chosen)
        self._start_batch, self._requests = start_batch, np.zeros(max_rows(MIN_SIZE), EvalRequest.dtype)
        return Loaded(processor_of(chosen), min(each.runner.batch for each in self._backends.values()), rates)

    def evaluate(self, digest: str, size: int, rows: bytes) -> BatchReply:
        started = time.monotonic()
        slots = unpack_inputs(rows, self._requests, size)
        self._start_batch(self._backends[digest], self._requests, slots)()
        return BatchReply(pack_answers(self._requests, slots, size), time.monotonic() - started)

    def ping(self) -> BatchReply:
        return BatchReply(b"", 0.0)
