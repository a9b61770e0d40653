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
    VIEWS_OF_VERSION_1,
    DamageError,
    cause_of,
    is_disk_error,
    migrate,
    version_of,
)

LOCK_WAIT = 2.0  # seconds
WAL, SHM = "-wal", "-shm"  # the endings of SQLite's side files
WAL_HEADER = 32  # bytes


def beside(path: Path, ending: str) -> Path:
    return path.with_name(path.name + ending)


def open_for_writing(path: Path) -> sqlite3.Connection:
    """Make the file or bring it up to date. No reader holds the writer up, and a commit outlasts a crash.

    An older file is first copied to such as `games.db.v1`, for the gobot that wrote it to go back to.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path, timeout=LOCK_WAIT, isolation_level=None)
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
    return database


def copy_database(database: sqlite3.Connection, target: Path) -> None:
    (size,) = database.execute(
        "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    ).fetchone()
    build_database(target, size, database.backup)


def build_database(target: Path, size: int, fill: Callable[[sqlite3.Connection], object]) -> None:
    """Make a file of about `size` bytes, which has its name only once it is whole."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = beside(target, ".partial")
    draft.unlink(missing_ok=True)
    if shutil.disk_usage(target.parent).free < size:  # or each new try would fill the disk again
        raise OSError(errno.ENOSPC, f"there is no room for {target.name}")
    try:
        with closing(sqlite3.connect(draft, isolation_level=None)) as database:
            database.execute("PRAGMA journal_mode = MEMORY")
            fill(database)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def errors_explained(path: Path) -> Iterator[None]:
    """Turn an error in reading into DamageError, or into InputError if the file is out of reach."""
    try:
        yield
    except (OSError, *SQLITE_ERRORS) as error:
        if is_disk_error(error):
            raise InputError(f"cannot read {path}: {cause_of(error)}") from None
        raise DamageError(f"{path} is damaged: {cause_of(error)}") from None


def open_for_reading(path: Path) -> sqlite3.Connection:
    """Return a view of one moment, with the newest version's tables. It needs no room, and makes no file."""
    if not beside(path, WAL).exists():  # nobody is writing
        return _view(path, "immutable=1")
    if beside(path, SHM).exists():
        try:
            return _view(path, "")
        except sqlite3.Error as error:
            if not is_disk_error(error) or error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
                raise
    if beside(path, WAL).stat().st_size <= WAL_HEADER:  # without locks, SQLite would delete an empty log
        return _view(path, "immutable=1")
    # A writer would have made the log's index. With no locks to take, SQLite builds one in memory.
    return _view(path, "vfs=unix-none", "PRAGMA locking_mode = EXCLUSIVE;")


def _view(path: Path, options: str, pragmas: str = "") -> sqlite3.Connection:
    path.stat()  # SQLite would not say why a file cannot be found
    address = f"{path.absolute().as_uri()}?mode=ro&{options}"
    database = sqlite3.connect(address, timeout=LOCK_WAIT, uri=True, isolation_level=None)
    try:
        database.executescript(f"{pragmas} PRAGMA temp_store = MEMORY;")
        if version_of(database, path) == 1:
            database.executescript(VIEWS_OF_VERSION_1)
        database.execute("BEGIN")
    except BaseException:
        database.close()
        raise
    database.text_factory = text_or_bytes
    return database
