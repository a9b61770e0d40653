"""Finding game records in files, folders and archives, and splitting them by game."""

import logging
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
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

VALIDATION_SHARE = 50  # one game in this many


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


@dataclass(frozen=True)
class Corpus:
    training: list[TrainingGame]
    validation: list[TrainingGame]
    skipped: int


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


def _files(path: Path) -> Iterator[tuple[str, bytes]]:
    """The name and content of each SGF file under a path. Archives are read in place, never unpacked."""
    limit = sgf.MAX_BYTES + 1
    if path.is_dir():
        for child in sorted(path.rglob("*")):
            if child.is_file() and (_is_sgf(child.name) or {".tar", ".tgz", ".zip"} & set(child.suffixes)):
                yield from _files(child)
    elif not _is_sgf(path.name) and tarfile.is_tarfile(path):
        with tarfile.open(path) as tar:
            for member in tar:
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


def load_corpus(paths: Sequence[Path]) -> Corpus:
    """A game's own moves decide its side of the split, so it is held out from every stage and every run."""
    found = [game for path in paths for game in games_in(path)]
    games = sorted(filter(None, found), key=lambda game: game.checksum)
    if len(games) < 2:
        raise InputError(
            f"training needs at least two games, and {', '.join(map(str, paths))} has {len(games)}"
        )
    held_out = max(1, sum(game.checksum < 2**32 // VALIDATION_SHARE for game in games))
    held_out = min(held_out, len(games) - 1)
    return Corpus(games[held_out:], games[:held_out], len(found) - len(games))
