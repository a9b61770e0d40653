"""One account at work: it answers challenges, and gives each game a task and a player of its own."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any

from gobot.daemon.accounts.game_task import GameEnvironment, GameTask
from gobot.daemon.admission.challenges import BLOCKED, UNAVAILABLE, judge_load, judge_terms
from gobot.daemon.admission.quotas import Key, Reservation
from gobot.daemon.household import Household
from gobot.daemon.views import AccountView
from gobot.errors import InputError
from gobot.logs.context import log_context
from gobot.play.levels import GameContext, settings_for
from gobot.play.player import Player
from gobot.records.store import Store
from gobot.records.writing import score_of, verdict
from gobot.servers.events import (
    Challenge,
    ConnectionState,
    Ending,
    Event,
    Finished,
    FinishedGame,
    Joined,
    Person,
    Ready,
    Refusal,
    Server,
    SpeedKnown,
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
        self._vets_players = entry.kind == "ogs" and not self._practice  # Elsewhere nobody can be declined.
        site = Store.passing_site() if self._practice else entry.site
        self._environment = GameEnvironment(
            self.name, site, self._practice, server, household, new_player, entry.kind == "kgs"
        )
        self._household, self._metrics, self._quotas = household, household.metrics, household.quotas
        self._on_login = on_login
        self._has_logged_in = self._stopped = False
        self._accepting: set[str] = set()  # the games that have yet to be joined
        self._keeping: set[str] = set()  # the games that are over, and on their way to the disk
        self._tasks: set[asyncio.Task[None]] = set()
        household.members[self.name] = self
        household.metrics.add_account(self.name)

    async def run(self) -> None:
        """Play until cancelled or the server's client has done, or raise LoginError."""
        with log_context(account=self.name):
            try:
                await self.server.run(self._on_event)
                await self.wait_until_idle()
            finally:
                self._stopped = True
                self.games.clear()
                self._keeping.clear()
                for task in self._tasks:
                    task.cancel()
                await self.wait_until_idle()

    async def wait_until_idle(self) -> None:
        """Return once every game is over and recorded."""
        while self._tasks:
            await asyncio.wait(self._tasks)

    def live_games(self) -> int:
        """Those that a stop should wait for: not correspondence, nor a guest's, which has no clock."""
        playing = sum(
            game.speed != "correspondence" and not game.chosen_level for game in self.games.values()
        )
        return len(self._accepting) + playing + len(self._keeping)

    def view(self) -> AccountView:
        presence = self.server.presence
        return AccountView(
            self.name,
            self._entry.kind,
            self._site,
            self._practice,
            ConnectionState.STOPPED if self._stopped else presence.state,
            presence.username,
            presence.rating,
            len(self.games),
        )

    def reconfigure(self) -> None:
        """The household's settings have changed, or the account's `unavailable_reason`."""
        general = self._household.settings
        entry = next((entry for entry in general.servers if entry.name == self.name), self._entry)
        self.settings = general.for_account(entry)
        self.server.reconfigure(self.settings, accepting=not self.unavailable_reason())

    def unavailable_reason(self) -> str | None:
        """Return why the account takes no new games until the operator acts, if that is so."""
        household = self._household
        if household.draining:
            return "the daemon is draining"
        if self.name in household.removed:
            return "the account is no longer in the settings"
        return household.fault_for(self.settings) or (household.blocks.damage if self._vets_players else None)

    def _on_event(self, event: Event) -> None:
        match event:
            case Ready():
                self._on_ready()
            case Challenge():
                self._on_challenge(event)
            case Joined(game_id, opponent, recalled):
                self._accepting.discard(game_id)
                if not recalled:
                    self._see(game_id, opponent)
                    self._quotas.book(self._booking(game_id, opponent))
                game = self.games[game_id] = GameTask(
                    event, self._environment, self.settings, self._wish(opponent)
                )
                self._start(game_id, self._play(game))
            case SpeedKnown(game_id, speed):
                if (game := self.games[game_id]).speed != speed:
                    game.speed = speed
                    self._quotas.book(self._booking(game_id, game.opponent, speed))
            case Finished(game_id, record):
                game = self.games.pop(game_id)
                game.events.put_nowait(event)
                self._on_finished(game, record)
            case _:
                self.games[event.game_id].events.put_nowait(event)

    def _on_ready(self) -> None:
        if self._has_logged_in:
            return
        self._has_logged_in = True
        self._quotas.end_unconfirmed(self._site, self.name)
        self._recall_games()
        if self._on_login:
            self._on_login()

    def _recall_games(self) -> None:
        """Those that ended while we were stopped. The records know only the ones that we had moved in."""
        sheets = {
            recorder.game_id: recorder for recorder in self._household.store.unfinished(self._site, self.name)
        }
        opponents = {
            one.game: Person(one.player, "") for one in self._quotas.unrecorded(self._site, self.name)
        }
        opponents |= {recorder.game_id: recorder.opponent for recorder in sheets.values()}
        for game_id, opponent in opponents.items():
            if game_id not in self.games and not self.server.recall(game_id, opponent):
                log.info("the server has no record of a game", extra={"game": game_id})
                self._quotas.close(self._key(game_id))
                if game_id in sheets:
                    sheets[game_id].abandon()

    def _see(self, game_id: str, player: Person) -> None:
        blocks = self._household.blocks
        if self._vets_players and blocks.see(self._site, player):
            self._start(game_id, blocks.save_holders())

    def _wish(self, player: Person) -> str | None:
        return self._household.guests.get(player.id) if self._practice else None

    def _key(self, game_id: str) -> Key:
        return self._site, self.name, game_id

    def _booking(self, game_id: str, opponent: Person, speed: str = "") -> Reservation:
        return Reservation(*self._key(game_id), opponent.id, speed, self._quotas.now())

    def _judge(self, challenge: Challenge, wanted: Reservation) -> Refusal | None:
        household = self._household
        if self._wish(challenge.challenger):
            return UNAVAILABLE if household.draining else None
        if household.blocks.covers(self._site, challenge.challenger, self.settings.challenges.block):
            return BLOCKED
        if refusal := judge_terms(challenge, self.settings.challenges):
            return refusal
        game_context = GameContext(challenge.width, challenge.speed, challenge.ranked, challenge.rank)
        strength, _ = settings_for(self.settings, game_context)  # It may depend on the challenger's rank.
        if self.unavailable_reason() or not household.can_play(self.settings) or household.fault_at(strength):
            return UNAVAILABLE
        booked = self._quotas.bookings()
        own = [booking for booking in booked if (booking.site, booking.account) == (self._site, self.name)]
        return judge_load(wanted, self.settings.challenges, own) or judge_load(
            wanted, self.settings.all_accounts, booked
        )

    def _on_challenge(self, challenge: Challenge) -> None:
        if challenge.game_id in self.games:  # a stale copy of one that we accepted before a restart
            return
        household = self._household
        self._see(challenge.game_id, challenge.challenger)
        if household.engine_state == "loading" and not (
            household.can_play(self.settings) or household.draining
        ):
            self._start(challenge.game_id, self._answer_once_loaded(challenge))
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
            self._metrics.challenged(self.name, "declined", refusal.objection)
            self._start(challenge.game_id, self.server.decline(challenge, refusal))
        else:
            log.info("accepting a challenge", extra=fields)
            self._quotas.book(wanted)
            self._accepting.add(challenge.game_id)
            self._start(challenge.game_id, self._accept(challenge))

    async def _answer_once_loaded(self, challenge: Challenge) -> None:
        """That is a matter of seconds, which a challenger would rather wait than be declined."""
        with suppress(InputError):
            await self._household.need_engine()
        self._on_challenge(challenge)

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
            failed = challenge.game_id in self._accepting
            self._metrics.challenged(self.name, "failed" if failed else "accepted")
            if failed:
                self._accepting.remove(challenge.game_id)
                self._quotas.cancel(self._key(challenge.game_id))

    async def _play(self, game: GameTask) -> None:
        if not game.recalled:
            log.info("game joined", extra={"opponent": game.opponent.name})
        with self._metrics.games_active.track_inprogress():
            await game.run()

    def _on_finished(self, game: GameTask, record: FinishedGame | None) -> None:
        key = self._key(game.id)
        self._quotas.end(key)  # at once: the request for a rematch may be right behind
        if record and self._was_over_handicap(record):
            self._quotas.cancel(key)  # We have asked the player to challenge again, so it uses no quota.
        if record:
            self._start(game.id, self._report(game.id, record, game.recorder.finish(record)))
            self._keeping.add(game.id)
            return
        game.recorder.abandon()
        self._quotas.close(key)
        if game.recalled:
            log.info("the server has no record of a game", extra={"game": game.id})
        else:
            event = "game abandoned: the server never gave a position that could be played"
            log.error(event, extra={"game": game.id})

    def _was_over_handicap(self, record: FinishedGame) -> bool:
        limit = self.settings.challenges.handicap_limit(ranked=bool(record.ranked))
        return record.result.ending is Ending.CANCELLED and limit is not None and record.game.handicap > limit

    async def _report(self, game_id: str, record: FinishedGame, sgf: Path) -> None:
        result, outcome = record.result, verdict(record)
        self._metrics.games_finished.labels(self.name, outcome, result.ending.value).inc()
        if is_safe := await self._household.store.flush():  # or else the next start fetches it again
            self._quotas.close(self._key(game_id))
        self._keeping.discard(game_id)
        fields: dict[str, object] = {
            "result": outcome,
            "reason": result.ending.value,
            "score": score_of(record),
        }
        fields |= {"annulled": record.annulled or None}
        log.info(
            "game finished",
            extra={**fields, "moves": len(record.game.moves), "sgf": sgf if is_safe else None},
        )
