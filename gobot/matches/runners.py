"""Where a match's games are played: in this process, or wherever a pool's jobs run."""

import asyncio
import hashlib
import random
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import cache, partial
from typing import Protocol, TypeAlias

from gobot.engine.engine import Engine
from gobot.engine.warmup import compile_kernels
from gobot.go.game import Game
from gobot.go.points import Color
from gobot.go.sgf import write_game
from gobot.gtp.outside.player import OutsidePlayer
from gobot.matches.driver import GameDriver
from gobot.matches.pool import ParallelPool, SharedFile
from gobot.matches.results import MatchGameResult
from gobot.matches.scripted_players import SCRIPTED_PLAYERS
from gobot.matches.terms import SIDES, BuiltIn, MatchTerms, Outside, Scripted, Side
from gobot.play.levels import make_player
from gobot.play.player import Player
from gobot.play.players.ranked import RankPlayer
from gobot.settings.model import EngineSettings

REMOTE_CORES = 2  # for one game on a cluster: a worker and an evaluator, for whichever side is on move

_SentModels: TypeAlias = Mapping[tuple[str, str], SharedFile]  # by a setting of `engine`, and its value
_Engines: TypeAlias = dict[EngineSettings | None, Engine]


@dataclass(frozen=True)
class MatchGame:
    terms: MatchTerms
    names: Mapping[Side, str]
    reply_time: float  # the seconds that an outside engine has for any one reply

    def engines(self) -> set[EngineSettings]:
        """Return the settings of the engines needed. Sides with the same settings share one engine."""
        entrants = map(self.terms.entrant, SIDES)
        return {entrant.engine for entrant in entrants if isinstance(entrant, BuiltIn) and entrant.engine}


async def _open_player(
    match_game: MatchGame, engines: _Engines, side: Side, number: int, game: Game, stack: AsyncExitStack
) -> Player:
    entrant = match_game.terms.entrant(side)
    if isinstance(entrant, Outside):
        player = await stack.enter_async_context(OutsidePlayer(entrant.command, match_game.reply_time))
        await player.prepare(game)  # an engine that cannot start stops the match, and forfeits nothing
        return player
    seed = random.Random(f"{match_game.terms.seed} player {side} {number}").getrandbits(31)
    if isinstance(entrant, Scripted):
        return SCRIPTED_PLAYERS[entrant.trick](seed)
    if entrant.work:
        return RankPlayer(engines[entrant.engine], entrant.strength, entrant.time, entrant.work, seed)
    return make_player(entrant.strength, entrant.time, engines.get(entrant.engine), seed=seed)


async def _play_game(match_game: MatchGame, engines: _Engines, number: int) -> tuple[MatchGameResult, bytes]:
    terms, sides = match_game.terms, match_game.terms.sides_by_color(number)
    game = terms.opening(number)
    async with AsyncExitStack() as stack:
        players = {
            color: await _open_player(match_game, engines, side, number, game, stack)
            for color, side in sides.items()
        }
        cleans_up = all(p.cleans_up for p in players.values() if isinstance(p, OutsidePlayer))
        driver = GameDriver(game, players, terms.max_moves, can_play_out=cleans_up, clock=terms.clock())
        outcome = await driver.play()
    thinking_stats = {side: driver.thinking_stats[color] for color, side in sides.items()}
    result = MatchGameResult(
        number=number,
        black=sides[Color.BLACK],
        winner=sides[outcome.result.winner] if outcome.result.winner else None,
        result=str(outcome.result),
        ending=outcome.ending,
        note=outcome.note,
        moves=len(game.moves),
        digest=hashlib.sha256(repr(game.moves).encode()).hexdigest()[:12],
        a=thinking_stats["a"],
        b=thinking_stats["b"],
    )
    properties = {f"P{color.letter}": match_game.names[side] for color, side in sides.items()}
    comment = ": ".join(filter(None, (outcome.ending, outcome.note)))
    return result, write_game(game, properties | {"RO": str(number), "RE": result.result, "GC": comment})


class GameRunner(Protocol):
    async def play(self, match_game: MatchGame, number: int) -> tuple[MatchGameResult, bytes]:
        """Play a game, and return its result and its SGF. Any number may be played at once."""


class LocalGameRunner(AsyncExitStack):
    """An async context manager that plays games here, and starts each engine when a game first needs it."""

    def __init__(self, models: _SentModels | None = None, cores: int | None = None) -> None:
        """`models` has the copies that another machine has sent."""
        super().__init__()
        self._models, self._cores = models or {}, cores
        self._engines: _Engines = {}
        self._starting = asyncio.Lock()

    async def play(self, match_game: MatchGame, number: int) -> tuple[MatchGameResult, bytes]:
        async with self._starting:
            for settings in match_game.engines() - self._engines.keys():
                named = {"network": settings.network, "patterns": settings.patterns}
                sent = {
                    key: self._models[key, name] for key, name in named.items() if (key, name) in self._models
                }
                here = settings.model_copy(update={key: str(file.open()) for key, file in sent.items()})
                self._engines[settings] = await self.enter_async_context(Engine(here, self._cores))
        return await _play_game(match_game, self._engines, number)


def _play_remotely(match_game: MatchGame, models: _SentModels, number: int) -> tuple[MatchGameResult, bytes]:
    async def play() -> tuple[MatchGameResult, bytes]:
        async with LocalGameRunner(models, REMOTE_CORES) as runner:
            return await runner.play(match_game, number)

    compile_kernels()
    return asyncio.run(play())


class RemoteGameRunner:
    def __init__(self, pool: ParallelPool) -> None:
        self._pool, self._send = pool, cache(pool.send)

    async def play(self, match_game: MatchGame, number: int) -> tuple[MatchGameResult, bytes]:
        engines = match_game.engines()
        models = {("network", e.network): self._send(e.network_file) for e in engines if e.network_file}
        models |= {
            ("patterns", e.patterns): self._send(e.patterns_file) for e in engines if e.patterns != "default"
        }
        job = partial(_play_remotely, match_game, models)
        return await asyncio.wrap_future(self._pool.submit(job, number, REMOTE_CORES))
