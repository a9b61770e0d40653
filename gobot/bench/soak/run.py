"""Running a soak, and gathering its figures."""

import asyncio
import shlex
import shutil
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import aiohttp

from gobot.bench.cluster.rig import ClusterRig
from gobot.bench.rig.daemon import DaemonProcess
from gobot.bench.rig.load_rig import POLL_INTERVAL, LoadRig
from gobot.bench.soak import thresholds
from gobot.bench.soak.cluster_faults import NODE_CORES
from gobot.bench.soak.faults import OUTSIDE_READY, FaultInjector
from gobot.bench.soak.opponents import REPLY_TIMEOUT, OpponentPool
from gobot.bench.soak.plan import (
    CLUSTER_FAULTS,
    MAIN_ACCOUNT,
    OUTSIDE_ACCOUNT,
    Scale,
    SoakFault,
    fault_schedule,
)
from gobot.bench.soak.sampling import ResourceSampler
from gobot.errors import InputError
from gobot.play.levels import needs_engine
from gobot.settings.model import Settings
from gobot.settings.policy import SPEEDS

MOVE_TIME = 1.0  # seconds, unless the settings say otherwise
OPPONENT_PACE = 0.5  # an opponent's time for a move, as a share of the bot's


def gnu_go() -> tuple[str, ...]:
    """Return the command for a quick GNU Go, or no words if it is not installed."""
    program = shutil.which("gnugo") or shutil.which("/usr/games/gnugo")
    return (
        (program, "--mode", "gtp", "--level", "1", "--max-level", "1", "--capture-all-dead")
        if program
        else ()
    )


async def run_soak(
    settings: Settings, scale: Scale, outside: Sequence[str], folder: Path, *, cluster: bool = False
) -> dict[str, Any]:
    """Run a soak, and return its figures. Raise InputError if the level has no engine or the daemon stops.

    `outside` is the command of the outside engine that plays on a second account, or empty for none.
    With `cluster` the daemon gets one of the soak's own, and otherwise none.
    """
    if not needs_engine(settings.strength):
        raise InputError(
            f"a soak kills the engine's processes, and the level {settings.strength.level} has none"
        )
    if cluster and not settings.engine.network_file:
        raise InputError("--cluster needs a network, and engine.network is none")
    engine = settings.engine.model_copy(update={"cluster": ClusterRig.address if cluster else None})
    settings = settings.model_copy(update={"engine": engine})
    faults = fault_schedule(
        scale.rounds,
        evaluators=settings.engine.network_file is not None,
        outside=bool(outside),
        cluster=cluster,
    )
    async with LoadRig(settings, MOVE_TIME, folder) as rig:
        nodes = await rig.enter_async_context(ClusterRig(NODE_CORES)) if cluster else None
        pace = OPPONENT_PACE * rig.move_time
        server = await rig.add_ogs(MAIN_ACCOUNT, pace)
        pools = [await rig.enter_async_context(OpponentPool(rig, MAIN_ACCOUNT, server, scale))]
        if outside:
            second = await rig.add_ogs(OUTSIDE_ACCOUNT, pace, strength={"command": outside, "instances": 1})
            pools.append(
                await rig.enter_async_context(
                    OpponentPool(rig, OUTSIDE_ACCOUNT, second, scale.for_outside_engine())
                )
            )
        daemon = await rig.start_daemon(
            {"board_sizes": sorted(set(scale.sizes)), "speeds": SPEEDS, "max_games": scale.most_games}
        )
        await _await_start(daemon, len(pools))
        sampler = ResourceSampler(daemon, await rig.enter_async_context(aiohttp.ClientSession()))
        injector = FaultInjector(daemon, server, pools[0], sampler, scale.concurrency, nodes)
        began = time.monotonic()
        await daemon.during(_play(faults, rig, pools, injector, sampler), sampler.keep_sampling())
        seconds = time.monotonic() - began
    figures = (
        _games(pools[0], scale)
        | {
            "outside_engine": shlex.join(outside) or None,
            "outside_engine_games": sum(pool.tally["live_games"] for pool in pools[1:]),
            "outside_engine_moves": daemon.sound_moves[OUTSIDE_ACCOUNT],
        }
        | rig.outcomes()
        | thresholds.audit(rig.finished, await rig.stored_games())
        | _faults(injector, sampler.totals)
        | {"errors_logged": daemon.errors}
        | _load(sampler)
        | {"seconds": seconds}
    )
    missed = thresholds.missed(figures, scale, settings.engine.memory)
    return figures | {"missed": missed, "passed": not missed}


