"""The real client on the practice server, with the test in the daemon's place."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace

from gobot.go.clock import Fischer
from gobot.go.points import from_gtp
from gobot.play.player import Decision
from gobot.practice.offers import Offer
from gobot.practice.referee import Member
from gobot.practice.server import PracticeServer
from gobot.servers.events import Challenge, Turn
from gobot.servers.ogs.client import OgsClient
from gobot.servers.ogs.timeouts import OgsTimeouts
from gobot.servers.ogs.transcript.entries import discard
from gobot.settings.model import Settings

# No timeout expires unless a test shortens it, so a slow machine changes nothing.
LONG_TIMEOUTS = OgsTimeouts(
    retry=0.01,
    longest_retry=0.05,
    relogin=0.02,
    settle=0,
    answer=600,
    overdue=600,
    quiet=600,
    scoring=600,
    annulment=600,
)
LONG_GAME = Offer(clock=Fischer(600, 10, 900))
CHALLENGER = Member(77, "challenger")
TIMEOUT = 60
SOON = 0.1


def point(text, size=9):
    return from_gtp(text, size)


async def until(condition):
    async with asyncio.timeout(TIMEOUT):
        while not condition():  # noqa: ASYNC110 (any condition, so there is no event to wait for)
            await asyncio.sleep(0.005)


@asynccontextmanager
async def running(job):
    task = asyncio.ensure_future(job)
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


class ScriptedOpponent:
    """A sparring player that plays what the test tells it to."""

    def __init__(self):
        self.moves = asyncio.Queue()

    def play(self, *moves):
        for move in moves:
            self.moves.put_nowait(point(move) if isinstance(move, str) else move)

    async def choose(self, game, clock, lag=0.0):
        return Decision(await self.moves.get())


class ClientHarness:
    def __init__(self, server, settings, timeouts, record=discard):
        self.server, self.faults = server, server.faults
        self.client = OgsClient(server.account, settings, timeouts, record=record)
        self.opponent = ScriptedOpponent()
        self.events = []
        self.hosts = []
        self._read = 0

    @property
    def room(self):
        return self.server.rooms[1]

    def heard(self, command):
        return [message.data for message in self.server.heard if message.name == command]

    def events_of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    async def next(self, kind, moves=None):
        """Return the next event of a kind. With `moves`, its game must have that many moves."""
        while True:
            await until(lambda: self._read < len(self.events))
            event, self._read = self.events[self._read], self._read + 1
            if isinstance(event, kind) and (moves is None or len(event.game.moves) == moves):
                return event

    async def challenge(self, challenger=CHALLENGER, **terms):
        offer = replace(LONG_GAME, **terms)
        self.hosts.append(asyncio.create_task(self.server.host(offer, challenger, self.opponent)))
        return await self.next(Challenge)

    async def start(self, **terms):
        await self.client.accept(await self.challenge(**terms))

    async def play(self, move, moves=None):
        turn = await self.next(Turn, moves)
        self.client.play(turn, point(move))
        return turn

    async def keep_playing(self, move, *, till):
        """Answer each turn with the same move, until the condition holds."""

        def done():
            if not till():
                for turn in self.events_of(Turn)[-1:]:
                    self.client.play(turn, point(move))
                return False
            return True

        await until(done)

    async def settle(self):
        """Wait until the client has read all that the server has sent, and the server the answers."""
        for _ in range(2):
            self.server.notify({"id": "fence", "type": "mail"})
            await until(lambda: "fence" not in self.server.notifications)


@asynccontextmanager
async def open_harness(*, drift=0, conduct=None, challenges=None, transcript=None, **timeouts):
    async with PracticeServer(pace=0) as server:
        server.faults.drift = drift
        harness = ClientHarness(
            server,
            Settings(conduct=conduct or {}, challenges=challenges or {}),
            replace(LONG_TIMEOUTS, **timeouts),
            transcript.recorder(server.account) if transcript else discard,
        )
        async with running(harness.client.run(harness.events.append)):
            await until(server.configured.is_set)
            try:
                yield harness
            finally:
                for host in harness.hosts:
                    host.cancel()
                await asyncio.gather(*harness.hosts, return_exceptions=True)


async def reach_stone_removal(harness, **terms):
    """Play to stone removal, where Black, the bot, owns the board if White's one stone is dead."""
    harness.faults.waits_for_acceptance = True
    await harness.start(**terms)
    harness.opponent.play("A1", "pass")
    await harness.play("E5", moves=0)
    await harness.play("pass", moves=2)
    await until(lambda: harness.room.referee.phase == "stone removal")
