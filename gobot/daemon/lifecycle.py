"""Reloading, draining and stopping a running daemon, and reporting its state to systemd."""

import asyncio
import logging
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from gobot.daemon.household import Household, account_settings, wants_engine
from gobot.daemon.preflight import is_network_loaded, require_startable
from gobot.daemon.reloading import reloaded, removed_accounts
from gobot.daemon.systemd import Notifier
from gobot.engine.processes.probe import why_unusable
from gobot.errors import InputError
from gobot.logs.formatting import configure_logging, log_trouble
from gobot.servers.events import ConnectionState
from gobot.settings.model import Settings
from gobot.settings.reach import unreachable_limits

log = logging.getLogger(__name__)

REPORT_INTERVAL = 1.0  # seconds
DRAIN_INTERVAL = 0.1
SHUTDOWN_TIMEOUT = 30  # seconds to shut down after the drain


class Lifecycle:
    """Takes the daemon through its states: starting, running, draining and stopping.

    `read_settings` returns the settings that are now on disk, or raises InputError.
    """

    def __init__(
        self, household: Household, notifier: Notifier, read_settings: Callable[[], Settings]
    ) -> None:
        self.household = household
        self.needs_restart: list[str] = []  # the settings that the last reload could not apply
        self._notifier, self._read_settings = notifier, read_settings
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
    def state(self) -> str:
        if self._stop_requested.is_set():
            return "stopping"
        return "draining" if self.household.draining else "running" if self._is_ready else "starting"

    def troubles(self) -> list[str]:
        """Return a message for each problem that the operator should know of."""
        household, engine = self.household, self.household.engine
        found = (
            household.why_unhealthy(),
            self._engine_trouble(),
            household.blocks.damage,
            *household.stranded(),
            household.store.trouble and f"records are not being saved: {household.store.trouble}",
            household.store.notice,
            log_trouble(),
            "the GPU has given way to the CPU" if engine and engine.gave_up_gpu else None,
            self._reload_error and f"the last reload was refused: {self._reload_error}",
            f"a restart is needed for {', '.join(self.needs_restart)}" if self.needs_restart else None,
        )
        return [trouble for trouble in found if trouble]

    def _engine_trouble(self) -> str | None:
        household = self.household
        if not (household.engine_fault and wants_engine(household.settings)):
            return None
        stopped = [name for name, one in household.members.items() if household.fault_for(one.settings)]
        who = f"no new games for {', '.join(stopped)}" if stopped else "a bundled network stands in"
        return f"{who} until this is mended and the daemon reloaded: {household.engine_fault}"

    def _log_warnings(self) -> list[str]:
        """Log each problem with the settings and files in use, and return the messages."""
        household = self.household
        found: list[tuple[int, str, Sequence[str | None]]] = [
            (logging.ERROR, "the engine is not as configured", [self._engine_trouble()]),
            (logging.ERROR, "the blocks cannot be read", [household.blocks.damage]),
            (logging.WARNING, "a removed account has running games", household.stranded()),
            (logging.WARNING, "a limit cannot be reached", unreachable_limits(household.settings)),
        ]
        warnings = [(level, event, cause) for level, event, causes in found for cause in causes if cause]
        for level, event, cause in warnings:
            log.log(level, event, extra={"cause": cause})
        return [cause for _, _, cause in warnings]

    def status_line(self) -> str:
        accounts = self.household.accounts()
        connected = sum(account.state is ConnectionState.CONNECTED for account in accounts)
        games = sum(account.games for account in accounts)
        facts = (
            f"{games} game{'s' * (games != 1)} ({self.household.live_games()} live)",
            f"{connected} of {len(accounts)} account{'s' * (len(accounts) != 1)} connected",
            f"engine {self.household.engine_state}",
        )
        return "; ".join([f"{self.state.capitalize()}: {', '.join(facts)}", *self.troubles()])

    async def announce_ready(self) -> None:
        """Wait for the engine, but for no server, and then tell systemd that the daemon is ready.

        Raise InputError if a fault of the engine stops every account and no running game can be finished.
        """
        household = self.household
        if wants_engine(household.settings):
            with suppress(InputError):
                await household.need_engine()
        if (fault := self._fault_for_all(household.settings)) and not self._fallback_has_games():
            raise InputError(fault)
        household.reconfigure_accounts()
        self._log_warnings()
        self._is_ready = True
        self._notifier.status(self.status_line())
        if not self._stop_requested.is_set():
            self._notifier.ready()
        log.info("ready", extra={"seconds": round(self.household.uptime, 1)})

    def _fault_for_all(self, settings: Settings) -> str | None:
        """Return the engine's fault if it stops every account in `settings`, or else None."""
        household = self.household
        return household.engine_fault if all(map(household.fault_for, account_settings(settings))) else None

    def _fallback_has_games(self) -> bool:
        """Return whether a bundled network can finish running games, which an exit would lose."""
        household = self.household
        bookings = (one for one in household.quotas.bookings() if one.account in household.members)
        return bool(household.engine and not household.engine.failure) and any(b.running for b in bookings)

    async def report(self) -> None:
        """Send systemd the status, and watchdog pings while the daemon is healthy, until cancelled.

        It runs on the event loop that plays the games, so the watchdog expires if that loop stalls.
        """
        notifier, was_unhealthy = self._notifier, False
        while True:
            if not (cause := self.household.why_unhealthy()):
                notifier.ping_watchdog()
            elif not was_unhealthy:
                log.error("unhealthy", extra={"cause": cause})
            was_unhealthy = bool(cause)
            notifier.status(self.status_line())
            await asyncio.sleep(min(REPORT_INTERVAL, (notifier.watchdog or 4 * REPORT_INTERVAL) / 4))

    # Reloading.

    async def reload_on_sighup(self) -> None:
        while True:
            await self._sighup.wait()
            self._sighup.clear()
            with suppress(InputError):
                await self.reload()

    async def reload(self) -> list[str]:
        """Apply the settings on disk and return any warnings, or apply none and raise InputError."""
        async with self._reload_lock:
            if self._is_ready and not self._stop_requested.is_set():
                self._notifier.reloading()
            try:
                await self._apply_settings(await asyncio.to_thread(self._read_settings))
                return self._log_warnings()
            except Exception as error:
                is_bug = not isinstance(error, InputError)
                log.error("settings not reloaded", extra={"cause": error}, exc_info=is_bug)
                self._reload_error = str(error)
                self.household.metrics.reloads.labels("refused").inc()
                raise InputError(self._reload_error) from None
            finally:
                self._notifier.status(self.status_line())
                if self._is_ready and not self._stop_requested.is_set():
                    self._notifier.ready()

    async def _apply_settings(self, new: Settings) -> None:
        household = self.household
        await asyncio.to_thread(require_startable, household.settings, new)
        network_changed = wants_engine(new) and await self._prepare_engine(new)
        settings, deferred = reloaded(household.settings, new)
        if network_changed and "engine.network" not in deferred:
            deferred.append("engine.network")
        configure_logging(new.log, [entry.secret.get_secret_value() for entry in new.servers if entry.secret])
        await household.configure_blocks(settings)
        household.removed = removed_accounts(household.settings, new)
        household.adopt(settings)
        self.needs_restart, self._reload_error = deferred, None
        household.metrics.reloads.labels("applied").inc()
        log.info("settings reloaded")
        if deferred:
            log.warning("a restart is needed", extra={"settings": ", ".join(deferred)})

    async def _prepare_engine(self, new: Settings) -> bool:
        """Start the engine if it is unused or has a fault. Return whether its network differs from the file.

        Raise InputError for a bad network or device, unless it was bad already and some account can play.
        """
        household = self.household
        if not (engine := household.engine):
            return False
        if household.engine_state == "loading":
            with suppress(InputError):
                await engine.ready()
        old = household.settings.engine
        is_working = engine.healthy and not household.engine_fault and new.engine.device == old.device
        if is_working and await is_network_loaded(engine, new.engine):
            return False
        if cause := await why_unusable(new.engine):
            if household.engine_fault and not self._fault_for_all(new):
                return False
            raise InputError(cause)
        with suppress(InputError):
            await household.need_engine()
        if household.engine_fault:
            corrected = old.model_copy(update={"network": new.engine.network, "device": new.engine.device})
            household.settings = household.settings.model_copy(update={"engine": corrected})
            await engine.start_again(corrected)
            try:
                await engine.ready()
            finally:
                household.reconfigure_accounts()
        return not household.engine_fault and not await is_network_loaded(engine, new.engine)

    # Draining and stopping.

    def set_draining(self, draining: bool) -> None:
        """Stop or resume taking new games. Raise InputError on an attempt to resume during a stop."""
        if self._stop_requested.is_set() and not draining:
            raise InputError("the daemon has been told to stop, and cannot take games again")
        if draining != self.household.draining:
            log.info("draining" if draining else "taking games again")
            self.household.set_draining(draining)

    def stop(self, cause: signal.Signals) -> None:
        """Begin to stop. A first SIGTERM gives live games `drain_time`; SIGINT or a repeat gives none."""
        immediately = cause is signal.SIGINT or self._stop_requested.is_set()
        timeout = 0.0 if immediately else self.household.settings.service.drain_time
        self._drain_deadline = time.monotonic() + timeout
        self._stop_requested.set()
        log.info(
            "stopping",
            extra={"signal": cause.name, "live_games": self.household.live_games(), "within": timeout},
        )
        self.household.set_draining(True)
        self._notifier.stopping()
        self._notifier.extend(timeout + SHUTDOWN_TIMEOUT)

    async def until_stopped(self) -> None:
        """Return once a stop has been requested and either no live game is left or the drain time is up."""
        await self._stop_requested.wait()
        while self.household.live_games() and time.monotonic() < self._drain_deadline:  # noqa: ASYNC110 (either may change)
            await asyncio.sleep(DRAIN_INTERVAL)
        if left := self.household.live_games():
            log.warning("leaving live games to the next start", extra={"live_games": left})
