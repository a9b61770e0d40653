"""The database's tables and versions, and what its errors mean."""

import sqlite3
from collections.abc import Mapping
from pathlib import Path

from gobot import __version__
from gobot.errors import InputError

FILE_NAME = "games.db"
PRACTICE = "practice:"  # the prefix of `site` for a game on the built-in server

# Version 1 stored a move that had no estimate as even.
NO_ESTIMATE = "win_rate = 0.5 AND score = 0 AND visits = 0"

# The migration at index n takes the schema from version n to n + 1. A released one must never change.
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
    f"""
    ALTER TABLE games ADD ranked INTEGER;
    ALTER TABLE games ADD annulled INTEGER;
    ALTER TABLE games ADD clock TEXT;
    ALTER TABLE games ADD our_rank TEXT;
    ALTER TABLE games ADD our_rating REAL;
    ALTER TABLE games ADD opponent_rank TEXT;
    ALTER TABLE games ADD opponent_rating REAL;
    CREATE TABLE chat (
        game INTEGER NOT NULL REFERENCES games ON DELETE CASCADE,
        move_number INTEGER NOT NULL, speaker TEXT NOT NULL, text TEXT NOT NULL
    );
    CREATE INDEX chat_by_game ON chat (game, move_number);
    UPDATE moves SET win_rate = NULL, score = NULL WHERE {NO_ESTIMATE};
    """,
    """
    ALTER TABLE games ADD rank_offset REAL;
    ALTER TABLE games ADD server_dead TEXT;
    ALTER TABLE games ADD our_name TEXT;
    CREATE TABLE reviews (
        game INTEGER PRIMARY KEY REFERENCES games ON DELETE CASCADE,
        made TEXT NOT NULL, review BLOB NOT NULL
    );
    """,
)
VERSION = len(MIGRATIONS)
MAX_PLAUSIBLE_VERSION = 127  # A higher number means damage, not a later gobot.

_COLUMNS_OF_VERSION_3 = "NULL AS rank_offset, NULL AS server_dead, NULL AS our_name"

# A reader must not migrate, since the older gobot may still be running. It reads old files through views.
VIEWS = {
    1: f"""
    CREATE TEMP VIEW games AS SELECT *, NULL AS ranked, NULL AS annulled, NULL AS clock,
        NULL AS our_rank, NULL AS our_rating, NULL AS opponent_rank, NULL AS opponent_rating,
        {_COLUMNS_OF_VERSION_3} FROM main.games;
    CREATE TEMP VIEW moves AS SELECT game, number, move,
        iif({NO_ESTIMATE}, NULL, win_rate) AS win_rate, iif({NO_ESTIMATE}, NULL, score) AS score,
        visits, budget, seconds, time_left, lag, degraded FROM main.moves;
    CREATE TEMP TABLE chat (game, move_number, speaker, text);
    CREATE TEMP TABLE reviews (game, made, review);
    """,
    2: f"""
    CREATE TEMP VIEW games AS SELECT *, {_COLUMNS_OF_VERSION_3} FROM main.games;
    CREATE TEMP TABLE reviews (game, made, review);
    """,
}

_DISK_CODES = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
)
# SQLite's message may quote a damaged name, which Python then fails to decode.
SQLITE_ERRORS = (sqlite3.Error, UnicodeDecodeError)


class NewerSchemaError(InputError):
    pass


class DamageError(InputError):
    """The file holds what gobot never wrote."""


def is_disk_error(error: BaseException) -> bool:
    """Return whether an error means that the file is inaccessible for now, rather than damaged."""
    return isinstance(error, OSError) or getattr(error, "sqlite_errorcode", 0) & 0xFF in _DISK_CODES


def cause_of(error: BaseException) -> str:
    if isinstance(error, UnicodeDecodeError):
        return "malformed database schema"
    return getattr(error, "strerror", None) or str(error)


def version_of(database: sqlite3.Connection, path: Path) -> int:
    """Return the schema's version, which is 0 for a new database.

    Raise NewerSchemaError if a later gobot wrote it, and DamageError if the number is implausible.
    """
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if not 0 <= version <= MAX_PLAUSIBLE_VERSION:
        raise DamageError(f"{path} is damaged: its version reads {version}")
    if version > VERSION:
        raise NewerSchemaError(
            f"{path} has schema version {version}, and gobot {__version__} knows only up to {VERSION}: "
            "upgrade gobot, or move the file away"
        )
    return version


def migrate(database: sqlite3.Connection, start: int = 0, end: int = VERSION) -> None:
    """Take a database from one version to another, in one transaction."""
    database.executescript(
        f"BEGIN IMMEDIATE; {''.join(MIGRATIONS[start:end])} PRAGMA user_version = {end}; COMMIT;"
    )


def insert(
    database: sqlite3.Connection, table: str, values: Mapping[str, object], on_conflict: str = "REPLACE"
) -> int:
    """Insert a row and return its id. `on_conflict` is SQLite's action for a key that already exists."""
    query = (
        f"INSERT OR {on_conflict} INTO {table} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
    )
    return database.execute(query, tuple(values.values())).lastrowid or 0
