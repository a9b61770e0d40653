"""Where a match's games are played: at a table in this process, or at one that a pool's job sets up."""

import asyncio
import hashlib
import random
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from gobot.arena.pool import ParallelPool, Parcel
from gobot.arena.referee import Referee
from gobot.arena.results import GameResult
from gobot.arena.terms import SIDES, BuiltIn, Outside, Side, Terms, seating
from gobot.engine.engine import Engine
from gobot.engine.warmup import compile_kernels
from gobot.go.game import Game
from gobot.go.points import Color
from gobot.go.sgf import write_game
from gobot.gtp.outside import OutsidePlayer
from gobot.play.levels import make_player
from gobot.play.player import Player
from gobot.settings.model import EngineSettings

REMOTE_CORES = 2  # for one game on a cluster: a worker and an evaluator, for whichever side is on move

Table: TypeAlias = Callable[
    [int], Awaitable[tuple[GameResult, bytes]]
]  # a game's number to its result and SGF
_Engines: TypeAlias = dict[EngineSettings | None, Engine]


@dataclass(frozen=True)
class Pairing:
    terms: Terms
    names: Mapping[Side, str]
    reply_time: float  # the seconds that an outside engine has for any one reply

    def engines(self) -> set[EngineSettings]:
        """Sides with the same settings share one engine."""
        entrants = map(self.terms.entrant, SIDES)
        return {entrant.engine for entrant in entrants if isinstance(entrant, BuiltIn) and entrant.engine}


async def _seat(
    pairing: Pairing, engines: _Engines, side: Side, number: int, game: Game, stack: AsyncExitStack
) -> Player:
    entrant = pairing.terms.entrant(side)
    if isinstance(entrant, Outside):
        player = await stack.enter_async_context(OutsidePlayer(entrant.command, pairing.reply_time))
        await player.prepare(game)  # an engine that cannot start stops the match, and forfeits nothing
        return player
    seed = random.Random(f"{pairing.terms.seed} player {side} {number}").getrandbits(31)
    return make_player(entrant.strength, entrant.time, engines.get(entrant.engine), seed=seed)


async def _play_game(pairing: Pairing, engines: _Engines, number: int) -> tuple[GameResult, bytes]:
    terms, sides = pairing.terms, seating(number)
    game = terms.opening(number)
    async with AsyncExitStack() as stack:
        players = {
            color: await _seat(pairing, engines, side, number, game, stack) for color, side in sides.items()
        }
        cleans_up = all(p.cleans_up for p in players.values() if isinstance(p, OutsidePlayer))
        referee = Referee(game, players, terms.max_moves, can_play_out=cleans_up)
        outcome = await referee.play()
    efforts = {side: referee.efforts[color] for color, side in sides.items()}
    result = GameResult(
        number=number,
        black=sides[Color.BLACK],
        winner=sides[outcome.winner] if outcome.winner else None,
        result=outcome.result,
        ending=outcome.ending,
        note=outcome.note,
        moves=len(game.moves),
        digest=hashlib.sha256(repr(game.moves).encode()).hexdigest()[:12],
        a=efforts["a"],
        b=efforts["b"],
    )
    properties = {f"P{color.letter}": pairing.names[side] for color, side in sides.items()}
    comment = ": ".join(filter(None, (outcome.ending, outcome.note)))
    return result, write_game(game, properties | {"RO": str(number), "RE": outcome.result, "GC": comment})


@asynccontextmanager
async def local_table(
    pairing: Pairing, networks: Mapping[str, Parcel] | None = None, cores: int | None = None
) -> AsyncIterator[Table]:
    """It takes any number of games at once. `networks` stand in for files that are on another machine."""
    async with AsyncExitStack() as stack:
        engines: _Engines = {}
        for settings in pairing.engines():
            sent = (networks or {}).get(settings.network)
            here = settings.model_copy(update={"network": str(sent.open())}) if sent else settings
            engines[settings] = await stack.enter_async_context(Engine(here, cores))
        yield partial(_play_game, pairing, engines)


def _play_remotely(pairing: Pairing, networks: Mapping[str, Parcel], number: int) -> tuple[GameResult, bytes]:
    async def play() -> tuple[GameResult, bytes]:
        async with local_table(pairing, networks, REMOTE_CORES) as table:
            return await table(number)

    compile_kernels()
    return asyncio.run(play())


def remote_table(pairing: Pairing, pool: ParallelPool) -> Table:
    networks = {each.network: pool.send(each.network_file) for each in pairing.engines() if each.network_file}
    job = partial(_play_remotely, pairing, networks)
    return lambda number: asyncio.wrap_future(pool.submit(job, number, REMOTE_CORES))
