"""Reading the store, whether or not a daemon is writing to it. Every call blocks."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path
from typing import Any

from gobot.daemon.store.rows import Outcome, Stint, StoredGame, StoredMove, timestamp
from gobot.daemon.store.schema import FILE_NAME, open_for_reading, version_of
from gobot.errors import InputError

LARGEST_INTEGER = 2**63 - 1  # SQLite's


@dataclass(frozen=True)
class Filter:
    """What is None lets every game through, except that games still being played must be asked for."""

    account: str | None = None
    opponent: str | None = None  # a name in any letter case, or an id
    game_id: str | None = None
    result: str | None = None
    reason: str | None = None
    size: int | None = None
    level: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    degraded: bool = False  # only games with a degraded move

    def condition(self) -> tuple[str, dict[str, object]]:
        """In SQL, with the values that it names."""
        tests = {
            "account": "folded(account) = folded(:account)",
            "opponent": "(folded(opponent) = folded(:opponent) OR opponent_id = :opponent)",
            "level": "folded(level) = folded(:level)",
            "since": "coalesce(ended, began) >= :since",
            "until": "coalesce(ended, began) < :until",
            "degraded": "degraded > 0",
        }
        values = {
            name: timestamp(value) if isinstance(value, datetime) else value
            for name, value in vars(self).items()
            if value is not None and value is not False
        }
        ended = "ended IS NULL" if self.result == Outcome.PLAYING else "ended IS NOT NULL"
        return " AND ".join([ended, *(tests.get(name, f"{name} = :{name}") for name in values)]), values


ALL_ENDED = Filter()


def _columns(row: type[StoredGame | StoredMove | Stint]) -> str:
    return ", ".join(field.name for field in fields(row))


class Archive:
    """Each call opens the file anew, so any thread may make it. InputError says why it cannot be read."""

    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / FILE_NAME

    def games(self, wanted: Filter = ALL_ENDED, limit: int | None = 50, offset: int = 0) -> list[StoredGame]:
        """The newest first."""
        condition, values = wanted.condition()
        rows = self._ask(
            f"SELECT {_columns(StoredGame)} FROM games WHERE {condition} "
            "ORDER BY ended DESC, id DESC LIMIT :limit OFFSET :offset",
            **values,
            limit=-1 if limit is None else min(limit, LARGEST_INTEGER),
            offset=offset,
        )
        return [StoredGame(*row) for row in rows]

    def tally(self, wanted: Filter = ALL_ENDED) -> dict[str, int]:
        """The number of games with each result."""
        condition, values = wanted.condition()
        return dict(self._ask(f"SELECT result, count(*) FROM games WHERE {condition} GROUP BY 1", **values))

    def game(self, number: int) -> StoredGame | None:
        rows = self._ask(f"SELECT {_columns(StoredGame)} FROM games WHERE id = :game", game=number)
        return StoredGame(*rows[0]) if rows else None

    def moves(self, number: int) -> list[StoredMove]:
        query = f"SELECT {_columns(StoredMove)} FROM moves WHERE game = :game ORDER BY number"
        return [StoredMove(*row) for row in self._ask(query, game=number)]

    def stints(self, number: int) -> list[Stint]:
        query = f"SELECT {_columns(Stint)} FROM stints WHERE game = :game ORDER BY first_move"
        return [Stint(*row) for row in self._ask(query, game=number)]

    def line(self, number: int) -> list[str]:
        """The moves of both sides, such as `B:Q16`."""
        rows = self._ask("SELECT line FROM boards WHERE game = :game", game=number)
        return rows[0][0].split() if rows else []

    def sgf(self, number: int) -> bytes | None:
        """None while the game is being played."""
        rows = self._ask("SELECT sgf FROM boards WHERE game = :game", game=number)
        return rows[0][0] if rows else None

    def _ask(self, query: str, **values: object) -> list[Any]:
        try:
            if not self.path.exists():
                return []
            with closing(open_for_reading(self.path)) as database:
                database.create_function("folded", 1, str.casefold, deterministic=True)
                return database.execute(query, values).fetchall() if version_of(database, self.path) else []
        except (OverflowError, UnicodeEncodeError):  # what SQLite cannot hold matches nothing in it
            return []
        except (OSError, sqlite3.Error) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise InputError(f"cannot read {self.path}: {cause}") from None
