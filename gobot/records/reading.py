"""Reading the store, whether or not a daemon is writing to it. Every call blocks."""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Self, TypeVar

from gobot.records.boards import StoredBoard
from gobot.records.columns import damaged_columns
from gobot.records.opening import errors_explained, open_for_reading
from gobot.records.rows import PlayerVersion, StoredChat, StoredGame, StoredMove, StoredOutcome, timestamp
from gobot.records.schema import FILE_NAME, PRACTICE, DamageError, version_of
from gobot.review.result import Review
from gobot.text import without_controls

SQLITE_MAX_INTEGER = 2**63 - 1

# Version 1 wrote names into SGF with their control characters, so they are cleaned on reading.
_NAME = re.compile(r"(?:PB|PW|GN)\[(?:[^\]\\]|\\.)*\]", re.DOTALL)
_Detail = TypeVar("_Detail", StoredMove, PlayerVersion, StoredChat)


@dataclass(frozen=True)
class Filter:
    """Selects games. A field that is None matches all, but running games need `result="playing"`."""

    account: str | None = None
    opponent: str | None = None  # a name in any letter case, or an id
    opponent_part: str | None = None  # any part of the name, in any letter case
    game_id: str | None = None
    result: str | None = None
    reason: str | None = None
    size: int | None = None
    level: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    degraded: bool = False  # only games with a degraded move
    practice: bool | None = None  # only games on the built-in server, or only the others

    def condition(self) -> tuple[str, dict[str, object]]:
        """Return the filter as an SQL condition, and the values of its named parameters."""
        clauses = {
            "account": "folded(account) = folded(:account)",
            "opponent": "(folded(opponent) = folded(:opponent) OR opponent_id = :opponent)",
            "opponent_part": "instr(folded(opponent), folded(:opponent_part))",
            "level": "folded(level) = folded(:level)",
            "since": "coalesce(ended, began) >= :since",
            "until": "coalesce(ended, began) < :until",
            "degraded": "degraded > 0",
            "practice": f"(site GLOB '{PRACTICE}*') = :practice",
        }
        values = {
            name: timestamp(value) if isinstance(value, datetime) else value
            for name, value in vars(self).items()
            if value is not None and (name != "degraded" or value)
        }
        ended = "ended IS NULL" if self.result == StoredOutcome.PLAYING else "ended IS NOT NULL"
        return " AND ".join([ended, *(clauses.get(name, f"{name} = :{name}") for name in values)]), values


ALL_ENDED = Filter()


_GAME_COLUMNS = [field.name for field in fields(StoredGame) if field.name != "practice"]


