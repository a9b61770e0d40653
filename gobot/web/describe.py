"""Games as the page's scripts read them. No I/O.

A point is its place in reading order, a pass is None, and a board is a string of `B`, `W` and `.`.
Ownership is a string too, as `pack_ownership` writes it.
"""

import math
from collections.abc import Collection, Iterable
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
from gobot.records.findings import cause_in_words
from gobot.records.rows import StoredChat
from gobot.review.result import pack_ownership
from gobot.servers.events import ChatLine, GameSnapshot
from gobot.settings.values import write_rank

Data: TypeAlias = dict[str, Any]

_LETTERS = bytes({BLACK: ord("B"), WHITE: ord("W")}.get(cell, ord(".")) for cell in range(256))


def _number(value: float | None, digits: int = 3) -> float | None:
    """Return a rounded number, or None for infinity and NaN, which JSON lacks."""
    return round(float(value), digits) if value is not None and math.isfinite(value) else None


def place(move: Move, size: int) -> int | None:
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


def rank(steps: int | None) -> str | None:
    return None if steps is None else write_rank(steps)


def chat(lines: Iterable[ChatLine | StoredChat]) -> list[Data]:
    return [{"number": line.move_number, "who": line.speaker, "text": line.text} for line in lines]


def history(game: Game | SgfRecord) -> Data:
    """Return the terms, and all that it takes to show any position of the game."""
    setup = dict.fromkeys(game.black, "B") | dict.fromkeys(game.white, "W")
    return {
        "size": game.size,
        "rules": game.rules.name,
        "komi": game.komi,
        "handicap": game.handicap,
        "setup": "".join(setup.get(point, ".") for point in all_points(game.size)),
        "moves": [(color.letter, place(move, game.size)) for color, move in game.moves],
    }


def _on_the_board(view: GameView, game: Game) -> list[MoveStats]:
    """Return the statistics of our moves, without those that were refused or taken back."""
    moves = game.moves
    return [
        one for one in view.move_stats if one.number <= len(moves) and moves[one.number - 1][1] == one.move
    ]


def our_moves(view: GameView, game: Game) -> list[Data]:
    """Return all that the bot thought at each of its moves in a running game."""
    return [
        {
            "number": move.number,
            "win_rate": _number(move.win_rate),
            "score": _number(move.score, 1),
            "visits": int(move.visits),
            "seconds": _number(move.seconds),
            "time_left": _number(move.time_left, 1),
            "degraded": move.degraded and cause_in_words(move.degraded),
            "ownership": move.ownership,
        }
        for move in _on_the_board(view, game)
    ]


def count(game: Game, dead: Collection[Move]) -> Data:
    counted = score(game, dead)
    owners = [owner.sign if (owner := counted.owners.get(point)) else 0 for point in all_points(game.size)]
    return {
        "B": asdict(counted.black) | {"total": counted.black.total},
        "W": asdict(counted.white) | {"total": counted.white.total},
        "dead": [place(stone, game.size) for stone in dead],
        "ownership": pack_ownership(owners),
    }


def notice(view: GameView) -> str | None:
    """Return why a running game stands still or may be out of date, or None."""
    if not view.connected:
        return (
            "The link to the server is down. The game may have gone on, and the bot's clock may be running."
        )
    if not view.game_snapshot:
        return "Waiting for the server to describe this game."
    return "The game is paused." if view.game_snapshot.paused else None


def _player(view: GameView, snapshot: GameSnapshot, color: Color) -> Data:
    who = snapshot.black if color is Color.BLACK else snapshot.white
    time = clock(snapshot.clocks.get(color), snapshot.ticking is color)
    if time and not view.connected:  # Either side may have moved since, so no reading would be true.
        time = {"kind": "unknown"}
    return {"name": who.name, "rank": rank(who.rank), "rating": _number(who.rating, 1), "clock": time}


def _heading(view: GameView, snapshot: GameSnapshot) -> Data:
    return {
        "account": view.account,
        "id": view.id,
        "notice": notice(view),
        "size": snapshot.game.size,
        "speed": snapshot.speed,
        "ranked": snapshot.ranked,
        "color": snapshot.color.letter,
        "phase": "counting" if snapshot.counting else "play",
        "to_play": None if snapshot.counting else snapshot.game.to_play.letter,
        "players": {color.letter: _player(view, snapshot, color) for color in Color},
    }


def game_summary(view: GameView, *, with_analysis: bool) -> Data:
    """Return what a running game's card shows."""
    if not (snapshot := view.game_snapshot):
        return {
            "account": view.account,
            "id": view.id,
            "notice": notice(view),
            "opponent": view.opponent.name,
        }
    game = snapshot.game
    latest = _on_the_board(view, game)[-1:] if with_analysis else []
    return _heading(view, snapshot) | {
        "board": _board(game),
        "number": len(game.moves),
        "last": place(game.moves[-1][1], game.size) if game.moves else None,
        "win_rate": _number(latest[0].win_rate) if latest else None,
    }


def game_details(view: GameView, snapshot: GameSnapshot, *, with_analysis: bool) -> Data:
    return {
        **_heading(view, snapshot),
        **history(snapshot.game),
        "our_moves": our_moves(view, snapshot.game) if with_analysis else None,
        "practice": view.practice,
        "level": view.level,
        "network": view.network,
        "chat": chat(snapshot.chat),
    }
