"""`gobot run --rehearse`: the operator's own accounts, each on a built-in server of its kind."""

import asyncio
import socket
import tempfile
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path

from gobot import web
from gobot.daemon.accounts.spec import AccountSpec
from gobot.daemon.listening import reserve_port
from gobot.daemon.main import Daemon
from gobot.daemon.reload.reloader import SettingsReader
from gobot.daemon.services import Services
from gobot.daemon.systemd import Notifier
from gobot.errors import InputError
from gobot.practice.runs.accounts import practice_spec
from gobot.practice.runs.hosts import Host, open_host
from gobot.practice.runs.report import RehearsalReport
from gobot.settings.model import AnyAccount, Settings

FOLDER = "rehearsal"  # in the real state folder


class Rehearsal:
    """`read_settings` gives the operator's settings. `report` fills as the rehearsal goes on.

    Raise InputError if the settings are wrong, or list no servers.
    """

    def __init__(self, read_settings: SettingsReader) -> None:
        self._read_own_settings, real = read_settings, read_settings({})
        if not real.servers:
            raise InputError("the settings list no servers to rehearse; name your file with --config")
        self._state_dir, self._listen = real.state_dir / FOLDER, real.web.listen
        try:
            with reserve_port(real.web):
                pass
        except InputError:  # The real daemon may be running.
            self._listen = "127.0.0.1:0"
        # The link comes before the engine looks for its networks. The last rehearsal may have left one.
        with suppress(OSError):
            self._state_dir.mkdir(parents=True, exist_ok=True)
            (self._state_dir / "models").symlink_to(Path("..", "models"))
        self.settings = self._set_apart(real)
        self.report = RehearsalReport(self._state_dir)

    def read_settings(self, variables: Mapping[str, str]) -> Settings:
        return self._set_apart(self._read_own_settings(variables))

    def _set_apart(self, settings: Settings) -> Settings:
        listening = settings.web.model_copy(update={"listen": self._listen})
        engine = settings.engine.model_copy(update={"cluster": None})
        return settings.model_copy(update={"state_dir": self._state_dir, "web": listening, "engine": engine})

    async def run(
        self, services: Services, read_settings: SettingsReader, notifier: Notifier, port: socket.socket
    ) -> None:
        """Put each account's challenges to it and play its games, unless a signal says to stop first."""
        async with AsyncExitStack() as stack:
            # A socket's path must be short, which the state folder's may not be.
            sockets = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gobot-")))
            hosts = {
                entry.name: await stack.enter_async_context(open_host(entry, sockets / f"{number}.sock"))
                for number, entry in enumerate(services.settings.servers)
            }
            specs = {name: practice_spec(host.entry) for name, host in hosts.items()}
            self.report.accounts = [host.report for host in hosts.values()]

            def spec_for(entry: AnyAccount) -> AccountSpec:
                if entry.name not in hosts or entry.kind != hosts[entry.name].entry.kind:
                    raise InputError(f"a rehearsal cannot add account {entry.name}; start it again")
                return replace(specs[entry.name], entry=hosts[entry.name].redirect(entry))

            daemon = Daemon(
                services, read_settings, notifier, accounts=lambda now: [*map(spec_for, now.servers)]
            )
            async with daemon, web.serve(port, daemon):
                await daemon.run(self._rehearse(daemon, list(hosts.values())))

    async def _rehearse(self, daemon: Daemon, hosts: list[Host]) -> None:
        """Send one challenge at a time, and keep within `all_accounts`, so that none is declined for load."""
        settings = daemon.services.settings
        for host in hosts:
            await host.send_challenges(daemon)
        limits = [limit.most for limit in settings.all_accounts.limits() if not limit.per_player]
        places = asyncio.Semaphore(min(limits, default=len(hosts)))

        async def play(host: Host) -> None:
            async with places:
                await host.play_games(daemon, settings.practice.games or 1)

        async with asyncio.TaskGroup() as tasks:
            for host in hosts:
                tasks.create_task(play(host))
        self.report.complete = not daemon.admission.draining
        self.report.problems = daemon.health.log_warnings()
