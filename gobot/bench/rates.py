"""Measuring the search rates of our engine and of a peer."""

import asyncio
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from gobot.engine.engine import Engine
from gobot.engine.handle import Limits
from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import to_gtp
from gobot.gtp.outside.controller import Controller

WARM_UP = 0.2  # of the time; not counted for either side, as a search needs it to fill its batches
MOVE_TIME = 1.0  # seconds, in the games that are played for a benchmark

_VISITS = re.compile(r"\bvisits (\d+)")


@dataclass(frozen=True)
class Rates:
    """Counts for one second. A cache hit does not count as an evaluation."""

    rollouts: float
    evaluations: float
    batches: float


async def _count(engine: Engine, seconds: float) -> Rates:
    await asyncio.sleep(WARM_UP * seconds)
    before, started = engine.stats(), time.monotonic()
    await asyncio.sleep((1 - WARM_UP) * seconds)
    after, took = engine.stats(), time.monotonic() - started
    return Rates(*((getattr(after, name) - getattr(before, name)) / took for name in Rates.__annotations__))


async def search_rates(engine: Engine, game: Game, seconds: float) -> Rates:
    search = engine.search(game, Limits())
    try:
        return await _count(engine, seconds)
    finally:
        search.release()


async def playing_rates(engine: Engine, games: Sequence[Game], seconds: float) -> Rates:
    """Return the engine's rates while it plays on all the games at once, each always on move."""

    async def play_on(game: Game) -> None:
        search = None
        try:
            while True:
                search = engine.search(game, Limits(MOVE_TIME), reuse=search)
                await search.wait()
                for best in search.snapshot().candidates[:1]:
                    game.play(best.move)
        finally:
            if search:
                search.release()

    async with asyncio.TaskGroup() as group:
        players = [group.create_task(play_on(game.copy())) for game in games]
        rates = await _count(engine, seconds)
        for player in players:
            player.cancel()
    return rates


async def peer_rate(peer: Controller, game: Game, seconds: float, report: re.Pattern[str] | None) -> float:
    """Return a peer's visits a second in `lz-analyze`, or the figure that `report` finds in its stderr.

    Raise InputError if the peer shows too little analysis, or nothing that matches `report`.
    """
    for command in (f"boardsize {game.size}", "clear_board", f"komi {game.komi}"):
        await peer.ask(command)
    for color, move in game.moves:
        await peer.ask(f"play {color.letter} {to_gtp(move, game.size)}")
    if report:
        await peer.ask(f"genmove {game.to_play.letter}")
        await asyncio.sleep(0.1)  # for its stderr to catch up
        if not (figures := report.findall(peer.last_output)):
            raise InputError(f"{peer.name} wrote nothing to stderr that matches {report.pattern!r}")
        return float(figures[-1])
    started = asyncio.get_running_loop().time()
    lines = await peer.watch(f"lz-analyze {game.to_play.letter} {max(5, round(5 * seconds))}", seconds)
    counts = [
        (at, sum(map(int, _VISITS.findall(line)))) for at, line in lines if at > started + WARM_UP * seconds
    ]
    # A peer that evaluates in batches moves in steps, so measure from one step to another.
    steps = [after for before, after in pairwise(counts) if after[1] > before[1]]
    if len(steps) < 2:
        raise InputError(
            f"{peer.name} showed too little analysis in {seconds:g} s; give it more with --seconds"
        )
    return (steps[-1][1] - steps[0][1]) / (steps[-1][0] - steps[0][0])