async def _await_start(daemon: DaemonProcess, accounts: int) -> None:
    """Wait until the daemon can play. Raise InputError if it stops, or the outside engine cannot start."""
    events, failed = daemon.events, "an outside engine failed"
    await daemon.until(lambda: events["engine ready"] > 0 and events["logged in"] >= accounts)
    if accounts > 1:
        await daemon.until(lambda: events[OUTSIDE_READY] + events[failed] > 0)
        if not events[OUTSIDE_READY]:
            raise InputError(f"--outside-engine: {daemon.latest[failed]['cause']}")


async def _play(
    faults: list[tuple[int | None, SoakFault]],
    rig: LoadRig,
    pools: Sequence[OpponentPool],
    injector: FaultInjector,
    sampler: ResourceSampler,
) -> None:
    """Inject the faults, spread evenly over the time at full load, and wait for the games to be stored."""
    await asyncio.gather(*(pool.start_live_games() for pool in pools))
    has_cluster = any(fault in CLUSTER_FAULTS for _, fault in faults)
    for number, (round_, fault) in enumerate(faults):
        while pools[0].progress < number / len(faults):  # noqa: ASYNC110
            await asyncio.sleep(POLL_INTERVAL)
        sampler.steady_round = None
        await injector.inject(fault)
        # A restarted engine takes a while to join its cluster again, and is smaller until it has.
        is_settled = fault in CLUSTER_FAULTS or not has_cluster
        sampler.steady_round = round_ if is_settled else None
        await sampler.sample()
    sampler.steady_round = None
    await asyncio.gather(*(pool.close() for pool in pools))
    await rig.await_records(REPLY_TIMEOUT)
    await sampler.collect_totals()


def _games(opponent_pool: OpponentPool, scale: Scale) -> dict[str, Any]:
    names = [
        "live_games",
        "burst_accepted",
        "burst_declined",
        *(f"games_on_{size}x{size}" for size in sorted(set(scale.sizes))),
        "correspondence_games",
        "correspondence_moves",
        "ended_while_down",
    ]
    return {"most_at_once": opponent_pool.most_at_once} | {name: opponent_pool.tally[name] for name in names}


def _faults(injector: FaultInjector, totals: Counter[str]) -> dict[str, Any]:
    faults = (fault.value for fault in SoakFault if fault not in (SoakFault.CORRESPONDENCE, SoakFault.BURST))
    return {name: injector.tally[name] for name in (*faults, "blows_not_got_over", "processes_left")} | {
        "engine_restarts": totals["gobot_engine_restarts_total"],
        "slowest_recovery_seconds": max(injector.recoveries, default=None),
        "slowest_outside_recovery_seconds": max(injector.outside_recoveries, default=None),
    }


def _load(sampler: ResourceSampler) -> dict[str, Any]:
    moves, degraded = sampler.totals["gobot_moves_total"], sampler.totals["gobot_moves_degraded_total"]
    return {
        "moves": moves,
        "degraded_moves": degraded,
        "degraded_percent": 100 * degraded / max(moves, 1),
        **thresholds.loop_lag(sampler.totals),
        "peak_open_files": sampler.peak_files,
        "peak_pss_mib": sampler.peak_pss / thresholds.MIB,
        **thresholds.growth(sampler.rounds),
    }
