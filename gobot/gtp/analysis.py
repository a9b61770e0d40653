"""The analysis commands: what they ask for, and the lines that answer them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import PASS, RESIGN, Color, Move, all_points, from_gtp, point_at, to_gtp, xy
from gobot.gtp.arguments import is_color, read_color, read_count
from gobot.search.snapshot import Candidate, Snapshot

SHORTEST_INTERVAL = 0.05  # seconds
COMMANDS = [f"{dialect}{verb}" for verb in ("analyze", "genmove_analyze") for dialect in ("lz-", "kata-", "")]

_COUNTS = ("interval", "minmoves", "maxmoves")
_MOVE_LISTS = ("avoid", "allow")
_PV_VISITS = ("pvVisits", "pvEdgeVisits")  # These are equal, since no two variations share a node.
_IGNORED_SWITCHES = (
    "ownershipStdev",
    "movesOwnership",
    "movesOwnershipStdev",
    "noResultValue",
)  # These are accepted, but nothing is printed for them.
_SWITCHES = ("ownership", "rootInfo", *_PV_VISITS, *_IGNORED_SWITCHES)


@dataclass(frozen=True)
class AnalysisRequest:
    color: Color | None = None  # None for the side to move
    interval: float = 1.0  # seconds
    min_moves: int = 0
    max_moves: int | None = None
    leela: bool = False  # whether to write as Leela Zero does, rather than as KataGo does
    switches: frozenset[str] = frozenset()  # those that are true
    # This gives the number of plies for which each move is banned. RESIGN may be among the moves.
    avoid: Mapping[tuple[Color, Move], int] = field(default_factory=dict)


def read_request(name: str, arguments: Sequence[str], size: int) -> AnalysisRequest:
    """Parse the `[COLOR] [CENTISECONDS] [key value]...` of one of COMMANDS, or raise InputError."""
    words, leela = list(arguments), name.startswith("lz-")
    keys = _COUNTS + _MOVE_LISTS + (() if leela else _SWITCHES)
    color = read_color(words.pop(0)) if words and is_color(words[0]) else None
    if words and words[0].isdigit():
        words.insert(0, "interval")
    options: dict[str, int] = {}
    lists: dict[str, dict[tuple[Color, Move], int]] = {key: {} for key in _MOVE_LISTS}
    while words:
        key = words.pop(0)
        if key not in keys:
            raise InputError(f"syntax error: {key!r} is not one of {', '.join(keys)}")
        if key in _MOVE_LISTS:
            if len(words) < 3:
                raise InputError(f"syntax error: expected {key} COLOR VERTEX,... DEPTH")
            side, moves, plies = read_color(words[0]), _read_moves(words[1], size), read_count(words[2])
            lists[key] |= {(side, move): max(plies, lists[key].get((side, move), 0)) for move in moves}
            del words[:3]
        elif words:
            options[key] = (read_count if key in _COUNTS else _read_switch)(words.pop(0))
        else:
            raise InputError(f"syntax error: {key} needs a value")
    return AnalysisRequest(
        color,
        max(SHORTEST_INTERVAL, (options.get("interval") or 100) / 100),
        options.get("minmoves", 0),
        options.get("maxmoves"),
        leela,
        frozenset(key for key in _SWITCHES if options.get(key)),
        _banned_moves(lists["avoid"], lists["allow"], size),
    )


def _read_switch(word: str) -> int:
    if word.lower() not in ("true", "false"):
        raise InputError(f"syntax error: expected true or false, not {word!r}")
    return word.lower() == "true"


def _read_moves(text: str, size: int) -> set[Move]:
    """Return the moves in a comma-separated list of vertices, in which `C3:E5` is a rectangle."""
    moves = set()
    for word in filter(None, text.split(",")):
        if ":" not in word:
            moves.add(RESIGN if word.lower() == "resign" else from_gtp(word, size))
            continue
        corners = [from_gtp(corner, size) for corner in word.split(":", 1)]
        if PASS in corners:
            raise InputError(f"syntax error: {word!r} is not a rectangle")
        columns, rows = (range(min(ends), max(ends) + 1) for ends in zip(*map(xy, corners), strict=True))
        moves |= {point_at(x, y) for x in columns for y in rows}
    return moves


def _banned_moves(
    avoided: Mapping[tuple[Color, Move], int], allowed: Mapping[tuple[Color, Move], int], size: int
) -> dict[tuple[Color, Move], int]:
    """Merge the `avoid` and `allow` lists into the number of plies for which each move is banned."""
    banned = dict(avoided)
    for color in Color:
        depth = max((plies for (side, _), plies in allowed.items() if side is color), default=0)
        for move in (*all_points(size), PASS):
            if (color, move) not in allowed:
                banned[color, move] = max(depth, banned.get((color, move), 0))
    return {key: plies for key, plies in banned.items() if plies}


def info_line(snapshot: Snapshot, game: Game, request: AnalysisRequest) -> str:
    """Return the `info` line of the side to move, best move first, or "" if there is nothing to report."""
    rows = {candidate.move: candidate for candidate in snapshot.candidates}
    win_rate, score = snapshot.win_rate, snapshot.score
    if win_rate is None or score is None:
        return ""
    for move, prior in sorted(snapshot.priors.items(), key=lambda item: -item[1]):
        if len(rows) < request.min_moves:
            rows.setdefault(move, Candidate(move, 0, win_rate, score, prior, (move,), (0,)))
    shown = list(rows.values())[: request.max_moves]
    parts = [_info(row, order, game.size, request) for order, row in enumerate(shown)]
    if parts and "rootInfo" in request.switches:
        parts.append(
            f"rootInfo visits {snapshot.visits} winrate {win_rate:.4f} {_score_fields(win_rate, score)}"
        )
    if parts and "ownership" in request.switches and snapshot.ownership is not None:
        ours = game.to_play.sign * snapshot.ownership
        parts += ["ownership", *(f"{value:z.2f}" for value in ours.tolist())]
    return " ".join(parts)


def _info(row: Candidate, order: int, size: int, request: AnalysisRequest) -> str:
    # Sabaki tells the two scales apart by the decimal point.
    win_rate, prior, lcb = (
        str(round(10_000 * rate)) if request.leela else f"{rate:.4f}"
        for rate in (row.win_rate, row.prior, row.lcb if row.visits else 0.0)
    )
    words = [f"info move {to_gtp(row.move, size)} visits {row.visits} winrate {win_rate}"]
    if not request.leela:
        words.append(_score_fields(row.win_rate, row.score))
    words += [f"prior {prior} lcb {lcb} order {order} pv", *(to_gtp(step, size) for step in row.pv)]
    for key in _PV_VISITS:
        if key in request.switches:
            words += [key, *map(str, row.pv_visits)]
    return " ".join(words)


def _score_fields(win_rate: float, score: float) -> str:
    return f"utility {2 * win_rate - 1:z.4f} scoreMean {score:z.2f} scoreLead {score:z.2f}"
