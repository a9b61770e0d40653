"""The thread that does all of the store's writing, so that no disk can hold up a move."""

import logging
import shutil
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from gobot.errors import InputError
from gobot.paths import write_atomically
from gobot.records.columns import damaged_columns
from gobot.records.recovery.database_file import DatabaseFile
from gobot.records.recovery.integrity import require_sound, require_writable_format
from gobot.records.schema import DamageError, NewerSchemaError, cause_of, is_disk_error
from gobot.records.writing import GameKey, Writer
from gobot.servers.events import Person

log = logging.getLogger(__name__)

Change: TypeAlias = Callable[[Writer], None]

MOST_DETAILS = 10_000  # changes waiting, beyond which only the beginnings and ends of games are taken
MOST_PENDING = 12_000
BATCH = 200
RETRY = 2.0  # seconds between tries, and between looks at whether the file is still there
SLOW = 5.0  # seconds that a change has waited
REPAIR_INTERVAL = 60.0  # seconds at least, or a disk that damages each copy would be filled with them
INSPECTION_WAIT = 2.0  # seconds at the end


class WriterThread:
    """Changes stay in memory, in order, until they are committed.

    A game's SGF is committed with its result, and copied to its file after that, or at the next start.
    """

    def __init__(self, state_dir: Path) -> None:
        self.unfinished: Future[list[GameKey]] = Future()  # as the database was found
        self.taken = self.done = self.dropped = 0
        self.failure: str | None = None
        self.file, self._state_dir = DatabaseFile(state_dir), state_dir
        self._pending: deque[tuple[float, Change]] = deque()
        self._lock = threading.Lock()
        self._stirred, self._closing = threading.Event(), threading.Event()
        self._is_suspect = False
        self._next_repair = 0.0
        self._committed = 0
        self._busy_since: float | None = None
        # A daemon thread, or a hung disk would keep the process from ending.
        self.thread = threading.Thread(target=self._run, name="store", daemon=True)
        # Reading a long history through takes a while, and recording does not wait for it.
        self._inspector = threading.Thread(target=self._inspect, name="store inspection", daemon=True)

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

    def suspect(self) -> None:
        """Have the file looked through, and repaired if it is damaged. Any thread may ask."""
        self._is_suspect = True
        self._stirred.set()

    def close(self) -> None:
        """The thread ends after one more try at what is pending."""
        self._closing.set()
        self._stirred.set()

    def _run(self) -> None:
        while True:
            self._stirred.clear()
            last = self._closing.is_set()
            if last and self._inspector.is_alive():
                self._try_to_catch_up()
                self._inspector.join(INSPECTION_WAIT)
            self._try_to_catch_up()
            if last:
                break
            if self.failure and self._pending:  # more news is no reason to try sooner
                self._closing.wait(RETRY)
            else:
                self._stirred.wait(RETRY)
        self.file.close()

    def _inspect(self) -> None:
        try:
            require_sound(self.file.path)
        except DamageError:
            self.suspect()
        except InputError as error:
            log.warning("the records could not be inspected", extra={"cause": error})

    def _try_to_catch_up(self) -> None:
        self._busy_since = time.monotonic()
        try:
            self._catch_up_despite_damage()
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

    def _catch_up_despite_damage(self) -> None:
        """Damage can cause any error, so each is taken for a bug only once the file is found sound."""
        is_read_only = False
        try:
            self._catch_up(strict=True)
            if not self._is_suspect:
                return
        except Exception as error:
            is_read_only = getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_READONLY
            if isinstance(error, NewerSchemaError) or (
                is_disk_error(error) and not (self._is_suspect or is_read_only)
            ):
                raise
        try:
            if is_read_only:
                self.file.release()
                require_writable_format(self.file.path)
            if self._is_suspect or not is_read_only:
                require_sound(self.file.path)
        except DamageError as damage:
            if time.monotonic() < self._next_repair:
                raise
            self.file.repair(str(damage))
            self._next_repair = time.monotonic() + REPAIR_INTERVAL
        self._is_suspect = False
        self._catch_up(strict=False)

    def _catch_up(self, *, strict: bool) -> None:
        database = self.file.connection()
        if not self.unfinished.done():
            self.unfinished.set_result(_unfinished(database))
            self._inspector.start()
            for draft in self._state_dir.glob("games/*/.partial-*"):  # of a file that a kill cut short
                shutil.rmtree(draft, ignore_errors=True)
        while self._pending:
            with self._lock:
                batch = [change for _, change in islice(self._pending, BATCH)]
            _commit(database, batch, strict=strict)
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
    """If one fails, all wait to be tried again. Unless `strict`, one that fails by itself is left out."""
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
