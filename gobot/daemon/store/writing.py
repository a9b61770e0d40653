"""What each piece of news about a game does to the database. It all runs in the store's thread.

A server's number does not tell games apart for ever: a server that has lost its database numbers them afresh.
So an unfinished game is known by its number and opponent, and a finished one by its moves as well.
"""

import sqlite3
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import cache
from pathlib import Path

from gobot import __version__
from gobot.daemon.store.boards import Board, leads_to, stones_in
from gobot.daemon.store.rows import Outcome, StoredMove, timestamp
from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import Color, Move, from_gtp, to_gtp
from gobot.go.scoring import score
from gobot.go.sgf import write_game
from gobot.paths import BUNDLED_NETWORK, RANKS_NETWORK, digest_of
from gobot.servers.events import Ending, Person, Record
from gobot.servers.kgs.lobby import UNDONE

_UNSETTLED = "result IN ('playing', 'unknown')"
_SAME_KEY = "site = :site AND account = :account AND game_id = :game_id AND opponent_id = :opponent_id"


@dataclass(frozen=True)
class Heading:
    """What is known of a game as soon as it is joined."""

    site: str
    account: str
    game_id: str
    opponent: Person
    began: datetime
    level: str = ""
    network: Path | None = None
    renumbered: bool = False  # whether it gets a new `game_id` if the daemon restarts

    @property
    def key(self) -> dict[str, str]:
        names = {"site": self.site, "account": self.account, "game_id": self.game_id}
        return {name: _storable(text) for name, text in (names | {"opponent_id": self.opponent.id}).items()}

    @property
    def player(self) -> dict[str, str]:
        return {"version": __version__, "network": _network_name(self.network), "level": self.level}


def verdict(record: Record) -> str:
    result = record.result
    if result.winner and result.ending is not Ending.CANCELLED:
        return (Outcome.WIN if result.winner is record.color else Outcome.LOSS).value
    return (Outcome.DRAW if result.ending is Ending.SCORE else Outcome.VOID).value


def _listed(stones: frozenset[Move], size: int) -> str:
    return " ".join(sorted(to_gtp(stone, size) for stone in stones))


def _storable(text: str) -> str:
    """JSON can carry half of a surrogate pair, and UTF-8 cannot."""
    return text.encode(errors="replace").decode()


@cache
def _network_name(path: Path | None) -> str:
    """A file's name says too little, since a better network may be given the same."""
    if path is None:
        return "none"
    name = "default" if path in (BUNDLED_NETWORK, RANKS_NETWORK) else _storable(path.name)
    try:
        return f"{name}@{digest_of(path)}"
    except InputError:
        return name


