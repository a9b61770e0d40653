"""Finding game records in files, folders and archives."""

import logging
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gobot.errors import InputError
from gobot.go import sgf
from gobot.go.game import Game
from gobot.go.points import PASS, Color
from gobot.go.position import Position, advance
from gobot.jit import Array, kernel

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingGame:
    """A record whose moves are known to replay, held compactly."""

    header: sgf.GameRecord  # without its moves
    moves: Array  # rows of colour and move

    @property
    def checksum(self) -> int:
        return zlib.crc32(self.moves.tobytes())

    def start(self) -> Game:
        return self.header.replay()

    def before(self, number: int) -> Game:
        moves = tuple((Color(color), move) for color, move in self.moves.tolist())
        return replace(self.header, moves=moves).replay(number)

    def position_before(self, number: int) -> Position:
        position = self.start().position
        _replay(position, self.moves[:number])
        if number < len(self.moves):
            position.board.to_play = int(self.moves[number, 0])
        return position


@kernel
def _replay(position: Position, moves: Array) -> int:
    """Returns how many moves could be played."""
    for i in range(len(moves)):
        if moves[i, 1] != PASS and position.board.color[moves[i, 1]]:
            return i
        advance(position, moves[i, 1], moves[i, 0])
    return len(moves)


def _is_sgf(name: str) -> bool:
    return name.lower().endswith(".sgf")


def files_under(path: Path) -> list[Path]:
    """A file itself, or the SGF files and archives anywhere in a folder."""
    if not path.is_dir():
        return [path]
    return sorted(
        child
        for child in path.rglob("*")
        if (_is_sgf(child.name) or {".tar", ".tgz", ".zip"} & set(child.suffixes)) and child.is_file()
    )


def _files(path: Path) -> Iterator[tuple[str, bytes]]:
    """The name and content of each SGF file under a path. Archives are read in place, never unpacked."""
    limit = sgf.MAX_BYTES + 1
    if path.is_dir():
        for child in files_under(path):
            yield from _files(child)
    elif not _is_sgf(path.name) and tarfile.is_tarfile(path):
        with tarfile.open(path) as tar:
            while member := tar.next():
                tar.members.clear()  # type: ignore[attr-defined]  # or it would list millions of them
                if member.isfile() and _is_sgf(member.name) and (content := tar.extractfile(member)):
                    yield f"{path}:{member.name}", content.read(limit)
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            for name in filter(_is_sgf, archive.namelist()):
                with archive.open(name) as content:
                    yield f"{path}:{name}", content.read(limit)
    else:
        with path.open("rb") as content:
            yield str(path), content.read(limit)


def _checked(record: sgf.GameRecord | InputError) -> TrainingGame:
    if isinstance(record, InputError):
        raise record
    if not record.moves:
        raise InputError("it has no moves")
    game = TrainingGame(replace(record, moves=()), np.array(record.moves, np.int16))
    played = _replay(game.start().position, game.moves)
    if played < len(game.moves):
        raise InputError(f"move {played + 1} is on an occupied point")
    return game


def games_in(path: Path) -> Iterable[TrainingGame | None]:
    """None stands for a broken record, which is logged."""
    try:
        for name, content in _files(path):
            for record in sgf.read_games(content):
                try:
                    yield _checked(record)
                except InputError as error:
                    log.warning("skipped %r: %s", name, error)
                    yield None
    except (OSError, EOFError, tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {error}") from None
