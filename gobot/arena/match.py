"""A match: the games that its folder lacks, several at a time."""

import asyncio
import hashlib
import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

from gobot.arena.referee import Referee
from gobot.arena.results import GameResult, Results
from gobot.arena.terms import BuiltIn, Outside, Side, seating
from gobot.engine.engine import Engine
from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import Color
from gobot.go.sgf import write_game
from gobot.gtp.outside import OutsidePlayer
from gobot.play.levels import make_player
from gobot.play.player import Player
from gobot.settings.model import EngineSettings


@dataclass
class Match:
    results: Results
    names: Mapping[Side, str]
    games: int
    parallel: int = 1
    reply_time: float = 300.0  # the seconds that an outside engine has for any one reply
    _engines: dict[EngineSettings | None, Engine] = field(default_factory=dict, init=False)

    def unplayed(self) -> list[int]:
        return [number for number in range(1, self.games + 1) if number not in self.results.games]

    def played(self) -> list[GameResult]:
        return [game for number, game in sorted(self.results.games.items()) if number <= self.games]

    async def play(self, on_result: Callable[[GameResult], None]) -> None:
        """Raises InputError if a player cannot start or a result cannot be saved."""
        terms = self.results.terms
        async with AsyncExitStack() as stack:
            for entrant in (terms.a, terms.b):  # sides with the same engine settings share one engine
                if isinstance(entrant, BuiltIn) and entrant.engine and entrant.engine not in self._engines:
                    self._engines[entrant.engine] = await stack.enter_async_context(Engine(entrant.engine))
            stack.callback(self._engines.clear)
            numbers = iter(self.unplayed())
            try:
                async with asyncio.TaskGroup() as tables:
                    for _ in range(self.parallel):
                        tables.create_task(self._keep_table_busy(numbers, on_result))
            except* InputError as errors:
                raise errors.exceptions[0] from None

    async def _keep_table_busy(self, numbers: Iterator[int], on_result: Callable[[GameResult], None]) -> None:
        for number in numbers:
            on_result(await self._play_game(number))

    async def _play_game(self, number: int) -> GameResult:
        terms, sides = self.results.terms, seating(number)
        game = terms.opening(number)
        async with AsyncExitStack() as stack:
            players = {color: await self._seat(side, number, game, stack) for color, side in sides.items()}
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
        properties = {f"P{color.letter}": self.names[side] for color, side in sides.items()}
        comment = ": ".join(filter(None, (outcome.ending, outcome.note)))
        properties |= {"RO": str(number), "RE": outcome.result, "GC": comment}
        self.results.add(result, write_game(game, properties))
        return result

    async def _seat(self, side: Side, number: int, game: Game, stack: AsyncExitStack) -> Player:
        terms = self.results.terms
        entrant = terms.entrant(side)
        if isinstance(entrant, Outside):
            player = await stack.enter_async_context(OutsidePlayer(entrant.command, self.reply_time))
            await player.prepare(game)  # an engine that cannot start stops the match, and forfeits nothing
            return player
        seed = random.Random(f"{terms.seed} player {side} {number}").getrandbits(31)
        return make_player(entrant.strength, entrant.time, self._engines.get(entrant.engine), seed=seed)
