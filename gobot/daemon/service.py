"""The daemon from start to stop."""

import asyncio
import faulthandler
import gc
import logging
import socket
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

from gobot import __version__, web
from gobot.daemon.accounts.account import Account
from gobot.daemon.accounts.factory import make_account
from gobot.daemon.admission.quotas import FILE_NAME, read_reservations
from gobot.daemon.control import server as control
from gobot.daemon.household import Household, wants_engine
from gobot.daemon.lifecycle import Lifecycle
from gobot.daemon.state_dir import locked
from gobot.daemon.state_files import UnreadableError
from gobot.daemon.systemd import Notifier
from gobot.engine.engine import Engine
from gobot.engine.warmup import compile_kernels
from gobot.practice.server import PracticeServer
from gobot.practice.sparring import Sparring
from gobot.records.store import Store
from gobot.servers.events import LoginError
from gobot.settings.model import Settings

log = logging.getLogger(__name__)

COMPILE_TIMEOUT = 1800  # seconds, on the slowest and busiest of machines


def run_daemon(settings: Settings, read_settings: Callable[[], Settings]) -> None:
    """Play until a signal says to stop, or until there are no more games to play.

    A reload calls `read_settings`. Raise InputError if the daemon cannot start, and LoginError if no account
    can log in.
    """
    notifier = Notifier()
    with locked(settings.state_dir), web.reserve_port(settings.web) as port:
        log.info("starting", extra={"version": __version__, "state_dir": settings.state_dir})
        if not settings.servers:
            log.warning("no servers are configured: playing sparring games on the built-in practice server")
        faulthandler.enable()  # The watchdog kills with SIGABRT, and this prints the tracebacks.
        notifier.status("Starting: loading the kernels, or compiling them if this version is new here")
        notifier.extend(COMPILE_TIMEOUT)
        compile_kernels()
        gc.freeze()  # Otherwise each full collection would stall the loop on the compiler's objects.
        # The children are niced because answering the servers in time matters more than searching.
        engine = Engine(settings.engine, wait=False, niceness=5, stand_in=True)
        household = Household(settings, engine, Store(settings.state_dir))
        asyncio.run(_serve(Lifecycle(household, notifier, read_settings), port))
    log.info("stopped")


async def _serve(lifecycle: Lifecycle, port: socket.socket) -> None:
    household, settings = lifecycle.household, lifecycle.household.settings
    lifecycle.install_signal_handlers()
    if wants_engine(settings):
        household.engine_wanted.set()  # It loads while the accounts log in and resume their games.
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        await enter(_background_task(_run_engine(household)))
        await enter(household.store)
        await enter(household.metrics.sampling(household.store))
        if settings.servers:
            await enter(household.quotas.kept_in(settings.state_dir / FILE_NAME))
        else:
            with suppress(UnreadableError):
                household.offline_reservations = read_reservations(settings.state_dir / FILE_NAME)
            household.practice = await enter(PracticeServer())
        await household.configure_blocks(settings)
        entries = [household.practice.account] if household.practice else settings.servers
        accounts = [make_account(entry, household) for entry in entries]
        await enter(control.serve(lifecycle))
        await enter(web.serve(port, household))
        playing = (
            _play_practice(accounts[0], Sparring(household.practice, settings.practice))
            if household.practice
            else _play_online(accounts)
        )
        jobs = (playing, _announce_and_reload(lifecycle), lifecycle.report(), lifecycle.until_stopped())
        tasks = [await enter(_background_task(job)) for job in jobs]
        for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
            task.result()


@asynccontextmanager
async def _background_task(job: Coroutine[Any, Any, None]) -> AsyncIterator[asyncio.Task[None]]:
    """Run `job` as a task, and cancel it when the block ends.

    Unlike a task group, this does not wrap errors in an ExceptionGroup.
    """
    task = asyncio.create_task(job)
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.wait([task])


async def _announce_and_reload(lifecycle: Lifecycle) -> None:
    await lifecycle.announce_ready()
    await lifecycle.reload_on_sighup()


async def _run_engine(household: Household) -> None:
    """Start the engine when it is first wanted, and keep it running until cancelled."""
    assert household.engine
    await household.engine_wanted.wait()
    async with household.engine:
        await asyncio.Event().wait()


async def _play_online(accounts: list[Account]) -> None:
    """Run the accounts. One that cannot log in stops alone; raise LoginError if all of them do."""
    login_errors: list[LoginError] = []

    async def play(account: Account) -> None:
        try:
            await account.run()
        except LoginError as error:
            login_errors.append(error)
            if len(login_errors) < len(accounts):
                log.error("account stopped", extra={"account": account.name, "cause": error})

    async with asyncio.TaskGroup() as tasks:
        for account in accounts:
            tasks.create_task(play(account))
    if len(login_errors) == len(accounts):
        raise login_errors[-1]


async def _play_practice(account: Account, sparring: Sparring) -> None:
    async with asyncio.TaskGroup() as tasks:
        playing = tasks.create_task(account.run())
        await sparring.run()
        await account.wait_until_idle()
        playing.cancel()
