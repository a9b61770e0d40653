"""The daemon's accounts: starting and stopping them as the settings change, and the view of their games."""

import asyncio
import logging
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import TypeAlias

from gobot.daemon.accounts.account import Account
from gobot.daemon.accounts.factory import make_account
from gobot.daemon.accounts.game_task import GameTask
from gobot.daemon.accounts.spec import AccountSpec
from gobot.daemon.admission.controller import AdmissionController
from gobot.daemon.reload.changes import is_same_connection
from gobot.daemon.services import Services
from gobot.daemon.views import AccountView, GameView
from gobot.errors import InputError
from gobot.servers.events import ConnectionState, GameSnapshot, LoginError
from gobot.settings.model import AnyAccount, Settings

log = logging.getLogger(__name__)

RETIRE_INTERVAL = 0.1  # seconds between looks at an account that is finishing its games

AccountFactory: TypeAlias = Callable[[AccountSpec, Services, AdmissionController], Account]


class AccountRegistry:
    """Keeps the running accounts in line with those last given to `configure`.

    An account that is no longer wanted, or whose connection has changed, retires: it takes no new games,
    and stops when it has none. An account with its name or its login starts only then.
    """

    def __init__(
        self, services: Services, admission: AdmissionController, new_account: AccountFactory = make_account
    ) -> None:
        self.accounts: dict[str, Account] = {}
        self._services, self._admission, self._new_account = services, admission, new_account
        self._wanted: dict[str, AccountSpec] = {}
        self._handed_over: set[str] = set()
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._changed = asyncio.Event()
        self._was_reconfigured = False
        services.metrics.report_accounts(self.views)
        admission.capacity.find_game = self._find_game

    # The view.

    def views(self) -> list[AccountView]:
        return [account.view() for account in self.accounts.values()]

    def game_tasks(self) -> list[GameTask]:
        return [game for account in self.accounts.values() for game in account.games.values()]

    def games(self) -> list[GameView]:
        return [game.view() for game in self.game_tasks()]

    def game(self, account: str, game_id: str) -> GameView | None:
        game = self.accounts[account].games.get(game_id) if account in self.accounts else None
        return game.view() if game else None

    def _find_game(self, name: str, game_id: str) -> tuple[Settings | None, GameSnapshot | None]:
        account = self.accounts.get(name)
        return (account.settings, account.server.snapshot_of(game_id)) if account else (None, None)

    def entries(self) -> list[AnyAccount]:
        """Return the entries of the accounts that are wanted, whether or not they have started."""
        return [spec.entry for spec in self._wanted.values()]

    def live_games(self) -> int:
        """Return the number of games that a stop would wait for."""
        return sum(account.live_games() for account in self.accounts.values())

    def named(self, name: str) -> Account:
        """Return the account of that name, or raise InputError."""
        if name not in self.accounts:
            raise InputError(f"there is no account {name}; there is {', '.join(self.accounts)}")
        return self.accounts[name]

    def waiting(self) -> dict[str, str]:
        """Return the name of each wanted account that cannot start yet, with the one that it waits for."""
        return {
            name: other.name
            for name, spec in self._wanted.items()
            if (other := self._conflict(spec)) and not self._is_wanted(other) and not self._can_stop(other)
        }

    # Changes.

    def configure(self, specs: Sequence[AccountSpec], handed_over: Collection[str] = ()) -> None:
        """Set the accounts to run, and pass the settings in force on to each.

        The accounts named in `handed_over` have a new key for the same player, and so are replaced at once:
        the successor resumes their games. An account whose login was refused is tried again.
        """
        self._was_reconfigured = bool(self._wanted)
        self._wanted, self._handed_over = {spec.name: spec for spec in specs}, set(handed_over)
        for account in list(self.accounts.values()):
            if account.login_error:
                self._forget(account.name)
            elif self._is_wanted(account):
                account.spec = self._wanted[account.name]
        self._admission.retiring = {name for name, one in self.accounts.items() if not self._is_wanted(one)}
        self._add_accounts()
        self.reconfigure_accounts()
        self._changed.set()

    def reconfigure_accounts(self) -> None:
        for account in self.accounts.values():
            account.reconfigure()

    def set_draining(self, draining: bool, account: str | None = None) -> None:
        """Stop or resume taking new games, on one account or on all. Raise InputError if that cannot be.

        To resume on all also ends the drain of each single account.
        """
        admission = self._admission
        if account is None:
            admission.draining = draining
            admission.drained = admission.drained if draining else set()
            self._services.metrics.draining.set(draining)
        elif draining:
            admission.drained.add(self.named(account).name)
        elif admission.draining:
            raise InputError("the whole daemon is draining; undrain it, and then drain the other accounts")
        else:
            admission.drained.discard(self.named(account).name)
        self.reconfigure_accounts()

    async def run(self) -> None:
        """Run the accounts until none has more to play.

        One that cannot log in stops alone. Raise LoginError if all do, unless there has been a reload: the
        operator is then at hand to correct the key.
        """
        try:
            while True:
                self._changed.clear()
                await self._stop_retired()
                self._add_accounts()
                self._start_accounts()
                if self._has_ended():
                    return
                with suppress(TimeoutError):
                    async with asyncio.timeout(RETIRE_INTERVAL if self._admission.retiring else None):
                        await self._changed.wait()
        finally:
            for task in self._tasks.values():
                task.cancel()
            await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    def _is_wanted(self, account: Account) -> bool:
        spec = self._wanted.get(account.name)
        return spec is not None and is_same_connection(spec.entry, account.spec.entry)

    def _conflict(self, spec: AccountSpec) -> Account | None:
        """Return the running account that has this one's name or login, or None."""
        same_login = (one for one in self.accounts.values() if one.spec.entry.shares_login(spec.entry))
        return self.accounts.get(spec.name) or next(same_login, None)

    def _can_stop(self, account: Account) -> bool:
        successor = self._wanted.get(account.name)
        # On CGOS the username is the player, so the successor can take over a game that has lost its link.
        is_same_login = successor and successor.entry.shares_login(account.spec.entry)
        is_cut_off = is_same_login and account.state is not ConnectionState.CONNECTED
        return account.name in self._handed_over or bool(is_cut_off) or account.is_idle()

    async def _stop_retired(self) -> None:
        for name in list(self._admission.retiring):
            if name in self._admission.retiring and self._can_stop(self.accounts[name]):
                task, site = self._tasks.get(name), self.accounts[name].spec.entry.site
                self._forget(name)
                log.info("account removed", extra={"account": name})
                if task:
                    task.cancel()
                    await asyncio.wait([task])
                self._admission.quotas.unconfirm(site, name)  # A game may end before the successor logs in.

    def _forget(self, name: str) -> None:
        del self.accounts[name]
        self._tasks.pop(name, None)
        self._handed_over.discard(name)
        self._admission.retiring.discard(name)
        if name not in self._wanted:
            self._admission.drained.discard(name)

    def _add_accounts(self) -> None:
        for name, spec in self._wanted.items():
            if not self._conflict(spec):
                self.accounts[name] = self._new_account(spec, self._services, self._admission)
                self.accounts[name].reconfigure()
                if self._was_reconfigured:
                    log.info("account added", extra={"account": name})

    def _start_accounts(self) -> None:
        for name, account in self.accounts.items():
            if name not in self._tasks:
                self._tasks[name] = asyncio.create_task(self._run_account(account))
                self._tasks[name].add_done_callback(lambda _: self._changed.set())

    async def _run_account(self, account: Account) -> None:
        try:
            await account.run()
        except LoginError as error:
            if not self._is_locked_out():
                log.error("account stopped", extra={"account": account.name, "cause": error})

    def _is_locked_out(self) -> bool:
        return not self._was_reconfigured and all(one.login_error for one in self.accounts.values())

    def _has_ended(self) -> bool:
        """Return whether no account has more to play. Raise what an account has failed with."""
        for task in self._tasks.values():
            if task.done():
                task.result()
        errors = [account.login_error for account in self.accounts.values() if account.login_error]
        if errors and self._is_locked_out():
            raise errors[-1]
        return all(task.done() for task in self._tasks.values()) and not (errors and self._was_reconfigured)
