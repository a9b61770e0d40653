"""The daemon from start to stop."""

import asyncio
import logging
import signal
import socket
from contextlib import AsyncExitStack, suppress

from gobot import __version__
from gobot.daemon import web
from gobot.daemon.account import Account
from gobot.daemon.household import Household
from gobot.daemon.records import check_state_dir
from gobot.daemon.routes import make_account
from gobot.daemon.store.store import Store
from gobot.engine.engine import Engine
from gobot.engine.warmup import compile_kernels
from gobot.play.levels import may_need_engine
from gobot.practice.server import PracticeServer
from gobot.practice.sparring import Sparring
from gobot.servers.events import LoginError
from gobot.settings.model import Settings

log = logging.getLogger(__name__)


def run_daemon(settings: Settings) -> None:
    """Play until a signal says to stop, or until there are no more games to play."""
    check_state_dir(settings.state_dir)
    with web.reserve_port(settings.web) as port:
        log.info("starting", extra={"version": __version__, "state_dir": settings.state_dir})
        if not settings.servers:
            log.warning("no servers are configured: playing sparring games on the built-in practice server")
        # The compiler can swallow a KeyboardInterrupt, and there is nothing to clean up yet: just die.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        compile_kernels()
        asyncio.run(_until_signalled(settings, port))
    log.info("stopped")


async def _until_signalled(settings: Settings, port: socket.socket) -> None:
    work = asyncio.create_task(_serve(settings, port))

    def stop(cause: signal.Signals) -> None:
        if not work.cancelling():  # a second cancellation would cut the clean-up short
            log.info("stopping", extra={"signal": cause.name})
            work.cancel()

    for cause in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(cause, stop, cause)
    with suppress(asyncio.CancelledError):
        await work


async def _serve(settings: Settings, port: socket.socket) -> None:
    engine = Engine(settings.engine, wait=False)
    async with AsyncExitStack() as stack:
        store = await stack.enter_async_context(Store(settings.state_dir))
        household = Household(settings, engine, store)
        await stack.enter_async_context(household.metrics.watching(store))
        keeper = asyncio.create_task(_keep(engine, household))
        stack.push_async_callback(asyncio.wait, [keeper])
        stack.callback(keeper.cancel)
        await stack.enter_async_context(web.serve(port, household))
        if any(map(may_need_engine, [*map(settings.for_account, settings.servers)] or [settings])):
            await household.need_engine()
        if settings.servers:
            await stack.enter_async_context(household.ledger.kept_in(settings.state_dir / "challenges.json"))
            await _play_online([make_account(entry, household) for entry in settings.servers])
        else:
            household.practice = server = await stack.enter_async_context(PracticeServer())
            await _practise(make_account(server.account, household), Sparring(server, settings.practice))


async def _keep(engine: Engine, household: Household) -> None:
    await household.engine_wanted.wait()
    async with engine:
        await asyncio.Event().wait()


async def _play_online(accounts: list[Account]) -> None:
    """An account that cannot log in stops alone. The daemon stops with the last of them."""
    refusals: list[LoginError] = []

    async def play(account: Account) -> None:
        try:
            await account.run()
        except LoginError as refusal:
            refusals.append(refusal)
            if len(refusals) < len(accounts):
                log.error("account stopped", extra={"account": account.name, "cause": refusal})

    async with asyncio.TaskGroup() as tasks:
        for account in accounts:
            tasks.create_task(play(account))
    if len(refusals) == len(accounts):
        raise refusals[-1]


async def _practise(account: Account, sparring: Sparring) -> None:
    async with asyncio.TaskGroup() as tasks:
        playing = tasks.create_task(account.run())
        await sparring.run()
        await account.wait_until_idle()
        playing.cancel()
