"""One TCP connection to CGOS, as lines."""

import asyncio
import socket
import struct
import time
from contextlib import suppress
from typing import Self

from gobot.servers.cgos import wire

# The protocol has no ping, and any line could be taken for a move, so TCP must notice a dead link: in 20 s.
_KEEP_ALIVE = {"TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3, "TCP_USER_TIMEOUT": 20_000}


class CgosLinkError(Exception):
    """The link is lost, or no longer worth keeping."""


class CgosLink:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self.last_heard = time.monotonic()

    @classmethod
    async def open(cls, host: str, port: int) -> Self:
        reader, writer = await asyncio.open_connection(host, port, limit=wire.MAX_LINE)
        connection = writer.get_extra_info("socket")
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option, value in _KEEP_ALIVE.items():
            if hasattr(socket, option):
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)
        # Closing discards what is unsent, or a stale move could turn up after the next login.
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        return cls(reader, writer)

    async def read(self, seconds: float | None = None) -> wire.Message | None:
        """Return the next message, or None on a timeout or for a line that is no part of the protocol.

        Raise CgosLinkError if the link is closed or a line is too long, and MalformedLineError for a bad
        line.
        """
        deadline = asyncio.timeout(seconds)
        try:
            async with deadline:
                line = await self._reader.readuntil(b"\n")
        except asyncio.IncompleteReadError:
            raise CgosLinkError("the server closed the connection") from None
        except asyncio.LimitOverrunError:
            raise CgosLinkError(f"the server sent a line of over {wire.MAX_LINE >> 10} KiB") from None
        except TimeoutError:
            if deadline.expired():
                return None
            raise  # This timeout is TCP's, not ours.
        self.last_heard = time.monotonic()
        return wire.read_line(line)

    def send(self, line: str) -> None:
        """Write the line and its newline together, since the server learns our line framing from that."""
        self._writer.write(f"{line}\n".encode())

    def stop_sending(self) -> None:
        """Half-close the connection.

        The server takes that as leaving, and we can still read its last lines.
        """
        with suppress(OSError):
            self._writer.write_eof()

    def close(self) -> None:
        self._writer.transport.abort()
