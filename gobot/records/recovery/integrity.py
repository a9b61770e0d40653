"""Looking through the whole database for damage. Every call blocks."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from gobot.errors import InputError
from gobot.records.columns import COLUMNS, damaged_columns
from gobot.records.opening import errors_explained, open_for_reading
from gobot.records.schema import FILE_NAME, DamageError, NewerSchemaError, migrate, version_of

WRITE_VERSION_AT = 18  # in SQLite's header


def check_records(state_dir: Path) -> list[str]:
    """Return a line for each thing that is wrong with the records. Raise InputError for a newer schema."""
    path = state_dir / FILE_NAME
    try:
        require_intact(path)
        require_writable_format(path)
    except NewerSchemaError:
        raise
    except DamageError as error:
        return [f"{error}; the daemon repairs it at its next start, and `gobot games` shows what can be kept"]
    except InputError as error:
        return [str(error)]
    if path.exists() and not path.stat().st_size and any(state_dir.glob("games/*/*.sgf")):
        return [f"{path} is empty, though games have been played; their SGF files remain"]
    return []


def require_intact(path: Path) -> None:
    """Raise DamageError with the first thing found, or InputError if the file is there and cannot be read."""
    with errors_explained(path):
        if not path.exists():
            return
        with closing(open_for_reading(path)) as database:
            if found := next(_damage(database, version_of(database, path)), None):
                raise DamageError(f"{path} is damaged: {found}")


def require_writable_format(path: Path) -> None:
    """Raise DamageError if a byte of the header makes SQLite take the file for read-only.

    Closing a file drops all of a process's locks on it, so this process must not be writing to it.
    """
    with errors_explained(path), suppress(FileNotFoundError), path.open("rb") as file:
        if file.read(WRITE_VERSION_AT + 1)[WRITE_VERSION_AT:] > b"\2":
            raise DamageError(f"{path} is damaged: its header forbids writing")


def _damage(database: sqlite3.Connection, version: int) -> Iterator[str]:
    (verdict,) = database.execute("PRAGMA main.integrity_check(1)").fetchone()
    if verdict != "ok":
        yield str(verdict).splitlines()[-1]
    with closing(sqlite3.connect(":memory:")) as model:
        migrate(model, end=version)
        expected, found = _layout(model), _layout(database)
        migrate(model, start=version)
        later = _layout(model) - expected
    # Tables and indexes of the operator's own are no damage, but a later version's would stop the migration.
    if expected - found or later & found or (not version and found):
        yield f"its tables are not those of version {version}"
    if not version:
        return
    if orphans := database.execute("PRAGMA main.foreign_key_check").fetchone():
        yield f"the table {orphans[0]} has rows of a game that is missing"
    for table, names in COLUMNS.items():
        rows = database.execute(f"SELECT {', '.join(names)} FROM {table}")
        faults = Counter(
            name for row in rows for name in damaged_columns(table, dict(zip(names, row, strict=True)))
        )
        for name, count in faults.items():
            yield f"{table}.{name} cannot be read in {count} row{'s' * (count != 1)}"
    if game := database.execute(
        "SELECT id FROM games WHERE (ended IS NULL) != (result = 'playing')"
    ).fetchone():
        yield f"the end of game {game[0]} contradicts its result"


def _layout(database: sqlite3.Connection) -> set[tuple[object, ...]]:
    """Return every column of a table or an index, and every reference between tables."""
    return {
        row
        for part in ("table_info", "index_info", "foreign_key_list")
        for row in database.execute(
            f"SELECT one.name, part.* FROM main.sqlite_master AS one, pragma_{part}(one.name, 'main') AS part"
        )
    }
