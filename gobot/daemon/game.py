"""The task that plays one game."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import replace

from gobot.daemon.metrics import Metrics
from gobot.go.points import PASS, RESIGN, to_gtp
from gobot.play.player import Decision, Player
from gobot.play.simple import RandomPlayer
from gobot.rollout.instinct import sensible_moves
from gobot.servers.events import (
    Commentator,
    Counting,
    Finished,
    GameEvent,
    Idle,
    Record,
    Server,
    Turn,
    Waiting,
)

log = logging.getLogger(__name__)

WAITING_SHARE = 1 / 3  # of its time left, which a correspondence move may spend waiting for others
MAX_REFUSED = 3  # different moves in one position, before a pass is all that is left to try


class GameTask:
    """Each event replaces the one before, so it cancels whatever that one had set going.

    `queue_up` waits, for at most so many seconds, until a correspondence move may be thought about.
    """

    def __init__(
        self,
        server: Server,
        player: Player,
        metrics: Metrics,
        queue_up: Callable[[float], AbstractAsyncContextManager[None]],
    ) -> None:
        self._queue_up = queue_up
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
                case Turn(correspondence=True):
                    asked = time.monotonic()
                    async with self._queue_up(WAITING_SHARE * event.clock.time_left):
                        await self._move(event, waited=time.monotonic() - asked)
                    self._player.rest()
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

    async def _move(self, turn: Turn, waited: float = 0.0) -> None:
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
        decision = await self._decide(replace(turn, clock=turn.clock.running(waited)) if waited else turn)
        if isinstance(self._server, Commentator):
            self._server.comment(turn, decision)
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
                "time_left": round(turn.clock.time_left - waited - seconds, 1),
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
        return _another_move(turn) if decision.move in turn.refused else decision


def _another_move(turn: Turn) -> Decision:
    """A pass could end the game as it stands, so it comes last."""
    game, refused = turn.game, turn.refused
    points = [point for point in sensible_moves(game) if point not in refused]
    if PASS in refused or game.why_illegal(PASS):
        points += [point for point in game.legal_points() if point not in refused]
    elif len(refused) >= MAX_REFUSED:
        points = []
    return Decision(next(iter(points), PASS), degraded="refused")
