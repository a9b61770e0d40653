"""Logging in on a new link, and telling a wrong key from a server in trouble."""

import asyncio
from contextlib import suppress

from gobot import __version__
from gobot.servers.events import LoginError
from gobot.servers.ogs.timeouts import OgsTimeouts
from gobot.servers.ogs.wire.frames import MalformedFrameError
from gobot.servers.ogs.wire.link import OgsLink, OgsLinkError
from gobot.servers.ogs.wire.payloads import User, parse
from gobot.settings.model import OgsAccount

MAX_UNANSWERED = 5  # logins in a row, by a server that does answer pings, before the key is taken to be why


class Login:
    def __init__(self, account: OgsAccount, timeouts: OgsTimeouts, *, has_worked: bool) -> None:
        self._account = account
        self._timeouts = timeouts
        self._has_worked = has_worked
        self._unanswered = 0
        self._refused = False

    async def attempt(self, link: OgsLink) -> User:
        """Authenticate and return the bot's user, or raise OgsLinkError or TimeoutError.

        Call `is_refused` after any link that ends.
        """
        key = self._account.api_key.get_secret_value()
        async with asyncio.timeout(self._timeouts.request):
            await link.round_trip()  # no clock can be read before the drift is known
            self._unanswered += 1  # a server may refuse a key by hanging up, or by saying nothing
            self._refused = self._unanswered >= MAX_UNANSWERED
            reply = await link.request(
                "authenticate",
                {"jwt": "", "bot_apikey": key, "client": "gobot", "client_version": __version__},
            )
        if reply.error:
            raise OgsLinkError(f"the login failed: {reply.error}")
        with suppress(MalformedFrameError):
            if (me := parse(User, reply.data)).id > 0:  # or else we are a guest
                self._has_worked, self._unanswered, self._refused = True, 0, False
                return me
        self._refused = True
        raise OgsLinkError("the key is refused")

    def is_refused(self) -> bool:
        """Return whether the key is why the last link ended.

        Raise LoginError if so and it has never worked.
        """
        refused, self._refused = self._refused, False
        if refused and not self._has_worked:
            raise LoginError(
                f"{self._account.url} refuses the api_key of account {self._account.name}; check "
                "that the key is from that site and that the account is flagged as a bot"
            )
        return refused
