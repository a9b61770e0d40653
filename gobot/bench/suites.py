"""The engine's benchmarks. The sides of a comparison take turns, so that drift affects both alike."""

import asyncio
import re
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from statistics import fmean
from typing import Any, TypeAlias

import numpy as np

from gobot.bench.rates import peer_rate, playing_rates, search_rates
from gobot.engine.batches import claim_batch, return_batch
from gobot.engine.engine import Engine
from gobot.engine.handle import Limits, Search
from gobot.engine.processes.group import ProcessGroup, ProcessOptions
from gobot.engine.scheduler import work_round
from gobot.engine.specs import evaluation_spec
from gobot.go.game import Game
from gobot.go.points import MAX_AREA
from gobot.gtp.outside.controller import Controller
from gobot.paths import BUNDLED_NETWORK
from gobot.rollout.stone_age import TACTICS
from gobot.rollout.tables import bundled_tables
from gobot.search.simulation import new_scratch
from gobot.settings.model import EngineSettings

Figures: TypeAlias = dict[str, Any]

PEER_REPLY_TIME = 600.0  # seconds
PRESET_BATCH = 64


def _changed(settings: EngineSettings, **changes: Any) -> EngineSettings:
    return settings.model_copy(update=changes)


async def against_peer(
    engine: Engine,
    counted: str,
    games: Sequence[Game],
    seconds: float,
    command: Sequence[str],
    report: re.Pattern[str] | None = None,
    between: Callable[[], None] = lambda: None,
) -> Figures:
    """Return our rate and the peer's, if there is one. `between` has a turn after each position."""
    ours, theirs = [], []
    async with AsyncExitStack() as stack:
        if command:
            peer = await Controller.start(command, PEER_REPLY_TIME)
            stack.push_async_callback(peer.close)
            await peer.ask("name")  # The peer must have finished loading before our engine is timed.
        for game in games:
            ours.append(getattr(await search_rates(engine, game, seconds), counted))
            if command:
                theirs.append(await peer_rate(peer, game, seconds, report))
            between()
    figures: Figures = {"positions": len(games), f"{counted}_per_second": fmean(ours)}
    if theirs:
        ratios = [mine / its for mine, its in zip(ours, theirs, strict=True)]
        figures |= {"peer_per_second": fmean(theirs), "ratio": fmean(ours) / fmean(theirs)}
        figures |= {"lowest_ratio": min(ratios), "highest_ratio": max(ratios)}
    return figures


async def rollouts(
    settings: EngineSettings,
    games: Sequence[Game],
    seconds: float,
    peer: Sequence[str],
    report: re.Pattern[str] | None,
) -> Figures:
    async with Engine(_changed(settings, network="none")) as engine:
        return await against_peer(engine, "rollouts", games, seconds, peer, report)


async def _leaves_per_second(settings: EngineSettings, game: Game, seconds: float) -> float:
    """Return the leaves a second of a worker's loop, run in this process with preset network outputs."""
    process_group, rng = (
        ProcessGroup(settings, [], (), 0, lambda: None, ProcessOptions()),
        np.random.default_rng(0),
    )
    shared, batch = process_group.shared, np.zeros(PRESET_BATCH, np.int64)
    shared.batch, shared.slots_in_use, shared.lanes = PRESET_BATCH, PRESET_BATCH, 1
    shared.networks[0].boards[game.size].max_batch = PRESET_BATCH
    for slot in shared.slots[:PRESET_BATCH]:  # as peaked as a network's, so that the tree grows as deep
        slot.request.answer.policy[:] = rng.normal(0, 3, MAX_AREA + 1)
        slot.request.answer.value = rng.normal(0, 0.1)
    worker_args = (
        shared,
        process_group.pool,
        process_group.cache,
        bundled_tables(),
        new_scratch(0, TACTICS),
    )
    work_round(*worker_args)
    return_batch(shared, batch[: claim_batch(shared, batch, False)], 0.0)  # the kernels are loaded now
    search = Search(game, Limits(), evaluation_spec(BUNDLED_NETWORK), lambda _: None, asyncio.Lock())
    search.post(process_group, 0)
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        work_round(*worker_args)
        return_batch(shared, batch[: claim_batch(shared, batch, False)], 0.0)
    search.release()
    await process_group.close()
    return shared.counters.evaluations / seconds


async def search(settings: EngineSettings, games: Sequence[Game], seconds: float) -> Figures:
    one, two = (Engine(_changed(settings, network="none", workers=workers)) for workers in (1, 2))
    async with one, two:
        pairs = [
            [(await search_rates(engine, game, seconds)).rollouts for engine in (one, two)] for game in games
        ]
    alone, together = np.mean(pairs, axis=0).tolist()
    return {
        "positions": len(games),
        "one_worker_per_second": alone,
        "two_workers_per_second": together,
        "ratio": together / alone,
        "leaves_per_second": fmean([await _leaves_per_second(settings, game, seconds / 2) for game in games]),
    }


async def concurrent_games(settings: EngineSettings, games: Sequence[Game], seconds: float) -> Figures:
    """Return the rates of each game alone for `seconds`, and of all at once for as long in total."""
    async with Engine(settings) as engine:
        singly = [await playing_rates(engine, [game], seconds) for game in games]
    async with Engine(settings) as engine:  # a new one, whose cache has not seen these games
        jointly = await playing_rates(engine, games, seconds * len(games))
    figures: Figures = {"games": len(games)}
    for name in ("rollouts", "evaluations"):
        if single := fmean(getattr(rates, name) for rates in singly):
            joint = getattr(jointly, name)
            figures |= {
                f"{name}_one_game": single,
                f"{name}_all_games": joint,
                f"{name}_ratio": joint / single,
            }
    return figures | ({"mean_batch": jointly.evaluations / jointly.batches} if jointly.batches else {})


async def _seconds_to_first_move(options: Sequence[str], cache: str) -> float:
    started = time.monotonic()
    command = ["env", f"GOBOT_CACHE_DIR={cache}", sys.executable, "-m", "gobot", "gtp", *options]
    engine = await Controller.start([*command, "--set", "time.max_move_time=0.2"], PEER_REPLY_TIME)
    try:
        await engine.ask("genmove b")
        return time.monotonic() - started
    finally:
        await engine.close()


async def start(options: Sequence[str]) -> Figures:
    """Return the seconds from starting `gobot gtp` to its first move, with an empty and a warm cache."""
    with tempfile.TemporaryDirectory() as empty:
        first, *later = [await _seconds_to_first_move(options, empty) for _ in range(4)]
    return {"first_start_seconds": first, "start_seconds": fmean(later)}
