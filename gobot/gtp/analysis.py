"""`lz-analyze`: what it asks for, the lines that answer it, and the search behind them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from gobot.engine.engine import Engine
from gobot.engine.searches import Limits, Search
from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import Color, to_gtp
from gobot.gtp.wire import is_color, read_color, read_count
from gobot.search.snapshot import Snapshot

SHORTEST_INTERVAL = 0.05  # seconds


@dataclass(frozen=True)
class Request:
    color: Color | None = None  # None for the side to move
    interval: float = 1.0  # seconds
    min_moves: int = 0
    max_moves: int | None = None


def read_request(arguments: Sequence[str]) -> Request:
    """From `[COLOR] [CENTISECONDS] [key value]...`."""
    words = list(arguments)
    color = read_color(words.pop(0)) if words and is_color(words[0]) else None
    if words and words[0].isdigit():
        words.insert(0, "interval")
    options: dict[str, int] = {}
    while words:
        key = words.pop(0)
        if key not in ("interval", "minmoves", "maxmoves"):
            raise InputError(f"syntax error: expected interval, minmoves or maxmoves, not {key!r}")
        if not words:
            raise InputError(f"syntax error: {key} needs a number")
        options[key] = read_count(words.pop(0))
    interval = max(SHORTEST_INTERVAL, (options.get("interval") or 100) / 100)
    return Request(color, interval, options.get("minmoves", 0), options.get("maxmoves"))


def info_line(snapshot: Snapshot, size: int, request: Request) -> str:
    """The moves that have been tried, best first, as Leela Zero writes them. Empty if there are none."""
    rows = {c.move: (c.visits, c.win_rate, c.prior, c.lcb, c.pv) for c in snapshot.candidates}
    for move, prior in sorted(snapshot.priors.items(), key=lambda item: -item[1]):
        if len(rows) < request.min_moves:
            rows.setdefault(move, (0, snapshot.win_rate, prior, 0.0, (move,)))
    shown = list(rows.items())[: request.max_moves]
    return " ".join(
        f"info move {to_gtp(move, size)} visits {visits} winrate {_per_myriad(win_rate)}"
        f" prior {_per_myriad(prior)} lcb {_per_myriad(lcb)} order {order}"
        f" pv {' '.join(to_gtp(step, size) for step in pv)}"
        for order, (move, (visits, win_rate, prior, lcb, pv)) in enumerate(shown)
    )


def _per_myriad(fraction: float) -> int:
    return round(10_000 * fraction)


class Analyst:
    """Searches without end. Its tree outlives a pause, since a GUI pauses it for every move it shows."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._search: Search | None = None

    def start(self, game: Game) -> Search:
        self._search = self._engine.search(game, Limits(seconds=math.inf), reuse=self._search)
        return self._search

    def rest(self) -> None:
        if self._search:
            self._search.release()
            self._search = None
