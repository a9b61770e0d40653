"""The database's tables, and opening it."""

import sqlite3
from pathlib import Path

from gobot import __version__
from gobot.errors import InputError

FILE_NAME = "games.db"
LOCK_WAIT = 2.0  # seconds

# Each takes the schema from its own index to the next. A released one never changes.
MIGRATIONS = (
    """
    CREATE TABLE games (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        site TEXT NOT NULL, account TEXT NOT NULL, game_id TEXT NOT NULL,
        opponent TEXT NOT NULL, opponent_id TEXT NOT NULL,
        color TEXT, size INTEGER, rules TEXT, komi REAL, handicap INTEGER, speed TEXT,
        began TEXT NOT NULL, ended TEXT,
        result TEXT NOT NULL DEFAULT 'playing', reason TEXT, score TEXT,
        server_count REAL, our_count REAL, dead TEXT,
        moves INTEGER NOT NULL DEFAULT 0, degraded INTEGER NOT NULL DEFAULT 0,
        version TEXT NOT NULL, network TEXT NOT NULL, level TEXT NOT NULL,
        file TEXT, filed INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX games_by_key ON games (site, account, game_id);
    CREATE INDEX games_by_end ON games (ended);
    CREATE INDEX games_unfiled ON games (id) WHERE file IS NOT NULL AND NOT filed;
    CREATE TABLE boards (
        game INTEGER PRIMARY KEY REFERENCES games ON DELETE CASCADE,
        setup TEXT NOT NULL, line TEXT NOT NULL, counted_line TEXT, sgf BLOB
    );
    CREATE TABLE moves (
        game INTEGER NOT NULL REFERENCES games ON DELETE CASCADE,
        number INTEGER NOT NULL, move TEXT NOT NULL,
        win_rate REAL, score REAL, visits INTEGER NOT NULL,
        budget REAL NOT NULL, seconds REAL NOT NULL, time_left REAL, lag REAL NOT NULL, degraded TEXT,
        PRIMARY KEY (game, number)
    ) WITHOUT ROWID;
    CREATE TABLE stints (
        game INTEGER NOT NULL REFERENCES games ON DELETE CASCADE,
        first_move INTEGER NOT NULL, version TEXT NOT NULL, network TEXT NOT NULL, level TEXT NOT NULL,
        PRIMARY KEY (game, first_move)
    ) WITHOUT ROWID;
    """,
)
VERSION = len(MIGRATIONS)


class NewerSchemaError(InputError):
    pass


def version_of(database: sqlite3.Connection, path: Path) -> int:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > VERSION:
        raise NewerSchemaError(
            f"{path} has schema version {version}, and gobot {__version__} knows only up to {VERSION}: "
            "upgrade gobot, or move the file away"
        )
    return version


def open_for_writing(path: Path) -> sqlite3.Connection:
    """Make the file or bring it up to date. No reader holds the writer up, and a commit outlasts a crash."""
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path, LOCK_WAIT, isolation_level=None)
    try:
        version = version_of(database, path)
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
            "PRAGMA journal_size_limit = 8388608;"
        )
        for reached, script in enumerate(MIGRATIONS[version:], version + 1):
            database.executescript(f"BEGIN IMMEDIATE; {script} PRAGMA user_version = {reached}; COMMIT;")
    except BaseException:
        database.close()
        raise
    database.row_factory = sqlite3.Row
    return database


def open_for_reading(path: Path) -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?mode=ro"
    database = sqlite3.connect(address, LOCK_WAIT, uri=True)
    try:
        database.execute("PRAGMA user_version")
    except sqlite3.Error:
        database.close()
        if Path(f"{path}-wal").exists():
            raise
        # A reader must make SQLite's side files if no daemon has, which takes a folder that it can write.
        return sqlite3.connect(f"{address}&immutable=1", uri=True)
    return database
