"""One websocket, from its opening to its loss: frames, replies, pings, and the server's time."""

import asyncio
import itertools
import logging
import time
from collections.abc import Callable
from typing import Any

from aiohttp import ClientWebSocketResponse, WSMsgType

from gobot.servers.ogs.timeouts import OgsTimeouts
from gobot.servers.ogs.transcript.entries import Recorder, discard
from gobot.servers.ogs.wire.frames import MalformedFrameError, Message, Reply, decode, encode
from gobot.servers.ogs.wire.payloads import Pong, parse

log = logging.getLogger(__name__)

READ_BATCH = 64  # frames


class OgsLinkError(Exception):
    """The link is lost."""


class OgsLink:
    """One websocket. Unsent frames are dropped with a lost link, so nothing stale reaches the next one."""

    def __init__(
        self, socket: ClientWebSocketResponse, timeouts: OgsTimeouts, record: Recorder = discard
    ) -> None:
        self.events: asyncio.Queue[Message | MalformedFrameError] = asyncio.Queue()
        self.lag = 0.0  # the last round trip, in seconds
        self._socket = socket
        self._timeouts = timeouts
        self._record = record
        self._now = asyncio.get_running_loop().time
        self._outbox: asyncio.Queue[Message] = asyncio.Queue()
        self._ids = itertools.count(1)
        self._waiting: dict[int, Callable[[Reply], None]] = {}
        self._epoch = time.time() - self._now()
        self._drift = 0.0
        self._last_ping = 0
        self._answered_ping = 0.0
        self._pong_received = asyncio.Event()

    def server_time(self) -> float:
        """Return the estimated time on the server, in epoch milliseconds."""
        return self._local_time() - self._drift

    def send(self, command: str, data: Any, on_reply: Callable[[Reply], None] | None = None) -> None:
        request = None
        if on_reply:
            request = next(self._ids)
            self._waiting[request] = on_reply
        self._outbox.put_nowait(Message(command, data, request))

    async def request(self, command: str, data: Any) -> Reply:
        replies: asyncio.Queue[Reply] = asyncio.Queue()
        self.send(command, data, replies.put_nowait)
        return await replies.get()

    async def round_trip(self) -> None:
        """Return once the server has read all that we sent before, and we have read its answers."""
        stamp = self._ping()
        while self._answered_ping < stamp:
            self._pong_received.clear()
            await self._pong_received.wait()

    async def catch_up(self) -> None:
        """Make a `round_trip`, then wait until every earlier event has been taken from `events`."""
        await self.round_trip()
        for _ in range(self.events.qsize()):  # their reader takes at least one at each turn of the loop
            if self.events.empty():
                break
            await asyncio.sleep(0)

    async def run(self) -> None:
        """Carry frames both ways until cancelled. Raise an ExceptionGroup when the link is lost."""
        async with asyncio.TaskGroup() as tasks:
            for job in (self._read, self._write, self._keep_alive):
                tasks.create_task(job())

    def _local_time(self) -> float:
        """Return the local time in epoch milliseconds, unaffected by steps of the wall clock."""
        return (self._epoch + self._now()) * 1000

    def _ping(self) -> int:
        self._last_ping = max(self._last_ping + 1, int(self._local_time()))
        self.send("net/ping", {"client": self._last_ping, "drift": self._drift, "latency": self.lag * 1000})
        return self._last_ping

    def _on_pong(self, pong: Pong) -> None:
        if self._answered_ping < pong.client <= self._last_ping:
            now = self._local_time()
            latency = max(0, now - pong.client)
            self.lag, self._drift = latency / 1000, now - latency / 2 - pong.server
            self._answered_ping = pong.client
            self._pong_received.set()

    async def _keep_alive(self) -> None:
        unanswered = 0
        while unanswered * self._timeouts.ping < self._timeouts.silence:
            answered = self._answered_ping
            await asyncio.sleep(self._timeouts.ping / 2)
            self._ping()
            await asyncio.sleep(self._timeouts.ping / 2)
            unanswered = 0 if self._answered_ping > answered else unanswered + 1
        raise OgsLinkError("the server has stopped answering pings")

    async def _write(self) -> None:
        while True:
            text = encode(await self._outbox.get())
            self._record("sent", text)
            await self._socket.send_str(text)

    async def _read(self) -> None:
        numbers = itertools.count(1)
        async for message in self._socket:
            if message.type is WSMsgType.ERROR:
                raise OgsLinkError(message.data)
            self._record("received", message.data)
            try:
                self._receive(decode(message.data))
            except MalformedFrameError as error:
                self.events.put_nowait(error)
            if next(numbers) % READ_BATCH == 0:
                await asyncio.sleep(0)  # frames that are already buffered would come without a break
        raise OgsLinkError(f"the server closed the connection with code {self._socket.close_code}")

    def _receive(self, frame: Message | Reply) -> None:
        if isinstance(frame, Reply):
            if on_reply := self._waiting.pop(frame.id, None):
                on_reply(frame)
        elif frame.name == "net/pong":
            self._on_pong(parse(Pong, frame.data))
        else:
            self.events.put_nowait(frame)
