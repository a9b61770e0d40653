"""A daemon in the test's process, assembled much as by `gobot run`. Its server outlives it."""

import asyncio
import json
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from gobot.daemon.accounts.spec import AccountSpec
from gobot.daemon.admission.quotas import Quotas
from gobot.daemon.control.client import ControlRequest, ask
from gobot.daemon.main import Daemon
from gobot.daemon.services import DaemonTimeouts, Services
from gobot.daemon.systemd import Notifier
from gobot.engine.engine import Engine
from gobot.practice.referee import Member
from gobot.records.store import Store
from gobot.servers.events import ConnectionState
from gobot.settings.load import load_settings, reload_settings
from tests.servers.harness import LONG_GAME, LONG_TIMEOUTS, ScriptedOpponent, running, until


class StubEngine(Engine):
    """An engine without processes, whose state the test sets."""

    healthy, loading, down_for = True, False, 0.0

    def __init__(self, settings, **state):
        super().__init__(settings)
        vars(self).update(state)

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        pass

    async def ready(self):
        await until(lambda: not self.loading)


def entry_for(server, **keys):
    account = server.account
    return {"kind": "ogs", "url": account.url, "api_key": account.api_key.get_secret_value(), **keys}


class DaemonHarness:
    def __init__(self, server, folder):
        self.server, self.config, self.state_dir = server, folder / "gobot.yaml", folder / "state"
        self.hosts, self.opponents = [], {}
        self.new_player = self.notify_times = None
        self.timeouts, self.ogs_timeouts = DaemonTimeouts(), LONG_TIMEOUTS
        self.state_dir.mkdir(parents=True)
        self.write()

    def write(self, **sections):
        settings = {
            "servers": [entry_for(self.server)],
            "state_dir": str(self.state_dir),
            "strength": {"level": "random"},
            "challenges": {"speeds": ["blitz", "correspondence"], "max_games": 1000},
        }
        self.config.write_text(json.dumps(settings | sections))

    @asynccontextmanager
    async def daemon(self, engine=None):
        settings, store = load_settings(self.config), Store(self.state_dir)
        self.services = services = Services(settings, engine, store, self.new_player, self.timeouts)

        def accounts(settings):
            return [AccountSpec(entry, ogs_timeouts=self.ogs_timeouts) for entry in settings.servers]

        read_settings = partial(reload_settings, self.config, ())
        async with (
            Quotas().kept_in(self.state_dir / "challenges.json") as self.quotas,
            Daemon(
                services,
                read_settings,
                Notifier(),
                accounts=accounts,
                quotas=self.quotas,
                notify_times=self.notify_times,
            ) as daemon,
            running(daemon.registry.run()) as self.playing,
        ):
            self.lifecycle, self.registry, self.health = daemon.lifecycle, daemon.registry, daemon.health
            await self.connected()
            yield daemon

    @property
    def account(self):
        return next(iter(self.registry.accounts.values()))

    async def connected(self):
        await until(lambda: {view.state for view in self.registry.views()} == {ConnectionState.CONNECTED})

    def problems(self):
        return self.lifecycle.status().problems

    def metric(self, name, **labels):
        return self.services.metrics.registry.get_sample_value(f"gobot_{name}", labels)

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
        return {game.game_id: game for game in self.services.store.archive.games(limit=None)}
