"""`gobot bench network`: a search's rate beside a peer's, the bare network's, and the processor's limit."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import torch

from gobot.bench.bare import bare_rate, gflop_of, matmul_gflops
from gobot.bench.libraries import open_libraries
from gobot.bench.suites import Figures, against_peer
from gobot.engine.engine import Engine
from gobot.errors import InputError
from gobot.go.game import Game
from gobot.network.backend import choose_device, open_backend
from gobot.network.cpu.heap import keep_freed_memory
from gobot.network.formats.files import load_network
from gobot.settings.model import EngineSettings


async def measure_network(
    settings: EngineSettings, games: Sequence[Game], seconds: float, peer: Sequence[str], with_libraries: bool
) -> Figures:
    """Return the rates and their ratios. Raise InputError if the settings have no network."""
    if not settings.network_file:
        raise InputError("engine.network is none, so there is no network to measure")
    torch.set_num_threads(1)
    keep_freed_memory()
    network, device, size = load_network(settings.network_file), choose_device(settings.device), games[0].size
    backend = open_backend(network, device)
    libraries = list(open_libraries(network, size)) if with_libraries else []
    bare: list[float] = []
    theirs: dict[tuple[str, int], list[float]] = defaultdict(list)

    def time_one_core() -> None:
        bare.append(bare_rate(backend, size, seconds / 2))
        for library in libraries:
            theirs[library.name, library.batch].append(library.rate(seconds / 2))

    async with Engine(settings.model_copy(update={"rollout_weight": 0.0})) as engine:
        figures = await against_peer(engine, "evaluations", games, seconds, peer, between=time_one_core)
        evaluators = engine.evaluators
    searched, ours = figures["evaluations_per_second"], evaluators * fmean(bare)
    figures |= {"evaluators": evaluators, "bare_per_second": ours, "share_of_bare": searched / ours}
    if device.type == "cpu":
        gflop, limit = gflop_of(network, size), evaluators * matmul_gflops()
        figures |= {"gflop": gflop, "matmul_gflops": limit, "share_of_matmul": searched * gflop / limit}
    for (name, _), rates in theirs.items():
        figures[f"{name}_per_second"] = max(figures.get(f"{name}_per_second", 0), evaluators * fmean(rates))
    if theirs:
        figures["library_ratio"] = fmean(bare) / max(map(fmean, theirs.values()))
    return figures
