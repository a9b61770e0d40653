"""Making a valid database from all that can be read of a damaged one. Every call blocks.

Much is stored twice. A game's row is partly repeated by the indexes and by its SGF, and the SGF by its file
and by the board's line, so a value that is lost in one place is looked for in the others.
"""

import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from sgfmill.sgf import Sgf_game

from gobot.go.sgf import read_game
from gobot.records.boards import StoredBoard
from gobot.records.columns import COLUMNS, DETAIL_TABLES, damaged_columns
from gobot.records.opening import WAL, beside
from gobot.records.recovery.pages import UNREADABLE, PageReader, RawRecord
from gobot.records.rows import StoredOutcome, sgf_path
from gobot.records.schema import NO_ESTIMATE, insert, migrate
from gobot.records.writing import Writer

Row: TypeAlias = dict[str, Any]

MAX_NAMED = 20  # games in one sentence
LOST = "?"  # in place of a text that must be there

# A row of `games` may have the width of any version, since a migration does not widen old rows.
_WIDTHS = range(list(COLUMNS["games"]).index("filed") + 1, len(COLUMNS["games"]) + 1)
_IDENTITY = ("site", "account", "game_id", "opponent_id")
_PLACEHOLDERS: Row = {
    **dict.fromkeys((*_IDENTITY, "opponent", "version", "network", "level", "speaker", "text"), LOST),
    **dict.fromkeys(("moves", "filed", "move_number"), 0),
}
_REASONS = {"R": "resignation", "T": "time", "F": "other", "?": "other", "Void": "cancelled"}
_PLAYER = re.compile(r"gobot (?P<version>\S+), level (?P<level>\S+), network (?P<network>[^;]+)")


@dataclass(frozen=True)
class Salvaged:
    games: int
    losses: tuple[str, ...]

    def __str__(self) -> str:
        kept = f"{_counted(self.games, 'game')} kept"
        return "; ".join([kept, *(self.losses or ["nothing is known to be lost"])])


def salvage(path: Path, target: sqlite3.Connection) -> Salvaged:
    """Fill an empty database from the file and its log, and return what was kept and lost.

    Raise OSError if they cannot be opened. Closing a file drops all of a process's locks on it, so this
    process must not be writing to it.
    """
    migrate(target)
    target.row_factory = sqlite3.Row
    salvager, wal = _Salvager(target, path.parent), beside(path, WAL)
    with path.open("rb") as file, target:
        target.execute("BEGIN")
        reader = PageReader(file, wal.read_bytes() if wal.exists() else b"")
        for record in reader.records():
            salvager.take(record)
        salvager.complete()
    losses = [
        f"{_counted(number, thing)} could not be read"
        for number, thing in ((reader.bad_pages, "page"), (reader.bad_records + salvager.bad_rows, "row"))
        if number
    ]
    losses += [*salvager.losses(), *(_gaps(target) if losses else ())]
    return Salvaged(target.execute("SELECT count(*) FROM games").fetchone()[0], tuple(losses))


