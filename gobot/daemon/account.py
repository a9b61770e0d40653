"""One account at work: it answers challenges, and gives each game a task and a player of its own."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from datetime import UTC, datetime
from typing import Any

from gobot.daemon.challenges import judge
from gobot.daemon.game import GameTask
from gobot.daemon.metrics import Metrics
from gobot.daemon.records import save_game
from gobot.play.player import Player
from gobot.servers.context import log_context
from gobot.servers.events import Challenge, Ending, Event, Finished, GameEvent, Joined, Person, Record, Server
from gobot.settings.model import Settings

log = logging.getLogger(__name__)


class Account:
    """`settings` are the account's own, and `healthy` says whether a new player would be able to play."""

    def __init__(
        self,
        name: str,
        server: Server,
        settings: Settings,
        metrics: Metrics,
        new_player: Callable[[], Player],
        healthy: Callable[[], bool],
    ) -> None:
        self.name = name
        self._server = server
        self._settings = settings
        self._metrics = metrics
        self._new_player = new_player
        self._healthy = healthy
        self._games: dict[str, asyncio.Queue[GameEvent]] = {}
        self._opponents: dict[str, Person] = {}  # by game, those that are still being accepted included
        self._tasks: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        """Play until cancelled, or raise LoginError."""
        with log_context(account=self.name):
            try:
                await self._server.run(self._on_event)
            finally:
                for task in self._tasks:
                    task.cancel()
                await self.wait_until_idle()

    async def wait_until_idle(self) -> None:
        """Return once every game is over and recorded."""
        while self._tasks:
            await asyncio.wait(self._tasks)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Challenge):
            self._on_challenge(event)
        elif isinstance(event, Joined):
            self._opponents[event.game_id] = event.opponent
            self._games[event.game_id] = asyncio.Queue()
            self._start(event.game_id, self._play(event, self._games[event.game_id]))
        else:
            self._games[event.game_id].put_nowait(event)
            if isinstance(event, Finished):  # at once, for the request for a rematch may be right behind
                del self._games[event.game_id], self._opponents[event.game_id]

    def _on_challenge(self, challenge: Challenge) -> None:
        refusal = judge(
            challenge, self._settings.challenges, self._opponents.values(), healthy=self._healthy()
        )
        fields = {
            "game": challenge.game_id,
            "opponent": challenge.challenger.name,
            "board": f"{challenge.width}x{challenge.height}",
            "speed": challenge.speed,
        }
        if refusal:
            log.info("declining a challenge", extra={**fields, "cause": refusal.message})
            self._start(challenge.game_id, self._server.decline(challenge, refusal))
        else:
            log.info("accepting a challenge", extra=fields)
            self._opponents[challenge.game_id] = challenge.challenger
            self._start(challenge.game_id, self._accept(challenge))

    def _start(self, game_id: str, job: Coroutine[Any, Any, None]) -> None:
        """Run a job whose failure touches no other."""
        with log_context(game=game_id):
            task = asyncio.create_task(job)
            task.add_done_callback(self._on_done)
        self._tasks.add(task)

    def _on_done(self, task: asyncio.Task[None]) -> None:
        self._tasks.remove(task)
        if not task.cancelled() and task.exception():
            log.error("a task failed", exc_info=task.exception())

    async def _accept(self, challenge: Challenge) -> None:
        try:
            await self._server.accept(challenge)
        finally:
            if challenge.game_id not in self._games:
                self._opponents.pop(challenge.game_id, None)

    async def _play(self, joined: Joined, events: asyncio.Queue[GameEvent]) -> None:
        log.info("game joined", extra={"opponent": joined.opponent.name})
        with self._metrics.games_active.track_inprogress():
            record = await GameTask(self._server, self._new_player(), self._metrics).run(events)
        if record is None:
            log.error("game abandoned: the server never gave a position that could be played")
        else:
            await self._keep(joined.game_id, record)

    async def _keep(self, game_id: str, record: Record) -> None:
        result, verdict = record.result, _verdict(record)
        self._metrics.games_finished.labels(self.name, verdict, result.ending.value).inc()
        fields: dict[str, object] = {
            "result": verdict,
            "reason": result.ending.value,
            "score": result,
            "moves": len(record.game.moves),
        }
        try:
            fields["sgf"] = await asyncio.to_thread(
                save_game, self._settings.state_dir, self.name, game_id, record, datetime.now(UTC)
            )
        except OSError as error:
            log.error("could not save the game", extra={"cause": error})
        log.info("game finished", extra=fields)


def _verdict(record: Record) -> str:
    result = record.result
    if result.winner and result.ending is not Ending.CANCELLED:
        return "win" if result.winner is record.color else "loss"
    return "draw" if result.ending is Ending.SCORE else "void"
