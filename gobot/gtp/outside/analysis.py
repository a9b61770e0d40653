"""Asking an outside engine for a move with its analysis, and reading the answer. No I/O."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

import numpy as np

from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import RESIGN, Move, from_gtp, to_gtp
from gobot.jit import Array
from gobot.play.player import Decision

ANALYSIS_DIALECTS = ("kata-genmove_analyze", "genmove_analyze", "lz-genmove_analyze")  # the fullest first
REPORTS = 10  # The interval is set to give at most this many in a move, so that they fit in one reply.
MIN_INTERVAL = 0.2  # seconds
MAX_VISITS = 2**31 - 1
MAX_LEAD = 1000  # points


def analysis_command(dialect: str, game: Game, seconds: float) -> str:
    """Return the command of one of ANALYSIS_DIALECTS for a move that may take `seconds`."""
    command = f"{dialect} {game.to_play.letter} {round(100 * max(MIN_INTERVAL, seconds / REPORTS))}"
    return f"{command} ownership true" if dialect.startswith("kata-") else command


def move_word(reply: str) -> str:
    """Return the vertex, `pass` or `resign` that ends a reply."""
    return reply.rpartition("\n")[2].removeprefix("play ").strip()


def read_analysis(reply: str, move: Move, game: Game, dialect: str) -> Decision:
    """Return `move` with what the reply's last report says of it. Unreadable values are left out."""
    last = next((line for line in reversed(reply.splitlines()) if line.startswith("info ")), "")
    report, _, ownership = last.partition(" ownership ")
    if not (rows := [row.split() for row in report.partition(" rootInfo ")[0].split("info ")[1:]]):
        return Decision(move)
    vertex = to_gtp(move, game.size).lower()
    row = next((row for row in rows if _field(row, "move").lower() == vertex), None)
    variation = tuple(_variation(row or [], game.size))
    row = row or rows[0]
    rate = _field(row, "winrate")
    # Leela Zero writes ten-thousandths, and Sabaki's dialect marks a fraction by its decimal point.
    scale = 1 if dialect.startswith("kata-") or "." in rate else 10_000
    win_rate = _number(rate, 0, scale)
    visits = sum(_number(_field(each, "visits"), 0, MAX_VISITS) or 0 for each in rows if _is_distinct(each))
    return Decision(
        move,
        win_rate=None if win_rate is None else win_rate / scale,
        score=_number(_field(row, "scoreLead"), -MAX_LEAD, MAX_LEAD),
        visits=int(min(visits, MAX_VISITS)),
        ownership=_ownership(ownership.split(), game),
        variation=variation if move != RESIGN and variation[:1] == (move,) else (),
    )


def _field(row: list[str], key: str) -> str:
    return next((value for name, value in pairwise(row) if name == key), "")


def _is_distinct(row: list[str]) -> bool:
    """Return False for a row that KataGo copied from a symmetrical move, visits included."""
    return "isSymmetryOf" not in row


def _number(word: str, low: float, high: float) -> float | None:
    number = math.nan
    with suppress(ValueError):
        number = float(word)
    return number if low <= number <= high else None


def _variation(row: list[str], size: int) -> Iterator[Move]:
    with suppress(InputError):  # The line ends at the first word that is not a vertex.
        for word in row[row.index("pv") + 1 :][: size**2] if "pv" in row else ():
            yield from_gtp(word, size)


def _ownership(words: list[str], game: Game) -> Array | None:
    """Return the ownership with Black as 1. The engine gives it for the side to move."""
    values = [_number(word, -1, 1) for word in words[: game.size**2]]
    if len(values) < game.size**2 or None in values:
        return None
    return game.to_play.sign * np.array(values, np.float32)
