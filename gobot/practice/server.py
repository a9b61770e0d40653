"""An OGS for one bot, on a loopback port: the websocket, and the REST calls that answer challenges."""

import asyncio
import itertools
import secrets
import time
from collections import deque
from dataclasses import asdict
from typing import Any, Self

from aiohttp import WSMsgType, web
from pydantic import SecretStr

from gobot.errors import InputError
from gobot.play.player import Player
from gobot.practice import wire
from gobot.practice.connection import Connection
from gobot.practice.faults import Faults
from gobot.practice.offers import Offer
from gobot.practice.referee import BOT, Member, Referee
from gobot.practice.room import Room
from gobot.servers.ogs.frames import MalformedError, Message, Reply, decode
from gobot.settings.model import OgsAccount

MAX_REQUEST_BYTES = 64 << 10
KEPT_GAMES = 100  # finished ones, for a bot that was away when they ended
KEPT_COMMANDS = 2000
PACE = 0.1  # seconds for a sparring player's move; without it, two instant players would fill a core


class DeclinedError(Exception):
    """The bot's reason for declining a challenge."""


class PracticeServer:
    """An async context manager. Inside it, `account` is the one that can log in."""

    account: OgsAccount

    def __init__(self, pace: float = PACE) -> None:
        self.faults = Faults()
        self.rooms: dict[int, Room] = {}
        self.notifications: dict[str, wire.Data] = {}  # sent again at each login, until they are deleted
        self.heard: deque[Message] = deque(maxlen=KEPT_COMMANDS)
        self.bot_config: wire.Data = {}
        self.configured = asyncio.Event()
        self._pace = pace
        self._key = secrets.token_hex(16)
        self._epoch = time.time() - time.monotonic()
        self._numbers = itertools.count(1)
        self._connections: set[Connection] = set()
        self._answers: dict[int, asyncio.Future[None]] = {}
        self._finished: deque[int] = deque()
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        app.router.add_get("/", self._websocket)
        app.router.add_post(r"/api/v1/me/challenges/{number:[0-9]{1,18}}{accept:(/accept)?}", self._answer)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)

    async def __aenter__(self) -> Self:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.account = OgsAccount(kind="ogs", name="practice", api_key=SecretStr(self._key), url=url)
        return self

    async def __aexit__(self, *_: object) -> None:
        self.drop_links()
        await self._runner.cleanup()

    def now(self) -> float:
        return self._epoch + time.monotonic() + self.faults.drift

    async def host(self, offer: Offer, challenger: Member, sparring: Player) -> Referee:
        """Challenge the bot and play the game to its end, or raise DeclinedError."""
        number = next(self._numbers)
        challenge = wire.challenge(number, offer, challenger)
        self._answers[number] = asyncio.get_running_loop().create_future()
        self.notify(challenge)
        try:
            await self._answers[number]
        finally:
            del self._answers[number]
            self.notifications.pop(challenge["id"], None)
        referee = Referee(number, offer, challenger, self.now())
        self.rooms[number] = room = Room(referee, sparring, self._pace, self.publish, self.now, self.faults)
        self.publish("active_game", wire.active_game(referee))
        await room.run()
        self.notify(wire.game_ended(referee))
        self._finished.append(number)
        if len(self._finished) > KEPT_GAMES:
            del self.rooms[self._finished.popleft()]
        return referee

    def notify(self, notification: wire.Data) -> None:
        self.notifications[notification["id"]] = notification
        self.publish("notification", notification)

    def publish(self, event: str, data: Any) -> None:
        """A game's events go to the sockets that have joined it, and the others to all that are logged in."""
        game = int(event.split("/")[1]) if event.startswith("game/") else None
        for connection in self._connections:
            if connection.logged_in and (game is None or game in connection.games):
                connection.send(event, data)

    def drop_links(self) -> None:
        for connection in self._connections:
            connection.drop()

    async def _answer(self, request: web.Request) -> web.Response:
        if self.faults.rest_statuses:
            return web.Response(status=self.faults.rest_statuses.pop(0))
        try:
            body = dict(
                await (request.json() if request.content_type == "application/json" else request.post())
            )
        except (TypeError, ValueError):
            raise web.HTTPBadRequest(text="The body is neither a form nor a JSON object") from None
        if body.get("apikey") != self._key or str(body.get("bot_id")) != str(BOT.id):
            raise web.HTTPForbidden(text="Invalid credentials")
        answer = self._answers.get(int(request.match_info["number"]))
        if answer is None or answer.done():
            raise web.HTTPNotFound(text="Challenge does not exist")
        if request.match_info["accept"]:
            answer.set_result(None)
        elif body.get("delete"):
            answer.set_exception(DeclinedError(body.get("message")))
        else:
            raise web.HTTPBadRequest(text="Declining needs the field delete")
        return web.json_response({})

    async def _websocket(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(max_msg_size=MAX_REQUEST_BYTES)
        await socket.prepare(request)
        connection = Connection(request, socket, self.faults)
        self._connections.add(connection)
        writer = asyncio.create_task(connection.write())
        try:
            async for message in socket:
                if message.type is WSMsgType.TEXT:
                    self._receive(connection, message.data)
        finally:
            self._connections.remove(connection)
            writer.cancel()
        return socket

    def _receive(self, connection: Connection, text: str) -> None:
        try:
            command = decode(text)
            if isinstance(command, Reply) or not isinstance(command.data, dict):
                raise MalformedError("a command is a name and an object")
        except MalformedError as error:
            connection.send("ERROR", str(error))
            return
        self.heard.append(command)
        if command.name in self.faults.deaf_to:
            self.faults.deaf_to.remove(command.name)
            return
        try:
            data, failure = self._obey(connection, command.name, command.data), None
        except InputError as error:
            data, failure = None, {"code": "refused", "message": str(error)}
        if command.id is not None:
            connection.reply(Reply(command.id, data, failure))

    def _obey(self, connection: Connection, command: str, data: wire.Data) -> wire.Data | None:
        if command == "net/ping":
            connection.send(
                "net/pong", {"client": data.get("client"), "server": wire.milliseconds(self.now())}
            )
        elif command == "authenticate":
            return self._authenticate(connection, data)
        elif not connection.logged_in:
            raise InputError("authenticate first")
        elif command == "bot/config":
            self.bot_config = data
            self.configured.set()
        elif command == "notification/delete":
            self.notifications.pop(str(data.get("notification_id")), None)
        elif command.startswith("game/"):
            self._obey_in_game(connection, command.removeprefix("game/"), data)
        return None

    def _authenticate(self, connection: Connection, data: wire.Data) -> wire.Data | None:
        if self.faults.refuse_logins:
            self.faults.refuse_logins -= 1
            return None
        if data.get("bot_apikey") != self._key:
            return None
        connection.logged_in = True
        # The real order is unknown. This is the awkward one: challenges, then games, then the reply.
        for notification in self.notifications.values():
            connection.send("notification", notification)
        for room in self.rooms.values():
            if room.referee.phase != "finished":
                connection.send("active_game", wire.active_game(room.referee))
        return asdict(BOT)

    def _obey_in_game(self, connection: Connection, command: str, data: wire.Data) -> None:
        number = data.get("game_id")
        if not isinstance(number, int) or not (room := self.rooms.get(number)):
            raise InputError("there is no such game")
        if command == "connect":
            connection.games.add(number)
            connection.send(f"game/{number}/gamedata", wire.gamedata(room.referee))
            connection.send(f"game/{number}/clock", wire.clock(room.referee))
        elif command == "disconnect":
            connection.games.discard(number)
        else:
            room.obey(command, data)
