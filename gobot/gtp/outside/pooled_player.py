"""A game's player in the daemon when an outside engine plays: the engine, with gobot's own as a fallback."""

import asyncio
import logging
import time
from dataclasses import replace

from gobot.go.clock import Clock
from gobot.go.game import Game
from gobot.go.points import RESIGN, Move, to_gtp
from gobot.gtp.outside.controller import EngineError, RefusedError
from gobot.gtp.outside.engine import OutsideEngine
from gobot.gtp.outside.pool import EnginePool
from gobot.gtp.outside.timing import MovePlan, plan_move
from gobot.play.player import Decision, Player

log = logging.getLogger(__name__)

DEGRADED = "outside_failed"
START_SHARE = 0.5  # of a move's timeout, which may go on waiting for a process to start


class PooledPlayer:
    """It never raises for a fault of the engine, and never passes on an illegal move."""

    def __init__(self, pool: EnginePool, fallback: Player, move_time: float, *, resign: bool = True) -> None:
        self._pool, self._fallback = pool, fallback
        self._move_time, self._resign = move_time, resign
        self._handicap: list[Move] = []  # the free handicap stones that the engine chose

    async def choose(self, game: Game, clock: Clock, lag: float = 0.0) -> Decision:
        started, game, degraded = time.monotonic(), game.copy(), None
        self._pool.join(self)
        try:
            decision = await self._ask_engine(game, clock, lag)
        except (EngineError, TimeoutError) as error:
            decision, degraded = None, DEGRADED
            cause = str(error) or f"{self._pool.command.program} gave no move in time"
            log.warning("moving in the outside engine's place", extra={"cause": cause})
        if decision and (self._resign or decision.move != RESIGN):
            return replace(decision, outside_engine=self._pool.name)
        own = await self._fallback.choose(game, clock.running(time.monotonic() - started), lag)
        self._fallback.release()
        if game.handicap_left:  # No network chooses these stones, so the game's record can name the engine.
            own = replace(own, outside_engine=self._pool.name)
        return replace(own, degraded=own.degraded or degraded)

    def ponder(self, game: Game) -> None:
        """Have a process ready for our turn. The engine's own settings decide whether it ponders."""
        self._pool.join(self)

    async def dead_stones(self, game: Game) -> frozenset[Move]:
        """Return the engine's list, or gobot's own if that is missing or empty.

        Some engines list the command and always answer with nothing, which would give a won game away.
        """
        game, timeouts, dead = game.copy(), self._pool.timeouts, frozenset[Move]()
        self._pool.join(self)
        try:
            async with asyncio.timeout(timeouts.counting):
                dead = await self._pool.run(
                    game,
                    lambda engine: engine.dead_stones(timeouts.counting + timeouts.grace),
                    START_SHARE * timeouts.counting,
                )
        except RefusedError:
            pass  # The command is optional.
        except (EngineError, TimeoutError) as error:
            log.warning("counting in the outside engine's place", extra={"cause": str(error) or "no answer"})
        return dead or await self._fallback.dead_stones(game)

    def release(self) -> None:
        self._pool.leave(self)
        self._fallback.release()

    async def _ask_engine(self, game: Game, clock: Clock, lag: float) -> Decision | None:
        """Return the engine's move, or None for a handicap stone that it leaves to gobot.

        Raise EngineError if it fails, and TimeoutError if it is late.
        """
        started = time.monotonic()

        def plan_from_now() -> MovePlan:
            running = clock.running(time.monotonic() - started)
            return plan_move(running, game, lag, self._move_time, self._pool.games_per_process)

        async def move(engine: OutsideEngine) -> Decision:
            plan = plan_from_now()
            if self._pool.command.send_clock:
                await engine.tell_clock(plan.clock, game.to_play)
            decision = await engine.genmove(hung_after, analyse=True)
            _require_legal(engine, game, decision.move)
            return replace(decision, budget=plan.budget)

        async def place_handicap(engine: OutsideEngine) -> list[Move]:
            stones, board = (await engine.place_handicap(hung_after))[: game.handicap], game.copy()
            for stone in stones:
                _require_legal(engine, board, stone)
                board.play(stone)
            return stones

        timeout = plan_from_now().timeout
        hung_after, start_wait = timeout + self._pool.timeouts.grace, START_SHARE * timeout
        async with asyncio.timeout(timeout):
            if not game.handicap_left:
                return await self._pool.run(game, move, start_wait)
            if not game.moves:
                self._handicap = await self._pool.run(game, place_handicap, start_wait)
        return next((Decision(stone) for stone in self._handicap if not game.why_illegal(stone)), None)


def _require_legal(engine: OutsideEngine, game: Game, move: Move) -> None:
    if move != RESIGN and (reason := game.why_illegal(move)):
        raise EngineError(f"{engine.controller.name} played {to_gtp(move, game.size)}, but {reason.value}")
