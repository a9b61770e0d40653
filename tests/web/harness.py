"""The web server of a daemon that is at work in this process, on a practice server that the test steers."""

import asyncio
import itertools
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import replace

import aiohttp

from gobot import web
from gobot.daemon.accounts.spec import AccountSpec
from gobot.daemon.listening import reserve_port
from gobot.daemon.main import Daemon
from gobot.daemon.services import Services
from gobot.daemon.systemd import Notifier
from gobot.go.points import PASS
from gobot.go.result import Ending, Result
from gobot.play.levels import make_player
from gobot.play.player import Decision
from gobot.practice.person.invitations import Invitations
from gobot.practice.person.player import HumanOpponent
from gobot.practice.person.routes import PlayRoutes
from gobot.practice.referee import Member
from gobot.practice.runs.accounts import practice_spec
from gobot.practice.server import PracticeServer
from gobot.records.store import Store
from gobot.settings.model import Settings
from tests.servers.harness import LONG_GAME, LONG_TIMEOUTS, ScriptedOpponent, point, running, until

WIN_RATE, LEAD = 0.625, 4.5


class ScriptedBot:
    """The bot's player: it plays whichever of the test's points is free, and then passes."""

    def __init__(self, vertices):
        self._vertices = vertices

    async def choose(self, game, clock, lag=0.0):
        free = (point(vertex, game.size) for vertex in self._vertices)
        played = {move for _, move in game.moves}
        return Decision(next((move for move in free if move not in played), PASS), WIN_RATE, LEAD, 100)

    async def dead_stones(self, game):
        return frozenset()

    def ponder(self, game):
        pass

    def release(self):
        pass


class Site:
    def __init__(self, server, stack):
        self.server, self._stack = server, stack
        self.daemon = self.services = self.registry = None
        self.vertices, self.levels = ["E5", "C3", "G7"], []
        self.url = self.http = None
        self._ids = itertools.count(100)

    def new_player(self, strength, timing):
        self.levels.append(strength.level)
        engine = self.services.engine
        return make_player(strength, timing, engine) if engine else ScriptedBot(self.vertices)

    def configure(self, **settings):
        self.apply(self.services.settings.model_copy(update=_web(settings)))

    def apply(self, settings):
        self.services.configure(settings)
        self.registry.reconfigure_accounts()

    async def game(self, name="rival", replies=(), **terms):
        """The bot takes Black. Returns the room once it has answered the last of the opponent's replies."""
        rooms, opponent = [], ScriptedOpponent()
        opponent.play(*replies)
        offer, member = replace(LONG_GAME, **terms), Member(next(self._ids), name)
        await self._stack.enter_async_context(
            running(self.server.host(offer, member, opponent, rooms.append))
        )
        await until(lambda: rooms and self._moves_seen(rooms[0]) == 2 * len(replies) + 1)
        return rooms[0]

    def _moves_seen(self, room):
        view = self.registry.game("practice", str(room.referee.id))
        return view and view.game_snapshot and len(view.game_snapshot.game.moves)

    async def end(self, room):
        """The opponent resigns."""
        room.finish(Result(Ending.RESIGNATION, room.referee.offer.bot_color))
        await until(lambda: not self.registry.game("practice", str(room.referee.id)))
        assert await self.services.store.flush(60)

    def say(self, room, text):
        who = room.referee.players[room.referee.offer.bot_color.opponent]
        line = {"body": text, "move_number": 1, "player_id": who.id, "username": who.username}
        self.server.publish(f"game/{room.referee.id}/chat", {"channel": "main", "line": line})

    async def ask(self, path, json=None, **options):
        """The status and the body. With `json` it is a POST."""
        method = options.pop("method", "GET" if json is None else "POST")
        async with self.http.request(method, self.url + path, json=json, **options) as response:
            is_json = response.content_type == "application/json"
            return response.status, await (response.json() if is_json else response.text())

    async def get(self, path):
        status, body = await self.ask(path)
        assert status == 200, body
        return body


def _web(fields):
    return {"web": Settings(web=fields).web}


@asynccontextmanager
async def open_site(state_dir, *, practice=True, engine=None):
    """Unless `practice`, the daemon takes the server for a real one. With an engine, its players are real."""
    settings = Settings(
        state_dir=state_dir,
        web={"listen": "0"},
        strength={"level": "crawler"},
        time={"max_move_time": 0.1, "ponder": False},
        challenges={"max_games": 1000, "speeds": ["blitz", "live", "correspondence"]},
    )
    async with AsyncExitStack() as stack:
        server = await stack.enter_async_context(PracticeServer(pace=0))
        site = Site(server, stack)
        site.services = services = Services(settings, engine, Store(state_dir), site.new_player)
        invitations = Invitations(services)
        spec = practice_spec(server.account, invitations.levels) if practice else AccountSpec(server.account)
        spec = replace(spec, ogs_timeouts=replace(LONG_TIMEOUTS, scoring=0.01, overdue=0.1))
        daemon = Daemon(services, lambda: settings, Notifier(), accounts=lambda _: [spec])
        site.daemon, site.registry = await stack.enter_async_context(daemon), daemon.registry
        await stack.enter_async_context(running(daemon.registry.run()))
        person = await stack.enter_async_context(aclosing(HumanOpponent(server, invitations.invite)))
        routes = PlayRoutes(daemon, spec.name, person).routes() if practice else []
        port = stack.enter_context(reserve_port(settings.web))
        site.url = await stack.enter_async_context(web.serve(port, daemon, routes))
        site.http = await stack.enter_async_context(aiohttp.ClientSession())
        await asyncio.wait_for(server.configured.wait(), 60)
        yield site
