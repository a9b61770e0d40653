"""Stored games, printed for people."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import typer
from rich.cells import cell_len

from gobot.daemon.store.review import Drop
from gobot.daemon.store.rows import Outcome, Stint, StoredGame, StoredMove
from gobot.text import printable

LONGEST_CELL = 40


def _say(line: str = "") -> None:
    typer.echo(printable(line, "?"))


def _cell(value: object, form: str = "") -> str:
    text = "-" if value is None else printable(format(value, form), "?")
    return text if len(text) <= LONGEST_CELL else text[: LONGEST_CELL - 3] + "..."


def _table(heads: str, rows: Iterable[Sequence[object]]) -> None:
    """One line a row whatever the terminal's width, so that grep can read it too."""
    lines = [heads.split(", "), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        _say("  ".join(padded).rstrip())


def _minute(time: str | None) -> str | None:
    return time and time[:16].replace("T", " ")


def print_games(games: Sequence[StoredGame], tally: Mapping[str, int]) -> None:
    _table(
        "#, ended (UTC), account, game, opponent, size, result, score, moves, degraded",
        (
            (
                g.id,
                _minute(g.ended),
                g.account,
                g.game_id,
                g.opponent,
                g.size,
                g.result,
                g.score,
                g.moves,
                g.degraded,
            )
            for g in games
        ),
    )
    results = ", ".join(f"{result} {tally[result]}" for result in Outcome if result in tally)
    _say()
    _say(f"{len(games)} of {sum(tally.values())} shown. In all: {results}")


def print_review(
    game: StoredGame,
    state_dir: Path,
    stints: Sequence[Stint],
    findings: Sequence[str],
    drops: Sequence[Drop],
    moves: Sequence[StoredMove],
    *,
    every_move: bool,
) -> None:
    _say(f"Game {game.id}: {game.account} against {game.opponent}, the server's game {game.game_id}")
    if game.size:
        terms = [game.color, f"{game.size}x{game.size}", game.rules, f"komi {game.komi:g}"]
        terms += [f"handicap {game.handicap}" if game.handicap else None, game.speed]
        _say("Terms   " + ", ".join(filter(None, terms)))
    ending = f" ({game.score}, {game.reason}), {_minute(game.ended)} UTC" if game.ended else ""
    _say(f"Result  {game.result}{ending}, after {game.moves} moves")
    for stint in stints or [Stint(1, game.version, game.network, game.level)]:
        since = f", from move {stint.first_move}" if len(stints) > 1 else ""
        _say(f"Player  gobot {stint.version}, level {stint.level}, network {stint.network}{since}")
    if game.file:
        _say(f"SGF     {state_dir / game.file}")
    _say()
    for finding in findings:
        _say(finding)
    if drops:
        _say()
        _say("Biggest drops")
        _table("move, played, reply, win rate, by move, points lost", map(_drop_row, drops))
    if listed := [move for move in moves if every_move or move.degraded]:
        _say()
        _say("Our moves" if every_move else "Degraded moves")
        _table(
            "move, played, win rate, score, visits, budget, took, clock, lag, degraded",
            map(_move_row, listed),
        )


def _drop_row(drop: Drop) -> Sequence[object]:
    rates = f"{drop.win_rate_before:.0%} to {drop.win_rate_after:.0%}"
    return drop.number, drop.move, drop.reply, rates, drop.noticed_at, drop.points_lost


def _move_row(move: StoredMove) -> Sequence[object]:
    outlook = _cell(move.win_rate, ".1%"), _cell(move.score, "+.1f"), move.visits
    times = (_cell(seconds, ".2f") for seconds in (move.budget, move.seconds, move.time_left, move.lag))
    return move.number, move.move, *outlook, *times, move.degraded
