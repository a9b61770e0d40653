"""Reloading, draining and stopping a running daemon, and reporting its state to systemd."""

import asyncio
import logging
import signal
import time
from collections.abc import Mapping
from contextlib import suppress

from gobot.daemon.accounts.registry import AccountRegistry
from gobot.daemon.accounts.spec import account_settings
from gobot.daemon.admission.controller import AdmissionController
from gobot.daemon.health import Health
from gobot.daemon.reload.reloader import Reloader
from gobot.daemon.services import Services
from gobot.daemon.systemd import Notifier
from gobot.daemon.views import DaemonState, DaemonStatus
from gobot.errors import InputError

log = logging.getLogger(__name__)

REPORT_INTERVAL = 1.0  # seconds
DRAIN_INTERVAL = 0.1
SHUTDOWN_TIMEOUT = 30  # seconds to shut down after the drain


class Lifecycle:
    """Takes the daemon through its states: starting, running, draining and stopping."""

    def __init__(
        self,
        services: Services,
        admission: AdmissionController,
        registry: AccountRegistry,
        health: Health,
        reloader: Reloader,
        notifier: Notifier,
    ) -> None:
        self.needs_restart: list[str] = []  # the settings that the last reload could not apply
        self._services, self._admission, self._registry = services, admission, registry
        self._health, self._reloader, self._notifier = health, reloader, notifier
        self._started = time.monotonic()
        self._reload_error: str | None = None  # why the last reload was refused
        self._is_ready = False
        self._reload_lock, self._sighup = asyncio.Lock(), asyncio.Event()
        self._stop_requested, self._drain_deadline = asyncio.Event(), 0.0

    def install_signal_handlers(self) -> None:
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGHUP, self._sighup.set)
        for cause in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(cause, self.stop, cause)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])  # `gobot run` has blocked it until now.

    # Reports.

    @property
    def state(self) -> DaemonState:
        if self._stop_requested.is_set():
            return "stopping"
        return "draining" if self._admission.draining else "running" if self._is_ready else "starting"

    def status(self) -> DaemonStatus:
        problems = self._health.problems()
        if self._reload_error:
            problems.append(f"the last reload was refused: {self._reload_error}")
        if self.needs_restart:
            problems.append(f"a restart is needed for {', '.join(self.needs_restart)}")
        return DaemonStatus(
            self.state,
            self._health.why_unhealthy(),
            self._health.why_unready(),
            self._services.engine_service.state,
            problems,
            self._registry.views(),
            self._registry.live_games(),
            time.monotonic() - self._started,
            self._admission.capacity.used(),
            self._services.engine.cluster if self._services.engine else None,
        )

    async def announce_ready(self) -> None:
        """Wait for the engine, but for no server, and then tell systemd that the daemon is ready.

        Raise InputError if a fault of the engine stops every account and no running game can be finished.
        """
        engine = self._services.engine_service
        if engine.required:
            with suppress(InputError):
                await engine.ready()
        stops_all = all(map(engine.fault_for, account_settings(self._services.settings)))
        if stops_all and not self._fallback_has_games():
            raise InputError(engine.fault)
        self._registry.reconfigure_accounts()
        self._health.log_warnings()
        self._is_ready = True
        status = self.status()
        self._notifier.status(status.summary)
        if not self._stop_requested.is_set():
            self._notifier.ready()
        log.info("ready", extra={"seconds": round(status.uptime, 1)})

    def _fallback_has_games(self) -> bool:
        """Return whether a bundled network can finish running games, which an exit would lose."""
        engine = self._services.engine
        return bool(engine and not engine.failure) and any(
            account.has_games() for account in self._registry.accounts.values()
        )

    async def report(self) -> None:
        """Send systemd the status, and watchdog pings while the daemon is healthy, until cancelled.

        It runs on the event loop that plays the games, so the watchdog expires if that loop stalls.
        """
        notifier, was_unhealthy = self._notifier, False
        while True:
            if not (cause := self._health.why_unhealthy()):
                notifier.ping_watchdog()
            elif not was_unhealthy:
                log.error("unhealthy", extra={"cause": cause})
            was_unhealthy = bool(cause)
            notifier.status(self.status().summary)
            await asyncio.sleep(min(REPORT_INTERVAL, (notifier.watchdog or 4 * REPORT_INTERVAL) / 4))

    # Reloading.

    async def announce_and_reload(self) -> None:
        """Announce that the daemon is ready, and then reload at each SIGHUP until cancelled."""
        await self.announce_ready()
        while True:
            await self._sighup.wait()
            self._sighup.clear()
            with suppress(InputError):
                await self.reload()

    async def reload(self, variables: Mapping[str, str] | None = None) -> list[str]:
        """Apply the settings on disk and return any warnings, or apply none and raise InputError."""
        async with self._reload_lock:
            if self._is_ready and not self._stop_requested.is_set():
                self._notifier.reloading()
            try:
                self._note_reload(await self._reloader.reload(variables))
                return self._health.log_warnings()
            except Exception as error:
                is_bug = not isinstance(error, InputError)
                log.error("settings not reloaded", extra={"cause": error}, exc_info=is_bug)
                self._reload_error = str(error)
                self._services.metrics.reloads.labels("refused").inc()
                raise InputError(self._reload_error) from None
            finally:
                self._notifier.status(self.status().summary)
                if self._is_ready and not self._stop_requested.is_set():
                    self._notifier.ready()

    def _note_reload(self, deferred: list[str]) -> None:
        self.needs_restart, self._reload_error = deferred, None
        self._services.metrics.reloads.labels("applied").inc()
        log.info("settings reloaded")
        if deferred:
            log.warning("a restart is needed", extra={"settings": ", ".join(deferred)})

    # Draining and stopping.

    def set_draining(self, draining: bool, account: str | None = None) -> None:
        """Stop or resume taking new games, on one account or on all. Raise InputError if that cannot be."""
        if self._stop_requested.is_set() and not draining:
            raise InputError("the daemon has been told to stop, and cannot take games again")
        before = self._admission.draining, set(self._admission.drained)
        self._registry.set_draining(draining, account)
        if before != (self._admission.draining, self._admission.drained):
            log.info("draining" if draining else "taking games again", extra={"account": account})

    def stop(self, cause: signal.Signals) -> None:
        """Begin to stop. A first SIGTERM gives live games `drain_time`; SIGINT or a repeat gives none."""
        immediately = cause is signal.SIGINT or self._stop_requested.is_set()
        timeout = 0.0 if immediately else self._services.settings.service.drain_time
        self._drain_deadline = time.monotonic() + timeout
        self._stop_requested.set()
        log.info(
            "stopping",
            extra={"signal": cause.name, "live_games": self._registry.live_games(), "within": timeout},
        )
        self._registry.set_draining(True)
        self._notifier.stopping()
        self._notifier.extend(timeout + SHUTDOWN_TIMEOUT)

    async def until_stopped(self) -> None:
        """Return once a stop has been requested and either no live game is left or the drain time is up."""
        await self._stop_requested.wait()
        while self._registry.live_games() and time.monotonic() < self._drain_deadline:  # noqa: ASYNC110 (either may change)
            await asyncio.sleep(DRAIN_INTERVAL)
        if left := self._registry.live_games():
            log.warning("leaving live games to the next start", extra={"live_games": left})
