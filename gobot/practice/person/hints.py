"""The move that the engine would play in a person's place."""

import asyncio

from gobot.daemon.engine_service import EngineService
from gobot.engine.handle import Limits
from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import Move

# A person waits for it, so it does not give way to the sparring games. No real game runs beside those.
LIMITS = Limits(seconds=10, visits=400)


class Hints:
    """Searches one position at a time, and remembers the last, so that asking again costs nothing."""

    def __init__(self, engine_service: EngineService) -> None:
        self._service = engine_service
        self._lock = asyncio.Lock()
        self._last: tuple[Game, Move] | None = None

    def known(self, game: Game) -> Move | None:
        """Return the hint that was found for this position, or None."""
        return self._last[1] if self._last and game.moves_since(self._last[0]) == [] else None

    async def find(self, game: Game) -> None:
        """Search the position, starting the engine if need be. Raise InputError if it gives no move."""
        game = game.copy()
        async with self._lock:
            if self.known(game) is not None:
                return
            await self._service.ready()
            engine = self._service.engine
            if not (
                engine and (candidates := (await engine.result_of(engine.search(game, LIMITS))).candidates)
            ):
                raise InputError("the engine has given no hint")
            self._last = game, candidates[0].move
