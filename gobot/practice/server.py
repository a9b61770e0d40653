"""A practice OGS server for one bot, on a loopback port: the websocket and the REST calls."""

import asyncio
import itertools
import secrets
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

from aiohttp import WSMsgType, web
from pydantic import SecretStr

from gobot.errors import InputError
from gobot.go.points import Move
from gobot.go.result import Forfeit, Result
from gobot.play.player import Player
from gobot.practice import wire
from gobot.practice.connection import PracticeConnection
from gobot.practice.faults import Faults, Rejection
from gobot.practice.offers import Offer
from gobot.practice.referee import BOT, Member, PracticeReferee
from gobot.practice.rest import ROUTE, ChallengeEndpoint, error_page
from gobot.practice.room import Room
from gobot.servers.ogs.wire.frames import MalformedFrameError, Message, Reply, decode
from gobot.settings.model import OgsAccount

MAX_REQUEST_BYTES = 64 << 10
KEPT_GAMES = 100  # finished ones, for a bot that was away when they ended
KEPT_COMMANDS = 2000
PACE = 0.1  # seconds for a sparring player's move; without it, two instant players would fill a core


class PracticeServer:
    """An async context manager. Inside it, `account` is the one that can log in."""

    account: OgsAccount

    def __init__(self, pace: float = PACE, kept_games: int = KEPT_GAMES, first_game: int = 1) -> None:
        self.faults = Faults()
        self.username = BOT.username  # of whoever logs in next
        self.rooms: dict[int, Room] = {}
        self.notifications: dict[str, wire.Data] = {}  # sent again at each login, until they are deleted
        self.heard: deque[Message] = deque(maxlen=KEPT_COMMANDS)
        self.bot_config: wire.Data = {}
        self.configured = asyncio.Event()
        self._pace, self._kept_games = pace, kept_games
        self._key = secrets.token_hex(16)
        self._epoch = time.time() - time.monotonic()
        self._numbers = itertools.count(first_game)
        self._connections: set[PracticeConnection] = set()
        self._challenges = ChallengeEndpoint(self._key, self.faults)
        self._finished: deque[int] = deque()
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        app.router.add_get("/", self._websocket)
        app.router.add_post(ROUTE, self._challenges.answer)
        app.router.add_get("/api/v1/games/{number:[0-9]{1,18}}", self._record)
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

    def change_key(self) -> None:
        """Give `account` a new key. The old one stops working, but a link that has logged in stays up."""
        self._key = self._challenges.key = secrets.token_hex(16)
        self.account = self.account.model_copy(update={"api_key": SecretStr(self._key)})

    def now(self) -> float:
        return self._epoch + time.monotonic() + self.faults.drift

    async def host(
        self,
        offer: Offer,
        challenger: Member,
        sparring: Player | None,
        opened: Callable[[Room], None] | None = None,
    ) -> PracticeReferee:
        """Challenge the bot, play the game to its end and return its referee, or raise DeclinedError.

        Without a sparring player the opponent is a person, who acts through the room given to `opened`.
        """
        number = next(self._numbers)
        challenge = wire.challenge(number, offer, challenger)
        self._challenges.answers[number] = asyncio.get_running_loop().create_future()
        self.notify(challenge)
        try:
            await self._challenges.answers[number]
        finally:
            del self._challenges.answers[number]
            self.notifications.pop(challenge["id"], None)
        room = self._open(PracticeReferee(number, offer, challenger, self.now()), sparring)
        if opened:
            opened(room)
        return await self.conduct(room)

    def set_up(self, offer: Offer, opponent: Member, sparring: Player, moves: Sequence[Move]) -> Room:
        """Return the room of a game already under way, as correspondence games are when a bot starts.

        Pass the room to `conduct` to play on.
        """
        referee = PracticeReferee(next(self._numbers), offer, opponent, self.now())
        for move in moves:
            referee.play(referee.game.to_play, move, self.now())
        return self._open(referee, sparring)

    async def conduct(self, room: Room) -> PracticeReferee:
        """Play a game to its end, send its notification, and return its referee."""
        result = await room.run()
        if self.faults.notice_delay:
            await asyncio.sleep(self.faults.notice_delay)
        self.notify(wire.game_ended(room.referee, result))
        self._finished.append(room.referee.id)
        if len(self._finished) > self._kept_games:
            del self.rooms[self._finished.popleft()]
        return room.referee

    def _open(self, referee: PracticeReferee, sparring: Player | None) -> Room:
        room = Room(referee, sparring, self._pace, self.publish, self.now, self.faults)
        self.rooms[referee.id] = room
        self.publish("active_game", wire.active_game(referee))
        return room

    def notify(self, notification: wire.Data) -> None:
        self.notifications[notification["id"]] = notification
        self.publish("notification", notification)

    def publish(self, event: str, data: Any) -> None:
        """Send an event to the logged-in sockets. A game's event goes only to those that have joined it."""
        game = int(event.split("/")[1]) if event.startswith("game/") else None
        for connection in self._connections:
            if connection.logged_in and (game is None or game in connection.games):
                connection.send(event, data)

    def drop_links(self) -> None:
        for connection in self._connections:
            connection.drop()

    async def _record(self, request: web.Request) -> web.Response:
        if self.faults.rest_statuses:
            return error_page(self.faults.rest_statuses.pop(0), self.faults)
        if not (room := self.rooms.get(int(request.match_info["number"]))):
            raise web.HTTPNotFound(text="Game does not exist")
        return web.json_response(wire.record(room.referee))

    async def _websocket(self, request: web.Request) -> web.StreamResponse:
        if self.faults.handshake_statuses:
            return error_page(self.faults.handshake_statuses.pop(0), self.faults)
        socket = web.WebSocketResponse(max_msg_size=MAX_REQUEST_BYTES)
        await socket.prepare(request)
        connection = PracticeConnection(request, socket, self.faults)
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

    def _receive(self, connection: PracticeConnection, text: str) -> None:
        try:
            command = decode(text)
            if isinstance(command, Reply) or not isinstance(command.data, dict):
                raise MalformedFrameError("a command is a name and an object")
        except MalformedFrameError as error:
            connection.send("ERROR", str(error))
            return
        self.heard.append(command)
        if command.name in self.faults.ignored_commands:
            self.faults.ignored_commands.remove(command.name)
            return
        try:
            if command.name == "authenticate":
                self._authenticate(connection, command)
            else:
                self._handle_command(connection, command.name, command.data)
                connection.answer(command)
        except InputError as error:
            rejections = {
                "authenticate": self.faults.login_rejection,
                "game/move": self.faults.move_rejection,
            }
            self._reject(connection, command, rejections.get(command.name, Rejection.ERROR_REPLY), str(error))

    def _reject(
        self, connection: PracticeConnection, command: Message, rejection: Rejection, why: str
    ) -> None:
        number = command.data.get("game_id")
        room = self.rooms.get(number) if isinstance(number, int) else None
        match rejection:
            case Rejection.ERROR_REPLY:
                connection.answer(command, error={"code": "refused", "message": why})
            case Rejection.EMPTY_REPLY:
                connection.answer(command)
            case Rejection.ERROR_EVENT:
                connection.send("ERROR", why)
            case Rejection.HANG_UP:
                connection.drop()
            case Rejection.GAME_ERROR if room:
                connection.send(f"game/{number}/error", why)
            case Rejection.GAMEDATA if room:
                connection.send(f"game/{number}/gamedata", wire.gamedata(room.referee))
            case Rejection.FORFEIT if room and room.referee.phase != "finished":
                room.finish(Result.by_forfeit(room.referee.offer.bot_color, Forfeit.ILLEGAL_MOVE))

    def _handle_command(self, connection: PracticeConnection, command: str, data: wire.Data) -> None:
        if command == "net/ping":
            connection.send(
                "net/pong", {"client": data.get("client"), "server": wire.milliseconds(self.now())}
            )
        elif not connection.logged_in:
            raise InputError("authenticate first")
        elif command == "bot/config":
            self.bot_config = data
            self.configured.set()
        elif command == "notification/delete":
            self.notifications.pop(str(data.get("notification_id")), None)
        elif command.startswith("game/"):
            self._handle_game_command(connection, command.removeprefix("game/"), data)

    def _authenticate(self, connection: PracticeConnection, command: Message) -> None:
        faults, me = self.faults, {"id": BOT.id, "username": self.username}
        if faults.refuse_logins or command.data.get("bot_apikey") != self._key:
            faults.refuse_logins = max(0, faults.refuse_logins - 1)
            raise InputError("the key is refused")
        if faults.one_socket:
            for other in self._connections - {connection}:
                other.drop()
        connection.logged_in = True
        # The real order is unknown. The default is the awkward one: challenges, then games, then the reply.
        if faults.replies_first:
            connection.answer(command, me)
        for notification in self.notifications.values():
            connection.send("notification", notification)
        for room in self.rooms.values():
            if room.referee.phase != "finished":
                connection.send("active_game", wire.active_game(room.referee))
        if not faults.replies_first:
            connection.answer(command, me)

    def _handle_game_command(self, connection: PracticeConnection, command: str, data: wire.Data) -> None:
        number = data.get("game_id")
        if not isinstance(number, int) or not (room := self.rooms.get(number)):
            raise InputError("there is no such game")
        if command == "connect":
            if self.faults.ignores_rejoining and number in connection.games:
                return
            connection.games.add(number)
            room.bot_joins()
            send_gamedata = partial(self._send_gamedata, connection, room, chat=bool(data.get("chat")))
            if delay := self.faults.gamedata_delay:
                asyncio.get_running_loop().call_later(delay, send_gamedata)
            else:
                send_gamedata()
        elif command == "disconnect":
            connection.games.discard(number)
            room.bot_leaves()
        else:
            room.handle_command(command, data)

    @staticmethod
    def _send_gamedata(connection: PracticeConnection, room: Room, *, chat: bool) -> None:
        referee = room.referee
        connection.send(f"game/{referee.id}/gamedata", wire.gamedata(referee))
        connection.send(f"game/{referee.id}/clock", wire.clock(referee))
        for line in room.chat if chat else ():
            connection.send(f"game/{referee.id}/chat", line)
