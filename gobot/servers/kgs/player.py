"""The `Player` behind a bridge's commands, which passes each request to the daemon's task for the game."""

import asyncio
import time
from contextlib import suppress

from gobot.go.clock import Clock
from gobot.go.game import Game
from gobot.go.points import Color, Move
from gobot.go.result import Ending, Result
from gobot.play.player import Decision, Player
from gobot.servers.events import Counting, Idle, Turn, Waiting
from gobot.servers.kgs.lobby import KgsGame, KgsLobby

COUNT_TIMEOUT = 30  # seconds; the daemon's task gives no answer if its player fails


class BridgePlayer:
    """A game begins with our first move, since a bridge may set up a board only to see if it is accepted."""

    def __init__(self, lobby: KgsLobby, fallback: Player) -> None:
        """`fallback` judges the dead stones of games in which we have not moved."""
        self._lobby, self._fallback = lobby, fallback
        self._current: KgsGame | None = None
        self._left: KgsGame | None = None

    def enter_game(self, game: Game, color: Color, time_control: Clock | None = None) -> KgsGame:
        """Return the current game, or else a left one that `game` continues, or else a new one."""
        self._current = self._find(game) or self._lobby.begin(game, color, time_control)
        if self._left:  # it was not this game, or we would have returned to it
            self._lobby.give_up(self._left)
        self._current.color, self._left = color, None
        return self._current

    def leave_game(self, game: Game, result: Result, *, for_good: bool) -> None:
        """Finish the current game if `for_good` or we resigned, and otherwise keep it for a replay."""
        if kgs_game := self._find(game) if for_good else self._current:
            kgs_game.game, kgs_game.result, self._current = game.copy(), result, None
            if for_good or result.ending is Ending.RESIGNATION:
                self._lobby.finish(kgs_game)
            else:
                self._lobby.leave(kgs_game)
                self._left = kgs_game

    def may_resume(self, size: int) -> bool:
        """Return whether a game of that size is under way, which a bridge could be setting up again."""
        return any(kgs_game and kgs_game.game.size == size for kgs_game in (self._current, *self._lobby.left))

    def _find(self, game: Game) -> KgsGame | None:
        self._current = self._current or self._lobby.return_to(game)
        return self._current

    async def choose(self, game: Game, clock: Clock, lag: float = 0.0) -> Decision:
        kgs_game = self._current or self.enter_game(game, game.to_play)
        began = time.monotonic()
        kgs_game.game, kgs_game.clock, kgs_game.running_since = game.copy(), clock, began
        try:
            return Decision(await self._lobby.ask(Turn(kgs_game.id, game.copy(), clock, lag)))
        finally:
            kgs_game.clock, kgs_game.running_since = clock.moved(time.monotonic() - began), None

    def ponder(self, game: Game) -> None:
        if self._current:
            self._current.game = game.copy()
            self._lobby.emit(Waiting(self._current.id, game.copy()))

    async def dead_stones(self, game: Game) -> frozenset[Move]:
        if kgs_game := self._find(game):
            with suppress(TimeoutError):
                async with asyncio.timeout(COUNT_TIMEOUT):
                    return await self._lobby.ask(Counting(kgs_game.id, game.copy()))
        return await self._fallback.dead_stones(game)

    def release(self) -> None:
        self._fallback.release()
        if self._current:
            self._lobby.emit(Idle(self._current.id))
