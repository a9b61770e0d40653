"""The web server of a daemon that is at work in this process, on a practice server that the test steers."""

import asyncio
import itertools
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import replace

import aiohttp
import numpy as np

from gobot import web
from gobot.daemon.accounts.spec import AccountSpec
from gobot.daemon.listening import reserve_port
from gobot.daemon.main import Daemon
from gobot.daemon.services import Services
from gobot.daemon.systemd import Notifier
from gobot.go.points import PASS, Color
from gobot.go.result import Ending, Result
from gobot.play.levels import make_player, needs_engine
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
    """The bot's player: it plays whichever of the site's `vertices` is free, and then passes."""

    def __init__(self, site):
        self._site = site

    async def choose(self, game, clock, lag=0.0):
        free = (point(vertex, game.size) for vertex in self._site.vertices)
        played = {move for _, move in game.moves}
        move = next((move for move in free if move not in played), PASS)
        ownership = np.zeros(game.size**2)
        ownership[: len(game.moves) + 1] = -1  # so that a test can tell which move it belongs to
        decision = Decision(move, WIN_RATE, LEAD, 100, ownership=ownership)
        return replace(decision, **self._site.decisions.get(len(game.moves) + 1, {}))

    async def dead_stones(self, game):
        return frozenset()

    def ponder(self, game):
        pass

    def release(self):
        pass


class Site:
    """`servers` has a practice server for each account, and `server` is the first."""

    def __init__(self, servers, stack):
        self.servers, self.server, self._stack = servers, next(iter(servers.values())), stack
        self.daemon = self.services = self.registry = None
        self.vertices, self.levels = ["E5", "C3", "G7", "C7", "G3"], []
        self.decisions = {}  # by move number, what differs from the bot's usual decision
        self.url = self.http = self.read_settings = None
        self.restart = None  # It restarts the daemon, while the servers and their games go on.
        self._ids = itertools.count(100)
        self._accounts = {}  # by room

    def new_player(self, strength, timing, _):
        self.levels.append(strength.level)
        is_real = self.services.engine and needs_engine(strength)
        return make_player(strength, timing, self.services.engine) if is_real else ScriptedBot(self)

    def configure(self, **settings):
        self.apply(self.services.settings.model_copy(update=_web(settings)))

    def apply(self, settings):
        self.services.configure(settings)
        self.registry.reconfigure_accounts()

    async def game(self, name="rival", replies=(), account="practice", ranking=15.0, **terms):
        """The bot takes Black. Return the room once it has answered the last of the opponent's replies."""
        rooms, opponent = [], ScriptedOpponent()
        opponent.play(*replies)
        offer, member = replace(LONG_GAME, **terms), Member(next(self._ids), name, ranking)
        await self._stack.enter_async_context(
            running(self.servers[account].host(offer, member, opponent, rooms.append))
        )
        await until(lambda: rooms)
        self._accounts[rooms[0]] = account
        await self.reaches(rooms[0], 2 * len(replies) + 1)
        return rooms[0]

    def view(self, room):
        return self.registry.game(self._accounts[room], str(room.referee.id))

    async def reaches(self, room, moves):
        """Wait until the daemon sees so many moves."""
        await until(
            lambda: (
                (view := self.view(room))
                and view.game_snapshot
                and len(view.game_snapshot.game.moves) == moves
            )
        )

    async def end(self, room, winner=Color.BLACK):
        """End the game by resignation, and wait for its record."""
        room.finish(Result(Ending.RESIGNATION, winner))
        await self.recorded(room)

    async def recorded(self, room):
        await until(lambda: not self.view(room))
        assert await self.services.store.flush(60)

    def say(self, room, text):
        who = room.referee.players[room.referee.offer.bot_color.opponent]
        line = {"body": text, "move_number": 1, "player_id": who.id, "username": who.username}
        self.server.publish(f"game/{room.referee.id}/chat", {"channel": "main", "line": line})

    async def ask(self, path, json=None, **options):
        """Return the status and the body. With `json` it is a POST."""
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
async def open_site(
    state_dir, *, practice=True, engine=None, accounts=("practice",), limits=None, port=0, first_game=1
):
    """Unless `practice`, the daemon takes the servers for real ones. The daemon starts `engine` on demand."""
    settings = Settings(
        state_dir=state_dir,
        web={"listen": str(port)},
        strength={"level": "crawler"},
        time={"max_move_time": 0.1, "ponder": False},
        challenges={"max_games": 1000, "speeds": ["blitz", "live", "correspondence"]},
    )
    async with AsyncExitStack() as stack:
        servers = {
            name: await stack.enter_async_context(PracticeServer(pace=0, first_game=first_game))
            for name in accounts
        }
        site, daemon_stack = Site(servers, stack), await stack.enter_async_context(AsyncExitStack())

        async def restart():
            await daemon_stack.aclose()
            same_port = _web({"listen": site.url.rpartition(":")[2]}) if site.url else {}
            await _start_daemon(
                site, daemon_stack, settings.model_copy(update=same_port), engine, practice, limits
            )

        site.restart = restart
        await restart()
        yield site


async def _start_daemon(site, stack, settings, engine, practice, limits):
    enter = stack.enter_async_context
    site.services = services = Services(settings, engine, Store(settings.state_dir), site.new_player)
    invitations, specs = Invitations(services), []
    for name, server in site.servers.items():
        entry = server.account.model_copy(update={"name": name})
        spec = practice_spec(entry, invitations.levels) if practice else AccountSpec(entry)
        specs.append(replace(spec, ogs_timeouts=replace(LONG_TIMEOUTS, scoring=0.01, overdue=0.1)))
    daemon = Daemon(services, lambda *_: site.read_settings(), Notifier(), accounts=lambda _: specs)
    site.daemon, site.registry, site.read_settings = (
        await enter(daemon),
        daemon.registry,
        lambda: settings,
    )
    await enter(running(daemon.registry.run()))
    person = await enter(aclosing(HumanOpponent(site.server, invitations.invite)))
    routes = PlayRoutes(daemon, specs[0].name, person).routes() if practice else []
    site.url = await enter(web.serve(stack.enter_context(reserve_port(settings.web)), daemon, routes, limits))
    site.http = await enter(aiohttp.ClientSession())
    for server in site.servers.values():
        await asyncio.wait_for(server.configured.wait(), 60)
