"""One bot account on OGS: staying logged in, and routing the server's events."""

import asyncio
import itertools
import logging
import math
import re
from dataclasses import dataclass, field, replace
from typing import Any

import aiohttp

from gobot import __version__
from gobot.errors import InputError
from gobot.go.points import Move
from gobot.play.player import Decision
from gobot.servers.backoff import Backoff, read_retry_after
from gobot.servers.events import (
    Challenge,
    ConnectionState,
    Counting,
    Event,
    Finished,
    GameSnapshot,
    Listener,
    Person,
    Presence,
    Ready,
    Refusal,
    SpeedKnown,
    Turn,
)
from gobot.servers.ogs.game.follower import GameFollower
from gobot.servers.ogs.game.roster import GameRoster
from gobot.servers.ogs.game.urgency import urgency
from gobot.servers.ogs.lobby import terms
from gobot.servers.ogs.lobby.challenges import OgsLobby
from gobot.servers.ogs.login import Login
from gobot.servers.ogs.timeouts import OgsTimeouts
from gobot.servers.ogs.transcript.entries import Recorder, discard
from gobot.servers.ogs.wire import payloads, translate
from gobot.servers.ogs.wire.frames import MAX_FRAME_BYTES, MalformedFrameError, Message
from gobot.servers.ogs.wire.link import OgsLink, OgsLinkError
from gobot.servers.ogs.wire.payloads import parse
from gobot.servers.ogs.wire.rest import Rest, RestError
from gobot.servers.player_lists import terms_for
from gobot.settings.model import OgsAccount, Settings
from gobot.settings.policy import SPEEDS

log = logging.getLogger(__name__)

EVENT_BATCH = 16  # events
JOIN_BATCH = 25  # games; batches keep a live game's events from queueing behind hundreds of others

_GAME_EVENT = re.compile(r"game/([0-9]{1,18})/(.+)")


@dataclass(frozen=True)
class _Connection:
    """The state of one logged-in websocket connection."""

    link: OgsLink
    me: payloads.User
    tasks: asyncio.TaskGroup
    summaries: dict[int, payloads.ActiveGame] = field(default_factory=dict)  # of the games at login
    # Once this is set, games are joined as they come.
    resumed: asyncio.Event = field(default_factory=asyncio.Event)
    recalled: asyncio.Queue[GameFollower] = field(default_factory=asyncio.Queue)


