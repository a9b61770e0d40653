"""The server's side of a replay: it sends the frames that it is given, and notes the client's commands."""

import asyncio
import json
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from aiohttp import WSMsgType, web

from gobot.servers.ogs.transcript.entries import TranscriptEntry
from gobot.servers.ogs.wire.frames import Message, decode, encode


class RecordedSite:
    """It answers pings by `server_time`, and each HTTP call as the same call was answered in `entries`."""

    def __init__(self, entries: Iterable[TranscriptEntry], server_time: Callable[[], float]) -> None:
        self.commands: list[Message] = []  # on the present link, until the replay takes them
        self.socket: web.WebSocketResponse | None = None
        self.app = web.Application()
        self.app.router.add_get("/", self._websocket)
        self.app.router.add_route("*", "/api/{path:.*}", self._http)
        self._server_time = server_time
        self._transport: asyncio.Transport | None = None
        self._answers: defaultdict[str, deque[dict[str, Any]]] = defaultdict(deque)
        for entry in entries:
            if entry.kind == "http":
                self._answers[entry.data["call"]].append(entry.data)

    async def send(self, text: str) -> None:
        if self.socket is not None:
            with suppress(ConnectionError):
                await self.socket.send_str(text)

    def drop_link(self) -> None:
        if self._transport:
            self._transport.abort()
        self.socket = self._transport = None

    async def _websocket(self, request: web.Request) -> web.StreamResponse:
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.socket, self._transport = socket, request.transport
        async for message in socket:
            if message.type is WSMsgType.TEXT and isinstance(command := decode(message.data), Message):
                if command.name == "net/ping":
                    pong = {"client": command.data["client"], "server": self._server_time()}
                    await self.send(encode(Message("net/pong", pong)))
                else:
                    self.commands.append(command)
        if self.socket is socket:
            self.socket = None
        return socket

    async def _http(self, request: web.Request) -> web.Response:
        answers = self._answers[f"{request.method} {request.path}"]
        answer = answers.popleft() if answers else {}
        return web.Response(
            status=answer.get("status") or HTTPStatus.SERVICE_UNAVAILABLE,
            text=json.dumps(answer.get("reply", {})),
            content_type="text/html" if answer.get("page") else "application/json",
        )
