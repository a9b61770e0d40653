"""Querying the records without blocking the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from aiohttp import web

from gobot.errors import InputError
from gobot.records.reading import Archive
from gobot.records.schema import DamageError
from gobot.records.store import Store

_Answer = TypeVar("_Answer")


class ArchiveReader:
    def __init__(self, store: Store, timeout: float) -> None:
        self._store, self._timeout = store, timeout
        # A thread of its own: on a hung disk, a page left open would fill the pool that the games use.
        self._thread = ThreadPoolExecutor(1, "page")

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    async def read(self, query: Callable[[Archive], _Answer]) -> _Answer:
        """Return the query's answer. Raise an HTTP error if there are no records, or they cannot be read."""
        if not (archive := self._store.archive):
            raise web.HTTPNotFound(text="no records are kept")
        try:
            async with asyncio.timeout(self._timeout):
                return await asyncio.get_running_loop().run_in_executor(self._thread, query, archive)
        except TimeoutError:
            raise web.HTTPServiceUnavailable(text=f"the disk has not answered in {self._timeout} s") from None
        except InputError as error:
            if isinstance(error, DamageError):
                self._store.suspect_damage()
            raise web.HTTPServiceUnavailable(text=str(error)) from None
