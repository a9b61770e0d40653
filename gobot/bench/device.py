"""Checking the network's device against plain torch on the CPU, and seeing how full the search keeps it."""

import torch

from gobot.bench.agreement import (
    ROUNDS,
    NetworkUnderTest,
    cpu_subjects,
    failures,
    gpu_subjects,
    largest_errors,
)
from gobot.bench.bare import bare_rate
from gobot.bench.rates import playing_rates, search_rates
from gobot.bench.suites import Figures
from gobot.engine.engine import Engine
from gobot.errors import InputError
from gobot.features.samples import sample_games
from gobot.network.backend import HALF_PRECISION, INT16_PRECISION, choose_device, open_backend
from gobot.network.cpu.heap import keep_freed_memory
from gobot.network.cuda.runner import cuda_gpu
from gobot.network.formats.files import load_network
from gobot.settings.model import EngineSettings

CHECKED_SIZES, CHECKED_POSITIONS, GAMES = [9, 13, 19], 16, 8


def _check_answers(configured: NetworkUnderTest, device: torch.device) -> Figures:
    on_gpu, alone = device.type == "cuda", {"configured network": configured}
    subjects = alone | (gpu_subjects(cuda_gpu(device)) if on_gpu else cpu_subjects())
    errors = largest_errors(subjects, CHECKED_SIZES, CHECKED_POSITIONS, ROUNDS if on_gpu else 1)
    checked, failed = list(subjects), failures(subjects, errors)
    if on_gpu:
        del subjects  # This frees their graphs, which must not harm the network that stays.
        checked.append("after freeing graphs")
        if failures(alone, largest_errors(alone, CHECKED_SIZES[:1], CHECKED_POSITIONS, ROUNDS)):
            failed.append(checked[-1])
    return {
        **{f"{name}_error": error for name, error in errors[checked[0]]._asdict().items()},
        "checked": checked,
        "failed": failed,
        "agrees": not failed,
    }


async def check_device(settings: EngineSettings, size: int, seconds: float) -> Figures:
    """Return the device's errors and rates. Raise InputError if the settings have no network."""
    if not settings.network_file:
        raise InputError("engine.network is none, so there is no device to check")
    torch.set_num_threads(1)
    keep_freed_memory()
    network, device = load_network(settings.network_file), choose_device(settings.device)
    backend = open_backend(network, device)
    agreement = _check_answers(NetworkUnderTest(network, backend), device)
    bare = bare_rate(backend, size, seconds)
    games = sample_games(size, GAMES + 1)
    async with Engine(settings.model_copy(update={"rollout_weight": 0.0})) as engine:
        bare *= engine.evaluators
        alone = (await search_rates(engine, games[0], seconds)).evaluations
        together = (await playing_rates(engine, games[1:], seconds)).evaluations
    return {
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
        "precision": {HALF_PRECISION: "half", INT16_PRECISION: "int16"}.get(backend.tolerance, "full"),
        **agreement,
        "bare_per_second": bare,
        "one_search_per_second": alone,
        "one_search_share": alone / bare,
        "eight_games_per_second": together,
        "eight_games_share": together / bare,
    }
