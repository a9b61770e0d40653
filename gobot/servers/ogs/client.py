"""One bot account on OGS: staying logged in, and routing the server's events."""

import asyncio
import logging
import re
import time
from collections import deque
from dataclasses import dataclass
from typing import Any

import aiohttp

from gobot import __version__
from gobot.go.points import Move
from gobot.servers.backoff import Backoff
from gobot.servers.context import log_context
from gobot.servers.events import (
    Challenge,
    Counting,
    Event,
    Joined,
    Listener,
    LoginError,
    Person,
    Refusal,
    Turn,
)
from gobot.servers.ogs import payloads, translate
from gobot.servers.ogs.frames import MAX_FRAME_BYTES, MalformedError, Message
from gobot.servers.ogs.link import Link, LinkError
from gobot.servers.ogs.patience import Patience
from gobot.servers.ogs.payloads import parse
from gobot.servers.ogs.rest import Rest, RestError
from gobot.servers.ogs.table import Table
from gobot.settings.model import ChallengeSettings, OgsAccount

log = logging.getLogger(__name__)

REMEMBERED = 1000  # challenges and finished games, of which the server may tell us again

_GAME_EVENT = re.compile(r"game/([0-9]{1,18})/(.+)")


class _KeyRefusedError(Exception):
    pass


@dataclass(frozen=True)
class _Login:
    """What lasts as long as one link."""

    link: Link
    me: payloads.User
    tasks: asyncio.TaskGroup
    challenges: asyncio.Queue[tuple[str, Challenge]]  # each with its notification's id


