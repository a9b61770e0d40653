"""The daemon's connection to games.db, which is restored if it is removed and rebuilt if it is damaged."""

import logging
import os
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from gobot.records.opening import (
    SHM,
    WAL,
    beside,
    build_database,
    copy_database,
    open_for_reading,
    open_for_writing,
)
from gobot.records.recovery.integrity import require_intact
from gobot.records.recovery.merging import merge
from gobot.records.recovery.salvage import Salvaged, salvage
from gobot.records.schema import FILE_NAME, SQLITE_ERRORS, VERSION, DamageError, cause_of, is_disk_error

log = logging.getLogger(__name__)


class DatabaseFile:
    """Only the writer thread may use it. Every call blocks, and raises what the disk or SQLite does."""

    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / FILE_NAME
        self.repairs = 0
        self.notice: str | None = None  # of the last repair, for the operator
        self._replacement = beside(self.path, ".new")  # a whole database, about to take the name
        self._database: sqlite3.Connection | None = None
        self._inodes: tuple[int | None, ...] = ()  # of the file and its log, as they were opened

    def connection(self) -> sqlite3.Connection:
        """Return an open connection to the file that now has the name."""
        if self._was_replaced():
            self._restore()
        if not self._database:
            if self._replacement.exists() and not self.path.exists():  # a kill came between two renames
                self._install()
            is_new = not (self.path.exists() and self.path.stat().st_size)
            self._database, found = open_for_writing(self.path)
            self._database.execute("SELECT 1 FROM games LIMIT 1").fetchall()  # this makes the log
            self._inodes = self._inodes_now()
            if is_new and any(self.path.parent.glob("games/*/*.sgf")):
                self._report("the records start afresh", f"{self.path} was missing or empty")
            # A file with the number of the version that was found, or a lower one, is a migration's own copy.
            for version in (VERSION, *range(VERSION - 1, found or VERSION, -1)):
                self._merge_after_rollback(self._database, beside(self.path, f".v{version}"))
        return self._database

    def release(self) -> None:
        """Close the connection after a failure, unless it is the only way left to the games."""
        with suppress(OSError):
            if not self._was_replaced():
                self.close()

    def close(self) -> None:
        if self._database:
            self._database.close()
        self._database, self._inodes = None, ()

    def repair(self, cause: str) -> None:
        """Keep the damaged file under another name, and put all that can be read of it in its place."""
        self.close()
        outcome: list[Salvaged] = []
        size = self.path.stat().st_size
        build_database(self._replacement, size, lambda target: outcome.append(salvage(self.path, target)))
        aside = _rename_with_reason(self.path, "damaged")
        self._install()
        self._report("the records were repaired", cause, outcome=outcome[0], kept_as=aside)

    def _inodes_now(self) -> tuple[int | None, ...]:
        files = (self.path, beside(self.path, WAL))
        return tuple(file.stat().st_ino if file.exists() else None for file in files)

    def _was_replaced(self) -> bool:
        """Return whether the open file or its log has lost its name, of which SQLite would say nothing."""
        return bool(self._inodes) and self._inodes_now() != self._inodes

    def _restore(self) -> None:
        """Write the database again from the open connection, which can still read every game."""
        assert self._database
        try:
            copy_database(self._database, self._replacement)
        except SQLITE_ERRORS as error:
            if not is_disk_error(error):  # waiting would not help
                self.close()
            raise
        is_foreign = self._inodes_now()[0] not in (None, self._inodes[0])
        self.close()
        found = (
            {"found_file_kept_as": _rename_with_reason(self.path, "found", sides=())} if is_foreign else {}
        )
        self._install()
        cause = f"{self.path} was {'replaced' if is_foreign else 'deleted or moved'} while it was in use"
        self._report("the records were restored", cause, outcome="nothing was lost", **found)

    def _install(self) -> None:
        """Give the replacement the name, after removing the old file's log, which would damage it."""
        for ending in (WAL, SHM):
            beside(self.path, ending).unlink(missing_ok=True)
        self._replacement.replace(self.path)

    def _merge_after_rollback(self, database: sqlite3.Connection, later: Path) -> None:
        """Add the games of the file that a rollback left, which were played since the first upgrade."""
        if not later.exists():
            return
        try:
            try:
                require_intact(later)
                source = open_for_reading(later)
            except DamageError:
                salvage(later, source := sqlite3.connect(":memory:"))
            with closing(source):
                games = merge(source, database)
            aside = _rename_with_reason(later, "merged")
        except (OSError, ValueError, sqlite3.Error) as error:  # new games matter more, and the file stays
            log.error("could not merge records", extra={"file": later, "cause": cause_of(error)})
        else:
            log.info("records were merged", extra={"games": games, "kept_as": aside})

    def _report(self, event: str, cause: str, **details: object) -> None:
        log.error(event, extra={"cause": cause, **details})
        self.repairs += 1
        self.notice = f"{event}: {details.get('outcome', cause)}"


def _rename_with_reason(path: Path, why: str, sides: tuple[str, ...] = (WAL, SHM)) -> Path:
    """Give a database and its side files a name that is free, and return it."""
    stem = f".{why}-{datetime.now(UTC):%Y-%m-%dT%H%M%SZ}"
    names = (beside(path, stem + f"-{number}" * (number > 1)) for number in count(1))
    aside = path.rename(next(name for name in names if not os.path.lexists(name)))
    for ending in sides:
        with suppress(FileNotFoundError):
            beside(path, ending).rename(beside(aside, ending))
    return aside
