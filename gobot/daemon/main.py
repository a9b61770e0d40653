"""The daemon's parts, put together and run."""

import asyncio
import faulthandler
import gc
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, Self

from gobot.daemon.accounts.factory import make_account
from gobot.daemon.accounts.registry import AccountFactory, AccountRegistry
from gobot.daemon.accounts.spec import AccountSource, configured_accounts
from gobot.daemon.admission.controller import AdmissionController
from gobot.daemon.admission.quotas import Quotas
from gobot.daemon.control import server as control
from gobot.daemon.health import Health
from gobot.daemon.lifecycle import Lifecycle
from gobot.daemon.notifications.monitor import Monitor, NotifyTimes
from gobot.daemon.reload.reloader import Reloader, SettingsReader
from gobot.daemon.services import Services
from gobot.daemon.systemd import Notifier
from gobot.engine.cluster.link import ClusterOptions
from gobot.engine.engine import Engine
from gobot.engine.network_set import network_needs
from gobot.engine.processes.group import ProcessOptions
from gobot.engine.warmup import compile_kernels
from gobot.gtp.outside.pools import require_programs
from gobot.records.store import Store
from gobot.settings.model import Settings

COMPILE_TIMEOUT = 1800  # seconds, on the slowest and busiest of machines
RECORDS_TIMEOUT = 5.0  # seconds that the first games may wait for the held ranks and lost lines to be read


def load_services(settings: Settings, notifier: Notifier, settings_file: Path | None = None) -> Services:
    """Load the kernels, and return the services of a real daemon. Call it before the event loop starts."""
    faulthandler.enable()  # The watchdog kills with SIGABRT, and this prints the tracebacks.
    notifier.status("Starting: loading the kernels, or compiling them if this version is new here")
    notifier.extend(COMPILE_TIMEOUT)
    compile_kernels()
    gc.freeze()  # Otherwise each full collection would stall the loop on the compiler's objects.
    # The children are niced because answering the servers in time matters more than searching.
    processes = ProcessOptions(cluster=ClusterOptions(settings_file))
    engine = Engine(
        settings.engine,
        needs=network_needs(settings),
        wait=False,
        niceness=5,
        fall_back=True,
        processes=processes,
    )
    return Services(settings, engine, Store(settings.state_dir))


class Daemon:
    """An async context manager, inside which the engine, the records and the control socket are open.

    A reload calls `read_settings`, and then `accounts`.
    """

    def __init__(
        self,
        services: Services,
        read_settings: SettingsReader,
        notifier: Notifier,
        *,
        accounts: AccountSource = configured_accounts,
        quotas: Quotas | None = None,
        new_account: AccountFactory = make_account,
        notify_times: NotifyTimes | None = None,
    ) -> None:
        self.services, self._accounts = services, accounts
        self.admission = admission = AdmissionController(services, quotas)
        self.registry = registry = AccountRegistry(services, admission, new_account)
        self.health = Health(services, admission, registry)
        self.monitor = Monitor(services, registry, notify_times)
        self.health.other_problems.append(self.monitor.problems)
        reloader = Reloader(services, admission, registry, read_settings, accounts)
        self.lifecycle = Lifecycle(services, admission, registry, self.health, reloader, notifier)

    async def __aenter__(self) -> Self:
        services = self.services
        if services.engine_service.required:
            services.engine_service.request()  # It loads while the accounts log in and resume their games.
        async with AsyncExitStack() as stack:
            enter = stack.enter_async_context
            await enter(background_task(services.engine_service.run()))
            # An exit would lose running games, which gobot's own engine can finish.
            if not any(reservation.running for reservation in self.admission.quotas.reservations()):
                require_programs(services.settings)
            stack.push_async_callback(services.engine_service.outside.close)
            services.engine_service.outside.configure(services.settings)
            await enter(services.store)
            await enter(services.metrics.sampling())
            trackers = services.ranks, services.losses
            for tracker in trackers:
                await enter(background_task(tracker.run()))
            await enter(background_task(services.reviews.run()))
            await self.admission.configure(services.settings)
            self.registry.configure(self._accounts(services.settings))
            await asyncio.gather(*(tracker.up_to_date(RECORDS_TIMEOUT) for tracker in trackers))
            stack.push_async_callback(self.monitor.flush)
            await enter(background_task(self.monitor.run()))
            controls = control.Controls(self.lifecycle, self.registry, self.admission.blocks, self.monitor)
            await enter(control.serve(services.settings.state_dir, controls))
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    async def run(self, *jobs: Coroutine[Any, Any, None]) -> None:
        """Play until a signal says to stop, no account has more to play, or one of `jobs` returns.

        Raise InputError if the engine's fault stops every account, and LoginError if none can log in.
        """
        lifecycle = self.lifecycle
        lifecycle.install_signal_handlers()
        own = (self.registry.run(), lifecycle.announce_and_reload(), lifecycle.report())
        async with AsyncExitStack() as stack:
            everything = (*own, lifecycle.until_stopped(), *jobs)
            tasks = [await stack.enter_async_context(background_task(job)) for job in everything]
            for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
                task.result()


@asynccontextmanager
async def background_task(job: Coroutine[Any, Any, None]) -> AsyncIterator[asyncio.Task[None]]:
    """Run `job` as a task, and cancel it when the block ends.

    Unlike a task group, this does not wrap errors in an ExceptionGroup.
    """
    task = asyncio.create_task(job)
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.wait([task])
