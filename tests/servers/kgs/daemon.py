"""A kgs account at work in this process, with a player of the test's choice."""

import asyncio
import sys
from contextlib import asynccontextmanager

from gobot.daemon.accounts.account import Account
from gobot.daemon.household import Household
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
        self.household = Household(Settings(state_dir=self.folder), store=Store(self.folder))
        account = Account(KgsAccount(kind="kgs"), server, self.household, lambda *_: player)
        if draining:
            self.household.set_draining(True)
        async with self.household.store, running(account.run()) as self.task:
            await asyncio.sleep(0.01)
            await until(lambda: self.path.exists() or self.task.done())
            yield self

    def games_running(self):
        return sum(booking.running for booking in self.household.quotas.bookings())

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
