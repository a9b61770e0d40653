"""One account at work: it answers challenges, and gives each game a task and a player of its own."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from functools import partial
from typing import Any

from gobot.daemon.challenges import judge_load, judge_terms
from gobot.daemon.game import GameTask
from gobot.daemon.household import Household
from gobot.daemon.ledger import Booking, Key
from gobot.daemon.records import save_game
from gobot.play.player import Player
from gobot.servers.context import log_context
from gobot.servers.events import (
    Challenge,
    Classed,
    Ending,
    Event,
    Finished,
    GameEvent,
    Joined,
    Objection,
    Person,
    Ready,
    Record,
    Refusal,
    Server,
)
from gobot.settings.model import Settings

log = logging.getLogger(__name__)

HEALTH_INTERVAL = 0.2  # seconds


class Account:
    """`settings` are the account's own, and `healthy` says whether a new player would be able to play.

    Accounts with the same `site` are on one server, and so meet the same people.
    """

    def __init__(
        self,
        name: str,
        site: str,
        server: Server,
        settings: Settings,
        household: Household,
        new_player: Callable[[], Player],
        healthy: Callable[[], bool],
        on_login: Callable[[], None] | None = None,
    ) -> None:
        self.name = name
        self._site = site
        self._server = server
        self._settings = settings
        self._metrics, self._ledger, self._rota = household.metrics, household.ledger, household.rota
        self._new_player = new_player
        self._healthy = healthy
        self._on_login = on_login
        self._games: dict[str, asyncio.Queue[GameEvent]] = {}
        self._accepting: set[str] = set()  # the games that have yet to be joined
        self._tasks: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        """Play until cancelled or the server's client has done, or raise LoginError."""
        with log_context(account=self.name):
            try:
                await self._server.run(self._on_event)
                await self.wait_until_idle()
            finally:
                for task in self._tasks:
                    task.cancel()
                await self.wait_until_idle()

    async def wait_until_idle(self) -> None:
        """Return once every game is over and recorded."""
        while self._tasks:
            await asyncio.wait(self._tasks)

    def _on_event(self, event: Event) -> None:
        match event:
            case Ready():
                self._ledger.end_unconfirmed(self._site, self.name)
                if self._on_login:
                    self._on_login()
            case Challenge():
                self._on_challenge(event)
            case Joined(game_id, opponent):
                self._accepting.discard(game_id)
                self._ledger.book(self._booking(game_id, opponent))
                self._games[game_id] = asyncio.Queue()
                self._start(game_id, self._play(event, self._games[game_id]))
            case Classed(game_id, speed):
                self._ledger.set_speed(self._key(game_id), speed)
            case Finished(game_id):
                self._games.pop(game_id).put_nowait(event)
                self._ledger.end(self._key(game_id))  # at once: the request for a rematch may be right behind
            case _:
                self._games[event.game_id].put_nowait(event)

    def _key(self, game_id: str) -> Key:
        return self._site, self.name, game_id

    def _booking(self, game_id: str, opponent: Person, speed: str = "") -> Booking:
        return Booking(*self._key(game_id), opponent.id, speed, self._ledger.now())

    def _judge(self, challenge: Challenge, wanted: Booking) -> Refusal | None:
        if refusal := judge_terms(challenge, self._settings.challenges):
            return refusal
        if not self._healthy():
            return Refusal(
                Objection.UNAVAILABLE, "I cannot play just now. Please try again in a few minutes."
            )
        booked = self._ledger.bookings()
        own = [booking for booking in booked if (booking.site, booking.account) == (self._site, self.name)]
        return judge_load(wanted, self._settings.challenges, own) or judge_load(
            wanted, self._settings.all_accounts, booked
        )

    def _on_challenge(self, challenge: Challenge) -> None:
        if challenge.game_id in self._games:  # a stale copy of one that we accepted before a restart
            return
        wanted = self._booking(challenge.game_id, challenge.challenger, challenge.speed)
        refusal = self._judge(challenge, wanted)
        fields = {
            "game": challenge.game_id,
            "opponent": challenge.challenger.name,
            "board": f"{challenge.width}x{challenge.height}",
            "speed": challenge.speed,
            "ranked": challenge.ranked,
        }
        if refusal:
            log.info("declining a challenge", extra={**fields, "cause": refusal.message})
            self._start(challenge.game_id, self._server.decline(challenge, refusal))
        else:
            log.info("accepting a challenge", extra=fields)
            self._ledger.book(wanted)
            self._accepting.add(challenge.game_id)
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
            if challenge.game_id in self._accepting:
                self._accepting.remove(challenge.game_id)
                self._ledger.cancel(self._key(challenge.game_id))

    async def _play(self, joined: Joined, events: asyncio.Queue[GameEvent]) -> None:
        log.info("game joined", extra={"opponent": joined.opponent.name})
        queue_up = partial(self._queue_up, joined.opponent)
        with self._metrics.games_active.track_inprogress():
            record = await GameTask(self._server, self._new_player(), self._metrics, queue_up).run(events)
        if record is None:
            log.error("game abandoned: the server never gave a position that could be played")
        else:
            await self._keep(joined.game_id, record)

    @asynccontextmanager
    async def _queue_up(self, opponent: Person, longest_wait: float) -> AsyncIterator[None]:
        """With days on the clock, a move had better wait for the engine than be made without it."""
        deadline = time.monotonic() + longest_wait
        async with self._rota.turn((self._site, opponent.id), longest_wait):
            while not self._healthy() and time.monotonic() < deadline:  # noqa: ASYNC110 (it has no event)
                await asyncio.sleep(HEALTH_INTERVAL)
            yield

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
