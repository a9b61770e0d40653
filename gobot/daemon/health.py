"""Whether the daemon is healthy and ready, and what its operator should know."""

import logging
from collections.abc import Callable, Iterable, Iterator

from gobot.daemon.accounts.orphans import orphaned_games
from gobot.daemon.accounts.registry import AccountRegistry
from gobot.daemon.admission.controller import AdmissionController
from gobot.daemon.admission.quotas import Reservation
from gobot.daemon.services import Services
from gobot.logs.formatting import log_trouble
from gobot.servers.events import ConnectionState
from gobot.settings.unreachable_limits import unreachable_limits

log = logging.getLogger(__name__)


class Health:
    """`reservations` returns the games among which to look for those of removed accounts."""

    def __init__(self, services: Services, admission: AdmissionController, registry: AccountRegistry) -> None:
        self.reservations: Callable[[], Iterable[Reservation]] = admission.quotas.reservations
        self.other_problems: list[Callable[[], Iterable[str]]] = []
        self._services, self._admission, self._registry = services, admission, registry
        self._engine = services.engine_service

    def why_unhealthy(self) -> str | None:
        """Return a fault that a restart might fix, or None. An unreachable server is not such a fault."""
        engine, max_outage = self._services.engine, self._services.timeouts.engine_outage
        if engine and self._engine.state != "unused" and not engine.failure and engine.down_for > max_outage:
            return f"the engine has not worked for {engine.down_for:.0f} s"
        for account in self._registry.accounts.values():
            if game_id := next((game.id for game in account.games.values() if game.is_stuck), None):
                return f"game {game_id} of account {account.name} is stuck"
        return None

    def why_unready(self) -> str | None:
        """Return why the daemon is not ready for a new game, or None if some account would take one."""
        accounts = self._registry.accounts.values()
        if self._admission.draining:
            return "draining"
        if not (accepting := [account for account in accounts if not account.unavailable_reason()]):
            return "no account can take games" if accounts else "starting"
        if not (playable := [account for account in accepting if self._engine.can_play(account.settings)]):
            return next(self._outside_faults(), f"the engine is {self._engine.state}")
        if not any(account.state is ConnectionState.CONNECTED for account in playable):
            return "no account is connected"
        return self.why_unhealthy()

    def problems(self) -> list[str]:
        """Return a sentence for each problem that the operator should know of."""
        engine, store = self._services.engine, self._services.store
        found = (
            self.why_unhealthy(),
            self._engine_fault(),
            self._engine_outage(),
            *(engine.cluster.problems() if engine and engine.cluster else ()),
            *self._outside_faults(),
            *self._account_problems(),
            self._admission.blocks.damage,
            *self._orphaned_games(),
            *self._waiting_accounts(),
            store.trouble and f"records are not being saved: {store.trouble}",
            store.notice,
            log_trouble(),
            "the GPU has given way to the CPU" if engine and engine.gave_up_gpu else None,
        )
        return [*filter(None, found), *(problem for find in self.other_problems for problem in find())]

    def log_warnings(self) -> list[str]:
        """Log each problem with the settings and files in use, and return the messages."""
        found: list[tuple[int, str, Iterable[str | None]]] = [
            (logging.ERROR, "the engine is not as configured", [self._engine_fault()]),
            (logging.ERROR, "the blocks cannot be read", [self._admission.blocks.damage]),
            (logging.WARNING, "a removed account has running games", self._orphaned_games()),
            (logging.WARNING, "an account cannot start yet", self._waiting_accounts()),
            (logging.WARNING, "a limit cannot be reached", unreachable_limits(self._services.settings)),
        ]
        warnings = [(level, event, cause) for level, event, causes in found for cause in causes if cause]
        for level, event, cause in warnings:
            log.log(level, event, extra={"cause": cause})
        return [cause for _, _, cause in warnings]

    def _engine_fault(self) -> str | None:
        engine = self._engine
        if not (engine.fault and engine.required):
            return None
        stopped = [name for name, one in self._registry.accounts.items() if engine.fault_for(one.settings)]
        who = f"no new games for {', '.join(stopped)}" if stopped else "a bundled network is in use"
        return f"{who} until this is mended and the daemon reloaded: {engine.fault}"

    def _engine_outage(self) -> str | None:
        engine = self._services.engine
        return (
            "the engine is restarting"
            if engine and self._engine.state == "down" and not engine.failure
            else None
        )

    def _outside_faults(self) -> Iterator[str]:
        for pool in self._engine.outside:
            if pool.starting:
                yield f"the outside engine {pool.command.program} is starting"
            elif pool.start_failure and not pool.retired:
                yield f"an outside engine cannot start: {pool.start_failure}"

    def _account_problems(self) -> Iterator[str]:
        for name, account in self._registry.accounts.items():
            if account.login_error:
                yield f"account {name} has stopped: {account.login_error}"
            elif account.state is ConnectionState.CONNECTING:
                yield f"account {name} is not connected"
            if name in self._admission.drained:
                yield f"account {name} is draining"

    def _orphaned_games(self) -> list[str]:
        return orphaned_games(self.reservations(), self._registry.entries(), self._admission.quotas.now())

    def _waiting_accounts(self) -> list[str]:
        return [
            f"the new settings of account {name} take effect when {other} has finished its games"
            for name, other in self._registry.waiting().items()
        ]
