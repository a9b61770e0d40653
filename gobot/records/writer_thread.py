"""The thread that does all of the store's writing, so that no disk can hold up a move."""

import logging
import shutil
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from gobot.errors import InputError
from gobot.paths import write_atomically
from gobot.records.columns import damaged_columns
from gobot.records.recovery.database_file import DatabaseFile
from gobot.records.recovery.integrity import require_intact, require_writable_format
from gobot.records.schema import DamageError, NewerSchemaError, cause_of, is_disk_error
from gobot.records.writing import GameKey, Writer
from gobot.servers.events import Person

log = logging.getLogger(__name__)

Change: TypeAlias = Callable[[Writer], None]

BATCH_SIZE = 200
# Each repair keeps a copy, so frequent ones would fill a disk that keeps damaging the file.
REPAIR_INTERVAL = 60.0  # seconds
INSPECTION_TIMEOUT = 2.0  # seconds to wait for the integrity check when closing


@dataclass(frozen=True)
class StoreLimits:
    """How much the store queues and how long it waits. Times are in seconds."""

    max_pending_details: int = 10_000  # Beyond this many changes, only games' starts and ends are queued.
    max_pending: int = 12_000
    retry_interval: float = 2.0  # between attempts, and between checks that the file still exists
    slow_after: float = 5.0  # that a change may wait before the disk counts as slow
    longest_wait: float = 5.0  # for the disk, when the store opens, flushes or closes
    watch_interval: float = 0.5


