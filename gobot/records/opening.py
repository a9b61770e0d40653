"""Opening the database, for the daemon or for a reader."""

import errno
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from gobot.errors import InputError
from gobot.records.columns import text_or_bytes
from gobot.records.schema import (
    SQLITE_ERRORS,
    VERSION,
    VIEWS,
    DamageError,
    cause_of,
    is_disk_error,
    migrate,
    version_of,
)

LOCK_TIMEOUT = 2.0  # seconds
WAL, SHM = "-wal", "-shm"  # the endings of SQLite's side files
WAL_HEADER = 32  # bytes


def beside(path: Path, ending: str) -> Path:
    """Return `path` with `ending` appended to its name."""
    return path.with_name(path.name + ending)


def open_for_writing(path: Path) -> tuple[sqlite3.Connection, int]:
    """Create or migrate the database, and return a connection and the version that the file had.

    Readers do not block the writer, and a commit survives a crash. An older file is first copied to a name
    such as `games.db.v1`, so that the gobot which wrote it can be rolled back to.
    Raise what `version_of` raises.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path, timeout=LOCK_TIMEOUT, isolation_level=None)
    try:
        version = version_of(database, path)
        # Deleted rows are wiped, or a salvage could bring them back.
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
            "PRAGMA journal_size_limit = 8388608; PRAGMA secure_delete = ON;"
        )
        if 0 < version < VERSION:
            copy_database(database, beside(path, f".v{version}"))
        if version < VERSION:
            migrate(database, version)
    except BaseException:
        database.close()
        raise
    database.row_factory = sqlite3.Row
    return database, version


def copy_database(database: sqlite3.Connection, target: Path) -> None:
    (size,) = database.execute(
        "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    ).fetchone()
    build_database(target, size, database.backup)


def build_database(target: Path, size: int, fill: Callable[[sqlite3.Connection], object]) -> None:
    """Create a database of about `size` bytes with `fill`, and rename it to `target` once it is complete.

    Raise OSError if the disk has too little room.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = beside(target, ".partial")
    partial.unlink(missing_ok=True)
    if shutil.disk_usage(target.parent).free < size:  # Otherwise each retry would fill the disk again.
        raise OSError(errno.ENOSPC, f"there is no room for {target.name}")
    try:
        with closing(sqlite3.connect(partial, isolation_level=None)) as database:
            database.execute("PRAGMA journal_mode = MEMORY")
            fill(database)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def errors_explained(path: Path) -> Iterator[None]:
    """Raise a read error as InputError if the file is inaccessible, and otherwise as DamageError."""
    try:
        yield
    except (OSError, *SQLITE_ERRORS) as error:
        if is_disk_error(error):
            raise InputError(f"cannot read {path}: {cause_of(error)}") from None
        raise DamageError(f"{path} is damaged: {cause_of(error)}") from None


def open_for_reading(path: Path) -> sqlite3.Connection:
    """Return a read-only snapshot with the newest version's tables. It needs no disk space or new file."""
    if not beside(path, WAL).exists():  # No writer has the database open.
        return _open_snapshot(path, "immutable=1")
    if beside(path, SHM).exists():
        try:
            return _open_snapshot(path, "")
        except sqlite3.Error as error:
            if not is_disk_error(error) or error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
                raise
    # Without locks, SQLite would delete an empty write-ahead log.
    if beside(path, WAL).stat().st_size <= WAL_HEADER:
        return _open_snapshot(path, "immutable=1")
    # A writer would have made the log's index. With no locks to take, SQLite builds one in memory.
    return _open_snapshot(path, "vfs=unix-none", "PRAGMA locking_mode = EXCLUSIVE;")


def _open_snapshot(path: Path, options: str, pragmas: str = "") -> sqlite3.Connection:
    path.stat()  # SQLite's own error would not say why the file cannot be opened.
    uri = f"{path.absolute().as_uri()}?mode=ro&{options}"
    database = sqlite3.connect(uri, timeout=LOCK_TIMEOUT, uri=True, isolation_level=None)
    try:
        database.executescript(f"{pragmas} PRAGMA temp_store = MEMORY;")
        database.executescript(VIEWS.get(version_of(database, path), ""))
        database.execute("BEGIN")
    except BaseException:
        database.close()
        raise
    database.text_factory = text_or_bytes
    return database
