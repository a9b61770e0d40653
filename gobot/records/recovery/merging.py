"""Joining two histories that a rollback has split."""

import sqlite3

from gobot.records.columns import COLUMNS, DETAIL_TABLES
from gobot.records.rows import StoredOutcome
from gobot.records.schema import insert

_NO_RESULT = (StoredOutcome.PLAYING, StoredOutcome.UNKNOWN)


def merge(source: sqlite3.Connection, target: sqlite3.Connection) -> int:
    """Copy the games that `target` lacks, or lacks the result of, and return how many. It can be repeated."""
    source.row_factory = sqlite3.Row
    taken = 0
    target.execute("BEGIN IMMEDIATE")
    with target:
        for game in map(dict, source.execute(f"SELECT {', '.join(COLUMNS['games'])} FROM games ORDER BY id")):
            number = game.pop("id")
            if duplicate := _duplicate(game, number, source, target):
                if game["result"] in _NO_RESULT or duplicate["result"] not in _NO_RESULT:
                    continue
                target.execute("DELETE FROM games WHERE id = ?", (duplicate["id"],))
                game["id"] = duplicate["id"]
            kept_as = insert(target, "games", game)
            for table in DETAIL_TABLES:
                query = f"SELECT {', '.join(COLUMNS[table])} FROM {table} WHERE game = ?"
                for row in source.execute(query, (number,)):
                    insert(target, table, dict(row) | {"game": kept_as})
            taken += 1
    return taken


def _duplicate(
    game: dict[str, object], number: int, source: sqlite3.Connection, target: sqlite3.Connection
) -> sqlite3.Row | None:
    """Return the target's row of the same game, or None.

    A game that was under way at the rollback has begun twice, and an id may have been used again.
    """
    line = source.execute("SELECT line FROM boards WHERE game = ?", (number,)).fetchone()
    return target.execute(
        "SELECT id, result FROM games LEFT JOIN boards ON game = id "
        "WHERE site = :site AND account = :account AND game_id = :game_id AND opponent_id = :opponent_id "
        "AND (began = :began OR line = :line OR :result = 'playing' AND began > :began) "
        "ORDER BY began != :began",
        game | {"line": line and line[0]},
    ).fetchone()
