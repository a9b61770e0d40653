"""Keeping something about each account's past games in memory, so that no game waits for the records."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from gobot.errors import InputError
from gobot.records.reading import Archive, Filter

log = logging.getLogger(__name__)

RETRY_INTERVAL = 30.0  # seconds after the records could not be read


class AccountTracker(ABC):
    """Reads an account's records again whenever it is asked to, while `run` runs.

    `read` runs a blocking query off the event loop.
    """

    def __init__(self, archive: Archive | None, read: Callable[..., Awaitable[Any]]) -> None:
        self._archive, self._read = archive, read
        self._stale: asyncio.Queue[Filter] = asyncio.Queue()
        self._waiting: set[Filter] = set()

    def refresh(self, account: str, *, practice: bool) -> None:
        """Have an account's records read again, without waiting for it."""
        self._enqueue(Filter(account=account, practice=practice))

    async def up_to_date(self, timeout: float) -> None:  # noqa: ASYNC109 (the caller needs no error)
        """Wait until every refresh so far has been tried, or for `timeout` seconds."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stale.join(), timeout)

    async def run(self) -> None:
        """Serve refreshes until cancelled. If the records cannot be read, what was last read stands."""
        while True:
            self._waiting.remove(wanted := await self._stale.get())
            try:
                if self._archive and wanted.account:
                    await self._update(wanted.account, self._archive, wanted)
            except InputError as error:
                log.debug(
                    "could not read an account's games", extra={"account": wanted.account, "cause": error}
                )
                asyncio.get_running_loop().call_later(RETRY_INTERVAL, self._enqueue, wanted)
            except Exception:
                log.exception("could not go through an account's games", extra={"account": wanted.account})
            finally:
                self._stale.task_done()

    @abstractmethod
    async def _update(self, account: str, archive: Archive, wanted: Filter) -> None:
        """Read the account's games, which `wanted` selects. Raise InputError if they cannot be read."""

    def _enqueue(self, wanted: Filter) -> None:
        if wanted not in self._waiting:
            self._waiting.add(wanted)
            self._stale.put_nowait(wanted)
