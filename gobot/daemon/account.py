"""One account at work: it answers challenges, and gives each game a task and a player of its own."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from datetime import UTC, datetime
from typing import Any

from gobot.daemon.challenges import BLOCKED, UNAVAILABLE, is_listed, judge_load, judge_terms
from gobot.daemon.game import GameTask, Venue
from gobot.daemon.household import Household
from gobot.daemon.ledger import Booking, Key
from gobot.daemon.live import AccountView
from gobot.daemon.records import save_game
from gobot.play.player import Player
from gobot.servers.context import log_context
from gobot.servers.events import (
    Challenge,
    Classed,
    Connection,
    Ending,
    Event,
    Finished,
    Joined,
    Person,
    Ready,
    Record,
    Refusal,
    Server,
)
from gobot.settings.model import AnyAccount, StrengthSettings, TimeSettings

log = logging.getLogger(__name__)


class Account:
    def __init__(
        self,
        entry: AnyAccount,
        server: Server,
        household: Household,
        new_player: Callable[[StrengthSettings, TimeSettings], Player],
        on_login: Callable[[], None] | None = None,
    ) -> None:
        self.name, self.server = entry.name, server
        self.settings = household.settings.for_account(entry)
        self.games: dict[str, GameTask] = {}  # the running ones
        self._entry, self._site = entry, entry.site
        self._practice = bool(household.practice and household.practice.account is entry)
        self._venue = Venue(self.name, entry.site, self._practice, server, household, new_player)
        self._household, self._metrics, self._ledger = household, household.metrics, household.ledger
        self._on_login = on_login
        self._has_logged_in = self._stopped = False
        self._accepting: set[str] = set()  # the games that have yet to be joined
        self._tasks: set[asyncio.Task[None]] = set()
        household.members[self.name] = self

    async def run(self) -> None:
        """Play until cancelled or the server's client has done, or raise LoginError."""
        with log_context(account=self.name):
            try:
                await self.server.run(self._on_event)
                await self.wait_until_idle()
            finally:
                self._stopped = True
                self.games.clear()
                for task in self._tasks:
                    task.cancel()
                await self.wait_until_idle()

    async def wait_until_idle(self) -> None:
        """Return once every game is over and recorded."""
        while self._tasks:
            await asyncio.wait(self._tasks)

    def live_games(self) -> int:
        """Those that a stop should wait for: not correspondence, nor a guest's, which has no clock."""
        games = self.games.values()
        return len(self._accepting) + sum(g.speed != "correspondence" and not g.chosen_level for g in games)

    def view(self) -> AccountView:
        presence = self.server.presence
        return AccountView(
            self.name,
            self._entry.kind,
            self._site,
            self._practice,
            Connection.STOPPED if self._stopped else presence.state,
            presence.username,
            presence.rating,
            len(self.games),
        )

    def reconfigure(self) -> None:
        """The household's settings have changed, or whether it is draining."""
        general = self._household.settings
        entry = next((entry for entry in general.servers if entry.name == self.name), self._entry)
        self.settings = general.for_account(entry)
        self.server.reconfigure(self.settings, accepting=not self._household.draining)

    def _on_event(self, event: Event) -> None:
        match event:
            case Ready():
                self._on_ready()
            case Challenge():
                self._on_challenge(event)
            case Joined(game_id, opponent):
                self._accepting.discard(game_id)
                self._ledger.book(self._booking(game_id, opponent))
                game = self.games[game_id] = GameTask(event, self._venue, self.settings, self._wish(opponent))
                self._start(game_id, self._play(game))
            case Classed(game_id, speed):
                self.games[game_id].speed = speed
                self._ledger.set_speed(self._key(game_id), speed)
            case Finished(game_id):
                self.games.pop(game_id).events.put_nowait(event)
                self._ledger.end(self._key(game_id))  # at once: the request for a rematch may be right behind
            case _:
                self.games[event.game_id].events.put_nowait(event)

    def _on_ready(self) -> None:
        if self._has_logged_in:
            return
        self._has_logged_in = True
        self._ledger.end_unconfirmed(self._site, self.name)
        for booking in self._ledger.unrecorded(self._site, self.name):
            if not self.server.recall(booking.game, Person(booking.player, "")):
                log.info("lost sight of a game while stopped", extra={"game": booking.game})
                self._ledger.close(booking.key)
        if self._on_login:
            self._on_login()

    def _wish(self, player: Person) -> str | None:
        return self._household.guests.get(player.id) if self._practice else None

    def _key(self, game_id: str) -> Key:
        return self._site, self.name, game_id

    def _booking(self, game_id: str, opponent: Person, speed: str = "") -> Booking:
        return Booking(*self._key(game_id), opponent.id, speed, self._ledger.now())

    def _judge(self, challenge: Challenge, wanted: Booking) -> Refusal | None:
        household = self._household
        if self._wish(challenge.challenger):
            return UNAVAILABLE if household.draining else None
        if is_listed(challenge.challenger, household.blocks.players):
            return BLOCKED
        if refusal := judge_terms(challenge, self.settings.challenges):
            return refusal
        if household.draining or not household.can_play(self.settings):
            return UNAVAILABLE
        booked = self._ledger.bookings()
        own = [booking for booking in booked if (booking.site, booking.account) == (self._site, self.name)]
        return judge_load(wanted, self.settings.challenges, own) or judge_load(
            wanted, self.settings.all_accounts, booked
        )

    def _on_challenge(self, challenge: Challenge) -> None:
        if challenge.game_id in self.games:  # a stale copy of one that we accepted before a restart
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
            self._start(challenge.game_id, self.server.decline(challenge, refusal))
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
            await self.server.accept(challenge)
        finally:
            if challenge.game_id in self._accepting:
                self._accepting.remove(challenge.game_id)
                self._ledger.cancel(self._key(challenge.game_id))

    async def _play(self, game: GameTask) -> None:
        log.info("game joined", extra={"opponent": game.opponent.name or None})
        with self._metrics.games_active.track_inprogress():
            record = await game.run()
        if record is None:
            log.error("game abandoned: the server never gave a position that could be played")
        else:
            await self._keep(game.id, record)
        self._ledger.close(self._key(game.id))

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
                save_game, self.settings.state_dir, self.name, game_id, record, datetime.now(UTC)
            )
        except OSError as error:
            log.error("could not save the game", extra={"cause": error})
        log.info("game finished", extra=fields)


def _verdict(record: Record) -> str:
    result = record.result
    if result.winner and result.ending is not Ending.CANCELLED:
        return "win" if result.winner is record.color else "loss"
    return "draw" if result.ending is Ending.SCORE else "void"
