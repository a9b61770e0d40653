"""Trying an account's login, and leaving before any game can come of it."""

import asyncio
from collections.abc import Awaitable
from contextlib import closing

import aiohttp

from gobot import __version__
from gobot.errors import InputError
from gobot.servers.cgos import link as cgos_link
from gobot.servers.cgos import wire
from gobot.servers.ogs.login import Login
from gobot.servers.ogs.timeouts import OgsTimeouts
from gobot.servers.ogs.wire import link as ogs_link
from gobot.servers.ogs.wire import translate
from gobot.servers.ogs.wire.frames import MAX_FRAME_BYTES
from gobot.settings.model import CgosAccount, OgsAccount

TIMEOUT = 15.0  # seconds
MAX_REPORT_LENGTH = 300

_FAILURES = (
    InputError,
    OSError,
    aiohttp.ClientError,
    ogs_link.OgsLinkError,
    cgos_link.CgosLinkError,
    wire.MalformedLineError,
)
_GREETINGS = (wire.Prompt.PROTOCOL, wire.Prompt.PROTOCOL_WITH_ANALYSIS)


async def try_login(account: OgsAccount | CgosAccount, seconds: float = TIMEOUT) -> str:
    """Return a report of the login, or raise InputError. Both may quote the server, but never the secret."""
    if isinstance(account, OgsAccount):
        return _masked(account, f"logged in to {account.url} as {await ogs_username(account, seconds)}")
    return _masked(account, await _attempt(account, _try_cgos(account), seconds))


async def ogs_username(account: OgsAccount, seconds: float = TIMEOUT) -> str:
    """Log in and return the bot's name, or raise InputError."""
    return await _attempt(account, _try_ogs(account), seconds)


async def _attempt(account: OgsAccount | CgosAccount, login: Awaitable[str], seconds: float) -> str:
    try:
        async with asyncio.timeout(seconds):
            return await login
    except TimeoutError:
        raise InputError(f"{account.site} has not let it in within {seconds:g} s") from None
    except _FAILURES as error:
        raise InputError(_masked(account, f"{account.site}: {error}")) from None


def _masked(account: OgsAccount | CgosAccount, text: str) -> str:
    return text.replace(account.secret.get_secret_value(), "***")[:MAX_REPORT_LENGTH]


async def _try_ogs(account: OgsAccount) -> str:
    """Log in and return the username. No game is offered or joined, and waiting challenges are left alone."""
    url, timeout = account.url.replace("http", "ws", 1) + "/", OgsTimeouts(request=TIMEOUT)
    closing_time = aiohttp.ClientWSTimeout(ws_close=1)
    try:
        async with (
            aiohttp.ClientSession(headers={"User-Agent": f"gobot/{__version__}"}) as http,
            http.ws_connect(url, max_msg_size=MAX_FRAME_BYTES, timeout=closing_time) as socket,
            asyncio.TaskGroup() as tasks,
        ):
            link = ogs_link.OgsLink(socket, timeout)
            link_task = tasks.create_task(link.run())
            me = await Login(account, timeout, has_worked=False).attempt(link)
            link_task.cancel()
    except ExceptionGroup as group:
        cause: Exception = group
        while isinstance(cause, ExceptionGroup):
            cause = cause.exceptions[0]
        raise cause from None
    return translate.read_person(me).name


async def _try_cgos(account: CgosAccount) -> str:
    """Log in and return a report.

    A login joins the queue, so we leave right after the password. The server replies only to refuse it.
    """
    answers = [
        (_GREETINGS, wire.write_greeting(analysis=False)),
        ((wire.Prompt.USERNAME,), account.username),
        ((wire.Prompt.PASSWORD,), account.password.get_secret_value()),
    ]
    with closing(await cgos_link.CgosLink.open(account.host, account.port)) as link:
        for prompts, answer in answers:
            while await _read_message(link) not in prompts:
                pass
            link.send(answer)
        link.stop_sending()
        accepted = f"logged in to {account.site} as {account.username}"
        try:
            while not isinstance(await _read_message(link), wire.Setup):
                pass
        except cgos_link.CgosLinkError:
            return accepted
        return f"{accepted}, which has a game under way: start the daemon to play it"


async def _read_message(link: cgos_link.CgosLink) -> wire.Message | None:
    if isinstance(message := await link.read(), wire.Error):
        raise InputError(message.text)
    return message
