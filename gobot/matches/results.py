"""A match's folder: results.json and an SGF of each game, written so that a kill loses no finished game."""

import fcntl
import json
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field

from gobot.errors import InputError
from gobot.matches.terms import MatchTerms, Side, Stored
from gobot.paths import write_atomically

log = logging.getLogger(__name__)

VERSION: Literal[1] = 1
MAX_BYTES = 64 << 20

_Count: TypeAlias = Annotated[int, Field(ge=0, le=10**15)]
_Seconds: TypeAlias = Annotated[float, Field(ge=0, le=1e12)]


class MatchEnding(StrEnum):
    RESIGNED = "resigned"
    COUNTED = "counted"  # both sides named the same dead stones
    SAME_WINNER = "same_winner"  # they did not, but either list gave the same winner
    PLAYED_OUT = "played_out"  # the lists gave different winners, and play went on until all stones lived
    REFEREED = "refereed"  # it could not go on, or a side gave no list, so playouts decided
    MOVE_CAP = "move_cap"
    OUT_OF_TIME = "out_of_time"
    ILLEGAL_MOVE = "illegal_move"
    ENGINE_FAILED = "engine_failed"


class ThinkingStats(Stored):
    """One side's thinking in one game."""

    moves: _Count = 0
    seconds: _Seconds = 0.0
    longest: _Seconds = 0.0
    visits: _Count = 0
    degraded: _Count = 0  # moves that had to be made without a search

    def __add__(self, other: "ThinkingStats") -> "ThinkingStats":
        return ThinkingStats.model_construct(
            moves=self.moves + other.moves,
            seconds=round(self.seconds + other.seconds, 6),
            longest=round(max(self.longest, other.longest), 6),
            visits=self.visits + other.visits,
            degraded=self.degraded + other.degraded,
        )


class MatchGameResult(Stored):
    number: Annotated[int, Field(ge=1)]
    black: Side
    winner: Side | None
    result: str  # as SGF writes it
    ending: MatchEnding
    note: str  # what went wrong, or what was disputed
    moves: _Count
    digest: str  # of the moves, to notice a game that is played twice
    a: ThinkingStats
    b: ThinkingStats

    @property
    def points(self) -> float:
        """Return A's points: 1 for a win, a half for a draw, and 0 for a loss."""
        return {"a": 1.0, None: 0.5, "b": 0.0}[self.winner]


class _File(Stored):
    version: Literal[1]
    terms: MatchTerms
    games: list[MatchGameResult]


def _sgf_name(number: int) -> str:
    return f"game-{number:04}.sgf"


def _is_record_of(number: int, path: Path) -> bool:
    """Return whether a match wrote this file for that game, judging by its round and its ending."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        root = file.read(1 << 16).decode(errors="replace")
    return f"RO[{number}]" in root and any(f"GC[{ending}" in root for ending in MatchEnding)


class MatchStore:
    def __init__(self, folder: Path, terms: MatchTerms) -> None:
        self.folder, self.terms = folder, terms
        self._path = folder / "results.json"
        self.is_closed = False  # Another bundled network played its games, so none may be added.
        self.games = {game.number: game for game in self._read()}

    def add(self, game: MatchGameResult, sgf: bytes) -> None:
        """Save a game's SGF and then its result. Raise InputError if either cannot be written."""
        self.games[game.number] = game
        games = [self.games[number] for number in sorted(self.games)]
        content = _File(version=VERSION, terms=self.terms, games=games).model_dump_json(indent=1)
        try:
            write_atomically(self.folder / _sgf_name(game.number), sgf)
            write_atomically(self._path, f"{content}\n".encode())
        except OSError as error:
            raise InputError(f"cannot save game {game.number} in {self.folder}: {error.strerror}") from None

    def foreign_files(self) -> list[Path]:
        """Return the files that games still to be played would overwrite, and this match did not write.

        A kill can leave a game's SGF without its result. Several such files and no results are another
        match's.
        """
        named = (re.fullmatch(r"game-([0-9]+)\.sgf", path.name) for path in self.folder.iterdir())
        numbers = sorted(int(name[1]) for name in named if name and name[0] == _sgf_name(int(name[1])))
        stray = {number: self.folder / _sgf_name(number) for number in numbers if number not in self.games}
        may_be_ours = self.games or len(stray) == 1
        return [path for number, path in stray.items() if not (may_be_ours and _is_record_of(number, path))]

    def _read(self) -> list[MatchGameResult]:
        """Return the stored games. Raise InputError if the file is unreadable or is for other terms."""
        try:
            with self._path.open("rb") as file:
                content = json.loads(file.read(MAX_BYTES))
            if isinstance(version := content["version"], int) and version != VERSION:
                raise InputError(f"{self._path} has version {version}, and {VERSION} is known")
            stored = _File.model_validate(content)
            if len({game.number for game in stored.games}) < len(stored.games):
                raise ValueError("a game is listed twice")
        except FileNotFoundError:
            return []
        except OSError as error:
            raise InputError(f"cannot read {self._path}: {error.strerror}") from None
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, RecursionError):
            raise InputError(f"{self._path} is damaged, or is not the results of a match") from None
        before, now = (terms.model_dump(mode="json") for terms in (stored.terms, self.terms))
        if changes := "; ".join(_changes(before, now)):
            if stored.terms.without_bundled_network() != self.terms.without_bundled_network():
                raise InputError(
                    f"{self.folder} holds a match on other terms ({changes}); choose another folder"
                )
            log.warning("another bundled network played this match", extra={"folder": str(self.folder)})
            self.terms, self.is_closed = stored.terms, True
        return stored.games


@contextmanager
def open_results(folder: Path, terms: MatchTerms, *, force: bool = False) -> Iterator[MatchStore]:
    """Lock a folder, and yield the results of the match in it, which may be new.

    Raise InputError if the folder is locked or unusable, if it holds a match on other terms, or, without
    `force`, if the match would overwrite a file that it did not write.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise InputError(f"cannot use {folder} as a folder: {error.strerror}") from None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another match is being played in {folder}") from None
        if not os.access(folder, os.W_OK):
            raise InputError(f"cannot write in {folder}")
        results = MatchStore(folder, terms)
        if not force and (foreign := results.foreign_files()):
            raise InputError(f"{foreign[0]} is not a game of this match; choose another folder, or --force")
        yield results
    finally:
        os.close(lock)


def _changes(before: Any, now: Any, name: str = "") -> Iterator[str]:
    if isinstance(before, dict) and isinstance(now, dict) and before.keys() == now.keys():
        for key in before:
            yield from _changes(before[key], now[key], f"{name}.{key}" if name else key)
    elif before != now:
        plain = not isinstance(before, dict) and not isinstance(now, dict)
        yield f"{name} was {before}, not {now}" if plain else f"{name} differs"
