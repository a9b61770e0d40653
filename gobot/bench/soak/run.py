"""Plays a soak out, and gathers its figures."""

import asyncio
import sys
import time
from collections import Counter
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import aiohttp

from gobot.bench.soak import thresholds
from gobot.bench.soak.faults import Saboteur
from gobot.bench.soak.opponents import FORGOTTEN, LOOK, Club
from gobot.bench.soak.plan import Blow, Scale, script
from gobot.bench.soak.sampling import Gauges
from gobot.bench.trial.daemon import ogs_account, running_daemon, settings_for_play
from gobot.bench.trial.outcomes import Fate
from gobot.errors import InputError
from gobot.play.levels import needs_engine
from gobot.practice.faults import Rebuff
from gobot.practice.server import PracticeServer
from gobot.records.reading import Archive
from gobot.settings.model import Settings
from gobot.settings.policy import SPEEDS

MOVE_TIME = 1.0  # seconds, unless the settings say otherwise
PACE = 0.5  # an opponent's time for a move, as a share of the bot's


async def run_soak(settings: Settings, scale: Scale, folder: Path) -> dict[str, Any]:
    """Of `settings` only the engine, strength and time are used, so no real server is ever reached."""
    if not needs_engine(settings.strength):
        raise InputError(
            f"a soak kills the engine's processes, and the level {settings.strength.level} has none"
        )
    chosen = settings_for_play(settings, MOVE_TIME)
    blows = script(scale.rounds, evaluators=settings.engine.network_file is not None)
    async with AsyncExitStack() as stack:
        server = await stack.enter_async_context(
            PracticeServer(PACE * chosen["time"]["max_move_time"], kept_games=sys.maxsize)
        )
        server.faults.move_rebuff = Rebuff.FORFEIT
        club = await stack.enter_async_context(Club(server, scale))
        challenges = {
            "board_sizes": sorted(set(scale.sizes)),
            "speeds": SPEEDS,
            "max_games": scale.most_games,
        }
        chosen |= {"servers": [ogs_account(server)], "challenges": challenges}
        daemon = await stack.enter_async_context(running_daemon(chosen, folder))
        await daemon.until(lambda: min(daemon.events["engine ready"], daemon.events["logged in"]) > 0)
        gauges = Gauges(daemon, await stack.enter_async_context(aiohttp.ClientSession()))
        saboteur, began = Saboteur(daemon, server, club, gauges, scale.seats), time.monotonic()
        await daemon.during(_play(blows, club, saboteur, gauges, Archive(folder)), gauges.keep_sampling())
        seconds = time.monotonic() - began
    figures = (
        _games(club, scale)
        | thresholds.audit(club.finished, await asyncio.to_thread(Archive(folder).games, limit=None))
        | _faults(saboteur, gauges.totals)
        | {"errors_logged": daemon.errors}
        | _load(gauges)
        | {"seconds": seconds}
    )
    missed = thresholds.missed(figures, scale, settings.engine.memory)
    return figures | {"missed": missed, "passed": not missed}


async def _play(
    blows: list[tuple[int | None, Blow]], club: Club, saboteur: Saboteur, gauges: Gauges, archive: Archive
) -> None:
    """The blows are spread evenly over the time for which every seat is taken."""
    await club.take_seats()
    for number, (round_, blow) in enumerate(blows):
        while club.progress < number / len(blows):  # noqa: ASYNC110
            await asyncio.sleep(LOOK)
        gauges.calm_round = None
        await saboteur.deal(blow)
        gauges.calm_round = round_
        await gauges.sample()
    gauges.calm_round = None
    await club.close()
    deadline = time.monotonic() + FORGOTTEN
    while sum((await asyncio.to_thread(archive.tally)).values()) < len(club.finished):
        if time.monotonic() > deadline:
            break
        await asyncio.sleep(LOOK)
    await gauges.end_life()


def _games(club: Club, scale: Scale) -> dict[str, Any]:
    names = [
        "live_games",
        "burst_accepted",
        "burst_declined",
        *(f"games_on_{size}x{size}" for size in sorted(set(scale.sizes))),
        "correspondence_games",
        "correspondence_moves",
        "ended_while_down",
        *(fate.value for fate in Fate),
    ]
    return {"most_at_once": club.most_at_once} | {name: club.tally[name] for name in names}


def _faults(saboteur: Saboteur, totals: Counter[str]) -> dict[str, Any]:
    blows = (blow.value for blow in Blow if blow not in (Blow.CORRESPONDENCE, Blow.BURST))
    return {name: saboteur.tally[name] for name in (*blows, "blows_not_got_over", "processes_left")} | {
        "engine_restarts": totals["gobot_engine_restarts_total"],
        "slowest_recovery_seconds": max(saboteur.recoveries, default=None),
    }


def _load(gauges: Gauges) -> dict[str, Any]:
    moves, degraded = gauges.totals["gobot_moves_total"], gauges.totals["gobot_moves_degraded_total"]
    return {
        "moves": moves,
        "degraded_moves": degraded,
        "degraded_percent": 100 * degraded / max(moves, 1),
        **thresholds.loop_lag(gauges.totals),
        "peak_open_files": gauges.peak_files,
        "peak_pss_mib": gauges.peak_pss / thresholds.MIB,
        **thresholds.growth(gauges.rounds),
    }
