"""The two ends of a GTP conversation, on file descriptors."""

import asyncio
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from gobot.gtp.wire import LineBuffer


class Streams:
    """Reads from a pipe, a terminal or a file.

    asyncio's own pipe transport refuses a file, and leaves a terminal non-blocking for the shell.
    """

    def __init__(self, source: int, sink: int) -> None:
        self._source, self._sink = source, sink
        self._buffer = LineBuffer()
        self._ended = False

    async def read_line(self) -> bytes | None:
        """The next line, or None once the input has ended."""
        await self.wait_for_line()
        return self._buffer.lines.popleft() if self._buffer.lines else None

    async def wait_for_line(self) -> None:
        """Return once `read_line` would not wait. Cancelling this loses no input."""
        while not self._buffer.lines and not self._ended:
            await self._readable()
            data = os.read(self._source, 1 << 16)
            self._buffer.feed(data)
            self._ended = not data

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
        """Raises BrokenPipeError if the controller has gone."""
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
        yield Streams(sys.stdin.fileno(), replies)
    finally:
        sys.stdout.flush()
        os.dup2(replies, stdout)
        os.close(replies)
