"""A bridge's place in the daemon: a `Player` that leaves the thinking to the daemon's task for the game."""

import asyncio
import time
from contextlib import suppress

from gobot.go.clock import Clock
from gobot.go.game import Game
from gobot.go.points import Color, Move
from gobot.play.player import Decision, Player
from gobot.servers.events import Counting, Ending, Idle, Result, Turn, Waiting
from gobot.servers.kgs.lobby import KgsGame, KgsLobby

LONGEST_COUNT = 30  # seconds; the daemon's task gives no answer if its player fails


class BridgePlayer:
    """A game begins with our first move, since a bridge may set up a board only to see if it is accepted."""

    def __init__(self, lobby: KgsLobby, onlooker: Player) -> None:
        """`onlooker` judges the positions of games in which we have not moved."""
        self._lobby, self._onlooker = lobby, onlooker
        self._table: KgsGame | None = None
        self._left: KgsGame | None = None

    def sit(self, game: Game, color: Color, time_control: Clock | None = None) -> KgsGame:
        self._table = self._find(game) or self._lobby.begin(game, color, time_control)
        if self._left:  # it was not this game, or we would have returned to it
            self._lobby.give_up(self._left)
        self._table.color, self._left = color, None
        return self._table

    def stand(self, game: Game, result: Result, *, for_good: bool) -> None:
        if table := self._find(game) if for_good else self._table:
            table.game, table.result, self._table = game.copy(), result, None
            if for_good or result.ending is Ending.RESIGNATION:
                self._lobby.finish(table)
            else:
                self._lobby.leave(table)
                self._left = table

    def may_resume(self, size: int) -> bool:
        """Return whether a game of that size is under way, which a bridge could be setting up again."""
        return any(table and table.game.size == size for table in (self._table, *self._lobby.left))

    def _find(self, game: Game) -> KgsGame | None:
        self._table = self._table or self._lobby.return_to(game)
        return self._table

    async def choose(self, game: Game, clock: Clock, lag: float = 0.0) -> Decision:
        table = self._table or self.sit(game, game.to_play)
        table.game, table.clock = game.copy(), (clock, time.monotonic())
        try:
            return Decision(await self._lobby.ask(Turn(table.id, game.copy(), clock, lag)))
        finally:
            table.clock = None

    def ponder(self, game: Game) -> None:
        if self._table:
            self._table.game = game.copy()
            self._lobby.tell(Waiting(self._table.id, game.copy()))

    async def dead_stones(self, game: Game) -> frozenset[Move]:
        if table := self._find(game):
            with suppress(TimeoutError):
                async with asyncio.timeout(LONGEST_COUNT):
                    return await self._lobby.ask(Counting(table.id, game.copy()))
        return await self._onlooker.dead_stones(game)

    def rest(self) -> None:
        self._onlooker.rest()
        if self._table:
            self._lobby.tell(Idle(self._table.id))
