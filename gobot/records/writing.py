"""The SQL that records each event of a game. All of it runs in the writer thread.

A server's game id is not unique for ever, since a server that has lost its database numbers games afresh. So
an unfinished game is identified by its id and opponent, and a finished one by its moves as well.
"""

import json
import math
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime

from gobot import __version__
from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import Color, Move, from_gtp, to_gtp
from gobot.go.result import Ending, Result
from gobot.go.scoring import score
from gobot.go.sgf import write_game
from gobot.records.boards import StoredBoard, leads_to, stones_in
from gobot.records.clocks import sgf_properties, stored_clock
from gobot.records.rows import NO_NETWORK, StoredMove, StoredOutcome, timestamp
from gobot.records.schema import insert
from gobot.review.result import Review
from gobot.servers.events import ChatLine, FinishedGame, GameSnapshot, Person
from gobot.servers.kgs.lobby import MAX_TAKEN_BACK
from gobot.settings.values import write_rank

MAX_CHAT_LINES = 1000  # for one game

_NO_RESULT = "result IN ('playing', 'unknown')"
_CONDITIONS = ("ranked", "clock", "our_name", "our_rank", "our_rating", "opponent_rank", "opponent_rating")
_SAME_KEY = "site = :site AND account = :account AND game_id = :game_id AND opponent_id = :opponent_id"


@dataclass(frozen=True)
class GameKey:
    """What is known of a game as soon as it is joined."""

    site: str
    account: str
    game_id: str
    opponent: Person
    began: datetime
    level: str = ""
    network: str = NO_NETWORK
    renumbered: bool = False  # whether it gets a new `game_id` if the daemon restarts
    rank_offset: float | None = None

    @property
    def key_columns(self) -> dict[str, str]:
        names = {"site": self.site, "account": self.account, "game_id": self.game_id}
        return {name: _storable(text) for name, text in (names | {"opponent_id": self.opponent.id}).items()}

    @property
    def player_columns(self) -> dict[str, str]:
        return {"version": __version__, "network": _storable(self.network), "level": self.level}


def outcome_of(record: FinishedGame) -> str:
    """Return the game's `StoredOutcome` for us."""
    result = record.result
    if record.annulled:
        return StoredOutcome.VOID.value
    if result.winner and result.ending is not Ending.CANCELLED:
        return (StoredOutcome.WIN if result.winner is record.color else StoredOutcome.LOSS).value
    return (StoredOutcome.DRAW if result.ending is Ending.SCORE else StoredOutcome.VOID).value


def score_of(record: FinishedGame) -> str:
    """Return the result as SGF writes it. An annulled game has no winner."""
    return str(Result(Ending.CANCELLED) if record.annulled else record.result)


def conditions_of(source: GameSnapshot | FinishedGame) -> dict[str, object]:
    """Return the columns for whether the game is ranked, its clock, our name, and both ranks and ratings.

    A value that is not known is None.
    """
    clock = source.time_control and stored_clock(source.time_control)
    columns: dict[str, object] = {"ranked": source.ranked, "clock": clock and json.dumps(clock)}
    ours, theirs = (
        (source.black, source.white) if source.color is Color.BLACK else (source.white, source.black)
    )
    columns["our_name"] = _storable(ours.name) or None
    for side, person in (("our", ours), ("opponent", theirs)):
        is_rated = person.rating is not None and math.isfinite(person.rating)
        columns[f"{side}_rank"] = None if person.rank is None else write_rank(person.rank)
        columns[f"{side}_rating"] = person.rating if is_rated else None
    return columns


def _vertex_list(stones: frozenset[Move], size: int) -> str:
    return " ".join(sorted(to_gtp(stone, size) for stone in stones))


def _storable(text: str) -> str:
    """Return `text` with lone surrogates replaced, since JSON can carry them and UTF-8 cannot."""
    return text.encode(errors="replace").decode()