class OgsClient:
    """A `Server`, a `Commentator`, a `Chatter` and an `AnnulmentSource`. `settings` are the account's own."""

    _emit: Listener

    def __init__(
        self,
        account: OgsAccount,
        settings: Settings,
        timeouts: OgsTimeouts | None = None,
        *,
        key_has_worked: bool = False,
        record: Recorder = discard,
        connector: aiohttp.BaseConnector | None = None,
    ) -> None:
        self._record, self._connector = record, connector
        self._account = account
        self._settings = settings
        self._timeouts = timeouts or OgsTimeouts()
        self._login = Login(account, self._timeouts, has_worked=key_has_worked)
        self._logged_in_at = math.inf
        self._lobby = OgsLobby()
        self._connection: _Connection | None = None
        self._games = GameRoster(self._emit_game_event, self._timeouts, record)
        self._status: dict[str, int] | None = None
        self._accepting = True
        self._presence = Presence()
        self._last_link: OgsLink | None = None  # it still knows the server's time

    @property
    def presence(self) -> Presence:
        return (
            replace(self._presence, state=ConnectionState.CONNECTED) if self._connection else self._presence
        )

    async def run(self, emit: Listener) -> None:
        self._emit = emit
        self._record("started")
        self._record_settings()
        timeouts = self._timeouts
        backoff = Backoff(timeouts.retry, timeouts.longest_retry)
        async with aiohttp.ClientSession(
            connector=self._connector,
            timeout=aiohttp.ClientTimeout(total=timeouts.request),
            headers={"User-Agent": f"gobot/{__version__}"},
        ) as http:
            while True:
                self._logged_in_at = math.inf
                error = await self._run_connection(http)
                if asyncio.get_running_loop().time() - self._logged_in_at > timeouts.steady:
                    backoff.reset()
                if self._login.is_refused():
                    least, cause = timeouts.relogin, "the server refuses a key that it took before"
                elif isinstance(error, aiohttp.ClientResponseError):
                    least = read_retry_after(error.headers or {}, timeouts.relogin)
                    cause = f"HTTP status {error.status} came in place of a websocket"
                else:
                    least, cause = 0, str(error) or type(error).__name__
                delay = backoff.next(at_least=least)
                log.warning("not connected", extra={"cause": cause, "retry_in": round(delay, 1)})
                await asyncio.sleep(delay)

    async def accept(self, challenge: Challenge) -> None:
        self._record("accept", {"challenge": challenge.id})
        game_id = int(challenge.game_id)
        if challenge.handicap is None:
            limit = terms_for(challenge.challenger, self._settings.challenges).handicap_limit(
                ranked=challenge.ranked
            )
            self._games.limit_handicap(game_id, limit)
        try:
            await self._lobby.rest.accept(challenge.id)
        except RestError as error:
            if not self._games.follower(game_id):  # or else it did start, and only the answer was lost
                log.warning("could not accept a challenge", extra={"cause": str(error)})
                await self._lobby.decline(challenge.id, {"message": "Sorry, the game could not be started."})
        else:
            self._join(game_id, challenge.challenger)

    async def decline(self, challenge: Challenge, refusal: Refusal) -> None:
        self._record("decline", {"challenge": challenge.id, "message": refusal.message})
        await self._lobby.decline(challenge.id, terms.write_refusal(challenge, refusal))

    def comment(self, turn: Turn, decision: Decision) -> None:
        if session := self._games.session(turn.game_id):
            session.comment(turn, decision)

    def play(self, turn: Turn, move: Move) -> None:
        if session := self._games.session(turn.game_id):
            session.play(turn, move)

    def mark_dead(self, counting: Counting, stones: frozenset[Move]) -> None:
        if session := self._games.session(counting.game_id):
            session.mark_dead(counting, stones)

    def snapshot_of(self, game_id: str) -> GameSnapshot | None:
        follower = self._games.follower(int(game_id))
        return follower.game_snapshot(self._last_link.server_time()) if follower and self._last_link else None

    def reconfigure(self, settings: Settings, *, accepting: bool) -> None:
        self._settings, self._accepting = settings, accepting
        self._record_settings()
        if self._connection:
            self._send_config(self._connection)

    def recall(self, game_id: str, opponent: Person) -> bool:
        if not re.fullmatch(r"[0-9]{1,18}", game_id):
            return False
        self._record("recall", {"game": game_id, "opponent": opponent.id})
        follower = self._games.add(int(game_id), opponent, self._settings.conduct, recalled=True)
        if follower and self._connection:
            self._connection.recalled.put_nowait(follower)
        return True

    def resign(self, game_id: str) -> None:
        if session := self._games.session(game_id):
            self._record("resign", {"game": game_id})
            session.resign()

    def resync(self, game_id: str) -> None:
        if not self._connection:
            raise InputError("the account is not connected; every game is resynchronised at its next login")
        if session := self._games.session(game_id):  # or else it is about to be joined afresh
            self._record("resync", {"game": game_id})
            session.request_resync("the operator asked for it")

    async def is_annulled(self, game_id: str) -> bool | None:
        if not (self._connection and re.fullmatch(r"[0-9]{1,18}", game_id)):
            return None
        return await self._lobby.rest.is_annulled(int(game_id))

    def say(self, game_id: str, text: str, move_number: int) -> bool:
        if self._connection:
            line = {"game_id": int(game_id), "type": "main", "move_number": move_number, "body": text}
            self._connection.link.send("game/chat", line)
        return self._connection is not None

    def _record_settings(self) -> None:
        """Record the settings that the client acts on. Whom the operator allows or blocks is left out."""
        challenges = self._settings.challenges.model_dump(
            mode="json", exclude_unset=True, exclude={"allow", "block"}
        )
        conduct = self._settings.conduct.model_dump(mode="json", exclude_unset=True)
        self._record(
            "configured", {"challenges": challenges, "conduct": conduct, "accepting": self._accepting}
        )

    # The link.

    async def _run_connection(self, http: aiohttp.ClientSession) -> BaseException:
        """Connect, log in and serve. Return the exception that ended the connection."""
        url = self._account.url.replace("http", "ws", 1) + "/"
        timeout, link = aiohttp.ClientWSTimeout(ws_close=1), None
        try:
            async with (
                http.ws_connect(url, max_msg_size=MAX_FRAME_BYTES, timeout=timeout) as socket,
                asyncio.TaskGroup() as tasks,
            ):
                link = OgsLink(socket, self._timeouts, self._record)
                self._record("opened")
                tasks.create_task(link.run())
                tasks.create_task(self._serve(link, http))
        except Exception as error:
            cause: BaseException = error
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        if not isinstance(cause, OgsLinkError | aiohttp.ClientError | OSError):
            log.error("reconnecting after a bug", exc_info=cause)
        self._record("closed" if link else "failed", {"cause": str(cause) or type(cause).__name__})
        return cause

    async def _serve(self, link: OgsLink, http: aiohttp.ClientSession) -> None:
        account, me = self._account, await self._login.attempt(link)
        log.info("logged in", extra={"url": account.url, "username": me.username})
        self._logged_in_at, self._last_link = asyncio.get_running_loop().time(), link
        self._presence = replace(self._presence, username=translate.read_person(me).name)
        self._lobby.open(link, Rest(http, account.url, account.api_key, me.id, self._timeouts, self._record))
        async with asyncio.TaskGroup() as tasks:
            self._connection = connection = _Connection(link, me, tasks)
            try:
                self._send_config(connection)
                self._status = None
                self._send_status()
                tasks.create_task(self._resume(connection))
                tasks.create_task(self._take_challenges(connection))
                await self._take_events(connection)
            finally:
                self._connection = None

    async def _take_events(self, connection: _Connection) -> None:
        """Dispatch the server's events.

        Hundreds may be queued, so yield to the loop after each batch, and after gamedata, which replays a
        game.
        """
        for number in itertools.count(1):
            self._receive(connection, event := await connection.link.events.get())
            if number % EVENT_BATCH == 0 or (isinstance(event, Message) and event.name.endswith("/gamedata")):
                await asyncio.sleep(0)

    async def _resume(self, connection: _Connection) -> None:
        """Rejoin every game, the most urgent first, and then each game that is recalled.

        Those that ended meanwhile give their results.
        """
        await connection.link.catch_up()
        now = connection.link.server_time()
        urgencies = {
            follower: urgency(
                connection.summaries.pop(follower.id, None), follower.state, connection.me.id, now
            )
            for follower in self._games
        }
        connection.resumed.set()
        for number, follower in enumerate(sorted(urgencies, key=urgencies.__getitem__)):
            can_wait = urgencies.pop(follower).can_wait
            if number and number % JOIN_BATCH == 0:
                await (connection.link.catch_up() if can_wait else asyncio.sleep(0))
            self._start_following(connection, follower)
        for number in itertools.count(1):
            self._start_following(connection, await connection.recalled.get())
            if number % JOIN_BATCH == 0:
                await connection.link.catch_up()

    async def _take_challenges(self, connection: _Connection) -> None:
        # Stored challenges may come before the games under way, which count against the limits.
        await connection.resumed.wait()
        await asyncio.sleep(self._timeouts.settle)
        self._emit(Ready())
        await self._lobby.pass_on(self._games.emit_challenge)

    def _receive(self, connection: _Connection, event: Message | MalformedFrameError) -> None:
        try:
            if isinstance(event, MalformedFrameError):
                raise event
            if game_event := _GAME_EVENT.fullmatch(event.name):
                if follower := self._games.follower(int(game_event[1])):
                    follower.deliver(game_event[2], event.data)
            elif event.name == "active_game":
                self._on_active_game(connection, parse(payloads.ActiveGame, event.data))
            elif event.name == "notification":
                self._on_notification(connection, event.data)
            elif event.name == "ERROR":
                log.warning("the server reports an error", extra={"error": event.data})
        except MalformedFrameError as error:
            log.warning("malformed message", extra={"cause": str(error)})
            for follower in self._games:
                if follower.session:
                    follower.session.suspect_loss()

    def _on_notification(self, connection: _Connection, data: Any) -> None:
        notification = parse(payloads.Notification, data)
        if notification.type == "challenge" and notification.challenge_id is not None:
            self._lobby.receive(notification, data)
        elif notification.type != "delete":  # answering that one with a delete would never end
            if notification.type == "gameEnded" and notification.game_id is not None:
                self._games.note_game_ended(notification.game_id, notification)
            connection.link.send("notification/delete", {"notification_id": notification.id})

    # Games.

    def _on_active_game(self, connection: _Connection, summary: payloads.ActiveGame) -> None:
        follower = self._games.follower(summary.id)
        ours, theirs = summary.black, summary.white
        if ours.id != connection.me.id:
            ours, theirs = theirs, ours
        if rating := translate.read_rating(ours):
            self._presence = replace(self._presence, rating=rating)
        if not connection.resumed.is_set():
            connection.summaries[summary.id] = summary
        if summary.phase == "finished":
            if follower:
                follower.note_game_ended()
        elif follower is None:
            self._join(summary.id, translate.read_person(theirs))
        elif follower.session:
            follower.session.compare(summary)

    def _join(self, game_id: int, opponent: Person) -> None:
        follower = self._games.add(game_id, opponent, self._settings.conduct, recalled=False)
        if follower and self._connection and self._connection.resumed.is_set():
            self._start_following(self._connection, follower)

    def _start_following(self, connection: _Connection, follower: GameFollower) -> None:
        if self._games.follower(follower.id) is follower:
            follower.task = connection.tasks.create_task(
                self._games.follow(follower, connection.link, self._lobby.rest, connection.me.id)
            )

    def _emit_game_event(self, event: Event) -> None:
        if isinstance(event, SpeedKnown | Finished):
            self._send_status()
        self._emit(event)

    def _send_config(self, connection: _Connection) -> None:
        offered = self._settings.challenges.tightened_by(self._settings.all_accounts)
        engine = self._settings.conduct.engine_name
        connection.link.send(
            "bot/config", terms.write_config(connection.me, offered, accepting=self._accepting, engine=engine)
        )

    def _send_status(self) -> None:
        """Send the game counts if they have changed. Paused games are left out, as in the official bridge."""
        states = [follower.state for follower in self._games]
        speeds = [state.speed for state in states if state and not state.clock.paused]
        status = {f"ongoing_{speed}_count": speeds.count(speed) for speed in SPEEDS}
        if self._connection and status != self._status:
            self._status = status
            self._connection.link.send("bot/status", status)
