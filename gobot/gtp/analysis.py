"""The analysis commands: what they ask for, the lines that answer them, and the search behind them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from gobot.engine.engine import Engine
from gobot.engine.searches import Limits, Search
from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import Color, to_gtp
from gobot.gtp.words import is_color, read_color, read_count
from gobot.search.snapshot import Candidate, Snapshot

SHORTEST_INTERVAL = 0.05  # seconds
COMMANDS = [f"{dialect}{verb}" for verb in ("analyze", "genmove_analyze") for dialect in ("lz-", "kata-", "")]

_COUNTS = ("interval", "minmoves", "maxmoves")
_SWITCHES = ("ownership", "rootInfo")


@dataclass(frozen=True)
class Request:
    color: Color | None = None  # None for the side to move
    interval: float = 1.0  # seconds
    min_moves: int = 0
    max_moves: int | None = None
    leela: bool = False  # whether to write as Leela Zero does, rather than as KataGo does
    ownership: bool = False
    root_info: bool = False


def read_request(name: str, arguments: Sequence[str]) -> Request:
    """From one of COMMANDS and its `[COLOR] [CENTISECONDS] [key value]...`."""
    words, leela = list(arguments), name.startswith("lz-")
    keys = _COUNTS if leela else _COUNTS + _SWITCHES
    color = read_color(words.pop(0)) if words and is_color(words[0]) else None
    if words and words[0].isdigit():
        words.insert(0, "interval")
    options: dict[str, int] = {}
    while words:
        key = words.pop(0)
        if key not in keys:
            raise InputError(f"syntax error: expected one of {', '.join(keys)}, not {key!r}")
        if not words:
            raise InputError(f"syntax error: {key} needs a value")
        options[key] = (read_count if key in _COUNTS else _read_switch)(words.pop(0))
    return Request(
        color,
        max(SHORTEST_INTERVAL, (options.get("interval") or 100) / 100),
        options.get("minmoves", 0),
        options.get("maxmoves"),
        leela,
        bool(options.get("ownership")),
        bool(options.get("rootInfo")),
    )


def _read_switch(word: str) -> int:
    if word.lower() not in ("true", "false"):
        raise InputError(f"syntax error: expected true or false, not {word!r}")
    return word.lower() == "true"


def info_line(snapshot: Snapshot, game: Game, request: Request) -> str:
    """The moves that have been tried, best first, for the side to move. Empty if there are none."""
    rows = {candidate.move: candidate for candidate in snapshot.candidates}
    for move, prior in sorted(snapshot.priors.items(), key=lambda item: -item[1]):
        if len(rows) < request.min_moves:
            rows.setdefault(move, Candidate(move, 0, snapshot.win_rate, snapshot.score, prior, (move,)))
    shown = list(rows.values())[: request.max_moves]
    parts = [_info(row, order, game.size, leela=request.leela) for order, row in enumerate(shown)]
    if parts and request.root_info:
        parts.append(f"rootInfo visits {snapshot.visits} winrate {snapshot.win_rate:.4f} {_lead(snapshot)}")
    if parts and request.ownership and snapshot.ownership is not None:
        ours = game.to_play.sign * snapshot.ownership
        parts += ["ownership", *(f"{held:z.2f}" for held in ours.tolist())]
    return " ".join(parts)


def _info(row: Candidate, order: int, size: int, *, leela: bool) -> str:
    # Sabaki tells the two scales apart by the decimal point.
    win_rate, prior, lcb = (
        str(round(10_000 * rate)) if leela else f"{rate:.4f}"
        for rate in (row.win_rate, row.prior, row.lcb if row.visits else 0.0)
    )
    return (
        f"info move {to_gtp(row.move, size)} visits {row.visits} winrate {win_rate}"
        f"{'' if leela else f' {_lead(row)}'} prior {prior} lcb {lcb} order {order}"
        f" pv {' '.join(to_gtp(step, size) for step in row.pv)}"
    )


def _lead(view: Candidate | Snapshot) -> str:
    return f"utility {2 * view.win_rate - 1:z.4f} scoreMean {view.score:z.2f} scoreLead {view.score:z.2f}"


class Analyst:
    """Searches without end. Its tree outlives a pause, since a GUI pauses it for every move it shows."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._search: Search | None = None

    def start(self, game: Game) -> Search:
        self._search = self.engine.search(game, Limits(seconds=math.inf), reuse=self._search)
        return self._search

    def rest(self) -> None:
        if self._search:
            self._search.release()
            self._search = None
