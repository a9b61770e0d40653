"""Running a soak, and gathering its figures."""

import asyncio
import sys
import time
from collections import Counter
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import aiohttp

from gobot.bench.soak import thresholds
from gobot.bench.soak.faults import FaultInjector
from gobot.bench.soak.opponents import POLL_INTERVAL, REPLY_TIMEOUT, OpponentPool
from gobot.bench.soak.plan import Scale, SoakFault, fault_schedule
from gobot.bench.soak.sampling import ResourceSampler
from gobot.bench.trial.daemon import ogs_account, running_daemon, settings_for_play
from gobot.bench.trial.outcomes import TrialOutcome
from gobot.errors import InputError
from gobot.play.levels import needs_engine
from gobot.practice.faults import Rejection
from gobot.practice.server import PracticeServer
from gobot.records.reading import Archive
from gobot.settings.model import Settings
from gobot.settings.policy import SPEEDS

MOVE_TIME = 1.0  # seconds, unless the settings say otherwise
OPPONENT_PACE = 0.5  # an opponent's time for a move, as a share of the bot's


async def run_soak(settings: Settings, scale: Scale, folder: Path) -> dict[str, Any]:
    """Run a soak, and return its figures. Raise InputError if the level has no engine or the daemon stops.

    Of `settings` only the engine, strength and time are used, so no real server is ever reached.
    """
    if not needs_engine(settings.strength):
        raise InputError(
            f"a soak kills the engine's processes, and the level {settings.strength.level} has none"
        )
    chosen = settings_for_play(settings, MOVE_TIME)
    faults = fault_schedule(scale.rounds, evaluators=settings.engine.network_file is not None)
    async with AsyncExitStack() as stack:
        server = await stack.enter_async_context(
            PracticeServer(OPPONENT_PACE * chosen["time"]["max_move_time"], kept_games=sys.maxsize)
        )
        server.faults.move_rejection = Rejection.FORFEIT
        opponent_pool = await stack.enter_async_context(OpponentPool(server, scale))
        challenges = {
            "board_sizes": sorted(set(scale.sizes)),
            "speeds": SPEEDS,
            "max_games": scale.most_games,
        }
        chosen |= {"servers": [ogs_account(server)], "challenges": challenges}
        daemon = await stack.enter_async_context(running_daemon(chosen, folder))
        await daemon.until(lambda: min(daemon.events["engine ready"], daemon.events["logged in"]) > 0)
        sampler = ResourceSampler(daemon, await stack.enter_async_context(aiohttp.ClientSession()))
        injector, began = (
            FaultInjector(daemon, server, opponent_pool, sampler, scale.concurrency),
            time.monotonic(),
        )
        await daemon.during(
            _play(faults, opponent_pool, injector, sampler, Archive(folder)), sampler.keep_sampling()
        )
        seconds = time.monotonic() - began
    figures = (
        _games(opponent_pool, scale)
        | thresholds.audit(opponent_pool.finished, await asyncio.to_thread(Archive(folder).games, limit=None))
        | _faults(injector, sampler.totals)
        | {"errors_logged": daemon.errors}
        | _load(sampler)
        | {"seconds": seconds}
    )
    missed = thresholds.missed(figures, scale, settings.engine.memory)
    return figures | {"missed": missed, "passed": not missed}


async def _play(
    faults: list[tuple[int | None, SoakFault]],
    opponent_pool: OpponentPool,
    injector: FaultInjector,
    sampler: ResourceSampler,
    archive: Archive,
) -> None:
    """Inject the faults, spread evenly over the time at full load, and wait for the games to be stored."""
    await opponent_pool.start_live_games()
    for number, (round_, fault) in enumerate(faults):
        while opponent_pool.progress < number / len(faults):  # noqa: ASYNC110
            await asyncio.sleep(POLL_INTERVAL)
        sampler.steady_round = None
        await injector.inject(fault)
        sampler.steady_round = round_
        await sampler.sample()
    sampler.steady_round = None
    await opponent_pool.close()
    deadline = time.monotonic() + REPLY_TIMEOUT
    while sum((await asyncio.to_thread(archive.tally)).values()) < len(opponent_pool.finished):
        if time.monotonic() > deadline:
            break
        await asyncio.sleep(POLL_INTERVAL)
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
        *(outcome.value for outcome in TrialOutcome),
    ]
    return {"most_at_once": opponent_pool.most_at_once} | {name: opponent_pool.tally[name] for name in names}


def _faults(injector: FaultInjector, totals: Counter[str]) -> dict[str, Any]:
    faults = (fault.value for fault in SoakFault if fault not in (SoakFault.CORRESPONDENCE, SoakFault.BURST))
    return {name: injector.tally[name] for name in (*faults, "blows_not_got_over", "processes_left")} | {
        "engine_restarts": totals["gobot_engine_restarts_total"],
        "slowest_recovery_seconds": max(injector.recoveries, default=None),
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
