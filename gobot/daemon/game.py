"""The task that plays one game."""

import asyncio
import logging
import time
from dataclasses import replace

from gobot.daemon.metrics import Metrics
from gobot.go.points import PASS, RESIGN, to_gtp
from gobot.play.player import Decision, Player
from gobot.play.simple import RandomPlayer
from gobot.servers.events import Counting, Finished, GameEvent, Idle, Record, Server, Turn, Waiting

log = logging.getLogger(__name__)


class GameTask:
    """Each event replaces the one before, so it cancels whatever that one had set going."""

    def __init__(self, server: Server, player: Player, metrics: Metrics) -> None:
        self._server = server
        self._player = player
        self._metrics = metrics
        self._introduced = False

    async def run(self, events: asyncio.Queue[GameEvent]) -> Record | None:
        event = await events.get()
        try:
            while not isinstance(event, Finished):
                async with asyncio.TaskGroup() as tasks:
                    response = tasks.create_task(self._respond(event))
                    event = await events.get()
                    response.cancel()
        finally:
            self._player.rest()
        return event.record

    async def _respond(self, event: Turn | Waiting | Counting | Idle) -> None:
        try:
            match event:
                case Turn():
                    await self._move(event)
                case Waiting():
                    self._player.ponder(event.game)
                case Counting():
                    self._server.mark_dead(event, await self._player.dead_stones(event.game))
                case Idle():
                    self._player.rest()
        except Exception:
            log.exception("the player failed")

    async def _move(self, turn: Turn) -> None:
        game, began = turn.game, time.monotonic()
        if not self._introduced:
            self._introduced = True
            terms = {
                "size": game.size,
                "rules": game.rules.name,
                "komi": game.komi,
                "handicap": game.handicap,
            }
            clock = type(turn.clock).__name__
            log.info("playing", extra={"color": game.to_play.name.lower(), **terms, "clock": clock})
        decision = await self._decide(turn)
        self._server.play(turn, decision.move)
        seconds = time.monotonic() - began
        self._metrics.moves.inc()
        if decision.degraded:
            self._metrics.moves_degraded.labels(decision.degraded).inc()
        log.log(
            logging.WARNING if decision.degraded else logging.INFO,
            "move",
            extra={
                "number": len(game.moves) + 1,
                "move": to_gtp(decision.move, game.size),
                "win_rate": None if decision.win_rate is None else round(decision.win_rate, 3),
                "visits": decision.visits or None,
                "seconds": round(seconds, 2),
                "time_left": round(turn.clock.time_left - seconds, 1),
                "degraded": decision.degraded,
            },
        )

    async def _decide(self, turn: Turn) -> Decision:
        """Any move is better than a loss on time."""
        game = turn.game
        try:
            decision = await self._player.choose(game, turn.clock, turn.lag)
            if decision.move != RESIGN and (reason := game.why_illegal(decision.move)):
                raise ValueError(f"the chosen move is illegal: {reason.value}")
        except Exception:
            log.exception("the player failed")
            decision = replace(await RandomPlayer().choose(game, turn.clock), degraded="error")
        if decision.move in turn.refused and not game.why_illegal(PASS):
            return Decision(PASS, degraded="refused")
        return decision
