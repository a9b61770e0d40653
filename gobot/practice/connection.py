"""The server's end of one websocket."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from aiohttp import web

from gobot.practice.faults import Fault, Faults
from gobot.servers.ogs.wire.frames import Message, Reply, encode


class PracticeConnection:
    def __init__(self, request: web.Request, socket: web.WebSocketResponse, faults: Faults) -> None:
        self.logged_in = False
        self.games: set[int] = set()  # those that it has joined
        self._request = request
        self._socket = socket
        self._faults = faults
        self._outbox: asyncio.Queue[tuple[float, str]] = asyncio.Queue()
        self._delayed: list[str] = []

    def send(self, event: str, data: Any) -> None:
        fault = self._faults.take_event_fault(event)
        if changes := self._faults.changed_fields.get(event.rpartition("/")[2]):
            data = data | changes
        text = encode(Message(event, ["?"] if fault is Fault.GARBLE else data))
        if fault is Fault.DELAY:
            self._delayed.append(text)
        elif fault is not Fault.LOSE:
            self._queue(text[: len(text) // 2] if fault is Fault.TRUNCATE else text)
        if fault is Fault.REPEAT:
            self._queue(text)

    def answer(self, command: Message, data: Any = None, error: Any = None) -> None:
        if command.id is not None:
            self._queue(encode(Reply(command.id, data, error)))

    def drop(self) -> None:
        """Cut the link without a closing handshake."""
        if self._request.transport:
            self._request.transport.abort()

    async def write(self) -> None:
        """Send the frames in order, until cancelled or the link is lost."""
        with suppress(ConnectionError):
            while True:
                due, text = await self._outbox.get()
                await asyncio.sleep(due - time.monotonic())
                await self._socket.send_str(text)

    def _queue(self, text: str) -> None:
        for frame in (text, *self._delayed):
            self._outbox.put_nowait((time.monotonic() + self._faults.lag, frame))
        self._delayed.clear()
