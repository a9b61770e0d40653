"""Checking the network's device against plain torch on the CPU, and seeing how full the search keeps it."""

import time
from collections import deque

import numpy as np
import torch

from gobot.bench.rates import playing_rates, search_rates
from gobot.bench.suites import Figures
from gobot.engine.engine import Engine
from gobot.errors import InputError
from gobot.features.samples import sample_games, sample_inputs
from gobot.network.backend import HALF_PRECISION, Backend, Errors, choose_device, open_backend
from gobot.network.cpu.heap import keep_freed_memory
from gobot.network.formats.files import load_network
from gobot.network.runners import CpuRunner
from gobot.settings.model import EngineSettings

CHECKED_POSITIONS, GAMES = 32, 8


def _bare_rate(backend: Backend, size: int, seconds: float) -> float:
    """Return the evaluations a second of full batches run back to back, with every lane busy."""
    runner = backend.runner
    inputs = (size, *sample_inputs(size, runner.batch), np.zeros(runner.batch, np.int64))
    running = deque(backend.start(*inputs) for _ in range(runner.lanes))
    batches, started = 0, time.monotonic()
    while (took := time.monotonic() - started) < seconds:
        running.popleft()()
        running.append(backend.start(*inputs))
        batches += 1
    return batches * runner.batch / took


async def check_device(settings: EngineSettings, size: int, seconds: float) -> Figures:
    """Return the device's errors and rates. Raise InputError if the settings have no network."""
    if not settings.network_file:
        raise InputError("engine.network is none, so there is no device to check")
    torch.set_num_threads(1)
    keep_freed_memory()
    network, device = load_network(settings.network_file), choose_device(settings.device)
    backend, plain = open_backend(network, device), Backend(CpuRunner(network))
    errors = Errors(
        *np.max([backend.errors_against(plain, n, CHECKED_POSITIONS) for n in (9, 13, 19)], axis=0).tolist()
    )
    bare = _bare_rate(backend, size, seconds)
    games = sample_games(size, GAMES + 1)
    async with Engine(settings.model_copy(update={"rollout_weight": 0.0})) as engine:
        bare *= engine.evaluators
        alone = (await search_rates(engine, games[0], seconds)).evaluations
        together = (await playing_rates(engine, games[1:], seconds)).evaluations
    return {
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
        "precision": "half" if backend.tolerance == HALF_PRECISION else "full",
        **{f"{name}_error": error for name, error in errors._asdict().items()},
        "agrees": errors.within(backend.tolerance),
        "bare_per_second": bare,
        "one_search_per_second": alone,
        "one_search_share": alone / bare,
        "eight_games_per_second": together,
        "eight_games_share": together / bare,
    }
