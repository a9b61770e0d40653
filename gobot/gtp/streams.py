"""The engine's two ends of a GTP conversation, on file descriptors or on a socket."""

import asyncio
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from gobot.gtp.wire import LineBuffer

MAX_UNREAD = 1 << 20  # bytes of replies that may wait for a socket's other end


class Streams(ABC):
    def __init__(self) -> None:
        self._buffer = LineBuffer()
        self._ended = False

    async def read_line(self) -> bytes | None:
        """Return the next line, or None once the input has ended."""
        await self.wait_for_line()
        return self._buffer.lines.popleft() if self._buffer.lines else None

    async def wait_for_line(self) -> None:
        """Return once `read_line` would not wait. Cancelling this loses no input."""
        while not self._buffer.lines and not self._ended:
            data = await self._read()
            self._buffer.feed(data)
            self._ended = not data

    @abstractmethod
    async def _read(self) -> bytes:
        """Return the next bytes, or b"" at the end of the input."""

    @abstractmethod
    def write(self, text: str) -> None:
        """Send text to the controller. Raise ConnectionError if it has gone."""


class SocketStreams(Streams):
    """Streams on a socket. They never block the daemon, whatever the other end does."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        super().__init__()
        self._reader, self._writer = reader, writer

    async def read_line(self) -> bytes | None:
        await asyncio.sleep(0)  # other games must get their turn during a flood of commands
        return await super().read_line()

    async def _read(self) -> bytes:
        return await self._reader.read(1 << 16)

    def write(self, text: str) -> None:
        if self._writer.is_closing() or self._writer.transport.get_write_buffer_size() > MAX_UNREAD:
            self._writer.transport.abort()
            raise BrokenPipeError
        self._writer.write(text.encode("utf-8", "replace"))


class FileStreams(Streams):
    """Reads from a pipe, a terminal or a file.

    asyncio's own pipe transport refuses a file, and leaves a terminal non-blocking for the shell.
    """

    def __init__(self, source: int, sink: int) -> None:
        super().__init__()
        self._source, self._sink = source, sink

    async def _read(self) -> bytes:
        await self._readable()
        return os.read(self._source, 1 << 16)

    async def _readable(self) -> None:
        loop, ready = asyncio.get_running_loop(), asyncio.Event()
        try:
            loop.add_reader(self._source, ready.set)
        except PermissionError:  # a file cannot be polled, since it is always ready
            await asyncio.sleep(0)
            return
        try:
            await ready.wait()
        finally:
            loop.remove_reader(self._source)

    def write(self, text: str) -> None:
        data = text.encode("utf-8", "replace")
        while data:
            data = data[os.write(self._sink, data) :]


@contextmanager
def standard_streams() -> Iterator[Streams]:
    """Keep stdout for replies: whatever else this process or its children print goes to stderr."""
    stdout = sys.stdout.fileno()
    replies = os.dup(stdout)
    os.dup2(sys.stderr.fileno(), stdout)
    try:
        yield FileStreams(sys.stdin.fileno(), replies)
    finally:
        sys.stdout.flush()
        os.dup2(replies, stdout)
        os.close(replies)
