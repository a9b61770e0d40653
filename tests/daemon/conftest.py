import asyncio
import socket

import pytest

from gobot.practice.server import PracticeServer
from tests.daemon.harness import DaemonHarness
from tests.servers.harness import until


@pytest.fixture
async def harness(tmp_path):
    async with PracticeServer(pace=0) as server:
        yield (harness := DaemonHarness(server, tmp_path / ("deeper-than-a-socket-address" * 4)))
        for host in harness.hosts:
            host.cancel()
        await asyncio.gather(*harness.hosts, return_exceptions=True)


class Manager:
    """systemd's end of the notify protocol."""

    def __init__(self):
        self.received = []
        self._read = 0

    async def receive(self, start):
        """Wait for the next notification that begins with `start`, and return it."""
        while True:
            await until(lambda: self._read < len(self.received))
            self._read += 1
            if self.received[self._read - 1].startswith(start):
                return self.received[self._read - 1]


@pytest.fixture
async def manager(monkeypatch):
    manager, loop = Manager(), asyncio.get_running_loop()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind("")  # an abstract address of the kernel's choice
        monkeypatch.setenv("NOTIFY_SOCKET", "@" + listener.getsockname()[1:].decode())
        monkeypatch.setenv("WATCHDOG_USEC", "100000")
        monkeypatch.delenv("WATCHDOG_PID", raising=False)
        loop.add_reader(listener, lambda: manager.received.extend(listener.recv(4096).decode().split("\n")))
        yield manager
        loop.remove_reader(listener)
