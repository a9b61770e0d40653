"""One bot account on OGS: staying logged in, and routing the server's events."""

import asyncio
import logging
import math
import re
import time
from collections import deque
from dataclasses import dataclass
from typing import Any

import aiohttp

from gobot import __version__
from gobot.go.points import Move
from gobot.play.player import Decision
from gobot.servers.backoff import Backoff, read_retry_after
from gobot.servers.context import log_context
from gobot.servers.events import (
    Challenge,
    Classed,
    Counting,
    Event,
    Finished,
    Joined,
    Listener,
    Person,
    Ready,
    Refusal,
    Turn,
)
from gobot.servers.ogs import payloads, terms, translate
from gobot.servers.ogs.frames import MAX_FRAME_BYTES, MalformedError, Message
from gobot.servers.ogs.link import Link, LinkError
from gobot.servers.ogs.lobby import Lobby
from gobot.servers.ogs.login import Login
from gobot.servers.ogs.patience import Patience
from gobot.servers.ogs.payloads import parse
from gobot.servers.ogs.rest import Rest, RestError
from gobot.servers.ogs.sitting import Sitting
from gobot.servers.ogs.table import Table
from gobot.settings.model import OgsAccount, Settings
from gobot.settings.policy import SPEEDS

log = logging.getLogger(__name__)

REMEMBERED = 1000  # finished games, of which the server may tell us again

_GAME_EVENT = re.compile(r"game/([0-9]{1,18})/(.+)")


@dataclass(frozen=True)
class _Visit:
    """What lasts as long as one link."""

    link: Link
    me: payloads.User
    tasks: asyncio.TaskGroup