class OgsClient:
    """A `Server`."""

    _tell: Listener
    _rest: Rest  # from the first login on

    def __init__(
        self, account: OgsAccount, challenges: ChallengeSettings, patience: Patience | None = None
    ) -> None:
        self._account = account
        self._challenges = challenges
        self._patience = patience or Patience()
        self._login: _Login | None = None
        self._key_has_worked = False
        self._tables: dict[int, Table] = {}
        self._finished: deque[int] = deque(maxlen=REMEMBERED)
        self._notifications: dict[str, str] = {}  # of the challenges that we have passed on, by challenge
        self._status: dict[str, int] | None = None

    async def run(self, tell: Listener) -> None:
        self._tell = tell
        patience = self._patience
        backoff = Backoff(patience.retry, patience.longest_retry)
        async with aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(total=patience.request),
            headers={"User-Agent": f"gobot/{__version__}"},
        ) as http:
            while True:
                opened = time.monotonic()
                error = await self._hold_link(http)
                if time.monotonic() - opened > patience.silence:
                    backoff.reset()
                if not isinstance(error, _KeyRefusedError):
                    delay, cause = backoff.next(), str(error) or type(error).__name__
                elif self._key_has_worked:
                    delay, cause = patience.relogin, "the server refuses a key that it took before"
                else:
                    raise LoginError(
                        f"{self._account.url} refuses the api_key of account {self._account.name}; check "
                        "that the key is from that site and that the account is flagged as a bot"
                    )
                log.warning("not connected", extra={"cause": cause, "retry_in": round(delay, 1)})
                await asyncio.sleep(delay)

    async def accept(self, challenge: Challenge) -> None:
        try:
            await self._rest.accept(challenge.id)
        except RestError as error:
            log.warning("could not accept a challenge", extra={"cause": str(error)})
            await self._decline(challenge.id, {"message": "Sorry, the game could not be started."})
        else:
            self._join(int(challenge.game_id), challenge.challenger)

    async def decline(self, challenge: Challenge, refusal: Refusal) -> None:
        await self._decline(challenge.id, translate.write_refusal(challenge, refusal))

    def play(self, turn: Turn, move: Move) -> None:
        if (table := self._tables.get(int(turn.game_id))) and table.sitting:
            table.sitting.play(turn, move)

    def mark_dead(self, counting: Counting, stones: frozenset[Move]) -> None:
        if (table := self._tables.get(int(counting.game_id))) and table.sitting:
            table.sitting.mark_dead(counting, stones)

    # The link.

    async def _hold_link(self, http: aiohttp.ClientSession) -> BaseException:
        """Connect, log in and serve. Returns what put an end to that."""
        url = self._account.url.replace("http", "ws", 1) + "/"
        timeout = aiohttp.ClientWSTimeout(ws_close=1)
        try:
            async with (
                http.ws_connect(url, max_msg_size=MAX_FRAME_BYTES, timeout=timeout) as socket,
                asyncio.TaskGroup() as tasks,
            ):
                link = Link(socket, self._patience)
                tasks.create_task(link.run())
                tasks.create_task(self._serve(link, http))
        except Exception as error:
            cause: BaseException = error
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        if not isinstance(cause, LinkError | _KeyRefusedError | aiohttp.ClientError | OSError):
            log.error("reconnecting after a bug", exc_info=cause)
        return cause

    async def _authenticate(self, link: Link) -> payloads.User:
        key = self._account.api_key.get_secret_value()
        async with asyncio.timeout(self._patience.request):
            await link.round_trip()  # no clock can be read before the drift is known
            reply = await link.request(
                "authenticate",
                {"jwt": "", "bot_apikey": key, "client": "gobot", "client_version": __version__},
            )
        try:
            me = parse(payloads.User, reply.data)
        except MalformedError:
            raise _KeyRefusedError from None
        if me.id <= 0:  # a guest
            raise _KeyRefusedError
        return me

    async def _serve(self, link: Link, http: aiohttp.ClientSession) -> None:
        me = await self._authenticate(link)
        log.info("logged in", extra={"url": self._account.url, "username": me.username})
        self._key_has_worked = True
        self._rest = Rest(http, self._account.url, self._account.api_key, me.id, self._patience)
        async with asyncio.TaskGroup() as tasks:
            self._login = login = _Login(link, me, tasks, asyncio.Queue())
            try:
                link.send("bot/config", translate.write_config(me, self._challenges))
                self._status = None
                self._send_status()
                for game_id in self._tables:  # those that ended meanwhile too, for their results
                    tasks.create_task(self._follow(login, game_id))
                tasks.create_task(self._pass_on_challenges(login))
                while True:
                    self._receive(login, await link.events.get())
            finally:
                self._login = None

    def _receive(self, login: _Login, event: Message | MalformedError) -> None:
        try:
            if isinstance(event, MalformedError):
                raise event
            if game_event := _GAME_EVENT.fullmatch(event.name):
                if table := self._tables.get(int(game_event[1])):
                    table.deliver(game_event[2], event.data)
            elif event.name == "active_game":
                self._on_active_game(login, parse(payloads.ActiveGame, event.data))
            elif event.name == "notification":
                self._on_notification(login, event.data)
            elif event.name == "ERROR":
                log.warning("the server reports an error", extra={"error": event.data})
        except MalformedError as error:
            log.warning("malformed message", extra={"cause": str(error)})
            for table in self._tables.values():
                if table.sitting:
                    table.sitting.suspect_loss()

    # Notifications and challenges.

    def _on_notification(self, login: _Login, data: Any) -> None:
        notification = parse(payloads.Notification, data)
        if notification.type == "challenge" and notification.challenge_id is not None:
            try:
                challenge = translate.read_challenge(parse(payloads.ChallengeData, data))
            except MalformedError as error:
                log.warning("unreadable challenge declined", extra={"cause": str(error)})
                challenge_id = str(notification.challenge_id)
                self._remember(challenge_id, notification.id)
                login.tasks.create_task(
                    self._decline(challenge_id, {"message": "I cannot read these settings."})
                )
            else:
                login.challenges.put_nowait((notification.id, challenge))
        elif notification.type != "delete":  # answering that one with a delete would never end
            if notification.type == "gameEnded" and (table := self._tables.get(notification.game_id or 0)):
                table.hear_of_end(translate.read_notified_result(notification))
            login.link.send("notification/delete", {"notification_id": notification.id})

    async def _pass_on_challenges(self, login: _Login) -> None:
        # Stored challenges may come before the games under way, which count against the limits.
        await asyncio.sleep(self._patience.settle)
        while True:
            notification_id, challenge = await login.challenges.get()
            if challenge.id not in self._notifications:
                self._remember(challenge.id, notification_id)
                self._tell(challenge)

    def _remember(self, challenge_id: str, notification_id: str) -> None:
        self._notifications[challenge_id] = notification_id
        if len(self._notifications) > REMEMBERED:
            del self._notifications[next(iter(self._notifications))]

    async def _decline(self, challenge_id: str, reason: dict[str, Any]) -> None:
        try:
            await self._rest.decline(challenge_id, reason)
        except RestError as error:
            log.warning("could not decline a challenge", extra={"cause": str(error)})
            # Left alone, the notification of a challenge that is gone comes back at every login.
            if (notification_id := self._notifications.get(challenge_id)) and self._login:
                self._login.link.send("notification/delete", {"notification_id": notification_id})

    # Games.

    def _on_active_game(self, login: _Login, summary: payloads.ActiveGame) -> None:
        table = self._tables.get(summary.id)
        if summary.phase == "finished":
            if table:
                table.hear_of_end()
        elif table is None:
            opponent = summary.white if summary.black.id == login.me.id else summary.black
            self._join(summary.id, translate.read_person(opponent))
        elif table.sitting:
            table.sitting.compare(summary)

    def _join(self, game_id: int, opponent: Person) -> None:
        if game_id not in self._tables and game_id not in self._finished:
            self._tables[game_id] = Table(game_id, self._tell_of_game, self._patience)
            self._tell(Joined(str(game_id), opponent))
            if self._login:
                self._login.tasks.create_task(self._follow(self._login, game_id))

    async def _follow(self, login: _Login, game_id: int) -> None:
        with log_context(game=str(game_id)):
            finished = await self._tables[game_id].follow(login.link, login.me.id)
        del self._tables[game_id]
        if finished.record:
            self._finished.append(game_id)
        self._tell_of_game(finished)

    def _tell_of_game(self, event: Event) -> None:
        self._send_status()
        self._tell(event)

    def _send_status(self) -> None:
        speeds = [table.speed for table in self._tables.values()]
        status = {f"ongoing_{speed}_count": speeds.count(speed) for speed in translate.SPEEDS}
        if self._login and status != self._status:
            self._status = status
            self._login.link.send("bot/status", status)
