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
from gobot.daemon.reload.preflight import is_network_loaded, require_startable
from gobot.daemon.services import Services
from gobot.engine.processes.probe import why_unusable
from gobot.errors import InputError
from gobot.logs.formatting import configure_logging
from gobot.servers.probe import ogs_username
from gobot.settings.model import EngineSettings, OgsAccount, Settings

# It returns the settings that are now on disk, with the given values of variables, or raises InputError.
SettingsReader: TypeAlias = Callable[[Mapping[str, str]], Settings]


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
        self._engine_settings = services.settings.engine  # those that the engine was last given

    async def reload(self, variables: Mapping[str, str] | None = None) -> list[str]:
        """Apply the settings on disk, and return the names of those that need a restart.

        Raise InputError, and change nothing, if the daemon could not run on them. `variables` also
        serve later reloads that bring none.
        """
        services, registry = self._services, self._registry
        variables = variables or self._variables
        new = await asyncio.to_thread(self._read_settings, variables)
        await asyncio.to_thread(require_startable, services.settings, new)
        restarts_engine = wants_engine(new) and await self._needs_new_engine(new)
        busy = [name for name, account in registry.accounts.items() if account.has_games()]
        settings, deferred = reloaded(services.settings, new, busy)
        specs = self._accounts(settings)
        handed_over = [spec.name for spec in specs if await self._has_new_key_for_same_player(spec)]

        configure_logging(new.log, new.secrets())
        await self._admission.configure(settings)
        if restarts_engine:
            await self._restart_engine(new.engine)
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

    async def _needs_new_engine(self, new: Settings) -> bool:
        """Return whether the engine has to start, or start again, for the new settings.

        Raise InputError for a bad network or device, unless it was bad already and some account can play.
        """
        service = self._services.engine_service
        if not (engine := service.engine):
            return False
        if service.state == "loading":
            with suppress(InputError):
                await engine.ready()
        is_current = service.state != "unused" and not service.fault and new.engine == self._engine_settings
        if is_current and await is_network_loaded(engine, new.engine):
            return False
        if cause := await why_unusable(new.engine):
            if service.fault and not all(map(service.fault_for, account_settings(new))):
                return False
            raise InputError(cause)
        return True

    async def _restart_engine(self, settings: EngineSettings) -> None:
        """Start the engine on these settings. Searches wait for it, and a fault shows in the status."""
        service = self._services.engine_service
        assert service.engine
        with suppress(InputError):
            await service.ready()
        is_current = not service.fault and settings == self._engine_settings
        if not (is_current and await is_network_loaded(service.engine, settings)):
            self._engine_settings = settings
            await service.engine.start_again(settings)
            with suppress(InputError):
                await service.ready()
