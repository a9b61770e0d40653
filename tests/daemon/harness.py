"""A daemon in the test's process, assembled much as by `gobot run`. Its server outlives it."""

import asyncio
import json
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial

from gobot.daemon.accounts.account import Account
from gobot.daemon.control import server as control
from gobot.daemon.control.client import ControlRequest, ask
from gobot.daemon.household import Household
from gobot.daemon.lifecycle import Lifecycle
from gobot.daemon.systemd import Notifier
from gobot.play.levels import make_player
from gobot.practice.referee import Member
from gobot.records.store import Store
from gobot.servers.events import ConnectionState
from gobot.servers.ogs.client import OgsClient
from gobot.settings.load import load_settings
from tests.servers.harness import LONG_GAME, LONG_TIMEOUTS, ScriptedOpponent, running, until


class DaemonHarness:
    def __init__(self, server, folder):
        self.server, self.config, self.state_dir = server, folder / "gobot.yaml", folder / "state"
        self.hosts, self.opponents = [], {}
        self.new_player = partial(make_player, engine=None)
        self.state_dir.mkdir(parents=True)
        self.write()

    def write(self, **sections):
        account = self.server.account
        entry = {"kind": "ogs", "url": account.url, "api_key": account.api_key.get_secret_value()}
        settings = {
            "servers": [entry],
            "state_dir": str(self.state_dir),
            "strength": {"level": "random"},
            "challenges": {"speeds": ["blitz", "correspondence"], "max_games": 1000},
        }
        self.config.write_text(json.dumps(settings | sections))

    @asynccontextmanager
    async def daemon(self, engine=None):
        settings = load_settings(self.config)
        self.household = household = Household(settings, engine, Store(self.state_dir))
        self.lifecycle = Lifecycle(household, Notifier(), partial(load_settings, self.config))
        await household.configure_blocks(settings)
        client = OgsClient(settings.servers[0], settings, LONG_TIMEOUTS)
        self.account = Account(settings.servers[0], client, household, self.new_player)
        async with AsyncExitStack() as stack:
            for part in (
                household.store,
                household.quotas.kept_in(self.state_dir / "challenges.json"),
                control.serve(self.lifecycle),
                running(self.account.run()),
            ):
                await stack.enter_async_context(part)
            await until(lambda: self.account.view().state is ConnectionState.CONNECTED)
            yield

    async def ctl(self, command, **details):
        return await asyncio.to_thread(ask, self.state_dir, ControlRequest(command=command, **details))

    async def challenge(self, player=10, name="someone", ranking=15.0, **terms):
        """Challenge the bot. Return the game's room once the bot has seen the board, or else its refusal."""
        number, member = len(self.hosts) + 1, Member(player, name, ranking)
        self.opponents[number] = ScriptedOpponent()
        host = asyncio.create_task(
            self.server.host(replace(LONG_GAME, **terms), member, self.opponents[number])
        )
        self.hosts.append(host)
        await until(lambda: host.done() or self.account.server.snapshot_of(str(number)))
        return host.exception() if host.done() else self.server.rooms[number]

    def heard(self, command):
        return [message.data for message in self.server.heard if message.name == command]

    def stored(self):
        return {game.game_id: game for game in self.household.store.archive.games(limit=None)}
