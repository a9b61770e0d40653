"""When the weekly digest is due, and the file that remembers the last one."""

import asyncio
import logging
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import AwareDatetime, BaseModel

from gobot.daemon.notifications.texts import digest
from gobot.daemon.services import Services
from gobot.daemon.state_files import UnreadableError, read_state
from gobot.paths import write_atomically
from gobot.records.reading import Archive, Filter

log = logging.getLogger(__name__)

FILE_NAME = "digest.json"
WEEK = timedelta(days=7)


class _File(BaseModel):
    version: Literal[1]
    week: AwareDatetime  # the start of the first week that has had no digest


class WeeklyDigests:
    """Weeks begin on Monday at midnight UTC. The first digest is of the week in which this first ran."""

    def __init__(self, services: Services) -> None:
        self._services, self._path = services, services.settings.state_dir / FILE_NAME
        self._week: datetime | None = None

    async def take_due(self, accounts: Iterable[str], now: float) -> list[str]:
        """Return each account's digest of last week, once. Raise InputError if the records cannot be read."""
        today = datetime.fromtimestamp(now, UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        week, archive = today - timedelta(days=today.weekday()), self._services.store.archive
        self._week = self._week or await asyncio.to_thread(self._read)
        if self._week == week or not archive:
            return []
        is_due = self._week is not None and self._week < week
        texts = await self._services.read(_digests, archive, list(accounts), week - WEEK) if is_due else []
        self._week = week
        await asyncio.to_thread(self._write, week)
        return texts

    def _read(self) -> datetime | None:
        try:
            content = read_state(self._path, _File)
        except UnreadableError as error:
            log.warning("the weekly digest starts afresh", extra={"file": self._path, "cause": error})
            return None
        return content.week if content else None

    def _write(self, week: datetime) -> None:
        try:
            write_atomically(self._path, _File(version=1, week=week).model_dump_json().encode())
        except OSError as error:
            log.warning(
                "could not note the weekly digest", extra={"file": self._path, "cause": error.strerror}
            )


def _digests(archive: Archive, accounts: list[str], start: datetime) -> list[str]:
    return [
        digest(
            name,
            start,
            archive.games(Filter(account=name, since=start, until=start + WEEK, practice=False), None),
        )
        for name in accounts
    ]