class Archive:
    """Queries the stored games. Each call opens the file anew, so any thread may use it.

    If a `database` is given, that connection is read instead. Methods raise InputError if the file cannot be
    read, and DamageError if what they read is damaged.
    """

    def __init__(self, state_dir: Path, database: sqlite3.Connection | None = None) -> None:
        self.path = state_dir / FILE_NAME
        self._database = database

    @contextmanager
    def snapshot(self) -> Iterator[Self]:
        """Yield an archive, for this thread only, whose queries all see the same state of the database."""
        with errors_explained(self.path):
            database = open_for_reading(self.path) if self.path.exists() else sqlite3.connect(":memory:")
        with closing(database):
            yield type(self)(self.path.parent, database)

    def games(self, wanted: Filter = ALL_ENDED, limit: int | None = 50, offset: int = 0) -> list[StoredGame]:
        """Return the games that match, the most recently ended first."""
        condition, values = wanted.condition()
        rows = self._rows(
            "games",
            _GAME_COLUMNS,
            f"{condition} ORDER BY ended DESC, id DESC LIMIT :limit OFFSET :offset",
            **values,
            limit=-1 if limit is None else min(limit, SQLITE_MAX_INTEGER),
            offset=offset,
        )
        return list(map(_game, rows))

    def newest_by_opponent(self, wanted: Filter, each: int, limit: int) -> list[StoredGame]:
        """Return the games that match, newest first, keeping only the last `each` against one opponent."""
        condition, values = wanted.condition()
        rows = self._rows(
            "games",
            _GAME_COLUMNS,
            "id IN (SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY site, opponent_id "
            f"ORDER BY ended DESC, id DESC) AS place FROM games WHERE {condition}) WHERE place <= :each) "
            "ORDER BY ended DESC, id DESC LIMIT :limit",
            **values,
            each=each,
            limit=limit,
        )
        return list(map(_game, rows))

    def levels_with_offsets(self, wanted: Filter) -> list[tuple[str, int]]:
        """Return each level and board size at which a game that matches was played with a rank offset."""
        condition, values = wanted.condition()
        rows = self._query(
            f"SELECT DISTINCT level, size FROM games WHERE rank_offset IS NOT NULL AND size AND {condition}",
            values,
        )
        self._require_valid("games", ({"level": level, "size": size} for level, size in rows))
        return list(map(tuple, rows))

    def accounts(self) -> list[str]:
        """Return the name of every account that has a game, in order."""
        names = self._query("SELECT DISTINCT account FROM games ORDER BY 1", {})
        self._require_valid("games", ({"account": name} for (name,) in names))
        return [name for (name,) in names]

    def tally(self, wanted: Filter = ALL_ENDED) -> dict[str, int]:
        """Return the number of games with each result. Practice games count only if `wanted.practice`."""
        condition, values = replace(wanted, practice=bool(wanted.practice)).condition()
        tally = dict(self._query(f"SELECT result, count(*) FROM games WHERE {condition} GROUP BY 1", values))
        self._require_valid("games", ({"result": result} for result in tally))
        return tally

    def tallies(self, wanted: Filter) -> tuple[dict[str, int], dict[str, int]]:
        """Return the `tally` of the real games that are wanted, and that of the practice games."""
        real = {} if wanted.practice else self.tally(wanted)
        return real, {} if wanted.practice is False else self.tally(replace(wanted, practice=True))

    def opponents(self) -> list[tuple[str, str, str]]:
        """Return each site, id and name under which an opponent has played a real game, the latest last."""
        rows = self._query(
            "SELECT site, opponent_id, opponent FROM games WHERE site NOT GLOB :practice "
            "GROUP BY 1, 2, 3 ORDER BY max(id)",
            {"practice": f"{PRACTICE}*"},
        )
        return [tuple(row) for row in rows if all(isinstance(text, str) for text in row)]

    def game(self, number: int) -> StoredGame | None:
        rows = self._rows("games", _GAME_COLUMNS, "id = :game", game=number)
        return _game(rows[0]) if rows else None

    def moves(self, number: int) -> list[StoredMove]:
        return self._details(StoredMove, "moves", number, "number")

    def player_versions(self, number: int) -> list[PlayerVersion]:
        return self._details(PlayerVersion, "stints", number, "first_move")

    def chat(self, number: int) -> list[StoredChat]:
        return self._details(StoredChat, "chat", number, "move_number, rowid")

    def review(self, number: int) -> Review | None:
        """Return the analysis of a game's moves, or None if the daemon has made none."""
        rows = self._rows("reviews", ["review"], "game = :game", game=number)
        return Review.from_bytes(rows[0]["review"]) if rows else None

    def line(self, number: int) -> list[str]:
        """Return the moves of both sides, such as `B:Q16`."""
        rows = self._rows("boards", ["line"], "game = :game", game=number)
        return rows[0]["line"].split() if rows else []

    def board(self, game: StoredGame) -> StoredBoard | None:
        """Return a game's set-up and moves, or None if they or its terms are not stored."""
        rows = self._rows("boards", ["setup", "line"], "game = :game", game=game.id)
        if not (rows and game.size and game.rules) or game.komi is None or game.handicap is None:
            return None
        return StoredBoard.read(game.size, game.rules, game.komi, game.handicap, **rows[0])

    def sgf(self, number: int) -> bytes | None:
        """Return a game's SGF, or None while it is being played or if damage has lost its moves."""
        rows = self._rows("boards", ["sgf"], "game = :game AND sgf IS NOT NULL", game=number)
        if not rows:
            return None
        return _NAME.sub(lambda name: without_controls(name[0]), rows[0]["sgf"].decode()).encode()

    def _details(self, kind: type[_Detail], table: str, number: int, order: str) -> list[_Detail]:
        names = [field.name for field in fields(kind)]
        return [
            kind(**row) for row in self._rows(table, names, f"game = :game ORDER BY {order}", game=number)
        ]

    def _rows(self, table: str, names: list[str], condition: str, **values: object) -> list[dict[str, Any]]:
        found = self._query(f"SELECT {', '.join(names)} FROM {table} WHERE {condition}", values)
        rows = [dict(zip(names, row, strict=True)) for row in found]
        self._require_valid(table, rows)
        return rows

    def _require_valid(self, table: str, rows: Iterable[dict[str, Any]]) -> None:
        for row in rows:
            if damaged := damaged_columns(table, row):
                raise DamageError(f"{self.path} is damaged: a value of {table}.{damaged[0]} cannot be read")

    def _query(self, query: str, values: dict[str, object]) -> list[Any]:
        if not (database := self._database):
            with self.snapshot() as archive:
                return archive._query(query, values)
        with errors_explained(self.path):
            if not version_of(database, self.path):
                if database.execute("SELECT 1 FROM sqlite_master").fetchone():
                    raise DamageError(f"{self.path} is damaged: it has tables but no version")
                return []
            database.create_function("folded", 1, str.casefold, deterministic=True)
            try:
                return database.execute(query, values).fetchall()
            except (OverflowError, UnicodeEncodeError):  # A value that SQLite cannot store matches no row.
                return []


def _game(row: dict[str, Any]) -> StoredGame:
    row |= {name: bool(row[name]) for name in ("ranked", "annulled") if row[name] is not None}
    row["clock"] = row["clock"] and json.loads(row["clock"])
    return StoredGame(**row, practice=row["site"].startswith(PRACTICE))