class OgsClient:
    """A `Server` and a `Commentator`. `settings` are the account's own."""

    _tell: Listener

    def __init__(
        self,
        account: OgsAccount,
        settings: Settings,
        patience: Patience | None = None,
        *,
        key_has_worked: bool = False,
    ) -> None:
        self._account = account
        self._settings = settings
        self._patience = patience or Patience()
        self._login = Login(account, self._patience, has_worked=key_has_worked)
        self._logged_in_at = math.inf
        self._lobby = Lobby()
        self._visit: _Visit | None = None
        self._tables: dict[int, Table] = {}
        self._finished: deque[int] = deque(maxlen=REMEMBERED)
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
                self._logged_in_at = math.inf
                error = await self._hold_link(http)
                if time.monotonic() - self._logged_in_at > patience.steady:
                    backoff.reset()
                if self._login.is_refused():
                    least, cause = patience.relogin, "the server refuses a key that it took before"
                elif isinstance(error, aiohttp.ClientResponseError):
                    least = read_retry_after(error.headers or {}, patience.relogin)
                    cause = f"HTTP status {error.status} came in place of a websocket"
                else:
                    least, cause = 0, str(error) or type(error).__name__
                delay = backoff.next(at_least=least)
                log.warning("not connected", extra={"cause": cause, "retry_in": round(delay, 1)})
                await asyncio.sleep(delay)

    async def accept(self, challenge: Challenge) -> None:
        game_id = int(challenge.game_id)
        try:
            await self._lobby.rest.accept(challenge.id)
        except RestError as error:
            if game_id not in self._tables:  # or else it did start, and only the answer was lost
                log.warning("could not accept a challenge", extra={"cause": str(error)})
                await self._lobby.decline(challenge.id, {"message": "Sorry, the game could not be started."})
        else:
            self._join(game_id, challenge.challenger)

    async def decline(self, challenge: Challenge, refusal: Refusal) -> None:
        await self._lobby.decline(challenge.id, terms.write_refusal(challenge, refusal))

    def comment(self, turn: Turn, decision: Decision) -> None:
        if sitting := self._sitting(turn.game_id):
            sitting.comment(turn, decision)

    def play(self, turn: Turn, move: Move) -> None:
        if sitting := self._sitting(turn.game_id):
            sitting.play(turn, move)

    def mark_dead(self, counting: Counting, stones: frozenset[Move]) -> None:
        if sitting := self._sitting(counting.game_id):
            sitting.mark_dead(counting, stones)

    def _sitting(self, game_id: str) -> Sitting | None:
        table = self._tables.get(int(game_id))
        return table.sitting if table else None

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
        if not isinstance(cause, LinkError | aiohttp.ClientError | OSError):
            log.error("reconnecting after a bug", exc_info=cause)
        return cause

    async def _serve(self, link: Link, http: aiohttp.ClientSession) -> None:
        account, me = self._account, await self._login.attempt(link)
        log.info("logged in", extra={"url": account.url, "username": me.username})
        self._logged_in_at = time.monotonic()
        self._lobby.open(link, Rest(http, account.url, account.api_key, me.id, self._patience))
        async with asyncio.TaskGroup() as tasks:
            self._visit = visit = _Visit(link, me, tasks)
            try:
                offered = self._settings.challenges.and_also(self._settings.all_accounts)
                link.send("bot/config", terms.write_config(me, offered))
                self._status = None
                self._send_status()
                for game_id in self._tables:  # those that ended meanwhile too, for their results
                    tasks.create_task(self._follow(visit, game_id))
                tasks.create_task(self._take_challenges(link))
                while True:
                    self._receive(visit, await link.events.get())
            finally:
                self._visit = None

    async def _take_challenges(self, link: Link) -> None:
        # Stored challenges may come before the games under way, which count against the limits.
        await link.round_trip()
        await asyncio.sleep(self._patience.settle)
        self._tell(Ready())
        await self._lobby.pass_on(self._tell)

    def _receive(self, visit: _Visit, event: Message | MalformedError) -> None:
        try:
            if isinstance(event, MalformedError):
                raise event
            if game_event := _GAME_EVENT.fullmatch(event.name):
                if table := self._tables.get(int(game_event[1])):
                    table.deliver(game_event[2], event.data)
            elif event.name == "active_game":
                self._on_active_game(visit, parse(payloads.ActiveGame, event.data))
            elif event.name == "notification":
                self._on_notification(visit, event.data)
            elif event.name == "ERROR":
                log.warning("the server reports an error", extra={"error": event.data})
        except MalformedError as error:
            log.warning("malformed message", extra={"cause": str(error)})
            for table in self._tables.values():
                if table.sitting:
                    table.sitting.suspect_loss()

    def _on_notification(self, visit: _Visit, data: Any) -> None:
        notification = parse(payloads.Notification, data)
        if notification.type == "challenge" and notification.challenge_id is not None:
            self._lobby.receive(notification, data)
        elif notification.type != "delete":  # answering that one with a delete would never end
            if notification.type == "gameEnded" and (table := self._tables.get(notification.game_id or 0)):
                table.hear_of_end(translate.read_notified_result(notification))
            visit.link.send("notification/delete", {"notification_id": notification.id})

    # Games.

    def _on_active_game(self, visit: _Visit, summary: payloads.ActiveGame) -> None:
        table = self._tables.get(summary.id)
        if summary.phase == "finished":
            if table:
                table.hear_of_end()
        elif table is None:
            opponent = summary.white if summary.black.id == visit.me.id else summary.black
            self._join(summary.id, translate.read_person(opponent))
        elif table.sitting:
            table.sitting.compare(summary)

    def _join(self, game_id: int, opponent: Person) -> None:
        if game_id not in self._tables and game_id not in self._finished:
            self._tables[game_id] = Table(game_id, self._tell_of_game, self._patience, self._settings.conduct)
            self._tell(Joined(str(game_id), opponent))
            if self._visit:
                self._visit.tasks.create_task(self._follow(self._visit, game_id))

    async def _follow(self, visit: _Visit, game_id: int) -> None:
        with log_context(game=str(game_id)):
            finished = await self._tables[game_id].follow(visit.link, visit.me.id)
        del self._tables[game_id]
        if finished.record:
            self._finished.append(game_id)
        self._tell_of_game(finished)

    def _tell_of_game(self, event: Event) -> None:
        if isinstance(event, Classed | Finished):
            self._send_status()
        self._tell(event)

    def _send_status(self) -> None:
        """Paused games are left out, as the official bridge leaves them out."""
        states = [table.state for table in self._tables.values()]
        speeds = [state.speed for state in states if state and not state.clock.paused]
        status = {f"ongoing_{speed}_count": speeds.count(speed) for speed in SPEEDS}
        if self._visit and status != self._status:
            self._status = status
            self._visit.link.send("bot/status", status)
