"""`gobot bench cluster` and `gobot bench master`."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from statistics import fmean

import psutil

from gobot.bench.cluster.rig import ClusterRig
from gobot.bench.cluster.stand_in import StandIn
from gobot.bench.rates import playing_rates, search_rates
from gobot.bench.suites import Figures
from gobot.engine.cluster.link import ClusterOptions
from gobot.engine.cluster.status import ClusterStatus
from gobot.engine.engine import Engine
from gobot.engine.processes.group import ProcessOptions
from gobot.errors import InputError
from gobot.go.game import Game
from gobot.paths import RANKS_NETWORK
from gobot.settings.model import EngineSettings

POLL_INTERVAL, SERVING_TIMEOUT = 0.2, 300.0  # seconds
STAND_INS = 2


async def until_serving(engine: Engine, evaluators: int) -> ClusterStatus:
    """Wait until so many of a cluster's evaluators serve. Raise InputError if that takes too long."""
    deadline = time.monotonic() + SERVING_TIMEOUT
    while not (engine.cluster and engine.cluster.evaluators >= evaluators):
        if time.monotonic() > deadline:
            raise InputError(f"the cluster does not serve: {engine.cluster and engine.cluster.problems()}")
        await asyncio.sleep(POLL_INTERVAL)
    return engine.cluster


def _without_rollouts(settings: EngineSettings, cluster: str | None) -> EngineSettings:
    if settings.network_file in (None, RANKS_NETWORK):
        raise InputError("engine.network must be a network that a cluster can serve")
    return settings.model_copy(update={"rollout_weight": 0.0, "device": "cpu", "cluster": cluster})


@asynccontextmanager
async def _master(
    settings: EngineSettings, evaluators: int, options: ClusterOptions
) -> AsyncIterator[Engine]:
    changed = _without_rollouts(settings, ClusterRig.address)
    async with Engine(changed, processes=ProcessOptions(cluster=options)) as engine:
        await until_serving(engine, evaluators)
        yield engine


async def _mean_rate(engine: Engine, games: Sequence[Game], seconds: float) -> float:
    return fmean([(await search_rates(engine, game, seconds)).evaluations for game in games])


async def remote_share(
    settings: EngineSettings, games: Sequence[Game], seconds: float, round_trips: Sequence[float]
) -> Figures:
    """Return one search's rate with local evaluators, and with as many on two nodes while those stand by."""
    async with Engine(_without_rollouts(settings, None)) as engine:
        local, evaluators = await _mean_rate(engine, games, seconds), engine.evaluators
    figures: Figures = {"evaluators": evaluators, "local_per_second": local}
    cores = [count for count in (evaluators - evaluators // 2, evaluators // 2) if count]
    for round_trip in round_trips:
        async with (
            ClusterRig(cores, round_trip),
            _master(settings, evaluators, ClusterOptions(offload_ratio=0.0)) as engine,
        ):
            measured = (await until_serving(engine, evaluators)).round_trip
            rate = await _mean_rate(engine, games, seconds)
        name = f"delay_{1000 * round_trip:g}_ms"
        figures[f"{name}_round_trip_ms"] = 1000 * measured
        figures |= {f"{name}_per_second": rate, f"{name}_share_of_local": rate / local}
    return figures


def _cpu_seconds(processes: Sequence[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


async def master_limit(
    settings: EngineSettings, games: Sequence[Game], seconds: float, offered: Sequence[int]
) -> Figures:
    """Return the rate of many games at once, and its cost to the master, for each rate of the stand-ins."""
    figures: Figures = {"stand_ins": STAND_INS, "games": len(games)}
    async with ClusterRig([STAND_INS]):
        for rate in offered:
            actor = f"{StandIn.__module__}:{StandIn.__name__}"
            options = ClusterOptions(offload_ratio=0.0, actor=actor, actor_arguments=(rate / STAND_INS,))
            async with _master(settings, STAND_INS, options) as engine:
                *children, driver = map(psutil.Process, engine.pids)
                parts = {"search": children, "driver": [driver, *driver.children(recursive=True)]}
                before, evaluations = (
                    {name: _cpu_seconds(part) for name, part in parts.items()},
                    engine.stats(),
                )
                reached = await playing_rates(engine, games, seconds)
                count = max(engine.stats().evaluations - evaluations.evaluations, 1)
                figures[f"offered_{rate}_per_second"] = reached.evaluations
                figures[f"offered_{rate}_batch"] = reached.evaluations / max(reached.batches, 1)
                for name, part in parts.items():
                    figures[f"offered_{rate}_{name}_us"] = 1e6 * (_cpu_seconds(part) - before[name]) / count
    return figures