class _Salvager:
    """Valid rows go straight to the target. Games and boards with damage wait until all has been read."""

    def __init__(self, target: sqlite3.Connection, state_dir: Path) -> None:
        self.bad_rows = 0
        self._target, self._run, self._state_dir = target, target.execute, state_dir
        self._damaged: dict[str, dict[int, Row]] = {"games": {}, "boards": {}}
        self._indexed: defaultdict[int, Row] = defaultdict(dict)  # what the indexes say of each game
        self._indexed_chat = Counter[int]()
        self._last_id = 0
        self._lost: defaultdict[str, set[int]] = defaultdict(set)  # the games, by what they have lost

    def take(self, record: RawRecord) -> None:
        """Store a record in its table. No page names its table, but each has records of its own shape."""
        match record.rowid, record.values:
            case int(game), [_, *values] if len(record.values) in _WIDTHS:
                self._take_row("games", [game, *values])
            case int(), ["table" | "index" | "view" | "trigger", *_]:
                pass  # the schema, where it has outgrown the first page
            case int(game), [_, setup, line, counted_line, sgf]:
                self._take_row("boards", [game, setup, line, counted_line, sgf])
            case int(), [_, _, _, _] as values:
                self._take_row("chat", values)
            case int(game), [_, made, review]:
                self._take_row("reviews", [game, made, review])
            case int(), [name, last_id]:
                if not damaged_columns("sqlite_sequence", {"name": name, "seq": last_id}):
                    self._last_id = int(str(last_id))
            case None, values if len(values) == len(COLUMNS["moves"]):
                self._take_row("moves", values)
            case None, [_, _, _, _, _] as values:
                self._take_row("stints", values)
            case None, [site, account, game_id, int(game)]:
                self._indexed[game] |= {"site": site, "account": account, "game_id": game_id}
            case None, [int(game), int(), int()]:
                self._indexed_chat[game] += 1
            case None, [str() | None as ended, int(game)]:
                self._indexed[game]["ended"] = ended
            case None, [_, _]:
                pass  # the index of games that have no file yet
            case _:
                self.bad_rows += 1

    def _take_row(self, table: str, values: list[object]) -> None:
        row: Row = dict.fromkeys(COLUMNS[table]) | dict(zip(COLUMNS[table], values, strict=False))
        key, damaged = next(iter(row)), damaged_columns(table, row)
        if table == "games" and (row["ended"] is None) != (row["result"] == StoredOutcome.PLAYING):
            row["ended" if row["ended"] is None else "result"] = UNREADABLE
            damaged = damaged_columns(table, row)
        if key in damaged:
            self.bad_rows += 1
        elif damaged and table in self._damaged:
            self._damaged[table][row[key]] = row
        else:
            self._keep(table, self._patched(table, row[key], row, {}))

    def _keep(self, table: str, row: Row) -> None:
        before = self._target.total_changes
        if not damaged_columns(table, row):
            insert(self._target, table, row, "IGNORE")
        self.bad_rows += self._target.total_changes == before

    def _patched(self, table: str, game: int, row: Row, copies: Row) -> Row:
        """Return the row with each damaged value taken from `copies`, or else marked as lost."""
        for name in damaged_columns(table, row):
            if name in copies:
                row[name] = copies[name]
                continue
            placeholder = _PLACEHOLDERS.get(name)
            is_text = placeholder == LOST and isinstance(row[name], bytes)
            row[name] = row[name].decode(errors="replace") if is_text else placeholder
            self._lost[f"{table}.{name}"].add(game)
        return row

    def complete(self) -> None:
        """Repair the damaged games and boards, and delete any row that is left without its game."""
        self._restore_ids()
        damaged = self._damaged["games"]
        traced = self._ids("SELECT game FROM boards") | self._damaged["boards"].keys()
        traced |= {game for game, entry in self._indexed.items() if "game_id" in entry and 0 < game < 2**40}
        for game in sorted(damaged.keys() | traced - self._ids("SELECT id FROM games")):
            self._repair_game(game, damaged.get(game))
        lacking = "SELECT id FROM games WHERE size IS NOT NULL AND id NOT IN (SELECT game FROM boards)"
        for game in sorted(self._ids(lacking) | self._damaged["boards"].keys()):
            self._repair_board(game)
        for table in DETAIL_TABLES:
            self.bad_rows += self._run(
                f"DELETE FROM {table} WHERE game NOT IN (SELECT id FROM games)"
            ).rowcount
        self._run(f"UPDATE moves SET win_rate = NULL, score = NULL WHERE {NO_ESTIMATE}")
        # A number is never given to a second game.
        last_id = max([self._last_id, *self._ids("SELECT max(seq) FROM sqlite_sequence") - {None}])
        self._run("DELETE FROM sqlite_sequence")
        insert(self._target, "sqlite_sequence", {"name": "games", "seq": last_id})
        kept_chat = Counter(game for (game,) in self._run("SELECT game FROM chat"))
        self._lost["some of the chat"] = set(self._indexed_chat - kept_chat)

    def losses(self) -> Iterator[str]:
        whole = self._lost.get("the row", set())
        for what, games in self._lost.items():
            if named := games if what == "the row" else games - whole:
                rest = " (its SGF and the indexes stand in)" * (what == "the row")
                yield f"{what} is lost for {_named(named)}{rest}"

    def _ids(self, query: str) -> set[Any]:
        return {row[0] for row in self._run(query)}

    def _restore_ids(self) -> None:
        """Give a row with a damaged id its own back, or a second row would be made from its SGF."""
        present = self._ids("SELECT id FROM games")
        unindexed = present - self._indexed.keys()
        for game in self._indexed.keys() - present - self._damaged["games"].keys():
            entry = self._values_in_indexes(game)
            for wrong_id in unindexed if len(entry) == 4 and 0 < game < 2**40 else ():
                same = " AND ".join(f"{name} IS :{name}" for name in entry)
                query = f"UPDATE OR IGNORE games SET id = :game WHERE id = :wrong_id AND {same}"
                self._run(query, entry | {"game": game, "wrong_id": wrong_id})

    def _values_in_indexes(self, game: int) -> Row:
        return _valid_values("games", self._indexed.get(game, {}))

    def _board_of(self, game: int) -> Row:
        """Return the valid values of a game's board."""
        kept = self._run("SELECT * FROM boards WHERE game = ?", (game,)).fetchone()
        return dict(kept) if kept else _valid_values("boards", self._damaged["boards"].get(game, {}))

    def _filed_sgf(self, file: str | None) -> bytes | None:
        with suppress(OSError):
            found = {"sgf": (self._state_dir / file).read_bytes()} if file else {}
            return _valid_values("boards", found).get("sgf")
        return None

    def _repair_game(self, game: int, row: Row | None) -> None:
        if row is None:
            row = dict.fromkeys(COLUMNS["games"], UNREADABLE) | {"id": game}
            self._lost["the row"].add(game)
        valid, copies, board = (
            _valid_values("games", row),
            self._values_in_indexes(game),
            self._board_of(game),
        )
        known = copies | valid
        if all(known.get(name) for name in ("account", "game_id", "ended")):
            file = _valid_values(
                "games", {"file": sgf_path(known["account"], known["game_id"], known["ended"])}
            )
            copies |= file | {"filed": 1} if self._filed_sgf(file.get("file")) else {}
        query = "SELECT min(number), count(degraded) FROM moves WHERE game = ?"
        first_move, copies["degraded"] = self._run(query, (game,)).fetchone()
        if sgf := board.get("sgf") or self._filed_sgf((copies | valid).get("file")):
            copies = _valid_values("games", _values_in_sgf(sgf, known, first_move)) | copies
        known = copies | valid
        # A game that cannot be recognised cannot be resumed or asked about either.
        is_running = valid.get("result") == StoredOutcome.PLAYING or known.get("ended", LOST) is None
        is_running &= all(name in known for name in _IDENTITY)
        moment = known.get("ended") or known.get("began") or "1970-01-01T00:00:00Z"
        guesses = {"began": moment, "ended": moment, "result": StoredOutcome.UNKNOWN.value}
        if is_running:
            row |= {"ended": None, "result": StoredOutcome.PLAYING.value}
        elif known.get("result") == StoredOutcome.PLAYING or not known.get("ended", LOST):
            row |= {"ended": moment, "result": StoredOutcome.UNKNOWN.value, "reason": "other", "score": LOST}
        for name in guesses.keys() & set(damaged_columns("games", row)) - copies.keys():
            row[name] = guesses[name]
            self._lost[f"games.{name}"].add(game)
        self._keep("games", self._patched("games", game, row, copies))

    def _repair_board(self, game: int) -> None:
        row, board = self._run("SELECT * FROM games WHERE id = ?", (game,)).fetchone(), self._board_of(game)
        if not row:
            return
        sgf = board.get("sgf") or self._filed_sgf(row["file"])
        if sgf and not board.keys() >= {"setup", "line"}:
            with suppress(ValueError):
                stones = StoredBoard.of(read_game(sgf).replay())
                board = {"setup": stones.setup, "line": stones.line} | board
        if not board.keys() >= {"setup", "line"}:
            self._lost["the list of moves"].add(game)
            return
        if game in self._damaged["boards"] and "counted_line" not in board:
            self._lost["boards.counted_line"].add(game)
        self._keep("boards", board | {"game": game, "sgf": sgf})
        if not sgf and row["ended"]:
            is_rewritten = Writer(self._target).rewrite_sgf(game)
            self._lost["the original SGF" if is_rewritten else "the SGF"].add(game)


