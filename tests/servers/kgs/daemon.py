"""A kgs account at work in this process, with a player of the test's choice."""

import asyncio
import sys
from contextlib import asynccontextmanager

from gobot.daemon.accounts.account import Account
from gobot.daemon.accounts.registry import AccountRegistry
from gobot.daemon.accounts.spec import AccountSpec
from gobot.daemon.admission.controller import AdmissionController
from gobot.daemon.services import Services
from gobot.go.sgf import read_game
from gobot.gtp.analyzer import Analyzer
from gobot.records.store import Store
from gobot.servers.kgs.server import KgsServer
from gobot.settings.model import KgsAccount, Settings
from tests.servers.harness import running, until


class Daemon:
    def __init__(self, folder):
        self.folder, self.path = folder, folder / "kgs.sock"
        self.relay = [sys.executable, "-m", "gobot", "gtp", "--connect", str(self.path)]

    @asynccontextmanager
    async def up(self, player, *, engine=None, grace=600, draining=False):
        self.server = server = KgsServer(
            KgsAccount(kind="kgs"),
            self.path,
            [5, 7, 9],
            lambda: player,
            lambda: engine and Analyzer(engine, 1),
            grace,
        )
        services = Services(
            Settings(state_dir=self.folder, challenges={"board_sizes": [5, 7, 9]}),
            None,
            Store(self.folder),
            lambda *_: player,
        )
        self.admission = admission = AdmissionController(services)
        self.registry = AccountRegistry(services, admission, lambda spec, *rest: Account(spec, server, *rest))
        self.registry.configure([AccountSpec(KgsAccount(kind="kgs"))])
        self.registry.set_draining(draining)
        async with services.store, running(self.registry.run()) as self.task:
            await asyncio.sleep(0.01)
            await until(lambda: self.path.exists() or self.task.done())
            yield self

    def games_running(self):
        return sum(reservation.running for reservation in self.admission.quotas.reservations())

    async def records(self, count):
        """Return each game's result and number of moves, once `count` are stored and none is running."""
        await until(
            lambda: len(list(self.folder.glob("games/kgs/*.sgf"))) >= count and not self.games_running()
        )
        texts = [path.read_bytes() for path in sorted(self.folder.glob("games/kgs/*.sgf"))]
        return [(text.split(b"RE[")[1].split(b"]")[0].decode(), len(read_game(text).moves)) for text in texts]


class Conversation:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    def send(self, line):
        self.writer.write(f"{line}\n".encode())

    async def line(self):
        return (await asyncio.wait_for(self.reader.readline(), 60)).decode().rstrip()

    async def reply(self):
        lines = []
        while line := await self.line():
            lines.append(line)
        return "\n".join(lines)

    async def ask(self, script):
        """Send the commands of a script and return the last reply. The others must be successes."""
        reply = "="
        for line in script.split(";"):
            assert reply.startswith("="), reply
            self.send(line)
            reply = await self.reply()
        return reply
