"""Exporting stored games as SGF, CSV or JSON."""

import csv
import io
import json
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, astuple, fields
from pathlib import Path

from gobot.errors import InputError
from gobot.paths import write_atomically
from gobot.records.reading import Archive
from gobot.records.rows import StoredGame
from gobot.text import without_controls

JSON_VERSION = 2


def _sgf(archive: Archive, games: Sequence[StoredGame]) -> bytes:
    return b"".join(archive.sgf(game.id) or b"" for game in games)


def _csv(_: Archive, games: Sequence[StoredGame]) -> bytes:
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(field.name for field in fields(StoredGame))
    writer.writerows(map(_escape_cell, astuple(game)) for game in games)
    return table.getvalue().encode("utf-8-sig")  # Spreadsheets garble names without a byte-order mark.


def _escape_cell(cell: object) -> object:
    """Return a value that is safe to put in a CSV cell.

    A spreadsheet would evaluate a name such as `=1+1`, and a terminal would obey a control character.
    """
    if isinstance(cell, dict):
        return json.dumps(cell)
    if not isinstance(cell, str):
        return cell
    text = without_controls(cell)
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@")) else text


def _json(archive: Archive, games: Sequence[StoredGame]) -> bytes:
    documents = [
        {
            **asdict(game),
            "line": archive.line(game.id),
            "our_moves": list(map(asdict, archive.moves(game.id))),
            "stints": list(map(asdict, archive.player_versions(game.id))),
            "chat": list(map(asdict, archive.chat(game.id))),
            "review": (review := archive.review(game.id)) and review.as_json(),
        }
        for game in games
    ]
    return json.dumps({"version": JSON_VERSION, "games": documents}).encode()


_FORMATS: dict[str, Callable[[Archive, Sequence[StoredGame]], bytes]] = {
    ".sgf": _sgf,
    ".csv": _csv,
    ".json": _json,
}


def export(archive: Archive, games: Sequence[StoredGame], target: Path, *, force: bool) -> int:
    """Write the games to `target`, in the format that its suffix names, and return how many were written.

    A folder, or a name without a suffix, gets one SGF file for each game. SGF leaves out a game whose moves
    are lost. Raise InputError for an unknown suffix, a failed write, or a different existing file unless
    `force` is set.
    """
    if target.is_dir() or target.suffix.lower() in ("", ".sgf"):
        games = [game for game in games if archive.sgf(game.id)]
    try:
        if target.is_dir() or not target.suffix:
            files = {target / f"{game.id}.sgf": _sgf(archive, [game]) for game in games}
        elif write := _FORMATS.get(target.suffix.lower()):
            files = {target: write(archive, games)}
        else:
            raise InputError(f"{target} must be a folder, or end in .sgf, .csv or .json")
        for path, content in files.items():
            if not force and os.path.lexists(path) and not (path.is_file() and path.read_bytes() == content):
                raise InputError(f"{path} exists; --force replaces it")
        for path, content in files.items():
            if path.exists() and not path.is_file():
                raise InputError(f"{path} is not a plain file")
            write_atomically(path, content)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from None
    return len(games)