class Writer:
    """Applies game events to the database. The caller must hold a transaction."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._execute = database, database.execute

    def begin(self, game_key: GameKey) -> None:
        self._reopen(self._row_id(game_key))

    def record_speed(self, game_key: GameKey, speed: str) -> None:
        self._update(self._row_id(game_key), speed=_storable(speed))

    def record_conditions(self, game_key: GameKey, conditions: dict[str, object]) -> None:
        self._fill_conditions(self._row_id(game_key), conditions)

    def record_chat(self, game_key: GameKey, lines: Sequence[ChatLine]) -> None:
        self._add_chat(self._row_id(game_key), lines)

    def record_move(self, game_key: GameKey, board: StoredBoard, color: Color, move: StoredMove) -> None:
        game = self._row_id(game_key)
        if game_key.renumbered:
            self._merge_renumbered(game, game_key, board, color)
        self._set_board(game, board, color)
        # Any stored move from this number on has been taken back.
        self._execute("DELETE FROM moves WHERE game = ? AND number >= ?", (game, move.number))
        self._insert("moves", game=game, **asdict(move))
        self._count_degraded(game)
        query = "SELECT version, network, level FROM stints WHERE game = ? ORDER BY first_move DESC"
        if dict(self._execute(query, (game,)).fetchone() or {}) != game_key.player_columns:
            self._insert("stints", game=game, first_move=move.number, **game_key.player_columns)
            # The game may have been joined before its network was loaded.
            self._execute(
                "UPDATE games SET network = :network WHERE id = :id AND level = :level AND NOT EXISTS "
                "(SELECT 1 FROM stints WHERE game = :id AND first_move < :number AND network != :none)",
                game_key.player_columns | {"id": game, "number": move.number, "none": NO_NETWORK},
            )

    def record_count(self, game_key: GameKey, board: StoredBoard, dead: frozenset[Move]) -> None:
        """Store the dead stones. The score is computed at the end, since our color may not be known yet."""
        game = self._row_id(game_key)
        self._set_board(game, board)
        self._execute("UPDATE boards SET counted_line = line WHERE game = ?", (game,))
        self._update(game, dead=_vertex_list(dead, board.size))

    def record_late_count(self, game_key: GameKey, board: StoredBoard, dead: frozenset[Move]) -> None:
        """Add our count to a finished game that the server scored without asking us."""
        if (row := self._finished_duplicate(game_key, board)) and row["color"] and row["our_count"] is None:
            self._count(
                row["id"], board.replay(), Color[row["color"].upper()], _vertex_list(dead, board.size)
            )

    def finish(self, game_key: GameKey, record: FinishedGame, ended: datetime, file: str) -> None:
        """Store the result and the SGF. A game that is already stored with a result is not stored again."""
        game, board, result = self._row_id(game_key), StoredBoard.of(record.game), record.result
        if game_key.renumbered:
            self._merge_renumbered(game, game_key, board, record.color)
        if duplicate := self._finished_duplicate(game_key, board):
            if duplicate["score"] != "?":
                self._execute("DELETE FROM games WHERE id = ?", (game,))
                return
            self._merge(game, duplicate["id"])  # It was closed too soon, without a result.
            file = duplicate["file"]
        elif self._execute(
            "SELECT 1 FROM games WHERE ended = ? AND file = ?", (timestamp(ended), file)
        ).fetchone():
            file = file.removesuffix(".sgf") + f"-{game}.sgf"
        self._set_board(game, board, record.color)
        self._fill_conditions(game, conditions_of(record))
        self._add_chat(game, record.chat)
        self._drop_unplayed(game, board)
        margin = 0.0 if result.winner is None else result.margin
        sign = -1 if result.winner is record.color.opponent else 1
        self._update(
            game,
            opponent=_storable((record.white if record.color is Color.BLACK else record.black).name),
            ended=timestamp(ended),
            result=outcome_of(record),
            reason=result.ending.value,
            score=score_of(record),
            annulled=record.annulled,
            server_count=sign * margin if result.ending is Ending.SCORE and margin is not None else None,
            server_dead=None if record.dead is None else _vertex_list(record.dead, board.size),
            file=file,
        )
        self._count_at_end(game, record, board)
        self._set_sgf(game, record.game, record.black.name, record.white.name)

    def abandon(self, game_key: GameKey, ended: datetime) -> None:
        """End a game with an unknown result, or delete it if nothing of its play was recorded.

        It gets no file, since the game may yet turn up again.
        """
        game = self._row_id(game_key)
        if not self._execute("SELECT color FROM games WHERE id = ?", (game,)).fetchone()["color"]:
            self._execute("DELETE FROM games WHERE id = ? AND id NOT IN (SELECT game FROM moves)", (game,))
        self._update(
            game, ended=timestamp(ended), result=StoredOutcome.UNKNOWN, reason=Ending.OTHER, score="?"
        )
        self.rewrite_sgf(game)

    def record_review(self, game: int, review: Review, made: datetime) -> None:
        """Store the review of a game, unless the game has since been resumed or merged into another."""
        if self._execute("SELECT 1 FROM games WHERE id = ? AND ended IS NOT NULL", (game,)).fetchone():
            self._insert("reviews", game=game, made=timestamp(made), review=review.to_bytes())

    def record_annulment(self, game: int) -> None:
        """Make a finished game void, in its row and in its SGF file."""
        void = Result(Ending.CANCELLED)
        self._update(game, annulled=True, result=StoredOutcome.VOID, score=str(void), filed=False)
        self.rewrite_sgf(game)

    def rewrite_sgf(self, game: int) -> bool:
        """Make an ended game's SGF from its row and its board. Return False if damage has left too little."""
        row = self._execute("SELECT * FROM games JOIN boards ON game = id WHERE id = ?", (game,)).fetchone()
        terms = ("size", "rules", "komi", "handicap", "setup", "line")
        if not row or any(row[name] is None for name in ("color", *terms)):
            return False
        try:
            position = StoredBoard.read(*(row[name] for name in terms)).replay()
        except ValueError:
            return False
        names = (row["our_name"] or row["account"], row["opponent"])
        self._set_sgf(game, position, *(names if row["color"] == "black" else reversed(names)))
        return True

    def _row_id(self, game_key: GameKey) -> int:
        """Return the id of the running game's row, creating it so that no event depends on an earlier one."""
        if row := self._execute(
            f"SELECT id FROM games WHERE {_SAME_KEY} AND {_NO_RESULT}", game_key.key_columns
        ).fetchone():
            return row["id"]
        opponent, began = _storable(game_key.opponent.name), timestamp(game_key.began)
        columns = game_key.key_columns | game_key.player_columns
        return self._insert(
            "games", **columns, opponent=opponent, began=began, rank_offset=game_key.rank_offset
        )

    def _reopen(self, game: int) -> None:
        self._update(game, ended=None, result=StoredOutcome.PLAYING, reason=None, score=None)
        self._execute("UPDATE boards SET sgf = NULL WHERE game = ?", (game,))
        self._execute("DELETE FROM reviews WHERE game = ?", (game,))

    def _finished_duplicate(self, game_key: GameKey, board: StoredBoard) -> sqlite3.Row | None:
        """Return the row of this same game if it is already stored as finished, or else None."""
        query = f"SELECT * FROM games JOIN boards ON game = id WHERE {_SAME_KEY} AND NOT {_NO_RESULT}"
        for row in self._execute(query, game_key.key_columns).fetchall():
            if leads_to(row["line"], board.line) if row["score"] == "?" else row["line"] == board.line:
                return row
        return None

    def _merge_renumbered(self, game: int, game_key: GameKey, board: StoredBoard, color: Color) -> None:
        """Merge in the row that this game had under another id before a restart, if there is one.

        Only a game that is well under way, but has no recorded move of ours, can be such a continuation.
        """
        if self._execute("SELECT 1 FROM moves WHERE game = ?", (game,)).fetchone():
            return
        rows = self._execute(
            f"SELECT id, line FROM games JOIN boards ON game = id WHERE {_NO_RESULT} AND id < ? AND site = ? "
            "AND account = ? AND color = ? AND size = ? AND setup = ? ORDER BY moves DESC, id DESC",
            (game, game_key.site, game_key.account, color.name.lower(), board.size, board.setup),
        )
        for row in rows.fetchall():
            if len(stones_in(board.line)) > MAX_TAKEN_BACK and leads_to(
                row["line"], board.line, MAX_TAKEN_BACK
            ):
                self._merge(game, row["id"])
                return

    def _merge(self, game: int, earlier: int) -> None:
        """Move the details of the row `earlier` to the row `game`, and delete `earlier`."""
        for table in ("moves", "stints"):
            self._execute(f"UPDATE OR IGNORE {table} SET game = ? WHERE game = ?", (game, earlier))
        query = "SELECT began, version, network, level, rank_offset FROM games WHERE id = ?"
        self._update(game, **self._execute(query, (earlier,)).fetchone())
        query = f"SELECT {', '.join(_CONDITIONS)} FROM games WHERE id = ?"
        for name, value in dict(self._execute(query, (earlier,)).fetchone()).items():
            if value is not None:
                self._update(game, **{name: value})
        query = "SELECT speaker, text, move_number FROM chat WHERE game = ? ORDER BY rowid"
        self._add_chat(game, [ChatLine(*row) for row in self._execute(query, (earlier,)).fetchall()])
        self._execute("DELETE FROM games WHERE id = ?", (earlier,))

    def _fill_conditions(self, game: int, conditions: dict[str, object]) -> None:
        """Set only the conditions that are still NULL, since ratings may change by the end or a restart."""
        changes = ", ".join(f"{name} = coalesce({name}, :{name})" for name in _CONDITIONS)
        self._execute(f"UPDATE games SET {changes} WHERE id = :id", conditions | {"id": game})

    def _add_chat(self, game: int, lines: Sequence[ChatLine]) -> None:
        """Store the lines that are new. A server sends the whole chat again at each reconnection."""
        query = "SELECT move_number, speaker, text FROM chat WHERE game = ?"
        kept = set(map(tuple, self._execute(query, (game,))))
        for line in lines:
            number = min(max(line.move_number, 0), 2**31)  # A server's number could overflow SQLite.
            row = number, _storable(line.speaker), _storable(line.text)
            if row not in kept and len(kept) < MAX_CHAT_LINES:
                kept.add(row)
                self._execute(
                    "INSERT INTO chat (game, move_number, speaker, text) VALUES (?, ?, ?, ?)", (game, *row)
                )

    def _set_board(self, game: int, board: StoredBoard, color: Color | None = None) -> None:
        terms = {
            "size": board.size,
            "rules": board.rules.name,
            "komi": board.komi,
            "handicap": board.handicap,
        }
        self._update(
            game, **terms, moves=len(board.moves), **({"color": color.name.lower()} if color else {})
        )
        self._execute(
            "INSERT INTO boards (game, setup, line) VALUES (?, ?, ?) "
            "ON CONFLICT (game) DO UPDATE SET setup = excluded.setup, line = excluded.line",
            (game, board.setup, board.line),
        )

    def _drop_unplayed(self, game: int, board: StoredBoard) -> None:
        """Delete our moves that were taken back.

        A move just past the end is kept, since it is a resignation or was sent too late.
        """
        played = [to_gtp(move, board.size) for _, move in board.moves]
        for number, move in self._execute(
            "SELECT number, move FROM moves WHERE game = ?", (game,)
        ).fetchall():
            if number != len(played) + 1 and played[number - 1 : number] != [move]:
                self._execute("DELETE FROM moves WHERE game = ? AND number = ?", (game, number))
        self._count_degraded(game)

    def _count_degraded(self, game: int) -> None:
        (count,) = self._execute("SELECT count(degraded) FROM moves WHERE game = ?", (game,)).fetchone()
        self._update(game, degraded=count)

    def _count_at_end(self, game: int, record: FinishedGame, board: StoredBoard) -> None:
        """Store our count of the final position, with the dead stones that we named in that position.

        If we named none there, count only a scored game whose rules remove no dead stones.
        """
        query = "SELECT dead, counted_line FROM games JOIN boards ON game = id WHERE id = ?"
        dead, counted_line = self._execute(query, (game,)).fetchone()
        if None not in (dead, counted_line) and stones_in(counted_line) == stones_in(board.line):
            self._count(game, record.game, record.color, dead)
        elif record.result.ending is Ending.SCORE and not board.rules.removes_dead:
            self._count(game, record.game, record.color, "")
        else:
            self._update(game, dead=None)

    def _count(self, game: int, position: Game, color: Color, dead: str) -> None:
        with suppress(InputError):  # A damaged list of stones must not cost the game its result.
            stones = [from_gtp(vertex, position.size) for vertex in dead.split()]
            self._update(game, dead=dead, our_count=color.sign * score(position, stones).margin)

    def _set_sgf(self, game: int, position: Game, black: str, white: str) -> None:
        row = self._execute("SELECT * FROM games WHERE id = ?", (game,)).fetchone()
        players = self._execute("SELECT * FROM stints WHERE game = ? ORDER BY first_move", (game,)).fetchall()
        first, *later = players or [row]
        player = "gobot {version}, level {level}, network {network}"
        notes = [
            player.format_map(first),
            *(f"from move {one['first_move']}, {player.format_map(one)}" for one in later),
        ]
        notes += ["ranked"] * bool(row["ranked"]) + ["annulled"] * bool(row["annulled"])
        ranks = (row["our_rank"], row["opponent_rank"])
        properties = {
            "AP": f"gobot:{__version__}",
            "GN": f"{row['account']} {row['game_id']}",
            "GC": "; ".join(notes),
            "DT": row["ended"][:10],
            "PB": black,
            "PW": white,
            "RE": row["score"] or "?",
            **{
                name: rank
                for name, rank in zip(
                    ("BR", "WR") if row["color"] == "black" else ("WR", "BR"), ranks, strict=True
                )
                if rank
            },
            **(sgf_properties(json.loads(row["clock"])) if row["clock"] else {}),
        }
        self._execute("UPDATE boards SET sgf = ? WHERE game = ?", (write_game(position, properties), game))

    def _insert(self, table: str, **values: object) -> int:
        return insert(self._database, table, values)

    def _update(self, game: int, **values: object) -> None:
        changes = ", ".join(f"{name} = :{name}" for name in values)
        self._execute(f"UPDATE games SET {changes} WHERE id = :id", {**values, "id": game})
