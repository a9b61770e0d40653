"""Games as the page's scripts read them. No I/O.

A point is its place in reading order, a pass is None, and a board is a string of `B`, `W` and `.`.
"""

import math
from collections.abc import Iterable
from dataclasses import asdict
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from gobot.daemon.views import GameView, MoveStats
from gobot.go.clock import Clock
from gobot.go.game import Game
from gobot.go.points import BLACK, PASS, WHITE, Color, Move, all_points, xy
from gobot.go.scoring import score
from gobot.go.sgf import SgfRecord
from gobot.jit import Array
from gobot.records.rows import StoredMove
from gobot.servers.events import GameSnapshot
from gobot.settings.values import write_rank

Data: TypeAlias = dict[str, Any]

_LETTERS = bytes({BLACK: ord("B"), WHITE: ord("W")}.get(cell, ord(".")) for cell in range(256))


def _number(value: float | None, digits: int = 3) -> float | None:
    """JSON has no infinity and no NaN."""
    return round(float(value), digits) if value is not None and math.isfinite(value) else None


def _place(move: Move, size: int) -> int | None:
    x, y = xy(move)
    return None if move == PASS else y * size + x


@cache
def _cells(size: int) -> Array:
    return np.array(all_points(size))


def _board(game: Game) -> str:
    return (
        game.position.board.color[_cells(game.size)].astype(np.uint8).tobytes().translate(_LETTERS).decode()
    )


def clock(time: Clock | None, running: bool) -> Data | None:
    if time is None or not math.isfinite(time.time_left):
        return None
    figures = {name: _number(value) for name, value in vars(time).items()}
    return {"kind": type(time).__name__.lower(), "left": time.time_left, "running": running, **figures}


def player(name: str, rank: int | None = None, time: Data | None = None) -> Data:
    return {"name": name, "rank": None if rank is None else write_rank(rank), "clock": time}


def history(game: Game | SgfRecord) -> Data:
    """The terms, and all that it takes to show any position of the game."""
    setup = dict.fromkeys(game.black, "B") | dict.fromkeys(game.white, "W")
    return {
        "size": game.size,
        "rules": game.rules.name,
        "komi": game.komi,
        "handicap": game.handicap,
        "setup": "".join(setup.get(point, ".") for point in all_points(game.size)),
        "moves": [(color.letter, _place(move, game.size)) for color, move in game.moves],
    }


def move_stats(moves: Iterable[MoveStats | StoredMove]) -> list[Data]:
    return [
        {
            "number": move.number,
            "win_rate": _number(move.win_rate),
            "score": _number(move.score, 1),
            "visits": int(move.visits),
            "degraded": move.degraded,
        }
        for move in moves
    ]


def analysis(view: GameView, game: Game) -> Data:
    """All that the bot thinks of a running game."""
    held = view.ownership
    fits = held is not None and len(held) == game.size**2
    return {
        "thoughts": move_stats(thought for thought in view.move_stats if thought.number <= len(game.moves)),
        "ownership": np.nan_to_num(held).astype(float).round(2).tolist()
        if held is not None and fits
        else None,
    }


def count(game: Game, dead: frozenset[Move]) -> Data:
    counted = score(game, dead)
    return {
        "B": asdict(counted.black) | {"total": counted.black.total},
        "W": asdict(counted.white) | {"total": counted.white.total},
        "dead": [_place(stone, game.size) for stone in dead],
        "owners": [owner.sign if (owner := counted.owners.get(p)) else 0 for p in all_points(game.size)],
    }


def _heading(view: GameView, game_snapshot: GameSnapshot) -> Data:
    people = {Color.BLACK: game_snapshot.black, Color.WHITE: game_snapshot.white}
    return {
        "account": view.account,
        "id": view.id,
        "size": game_snapshot.game.size,
        "speed": game_snapshot.speed,
        "ranked": game_snapshot.ranked,
        "color": game_snapshot.color.letter,
        "phase": "counting" if game_snapshot.counting else "play",
        "to_play": None if game_snapshot.counting else game_snapshot.game.to_play.letter,
        "players": {
            color.letter: player(
                who.name, who.rank, clock(game_snapshot.clocks.get(color), game_snapshot.ticking is color)
            )
            for color, who in people.items()
        },
    }


def game_summary(view: GameView, game_snapshot: GameSnapshot, *, frank: bool) -> Data:
    """Unless `frank`, here and below, nothing of the bot's opinion leaves the daemon."""
    game = game_snapshot.game
    rates = (thought.win_rate for thought in reversed(view.move_stats) if thought.win_rate is not None)
    return _heading(view, game_snapshot) | {
        "board": _board(game),
        "number": len(game.moves),
        "last": _place(game.moves[-1][1], game.size) if game.moves else None,
        "win_rate": _number(next(rates, None)) if frank else None,
    }


def game_details(view: GameView, game_snapshot: GameSnapshot, *, frank: bool) -> Data:
    return {
        **_heading(view, game_snapshot),
        **history(game_snapshot.game),
        **(analysis(view, game_snapshot.game) if frank else {"thoughts": None, "ownership": None}),
        "level": view.level,
        "chat": [{"who": line.speaker, "text": line.text} for line in game_snapshot.chat],
    }
