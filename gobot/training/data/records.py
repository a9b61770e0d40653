"""Game records, checked and held compactly for training."""

import logging
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from gobot.errors import InputError
from gobot.go import sgf
from gobot.go.game import Game
from gobot.go.points import PASS, Color
from gobot.go.position import Position, advance
from gobot.go.rule_names import rules_named
from gobot.go.rules import JAPANESE, Rules
from gobot.jit import Array, kernel
from gobot.training.data.archives import sgf_files

log = logging.getLogger(__name__)

MAX_POINTS = 1000  # of komi or margin; a larger target would wreck a network's weights


@dataclass(frozen=True)
class TrainingGame:
    """A record whose moves are known to replay, held compactly."""

    header: sgf.SgfRecord  # without its moves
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
    """Play the moves until one is on an occupied point, and return how many were played."""
    for i in range(len(moves)):
        if moves[i, 1] != PASS and position.board.color[moves[i, 1]]:
            return i
        advance(position, moves[i, 1], moves[i, 0])
    return len(moves)


def _checked(record: sgf.SgfRecord | InputError) -> TrainingGame:
    """Return the record as a training game. Raise InputError if it is broken or unfit for training."""
    if isinstance(record, InputError):
        raise record
    if not record.moves:
        raise InputError("it has no moves")
    if changed := [setup.after for setup in record.setups if setup.points]:
        raise InputError(f"stones are added or removed after move {changed[0]}")
    if max(abs(record.komi), abs(record.margin or 0)) > MAX_POINTS:
        raise InputError(f"its komi or its margin is over {MAX_POINTS:,} points")
    game = TrainingGame(replace(record, moves=(), setups=()), np.array(record.moves, np.int16))
    played = _replay(game.start().position, game.moves)
    if played < len(game.moves):
        raise InputError(f"move {played + 1} is on an occupied point")
    return game


def _rules_or_japanese(file: str, name: str) -> Rules:
    """Return the named rules, or Japanese rules with a warning if the name is unknown.

    Collections use RU for notes such as `Pair go`, and those games' moves are as good as any.
    """
    try:
        return rules_named(name)
    except InputError as error:
        log.warning("%r is taken to have Japanese rules: %s", file, error)
        return JAPANESE


def games_in(path: Path) -> Iterable[TrainingGame | None]:
    """Yield each game under a path, or None for a broken record, which is logged.

    Raise InputError if a file cannot be read.
    """
    for name, content in sgf_files(path):
        for record in sgf.read_games(content, partial(_rules_or_japanese, name)):
            try:
                yield _checked(record)
            except InputError as error:
                log.warning("skipped %r: %s", name, error)
                yield None
