"""Measuring a network's rates. This needs torch, so the daemon leaves it to its evaluators."""

import time
from pathlib import Path

import numpy as np
import torch

from gobot.engine.rates import CPU, MEASURED_SIZES, Rates, cached_rates, save_rates
from gobot.features.planes import GLOBALS
from gobot.go.points import MAX_AREA
from gobot.network.backend import Backend, open_backend
from gobot.network.cuda.runner import EAGER_RUNS
from gobot.network.formats.files import load_network
from gobot.paths import digest_of

MEASURING_SECONDS = 0.1  # for each board size


def processor_of(device: torch.device) -> str:
    return str(torch.cuda.get_device_name(device)) if device.type == "cuda" else CPU


def run_empty_batch(backend: Backend, size: int, count: int) -> None:
    planes, numbers = np.ones((count, MAX_AREA), np.int32), np.zeros((count, GLOBALS), np.float32)
    backend.start(size, planes, numbers, np.zeros(count, np.int64))()


def _measure(backend: Backend, size: int, *, on_gpu: bool) -> float:
    clock = time.perf_counter if on_gpu else time.process_time

    def time_batch(count: int) -> float:
        started = clock()
        run_empty_batch(backend, size, count)
        return clock() - started

    count = backend.runner.batch
    if not on_gpu:
        one = min(time_batch(1) for _ in range(2))
        count = min(max(int(MEASURING_SECONDS / max(one, 1e-6)), 1), count)
    # The first runs of a shape allocate, and on a GPU record its graphs.
    for _ in range(backend.runner.lanes * (EAGER_RUNS + 1) if on_gpu else count > 1):
        run_empty_batch(backend, size, count)
    positions, seconds = 0, 0.0
    while seconds < MEASURING_SECONDS:
        positions, seconds = positions + count, seconds + time_batch(count)
    return positions / seconds


def backend_rates(backend: Backend, digest: str, device: torch.device) -> Rates:
    """Return a loaded network's rates from the cache, or else measure them and keep them there.

    On the CPU they are timed by this process's own processor time, which a busy machine hardly changes.
    """
    if not (rates := cached_rates(digest, processor := processor_of(device))):
        rates = {size: _measure(backend, size, on_gpu=processor != CPU) for size in MEASURED_SIZES}
        save_rates(digest, processor, rates)
    return rates


def rates_of(path: Path) -> Rates:
    """Return a file's rates on one core, measuring them if need be. Raise InputError for a bad file."""
    if rates := cached_rates(digest := digest_of(path)):
        return rates
    threads, device = torch.get_num_threads(), torch.device("cpu")
    torch.set_num_threads(1)
    try:
        return backend_rates(open_backend(load_network(path), device), digest, device)
    finally:
        torch.set_num_threads(threads)
