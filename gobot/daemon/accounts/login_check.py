"""Trying the accounts' logins without getting in the way of a daemon that is using them.

A second login throws the first off CGOS, and nobody knows what it does on OGS.
"""

import asyncio
import errno
import fcntl
import socket
from dataclasses import dataclass
from typing import Literal

from gobot.daemon.accounts.logins import SuccessfulLoginFile
from gobot.daemon.control.client import ControlRequest, NotRunningError, ask
from gobot.errors import InputError
from gobot.servers.events import ConnectionState
from gobot.servers.probe import try_login
from gobot.settings.model import AnyAccount, KgsAccount, Settings


@dataclass(frozen=True)
class LoginAttempt:
    account: str
    outcome: Literal["ok", "failed", "skipped"]
    detail: str


def try_logins(settings: Settings) -> list[LoginAttempt]:
    why_skip = _reasons_to_skip(settings)

    async def try_all() -> list[LoginAttempt]:
        return await asyncio.gather(
            *(_try(account, why_skip.get(account.name)) for account in settings.servers)
        )

    return asyncio.run(try_all())


async def _try(account: AnyAccount, why_skip: str | None) -> LoginAttempt:
    if isinstance(account, KgsAccount):
        return LoginAttempt(account.name, "skipped", "it is KGS's bridge that logs in")
    if why_skip:
        return LoginAttempt(account.name, "skipped", why_skip)
    try:
        return LoginAttempt(account.name, "ok", await try_login(account))
    except InputError as error:
        return LoginAttempt(account.name, "failed", str(error))


def _reasons_to_skip(settings: Settings) -> dict[str, str]:
    """By account, why it must be left alone."""
    try:
        status = ask(settings.state_dir, ControlRequest(command="status"))
    except InputError as error:
        sign = _sign_of_daemon(settings) if isinstance(error, NotRunningError) else str(error)
        return {account.name: f"a daemon may be using it: {sign}" for account in settings.servers if sign}
    states = {account["name"]: account["state"] for account in status["accounts"]}
    why_skip = {}
    for account in settings.servers:
        if (state := states.get(account.name, ConnectionState.STOPPED)) != ConnectionState.STOPPED:
            why_skip[account.name] = f"the running daemon has this account, which is {state}"
        elif (
            account.secret
            and SuccessfulLoginFile(settings.state_dir, account.login_site, account.secret).has_worked
        ):
            why_skip[account.name] = "it has logged in before, and the daemon may have it under another name"
    return why_skip


def _sign_of_daemon(settings: Settings) -> str | None:
    """One that is still starting, or that has these settings but a state folder from systemd."""
    try:
        with (settings.state_dir / "lock").open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return f"{settings.state_dir} (state_dir) is locked"
    except OSError:
        pass
    web = settings.web
    try:
        with socket.socket(socket.AF_INET6 if ":" in web.host else socket.AF_INET) as port:
            port.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            port.bind((web.host, web.port))
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            return f"{web.listen} (web.listen) is in use"
    return None