class WriterThread:
    """Commits changes in the order in which they were submitted, and keeps each in memory until then.

    A game's SGF is committed with its result, and copied to its file after that, or at the next start.
    """

    def __init__(self, state_dir: Path, limits: StoreLimits) -> None:
        self._limits = limits
        self.unfinished: Future[list[GameKey]] = Future()  # the games that an earlier run left
        self.submitted = self.saved = self.dropped = 0
        self.failure: str | None = None
        self.file, self._state_dir = DatabaseFile(state_dir), state_dir
        self._pending: deque[tuple[float, Change]] = deque()
        self._lock = threading.Lock()
        self._wakeup, self._closing = threading.Event(), threading.Event()
        self._check_requested = False
        self._next_repair = 0.0
        self._committed = 0
        self._busy_since: float | None = None
        # It is a daemon thread so that a hung disk cannot keep the process from ending.
        self.thread = threading.Thread(target=self._run, name="store", daemon=True)
        # Checking a large database is slow, so it has its own thread and recording does not wait for it.
        self._inspector = threading.Thread(target=self._inspect, name="store inspection", daemon=True)

    @property
    def pending(self) -> int:
        return len(self._pending)

    @property
    def trouble(self) -> str | None:
        """Return why changes are not being saved, or None if they are."""
        with self._lock:
            since = self._pending[0][0] if self._pending else self._busy_since
        return self.failure or (
            "the disk is slow" if since and time.monotonic() - since > self._limits.slow_after else None
        )

    def submit(self, change: Change, *, essential: bool) -> None:
        """Queue a change, or drop it if the queue is full. An `essential` one has a higher limit."""
        limit = self._limits.max_pending if essential else self._limits.max_pending_details
        with self._lock:
            if len(self._pending) >= limit:
                self.dropped += 1
                return
            self._pending.append((time.monotonic(), change))
            self.submitted += 1
        self._wakeup.set()

    def request_check(self) -> None:
        """Ask for the file to be checked, and repaired if it is damaged. Any thread may call this."""
        self._check_requested = True
        self._wakeup.set()

    def close(self) -> None:
        """Tell the thread to end after one more attempt at the pending changes. This does not wait."""
        self._closing.set()
        self._wakeup.set()

    def _run(self) -> None:
        while True:
            self._wakeup.clear()
            last = self._closing.is_set()
            if last and self._inspector.is_alive():
                self._try_to_save()
                self._inspector.join(INSPECTION_TIMEOUT)
            self._try_to_save()
            if last:
                break
            if self.failure and self._pending:  # New changes must not bring the retry forward.
                self._closing.wait(self._limits.retry_interval)
            else:
                self._wakeup.wait(self._limits.retry_interval)
        self.file.close()

    def _inspect(self) -> None:
        try:
            require_intact(self.file.path)
        except DamageError:
            self.request_check()
        except InputError as error:
            log.warning("the records could not be inspected", extra={"cause": error})

    def _try_to_save(self) -> None:
        self._busy_since = time.monotonic()
        try:
            self._save_with_repair()
            self.failure = None
        except Exception as error:
            failure = cause_of(error)
            if isinstance(error, NewerSchemaError) and not self.unfinished.done():
                self.unfinished.set_exception(error)
            elif not (is_disk_error(error) or isinstance(error, InputError) or failure == self.failure):
                log.exception("the store failed")
            self.failure = failure
            self.file.release()
        self._busy_since = None

    def _save_with_repair(self) -> None:
        """Save the pending changes, and repair the database if a failure or a check shows damage.

        Damage can cause any error, so an error is treated as a bug only once the file is found intact.
        """
        is_read_only = False
        try:
            self._save(strict=True)
            if not self._check_requested:
                return
        except Exception as error:
            is_read_only = getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_READONLY
            if isinstance(error, NewerSchemaError) or (
                is_disk_error(error) and not (self._check_requested or is_read_only)
            ):
                raise
        try:
            if is_read_only:
                self.file.release()
                require_writable_format(self.file.path)
            if self._check_requested or not is_read_only:
                require_intact(self.file.path)
        except DamageError as damage:
            if time.monotonic() < self._next_repair:
                raise
            self.file.repair(str(damage))
            self._next_repair = time.monotonic() + REPAIR_INTERVAL
        self._check_requested = False
        self._save(strict=False)

    def _save(self, *, strict: bool) -> None:
        database = self.file.connection()
        if not self.unfinished.done():
            self.unfinished.set_result(_unfinished(database))
            self._inspector.start()
            # A process that was killed while it wrote an SGF leaves these behind.
            for partial in self._state_dir.glob("games/*/.partial-*"):
                shutil.rmtree(partial, ignore_errors=True)
        while self._pending:
            with self._lock:
                batch = [change for _, change in islice(self._pending, BATCH_SIZE)]
            _commit(database, batch, strict=strict)
            with self._lock:
                for _ in batch:
                    self._pending.popleft()
            self._committed += len(batch)
            if len(batch) < BATCH_SIZE:  # Any later change has set `_wakeup`, so the next round takes it.
                break
        try:
            self._write_files(database)
        finally:
            self.saved = self._committed

    def _write_files(self, database: sqlite3.Connection) -> None:
        """Write each SGF that has no file yet. Raise OSError for a failure only after trying them all.

        Raise DamageError if a stored SGF or its path is damaged.
        """
        failure = None
        unfiled = (
            "FROM games JOIN boards ON game = id WHERE file IS NOT NULL AND NOT filed AND sgf IS NOT NULL"
        )
        for game, file in database.execute(f"SELECT id, file {unfiled}").fetchall():
            (sgf,) = database.execute("SELECT sgf FROM boards WHERE game = ?", (game,)).fetchone()
            if damaged_columns("games", {"file": file}) or damaged_columns("boards", {"sgf": sgf}):
                raise DamageError(f"{self.file.path} is damaged: the file of game {game} cannot be read")
            try:
                write_atomically(self._state_dir / file, sgf)
            except OSError as error:
                failure = OSError(error.errno, f"{(self._state_dir / file).parent}: {error.strerror}")
            else:
                database.execute("UPDATE games SET filed = 1 WHERE id = ?", (game,))
        if failure:
            raise failure


def _unfinished(database: sqlite3.Connection) -> list[GameKey]:
    query = "SELECT site, account, game_id, opponent_id, opponent, began FROM games WHERE ended IS NULL"
    rows = database.execute(query).fetchall()
    if any(damaged_columns("games", dict(row)) for row in rows):
        raise DamageError("an unfinished game cannot be read")
    return [
        GameKey(row[0], row[1], row[2], Person(row[3], row[4]), datetime.fromisoformat(row[5]))
        for row in rows
    ]


def _commit(database: sqlite3.Connection, changes: list[Change], *, strict: bool) -> None:
    """Apply the changes in one transaction. If one raises, roll them all back and raise its error.

    Unless `strict`, a change that fails for a reason other than the disk is logged and skipped instead.
    """
    writer = Writer(database)
    database.execute("BEGIN IMMEDIATE")
    with database:
        for change in changes:
            database.execute("SAVEPOINT change")
            try:
                change(writer)
            except Exception as error:
                if strict or is_disk_error(error):
                    raise
                log.exception("could not record a game")
                database.execute("ROLLBACK TO change")
            database.execute("RELEASE change")
