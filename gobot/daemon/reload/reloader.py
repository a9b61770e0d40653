"""Reading the settings again, trying them, and putting them into force."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TypeAlias

from gobot.daemon.accounts.registry import AccountRegistry
from gobot.daemon.accounts.spec import AccountSource, AccountSpec, account_settings
from gobot.daemon.admission.controller import AdmissionController
from gobot.daemon.engine_service import wants_engine
from gobot.daemon.reload.changes import reloaded
from gobot.daemon.reload.preflight import require_startable
from gobot.daemon.services import Services
from gobot.engine.network_set import network_needs
from gobot.errors import InputError
from gobot.logs.formatting import configure_logging
from gobot.servers.probe import ogs_username
from gobot.settings.model import OgsAccount, Settings

# It returns the settings that are now on disk, with the given values of variables, or raises InputError.
SettingsReader: TypeAlias = Callable[[Mapping[str, str]], Settings]

ENGINE_TIMEOUT = 90  # seconds; `gobot ctl reload` waits a little longer


class Reloader:
    def __init__(
        self,
        services: Services,
        admission: AdmissionController,
        registry: AccountRegistry,
        read_settings: SettingsReader,
        accounts: AccountSource,
    ) -> None:
        self._services, self._admission, self._registry = services, admission, registry
        self._read_settings, self._accounts = read_settings, accounts
        self._variables: Mapping[str, str] = {}

    async def reload(self, variables: Mapping[str, str] | None = None) -> list[str]:
        """Apply the settings on disk, and return the names of those that need a restart.

        Raise InputError, and change nothing, if the daemon could not run on them. `variables` also
        serve later reloads that bring none.
        """
        services, registry = self._services, self._registry
        variables = variables or self._variables
        new = await asyncio.to_thread(self._read_settings, variables)
        await asyncio.to_thread(require_startable, services.settings, new)
        busy = [name for name, account in registry.accounts.items() if account.has_games()]
        settings, deferred = reloaded(services.settings, new, busy)
        specs = self._accounts(settings)
        handed_over = [spec.name for spec in specs if await self._has_new_key_for_same_player(spec)]
        if wants_engine(new):  # This is the last step that may refuse, and the first that changes anything.
            await self._reconfigure_engine(settings)

        configure_logging(new.log, new.secrets())
        await self._admission.configure(settings)
        services.configure(settings)
        services.engine_service.outside.configure(settings)
        registry.configure(specs, handed_over)
        self._variables = variables
        return deferred

    async def _has_new_key_for_same_player(self, spec: AccountSpec) -> bool:
        """Try an OGS account's new key. Raise InputError if it does not log in.

        The old key may be revoked, so its games must pass to the new one, but only if that can play them.
        """
        entry, account = spec.entry, self._registry.accounts.get(spec.name)
        if not (account and isinstance(entry, OgsAccount)):
            return False
        old, username = account.spec.entry, account.server.presence.username
        if old.site != entry.site or old.secret == entry.secret:
            return False
        if any(one.spec.entry.shares_login(entry) for one in self._registry.accounts.values()):
            return False  # The key is another running account's, which a second login would disturb.
        if not username:  # The old key has never logged in, so it has no games to lose.
            return True
        try:
            return await ogs_username(entry) == username
        except InputError as error:
            raise InputError(f"the new api_key of account {spec.name} does not log in: {error}") from None

    async def _reconfigure_engine(self, new: Settings) -> None:
        """Give the engine the new settings and the networks' present files. Running games play on meanwhile.

        Raise InputError for a bad network or device, unless one was bad already and some account can play.
        """
        service, old = self._services.engine_service, self._services.settings
        if not (engine := service.engine):
            return
        if service.state == "loading":
            with suppress(InputError):
                await engine.ready()
        # A running engine keeps its settings unless the change succeeds.
        had_fault, is_unchanged = bool(service.fault), not (engine.loading or engine.failure)
        in_use = [name for game in self._registry.game_tasks() if (name := game.named_network)]
        try:
            async with asyncio.timeout(ENGINE_TIMEOUT):
                await engine.reconfigure(new.engine, network_needs(new), in_use)
                is_unchanged = False
                await service.ready()
            cause = service.fault
        except TimeoutError:
            cause = f"the networks did not load within {ENGINE_TIMEOUT} s"
        except InputError as error:
            cause = str(error)
        if cause and (is_unchanged or not had_fault or all(map(service.fault_for, account_settings(new)))):
            if not is_unchanged:
                with suppress(InputError):
                    await engine.reconfigure(old.engine, network_needs(old), in_use)
            raise InputError(cause)
