"""Looking after a running daemon: reloading it, draining it, stopping it, and keeping systemd informed."""

import asyncio
import logging
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from gobot.daemon.household import Household, each_account, wants_engine
from gobot.daemon.preflight import is_loaded, require_startable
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
CLEAN_UP = 30  # seconds for stopping, once the drain is over


class Lifecycle:
    """`reread` gives the settings as they now stand on the disk, or raises InputError."""

    def __init__(self, household: Household, notifier: Notifier, reread: Callable[[], Settings]) -> None:
        self.household = household
        self.needs_restart: list[str] = []  # the settings that the last reload had to hold back
        self._notifier, self._reread = notifier, reread
        self._refusal: str | None = None  # of the last reload
        self._is_ready = False
        self._reloading, self._hung_up = asyncio.Lock(), asyncio.Event()
        self._stop_asked, self._stop_by = asyncio.Event(), 0.0

    def take_signals(self) -> None:
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGHUP, self._hung_up.set)
        for cause in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(cause, self.stop, cause)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])  # `gobot run` has held it back until now

    # Reports.

    @property
    def state(self) -> str:
        if self._stop_asked.is_set():
            return "stopping"
        return "draining" if self.household.draining else "running" if self._is_ready else "starting"

    def troubles(self) -> list[str]:
        """All that the operator should know of."""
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
            self._refusal and f"the last reload was refused: {self._refusal}",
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

    def _warn(self) -> list[str]:
        """Log what is amiss with the settings and the files in use, and return it."""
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
        """It waits for no server. Raises InputError if a fault of the engine leaves nothing to play."""
        household = self.household
        if wants_engine(household.settings):
            with suppress(InputError):
                await household.need_engine()
        if (fault := self._fault_for_all(household.settings)) and not self._stand_in_has_games():
            raise InputError(fault)
        household.tell_accounts()
        self._warn()
        self._is_ready = True
        self._notifier.status(self.status_line())
        if not self._stop_asked.is_set():
            self._notifier.ready()
        log.info("ready", extra={"seconds": round(self.household.uptime, 1)})

    def _fault_for_all(self, settings: Settings) -> str | None:
        household = self.household
        return household.engine_fault if all(map(household.fault_for, each_account(settings))) else None

    def _stand_in_has_games(self) -> bool:
        """Return whether a bundled network can finish running games, which an exit would lose."""
        household = self.household
        bookings = (one for one in household.quotas.bookings() if one.account in household.members)
        return bool(household.engine and not household.engine.failure) and any(b.running for b in bookings)

    async def report(self) -> None:
        """From the loop that plays the games, so that the watchdog starves if that stands still."""
        notifier, was_unwell = self._notifier, False
        while True:
            if not (cause := self.household.why_unhealthy()):
                notifier.feed_watchdog()
            elif not was_unwell:
                log.error("unhealthy", extra={"cause": cause})
            was_unwell = bool(cause)
            notifier.status(self.status_line())
            await asyncio.sleep(min(REPORT_INTERVAL, (notifier.watchdog or 4 * REPORT_INTERVAL) / 4))

    # Reloading.

    async def reload_on_hangup(self) -> None:
        while True:
            await self._hung_up.wait()
            self._hung_up.clear()
            with suppress(InputError):
                await self.reload()

    async def reload(self) -> list[str]:
        """Take up all of the settings and return any warnings, or take up none and raise InputError."""
        async with self._reloading:
            if self._is_ready and not self._stop_asked.is_set():
                self._notifier.reloading()
            try:
                await self._take_up(await asyncio.to_thread(self._reread))
                return self._warn()
            except Exception as error:
                is_bug = not isinstance(error, InputError)
                log.error("settings not reloaded", extra={"cause": error}, exc_info=is_bug)
                self._refusal = str(error)
                self.household.metrics.reloads.labels("refused").inc()
                raise InputError(self._refusal) from None
            finally:
                self._notifier.status(self.status_line())
                if self._is_ready and not self._stop_asked.is_set():
                    self._notifier.ready()

    async def _take_up(self, new: Settings) -> None:
        household = self.household
        await asyncio.to_thread(require_startable, household.settings, new)
        is_replaced = wants_engine(new) and await self._prepare_engine(new)
        settings, held = reloaded(household.settings, new)
        if is_replaced and "engine.network" not in held:
            held.append("engine.network")
        configure_logging(new.log, [entry.secret.get_secret_value() for entry in new.servers if entry.secret])
        await household.configure_blocks(settings)
        household.removed = removed_accounts(household.settings, new)
        household.adopt(settings)
        self.needs_restart, self._refusal = held, None
        household.metrics.reloads.labels("applied").inc()
        log.info("settings reloaded")
        if held:
            log.warning("a restart is needed", extra={"settings": ", ".join(held)})

    async def _prepare_engine(self, new: Settings) -> bool:
        """Start the engine if it is unused or has a fault. Return whether its network differs from the file.

        Raises InputError for a bad network or device, unless it was bad already and some account can play.
        """
        household = self.household
        if not (engine := household.engine):
            return False
        if household.engine_state == "loading":
            with suppress(InputError):
                await engine.ready()
        old = household.settings.engine
        is_sound = engine.healthy and not household.engine_fault and new.engine.device == old.device
        if is_sound and await is_loaded(engine, new.engine):
            return False
        if cause := await why_unusable(new.engine):
            if household.engine_fault and not self._fault_for_all(new):
                return False
            raise InputError(cause)
        with suppress(InputError):
            await household.need_engine()
        if household.engine_fault:
            mended = old.model_copy(update={"network": new.engine.network, "device": new.engine.device})
            household.settings = household.settings.model_copy(update={"engine": mended})
            await engine.start_again(mended)
            try:
                await engine.ready()
            finally:
                household.tell_accounts()
        return not household.engine_fault and not await is_loaded(engine, new.engine)

    # Draining and stopping.

    def set_draining(self, draining: bool) -> None:
        if self._stop_asked.is_set() and not draining:
            raise InputError("the daemon has been told to stop, and cannot take games again")
        if draining != self.household.draining:
            log.info("draining" if draining else "taking games again")
            self.household.set_draining(draining)

    def stop(self, cause: signal.Signals) -> None:
        at_once = cause is signal.SIGINT or self._stop_asked.is_set()
        timeout = 0.0 if at_once else self.household.settings.service.drain_time
        self._stop_by = time.monotonic() + timeout
        self._stop_asked.set()
        log.info(
            "stopping",
            extra={"signal": cause.name, "live_games": self.household.live_games(), "within": timeout},
        )
        self.household.set_draining(True)
        self._notifier.stopping()
        self._notifier.extend(timeout + CLEAN_UP)

    async def until_stopped(self) -> None:
        await self._stop_asked.wait()
        while self.household.live_games() and time.monotonic() < self._stop_by:  # noqa: ASYNC110 (either may change)
            await asyncio.sleep(DRAIN_INTERVAL)
        if left := self.household.live_games():
            log.warning("leaving live games to the next start", extra={"live_games": left})