class Writer:
    """The caller holds a transaction."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute

    def begin(self, heading: Heading) -> None:
        self._reopen(self._number(heading))

    def classed(self, heading: Heading, speed: str) -> None:
        self._update(self._number(heading), speed=_storable(speed))

    def moved(self, heading: Heading, board: Board, color: Color, move: StoredMove) -> None:
        game = self._number(heading)
        if heading.renumbered:
            self._join_up(game, heading, board, color)
        self._set_board(game, board, color)
        self._run("DELETE FROM moves WHERE game = ? AND number >= ?", (game, move.number))  # taken back
        self._insert("moves", game=game, **asdict(move))
        self._count_degraded(game)
        query = "SELECT version, network, level FROM stints WHERE game = ? ORDER BY first_move DESC"
        if dict(self._run(query, (game,)).fetchone() or {}) != heading.player:
            self._insert("stints", game=game, first_move=move.number, **heading.player)

    def counted(self, heading: Heading, board: Board, dead: frozenset[Move]) -> None:
        """Which side is ours may not be known yet, so the count waits for the end."""
        game = self._number(heading)
        self._set_board(game, board)
        self._run("UPDATE boards SET counted_line = line WHERE game = ?", (game,))
        self._update(game, dead=_listed(dead, board.size))

    def counted_late(self, heading: Heading, board: Board, dead: frozenset[Move]) -> None:
        """The game is finished, and the server counted it without asking us."""
        if (row := self._finished_twin(heading, board)) and row["our_count"] is None:
            self._count(row["id"], board.replay(), Color[row["color"].upper()], _listed(dead, board.size))

    def finish(self, heading: Heading, record: Record, ended: datetime, file: str) -> None:
        game, board, result = self._number(heading), Board.of(record.game), record.result
        if heading.renumbered:
            self._join_up(game, heading, board, record.color)
        if twin := self._finished_twin(heading, board):
            if twin["score"] != "?":
                self._run("DELETE FROM games WHERE id = ?", (game,))
                return
            self._absorb(game, twin["id"])  # it was given up for lost too soon
            file = twin["file"]
        elif self._run(
            "SELECT 1 FROM games WHERE ended = ? AND file = ?", (timestamp(ended), file)
        ).fetchone():
            file = file.removesuffix(".sgf") + f"-{game}.sgf"
        self._set_board(game, board, record.color)
        self._drop_unplayed(game, board)
        margin = 0.0 if result.winner is None else result.margin
        sign = -1 if result.winner is record.color.opponent else 1
        self._update(
            game,
            opponent=_storable((record.white if record.color is Color.BLACK else record.black).name),
            ended=timestamp(ended),
            result=verdict(record),
            reason=result.ending.value,
            score=str(result),
            server_count=sign * margin if result.ending is Ending.SCORE and margin is not None else None,
            file=file,
        )
        self._count_at_end(game, record, board)
        self._set_sgf(game, record.game, record.black.name, record.white.name, str(result))

    def abandon(self, heading: Heading, ended: datetime) -> None:
        """It gets no file, since the game may yet turn up again."""
        game = self._number(heading)
        row = self._run("SELECT * FROM games JOIN boards ON game = id WHERE id = ?", (game,)).fetchone()
        if not (row and row["color"]):
            self._run("DELETE FROM games WHERE id = ?", (game,))
            return
        self._update(game, ended=timestamp(ended), result=Outcome.UNKNOWN, reason=Ending.OTHER, score="?")
        board = Board.read(*(row[name] for name in ("size", "rules", "komi", "handicap", "setup", "line")))
        names = (row["account"], row["opponent"])
        black, white = names if row["color"] == "black" else reversed(names)
        self._set_sgf(game, board.replay(), black, white, "?")

    def _number(self, heading: Heading) -> int:
        """The row of the game under way. It is made if need be, so that no news depends on earlier news."""
        if row := self._run(
            f"SELECT id FROM games WHERE {_SAME_KEY} AND {_UNSETTLED}", heading.key
        ).fetchone():
            return row["id"]
        opponent, began = _storable(heading.opponent.name), timestamp(heading.began)
        return self._insert("games", **heading.key, **heading.player, opponent=opponent, began=began)

    def _reopen(self, game: int) -> None:
        self._update(game, ended=None, result=Outcome.PLAYING, reason=None, score=None)
        self._run("UPDATE boards SET sgf = NULL WHERE game = ?", (game,))

    def _finished_twin(self, heading: Heading, board: Board) -> sqlite3.Row | None:
        query = f"SELECT * FROM games JOIN boards ON game = id WHERE {_SAME_KEY} AND NOT {_UNSETTLED}"
        for row in self._run(query, heading.key).fetchall():
            if leads_to(row["line"], board.line) if row["score"] == "?" else row["line"] == board.line:
                return row
        return None

    def _join_up(self, game: int, heading: Heading, board: Board, color: Color) -> None:
        """A game that is new to us though well under way may be one that a restart has cut in two."""
        if self._run("SELECT 1 FROM moves WHERE game = ?", (game,)).fetchone():
            return
        rows = self._run(
            f"SELECT id, line FROM games JOIN boards ON game = id WHERE {_UNSETTLED} AND id < ? AND site = ? "
            "AND account = ? AND color = ? AND size = ? AND setup = ? ORDER BY moves DESC, id DESC",
            (game, heading.site, heading.account, color.name.lower(), board.size, board.setup),
        )
        for row in rows.fetchall():
            if len(stones_in(board.line)) > UNDONE and leads_to(row["line"], board.line, UNDONE):
                self._absorb(game, row["id"])
                return

    def _absorb(self, game: int, earlier: int) -> None:
        for table in ("moves", "stints"):
            self._run(f"UPDATE OR IGNORE {table} SET game = ? WHERE game = ?", (game, earlier))
        query = "SELECT began, version, network, level FROM games WHERE id = ?"
        self._update(game, **self._run(query, (earlier,)).fetchone())
        self._run("DELETE FROM games WHERE id = ?", (earlier,))

    def _set_board(self, game: int, board: Board, color: Color | None = None) -> None:
        terms = {
            "size": board.size,
            "rules": board.rules.name,
            "komi": board.komi,
            "handicap": board.handicap,
        }
        self._update(
            game, **terms, moves=len(board.moves), **({"color": color.name.lower()} if color else {})
        )
        self._run(
            "INSERT INTO boards (game, setup, line) VALUES (?, ?, ?) "
            "ON CONFLICT (game) DO UPDATE SET setup = excluded.setup, line = excluded.line",
            (game, board.setup, board.line),
        )

    def _drop_unplayed(self, game: int, board: Board) -> None:
        """Moves that were taken back. One just past the end stays: a resignation, or one sent too late."""
        played = [to_gtp(move, board.size) for _, move in board.moves]
        for number, move in self._run("SELECT number, move FROM moves WHERE game = ?", (game,)).fetchall():
            if number != len(played) + 1 and played[number - 1 : number] != [move]:
                self._run("DELETE FROM moves WHERE game = ? AND number = ?", (game, number))
        self._count_degraded(game)

    def _count_degraded(self, game: int) -> None:
        (count,) = self._run("SELECT count(degraded) FROM moves WHERE game = ?", (game,)).fetchone()
        self._update(game, degraded=count)

    def _count_at_end(self, game: int, record: Record, board: Board) -> None:
        """With the dead stones that we named, unless play went on after that."""
        query = "SELECT dead, counted_line FROM games JOIN boards ON game = id WHERE id = ?"
        dead, counted_line = self._run(query, (game,)).fetchone()
        if counted_line is not None and stones_in(counted_line) == stones_in(board.line):
            self._count(game, record.game, record.color, dead)
        elif record.result.ending is Ending.SCORE and not board.rules.removes_dead:
            self._count(game, record.game, record.color, "")
        else:
            self._update(game, dead=None)

    def _count(self, game: int, position: Game, color: Color, dead: str) -> None:
        stones = [from_gtp(vertex, position.size) for vertex in dead.split()]
        self._update(game, dead=dead, our_count=color.sign * score(position, stones).margin)

    def _set_sgf(self, game: int, position: Game, black: str, white: str, result: str) -> None:
        row = self._run("SELECT * FROM games WHERE id = ?", (game,)).fetchone()
        properties = {
            "AP": f"gobot:{__version__}",
            "GN": f"{row['account']} {row['game_id']}",
            "GC": f"gobot {row['version']}, level {row['level']}, network {row['network']}",
            "DT": row["ended"][:10],
            "PB": black,
            "PW": white,
            "RE": result,
        }
        self._run("UPDATE boards SET sgf = ? WHERE game = ?", (write_game(position, properties), game))

    def _insert(self, table: str, **values: object) -> int:
        places = ", ".join(f":{name}" for name in values)
        query = f"INSERT OR REPLACE INTO {table} ({', '.join(values)}) VALUES ({places})"
        return self._run(query, values).lastrowid or 0

    def _update(self, game: int, **values: object) -> None:
        changes = ", ".join(f"{name} = :{name}" for name in values)
        self._run(f"UPDATE games SET {changes} WHERE id = :id", {**values, "id": game})
