"""How fast each network is on this machine, without loading any."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import torch

from gobot.bench.products import product_gflops
from gobot.engine.processes.group import MAX_CPU_EVALUATORS
from gobot.engine.processes.measuring import processor_of
from gobot.engine.rates import cached_rates
from gobot.engine.system import usable_cores
from gobot.go.points import MAX_SIZE
from gobot.network.backend import choose_device
from gobot.network.catalogue import BUNDLED, BUNDLED_GFLOP, CATALOGUE, catalogue_name
from gobot.network.cpu.vectors import INTEGERS_ARE_FASTER
from gobot.paths import digest_of

_GFLOP = {BUNDLED: BUNDLED_GFLOP} | {name: entry.gflop for name, entry in CATALOGUE.items()}
# A network's arithmetic a second on a CPU, over a float32 matrix product's. Winograd's method skips much.
_SPEEDS, _INTEGERS_GAIN = {"residual": 3.4, "nested": 2.7, "transformer": 0.94}, 1.4
_FIXED_GFLOP = 0.14  # The stem, the heads and the calls take as long as this much more arithmetic would.
_MATRIX_WIDTH, _TRIES = 768, 5


class Speed(NamedTuple):
    per_second: float  # evaluations on 19x19, by all evaluators together
    measured: bool


def _gflops_of_one_core() -> float:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    gflops = product_gflops(torch.ones(_MATRIX_WIDTH, _MATRIX_WIDTH), _TRIES, time.thread_time)
    torch.set_num_threads(threads)
    return gflops


def cpu_estimates(gflops: float, *, integers: bool) -> dict[str, float]:
    """Return each network's 19x19 evaluations a second, on a core whose float32 products reach `gflops`."""
    gflops *= _INTEGERS_GAIN if integers else 1
    blocks = {BUNDLED: "residual"} | {name: entry.blocks for name, entry in CATALOGUE.items()}
    return {name: gflops * _SPEEDS[blocks[name]] / (gflop + _FIXED_GFLOP) for name, gflop in _GFLOP.items()}


def _gpu_estimates(measured: Mapping[str, float]) -> dict[str, float]:
    largest = max(measured.keys() & _GFLOP.keys(), key=_GFLOP.__getitem__, default=None)
    return {name: measured[largest] * _GFLOP[largest] / _GFLOP[name] for name in _GFLOP} if largest else {}


def network_speeds(installed: Mapping[str, Path], wanted_device: str) -> dict[str, Speed]:
    """Return the speeds of the installed networks and of the catalogue's, by name, where they can be told.

    A rate that no engine has measured is estimated from the network's arithmetic: on a CPU by the speed of a
    matrix product, and on a GPU by the largest network that has been measured there.
    """
    device = choose_device("cpu" if wanted_device == "cpu" else "auto")
    on_gpu, processor = device.type == "cuda", processor_of(device)
    evaluators = torch.cuda.device_count() if on_gpu else min(usable_cores(), MAX_CPU_EVALUATORS)
    measured = {
        catalogue_name(name) or name: rates[MAX_SIZE]
        for name, path in installed.items()
        if (rates := cached_rates(digest_of(path), processor))
    }
    if on_gpu:
        estimates = _gpu_estimates(measured)
    else:
        estimates = cpu_estimates(_gflops_of_one_core(), integers=INTEGERS_ARE_FASTER)
    return {name: Speed(evaluators * rate, name in measured) for name, rate in (estimates | measured).items()}