def _valid_values(table: str, row: Row) -> Row:
    damaged = damaged_columns(table, row)
    return {name: value for name, value in row.items() if name not in damaged}


def _values_in_sgf(sgf: bytes, known: Row, first_move: int | None) -> Row:
    """Return the columns of `games` that an SGF of ours gives. `first_move` is the number of our first."""
    try:
        record, root = read_game(sgf), Sgf_game.from_bytes(sgf).get_root()
        text = {name: root.get(name) for name in ("GN", "GC", "DT", "PB", "PW", "RE")}
    except (KeyError, ValueError):
        return {}
    account, _, game_id = text["GN"].partition(" ")
    winner, _, manner = text["RE"].rpartition("+")
    values = {
        "size": record.size,
        "rules": record.rules.name,
        "komi": record.komi,
        "handicap": record.handicap,
    }
    values |= {"account": account, "game_id": game_id, "moves": len(record.moves), "score": text["RE"]}
    values |= {"ended": f"{text['DT']}T00:00:00Z", "reason": _REASONS.get(manner, "score")}
    values |= player.groupdict() if (player := _PLAYER.match(text["GC"])) else {}
    color = known.get("color")
    if not color and first_move and first_move <= len(record.moves):
        color = record.moves[first_move - 1][0].name.lower()
    elif not color and account in (text["PB"], text["PW"]):
        color = "black" if account == text["PB"] else "white"
    if color:
        values |= {"color": color, "opponent": text["PW" if color == "black" else "PB"]}
    if not winner:
        values["result"] = (StoredOutcome.DRAW if manner == "0" else StoredOutcome.VOID).value
    elif color:
        values["result"] = (StoredOutcome.WIN if winner == color[0].upper() else StoredOutcome.LOSS).value
    return values


def _gaps(target: sqlite3.Connection) -> Iterator[str]:
    """Yield a phrase for each kind of row that the remaining rows show to be missing."""
    games = target.execute(
        "SELECT id, color, line, (SELECT count(*) FROM moves WHERE game = id AND move != 'resign') "
        "FROM games JOIN boards ON game = id WHERE color IS NOT NULL"
    )
    gaps = +Counter({game: line.count(f"{color[0].upper()}:") - kept for game, color, line, kept in games})
    if gaps:
        yield f"there are no figures for {gaps.total()} of our moves, in {_named(gaps)}"
    unnamed = target.execute("SELECT game FROM moves EXCEPT SELECT game FROM stints").fetchall()
    if unnamed:
        yield f"the player versions are lost for {_named([game for (game,) in unnamed])}"


def _counted(number: int, thing: str) -> str:
    return f"{number} {thing}{'s' * (number != 1)}"


def _named(games: Collection[int]) -> str:
    numbers: Iterable[int] = sorted(games)[:MAX_NAMED]
    rest = f" and {len(games) - MAX_NAMED} more" * (len(games) > MAX_NAMED)
    return f"game{'s' * (len(games) != 1)} {', '.join(map(str, numbers))}{rest}"
