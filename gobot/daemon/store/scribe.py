"""The thread that does all of the store's writing, so that no disk can hold up a move."""

import logging
import shutil
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from gobot.daemon.store.schema import FILE_NAME, NewerSchemaError, open_for_writing
from gobot.daemon.store.writing import Heading, Writer
from gobot.paths import write_atomically
from gobot.servers.events import Person

log = logging.getLogger(__name__)

Change: TypeAlias = Callable[[Writer], None]

MOST_DETAILS = 10_000  # changes waiting, beyond which only the beginnings and ends of games are taken
MOST_PENDING = 12_000
BATCH = 200
RETRY = 2.0  # seconds
SLOW = 5.0  # seconds that a change has waited

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_DISK_ERRORS = (OSError, sqlite3.OperationalError, NewerSchemaError)


def _is_damage(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE


class Scribe:
    """Changes stay in memory, in order, until they are committed.

    A game's SGF is committed with its result, and copied to its file after that, or at the next start.
    """

    def __init__(self, state_dir: Path) -> None:
        self.unfinished: Future[list[Heading]] = Future()  # as the database was found
        self.taken = self.done = self.dropped = 0
        self.failure: str | None = None
        self._state_dir, self._path = state_dir, state_dir / FILE_NAME
        self._pending: deque[tuple[float, Change]] = deque()
        self._lock = threading.Lock()
        self._stirred, self._closing = threading.Event(), threading.Event()
        self._database: sqlite3.Connection | None = None
        self._committed = 0
        self._busy_since: float | None = None
        # A daemon thread, or a hung disk would keep the process from ending.
        self.thread = threading.Thread(target=self._run, name="store", daemon=True)

    @property
    def pending(self) -> int:
        return len(self._pending)

    @property
    def trouble(self) -> str | None:
        with self._lock:
            since = self._pending[0][0] if self._pending else self._busy_since
        return self.failure or ("the disk is slow" if since and time.monotonic() - since > SLOW else None)

    def submit(self, change: Change, *, vital: bool) -> None:
        with self._lock:
            if len(self._pending) >= (MOST_PENDING if vital else MOST_DETAILS):
                self.dropped += 1
                return
            self._pending.append((time.monotonic(), change))
            self.taken += 1
        self._stirred.set()

    def close(self) -> None:
        """The thread ends after one more try at what is pending."""
        self._closing.set()
        self._stirred.set()

    def _run(self) -> None:
        while True:
            self._stirred.clear()
            last = self._closing.is_set()
            self._try_to_catch_up()
            if last:
                break
            if self.failure and self._pending:  # more news is no reason to try sooner
                self._closing.wait(RETRY)
            else:
                self._stirred.wait(RETRY if self.failure else None)
        self._disconnect()

    def _try_to_catch_up(self) -> None:
        self._busy_since = time.monotonic()
        try:
            self._catch_up()
            self.failure = None
        except Exception as error:
            self.failure = getattr(error, "strerror", None) or str(error)
            if isinstance(error, NewerSchemaError) and not self.unfinished.done():
                self.unfinished.set_exception(error)
            elif _is_damage(error):
                self._set_aside()
            elif not isinstance(error, _DISK_ERRORS):
                log.exception("the store failed")
            self._disconnect()
        self._busy_since = None

    def _catch_up(self) -> None:
        database = self._database = self._database or open_for_writing(self._path)
        if not self.unfinished.done():
            self.unfinished.set_result(_unfinished(database))
            for draft in self._state_dir.glob("games/*/.partial-*"):  # of a file that a kill cut short
                shutil.rmtree(draft, ignore_errors=True)
        while self._pending:
            with self._lock:
                batch = [change for _, change in islice(self._pending, BATCH)]
            _commit(database, batch)
            with self._lock:
                for _ in batch:
                    self._pending.popleft()
            self._committed += len(batch)
            if len(batch) < BATCH:  # the rest came meanwhile, and has stirred us
                break
        try:
            self._write_files(database)
        finally:
            self.done = self._committed

    def _write_files(self, database: sqlite3.Connection) -> None:
        """One that cannot be written keeps no other back."""
        failure = None
        for game, file in database.execute(
            "SELECT id, file FROM games WHERE file IS NOT NULL AND NOT filed"
        ).fetchall():
            (sgf,) = database.execute("SELECT sgf FROM boards WHERE game = ?", (game,)).fetchone()
            try:
                write_atomically(self._state_dir / file, sgf)
            except OSError as error:
                failure = OSError(error.errno, f"{(self._state_dir / file).parent}: {error.strerror}")
            else:
                database.execute("UPDATE games SET filed = 1 WHERE id = ?", (game,))
        if failure:
            raise failure

    def _disconnect(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _set_aside(self) -> None:
        """Waiting would not mend it, and would cost the games to come their records too."""
        aside = f"{self._path}.damaged-{datetime.now(UTC):%Y-%m-%dT%H%M%SZ}"
        try:
            for suffix in ("-wal", "-shm", ""):
                if (file := Path(f"{self._path}{suffix}")).exists():
                    file.rename(aside + suffix)
        except OSError as error:
            self.failure = f"{self.failure}, and it cannot be moved: {error.strerror}"
        else:
            log.error("the records start afresh", extra={"cause": self.failure, "kept_as": aside})


def _unfinished(database: sqlite3.Connection) -> list[Heading]:
    rows = database.execute(
        "SELECT site, account, game_id, opponent_id, opponent, began FROM games WHERE ended IS NULL"
    )
    return [
        Heading(row[0], row[1], row[2], Person(row[3], row[4]), datetime.fromisoformat(row[5]))
        for row in rows
    ]


def _commit(database: sqlite3.Connection, changes: list[Change]) -> None:
    """A change that fails by itself is left out. If the disk fails, all are, to be tried again."""
    writer = Writer(database)
    database.execute("BEGIN IMMEDIATE")
    with database:
        for change in changes:
            database.execute("SAVEPOINT change")
            try:
                change(writer)
            except Exception as error:
                if isinstance(error, _DISK_ERRORS) or _is_damage(error):
                    raise
                log.exception("could not record a game")
                database.execute("ROLLBACK TO change")
            database.execute("RELEASE change")
