"""One account at work: it answers challenges, and gives each game a task and a player of its own."""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from gobot.daemon.accounts.annulments import watch_annulments
from gobot.daemon.accounts.game_task import GameEnvironment, GameTask
from gobot.daemon.accounts.spec import AccountSpec
from gobot.daemon.admission.controller import AdmissionController
from gobot.daemon.admission.quotas import Key, Reservation
from gobot.daemon.services import Services
from gobot.daemon.views import AccountView, ChallengeView, RecentResult
from gobot.go.points import Color
from gobot.go.result import Ending
from gobot.logs.context import log_context
from gobot.records.writing import outcome_of, score_of
from gobot.servers.events import (
    AnnulmentSource,
    Challenge,
    Chatter,
    ConnectionState,
    Event,
    Finished,
    FinishedGame,
    Joined,
    LoginError,
    Person,
    Ready,
    Server,
    SpeedKnown,
)
from gobot.servers.kgs.commands import SETUP_TIMEOUT

log = logging.getLogger(__name__)

RECENT_CHALLENGES = 100


class Account:
    """`settings` are the account's own, and `challenges` has the latest that it answered, newest first."""

    def __init__(
        self,
        spec: AccountSpec,
        server: Server,
        services: Services,
        admission: AdmissionController,
        on_login: Callable[[], None] | None = None,
    ) -> None:
        self.spec, self.name, self.server = spec, spec.name, server
        self.settings = services.settings.for_account(spec.entry)
        self.games: dict[str, GameTask] = {}  # the running ones
        self.challenges: deque[ChallengeView] = deque(maxlen=RECENT_CHALLENGES)
        self.login_error: LoginError | None = None
        self._site = spec.entry.site
        self._environment = GameEnvironment(
            self.name,
            spec.records_site or self._site,
            spec.practice,
            server,
            services,
            spec.entry.kind == "kgs",
        )
        self._services, self._admission = services, admission
        self._metrics, self._quotas = services.metrics, admission.quotas
        self._on_login = on_login
        self._has_logged_in = self._stopped = False
        self._accepted_until = math.inf  # when it last stopped taking new games
        self._accepting: set[str] = set()  # the games that have yet to be joined
        self._saving: set[str] = set()  # the games that are over, and on their way to the disk
        self._tasks: set[asyncio.Task[None]] = set()
        services.metrics.add_account(self.name)
        self._refresh_past_games()

    async def run(self) -> None:
        """Play until cancelled or the server's client has done, or raise LoginError."""
        with log_context(account=self.name):
            watcher = asyncio.create_task(self._watch_annulments())
            try:
                await self.server.run(self._on_event)
                await self.wait_until_idle()
            except LoginError as error:
                self.login_error = error
                raise
            finally:
                watcher.cancel()
                self._stopped = True
                self.games.clear()
                self._saving.clear()
                for task in self._tasks:
                    task.cancel()
                await self.wait_until_idle()

    async def wait_until_idle(self) -> None:
        """Return once every game is over and recorded."""
        while self._tasks:
            await asyncio.wait(self._tasks)

    def has_games(self) -> bool:
        """Return whether it has a running game, or had one at the last stop that may still be running."""
        own = (
            one for one in self._quotas.reservations() if (one.site, one.account) == (self._site, self.name)
        )
        return bool(self.games) or any(reservation.running for reservation in own)

    def is_idle(self) -> bool:
        """Return whether it could be stopped without leaving a game unplayed or unrecorded."""
        # CGOS pairs whoever is connected, and KGS's bridge may have accepted a game that has yet to begin.
        kind, is_connected = self.spec.entry.kind, self.state is ConnectionState.CONNECTED
        was_accepting = time.monotonic() - self._accepted_until < SETUP_TIMEOUT
        may_get_game = is_connected and (kind == "cgos" or (kind == "kgs" and was_accepting))
        return self._stopped or not (self._tasks or self.has_games() or may_get_game)

    def live_games(self) -> int:
        """Return how many games a stop should wait for: not correspondence, nor invited ones."""
        playing = sum(
            game.speed != "correspondence" and not game.chosen_level for game in self.games.values()
        )
        return len(self._accepting) + playing + len(self._saving)

    @property
    def state(self) -> ConnectionState:
        return ConnectionState.STOPPED if self._stopped else self.server.presence.state

    def view(self) -> AccountView:
        presence, settings = self.server.presence, self.settings
        network = self._services.engine_service.network_for(settings.strength, settings.time)
        return AccountView(
            self.name,
            self.spec.entry.kind,
            self._site,
            self.spec.practice,
            self.state,
            presence.username,
            presence.rating,
            len(self.games),
            self._admission.is_draining(self.name),
            self.name in self._admission.retiring,
            network.name if network else None,
        )

    def reconfigure(self) -> None:
        """Take up a change in the settings, in `spec` or in `unavailable_reason`, and tell the server."""
        self.settings = self._services.settings.for_account(self.spec.entry)
        advertised = self._admission.capacity.advertised(self.settings)
        accepting = not self.unavailable_reason()
        self._accepted_until = math.inf if accepting else min(self._accepted_until, time.monotonic())
        self.server.reconfigure(advertised, accepting=accepting)

    def unavailable_reason(self) -> str | None:
        """Return why the account takes no new games until the operator acts, or None."""
        return self._admission.unavailable_reason(self.spec, self.settings)

    def _refresh_past_games(self) -> None:
        for tracker in (self._services.ranks, self._services.losses):
            tracker.refresh(self.name, practice=self.spec.practice)

    async def _watch_annulments(self) -> None:
        if isinstance(self.server, AnnulmentSource):
            site, services = self.spec.records_site or self._site, self._services
            await watch_annulments(
                self.server,
                services.store,
                site,
                self.name,
                services.timeouts.annulments,
                self._refresh_past_games,
            )

    def _on_event(self, event: Event) -> None:
        match event:
            case Ready():
                self._on_ready()
            case Challenge():
                self._on_challenge(event)
            case Joined(game_id, opponent, recalled):
                is_resumed = game_id not in self._accepting and not recalled
                self._accepting.discard(game_id)
                if not recalled:
                    self._note_player(game_id, opponent)
                    self._quotas.reserve(self._reservation(game_id, opponent))
                game = self.games[game_id] = GameTask(
                    event, self._environment, self.settings, self.spec.invitations.get(opponent.id)
                )
                self._start(game_id, self._play(game))
                if is_resumed:
                    self._start(game_id, game.load_earlier_moves())
            case SpeedKnown(game_id, speed):
                if (game := self.games[game_id]).speed != speed:
                    game.speed = speed
                    self._quotas.reserve(self._reservation(game_id, game.opponent, speed))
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
        """Fetch the games that ended while we were stopped. The records have only those that we moved in."""
        recorders = {
            recorder.game_id: recorder for recorder in self._services.store.unfinished(self._site, self.name)
        }
        opponents = {
            one.game: Person(one.player, "") for one in self._quotas.unrecorded(self._site, self.name)
        }
        opponents |= {recorder.game_id: recorder.opponent for recorder in recorders.values()}
        for game_id, opponent in opponents.items():
            if game_id not in self.games and not self.server.recall(game_id, opponent):
                log.info("the server has no record of a game", extra={"game": game_id})
                self._quotas.close(self._key(game_id))
                if game_id in recorders:
                    recorders[game_id].abandon()

    def _note_player(self, game_id: str, player: Person) -> None:
        blocks = self._admission.blocks
        if self.spec.screens_players and blocks.see(self._site, player):
            self._start(game_id, blocks.save_holders())

    def _key(self, game_id: str) -> Key:
        return self._site, self.name, game_id

    def _reservation(self, game_id: str, opponent: Person, speed: str = "") -> Reservation:
        return Reservation(*self._key(game_id), opponent.id, speed, self._quotas.now())

    def _on_challenge(self, challenge: Challenge) -> None:
        if challenge.game_id in self.games:  # a stale copy of one that we accepted before a restart
            return
        self._note_player(challenge.game_id, challenge.challenger)
        if self._admission.must_wait(self.spec, self.settings):
            self._start(challenge.game_id, self._answer_once_loaded(challenge))
            return
        wanted = self._reservation(challenge.game_id, challenge.challenger, challenge.speed)
        refusal = self._admission.judge(self.spec, self.settings, challenge, wanted)
        self.challenges.appendleft(ChallengeView(time.time(), challenge, refusal))
        fields = {
            "game": challenge.game_id,
            "opponent": challenge.challenger.name,
            "board": f"{challenge.width}x{challenge.height}",
            "speed": challenge.speed,
            "ranked": challenge.ranked,
        }
        if refusal:
            log.info("declining a challenge", extra={**fields, "cause": refusal.cause or refusal.message})
            self._metrics.challenged(self.name, "declined", refusal.reason)
            self._start(challenge.game_id, self.server.decline(challenge, refusal))
        else:
            log.info("accepting a challenge", extra=fields)
            self._quotas.reserve(wanted)
            self._accepting.add(challenge.game_id)
            self._start(challenge.game_id, self._accept(challenge))

    async def _answer_once_loaded(self, challenge: Challenge) -> None:
        """Answer once the engine has loaded. A challenger would rather wait seconds than be declined."""
        await self._services.engine_service.until_loaded(self.settings)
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
            self._saving.add(game.id)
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
        result, outcome = record.result, outcome_of(record)
        self._metrics.games_finished.labels(self.name, outcome, result.ending.value).inc()
        if is_safe := await self._services.store.flush():  # or else the next start fetches it again
            self._quotas.close(self._key(game_id))
        opponent = record.white if record.color is Color.BLACK else record.black
        for listener in self._services.result_listeners:
            listener(RecentResult(self.name, game_id, opponent, outcome, result.ending))
        self._saving.discard(game_id)
        self._refresh_past_games()
        if is_safe and self.settings.conduct.review and isinstance(self.server, Chatter):
            self._start(
                game_id, self._services.reviews.tell_opponent(self.name, game_id, record, self.server)
            )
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
