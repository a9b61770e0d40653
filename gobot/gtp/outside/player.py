"""An outside GTP engine as a Player in matches, where its faults are a referee's to judge."""

from collections.abc import Sequence
from typing import Self

from gobot.go.clock import Clock
from gobot.go.game import Game
from gobot.go.points import Move
from gobot.gtp.outside.controller import Controller
from gobot.gtp.outside.engine import OutsideEngine
from gobot.play.player import Decision


class OutsidePlayer:
    """An async context manager, whose methods raise EngineError.

    The engine is told of no clock, which would make some play below the level that their command line sets.
    Its moves are passed on as they come, legal or not.
    """

    def __init__(self, command: Sequence[str], reply_time: float) -> None:
        self._command, self._reply_time = command, reply_time
        self._controller: Controller | None = None
        self._engine: OutsideEngine | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._controller:
            await self._controller.close()

    @property
    def cleans_up(self) -> bool:
        """Return whether it can be asked to capture dead stones before it passes. Known after `prepare`."""
        return bool(self._engine and self._engine.cleans_up)

    async def prepare(self, game: Game) -> OutsideEngine:
        """Start the engine if need be, bring its board up to the game, and return it."""
        if not (self._engine and self._engine.controller.usable):
            await self.__aexit__()
            self._controller = await Controller.start(self._command, self._reply_time)
            self._engine = await OutsideEngine.greet(self._controller, self._reply_time)
        await self._engine.set_up(game)
        return self._engine

    async def choose(self, game: Game, clock: Clock, lag: float = 0.0) -> Decision:
        return await (await self.prepare(game)).genmove()

    async def dead_stones(self, game: Game) -> frozenset[Move]:
        """Return the stones that the engine lists as dead. Raise RefusedError if it will not say."""
        return await (await self.prepare(game)).dead_stones()

    def ponder(self, game: Game) -> None:
        """Do nothing, since the engine's command line decides whether it ponders."""

    def release(self) -> None:
        if self._engine:
            self._engine.forget()
