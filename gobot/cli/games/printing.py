"""Stored games, printed for people."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import typer
from rich.cells import cell_len

from gobot.records.clocks import in_words
from gobot.records.findings import Drop
from gobot.records.rows import PlayerVersion, StoredChat, StoredGame, StoredMove, StoredOutcome
from gobot.text import printable

LONGEST_CELL = 40


def _echo(line: str = "") -> None:
    typer.echo(printable(line, "?"))


def _cell(value: object, form: str = "") -> str:
    text = "-" if value is None else printable(format(value, form), "?")
    return text if len(text) <= LONGEST_CELL else text[: LONGEST_CELL - 3] + "..."


def _table(heads: str, rows: Iterable[Sequence[object]]) -> None:
    """Print a table with one line a row whatever the terminal's width, so that grep can read it too."""
    lines = [heads.split(", "), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        _echo("  ".join(padded).rstrip())


def _minute(time: str | None) -> str | None:
    return time and time[:16].replace("T", " ")


def print_games(games: Sequence[StoredGame], tally: Mapping[str, int], practice: Mapping[str, int]) -> None:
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
                "annulled" if g.annulled else g.score,
                g.moves,
                g.degraded,
            )
            for g in games
        ),
    )
    totals = [f"{len(games)} of {sum(tally.values()) + sum(practice.values())} shown"]
    for label, counts in (("In all", tally), ("In practice", practice)):
        if counts:
            totals.append(
                f"{label}: " + ", ".join(f"{one} {counts[one]}" for one in StoredOutcome if one in counts)
            )
    _echo()
    _echo(". ".join(totals))


def _rank_and_rating(rank: str | None, rating: float | None) -> str:
    return ", ".join(filter(None, [rank, None if rating is None else f"rated {rating:.0f}"])) or "unknown"


def print_review(
    game: StoredGame,
    state_dir: Path,
    player_versions: Sequence[PlayerVersion],
    findings: Sequence[str],
    drops: Sequence[Drop],
    moves: Sequence[StoredMove],
    chat: Sequence[StoredChat],
    *,
    every_move: bool,
) -> None:
    _echo(f"Game {game.id}: {game.account} against {game.opponent}, the server's game {game.game_id}")
    if game.size:
        terms = [game.color, f"{game.size}x{game.size}", game.rules, f"komi {_cell(game.komi, 'g')}"]
        terms += [f"handicap {game.handicap}" if game.handicap else None, game.speed]
        terms += [{True: "ranked", False: "unranked", None: None}[game.ranked], "practice" * game.practice]
        _echo("Terms   " + ", ".join(filter(None, terms)))
    if game.clock:
        _echo(f"Clock   {in_words(game.clock)}")
    ours, theirs = (game.our_rank, game.our_rating), (game.opponent_rank, game.opponent_rating)
    if {*ours, *theirs} != {None}:
        _echo(f"Ranks   ours {_rank_and_rating(*ours)}; theirs {_rank_and_rating(*theirs)}")
    ending = f" ({game.score}, {game.reason}), {_minute(game.ended)} UTC" if game.ended else ""
    _echo(f"Result  {game.result}{ending}, after {game.moves} moves")
    for player in player_versions or [PlayerVersion(1, game.version, game.network, game.level)]:
        since = f", from move {player.first_move}" if len(player_versions) > 1 else ""
        _echo(f"Player  gobot {player.version}, level {player.level}, network {player.network}{since}")
    if game.file:
        _echo(f"SGF     {state_dir / game.file}")
    _echo()
    for finding in findings:
        _echo(finding)
    if drops:
        _echo()
        _echo("Biggest drops")
        _table("move, played, reply, win rate, by move, points lost", map(_drop_row, drops))
    if listed := [move for move in moves if every_move or move.degraded]:
        _echo()
        _echo("Our moves" if every_move else "Degraded moves")
        _table(
            "move, played, win rate, score, visits, budget, took, clock, lag, degraded",
            map(_move_row, listed),
        )
    if chat:
        _echo()
        _echo("Chat")
        for line in chat:
            _echo(f"{line.move_number:>3}  {line.speaker}: {line.text}")


def _drop_row(drop: Drop) -> Sequence[object]:
    rates = f"{drop.win_rate_before:.0%} to {drop.win_rate_after:.0%}"
    return drop.number, drop.move, drop.reply, rates, drop.noticed_at, drop.points_lost


def _move_row(move: StoredMove) -> Sequence[object]:
    evaluation = _cell(move.win_rate, ".1%"), _cell(move.score, "+.1f"), move.visits
    times = (_cell(seconds, ".2f") for seconds in (move.budget, move.seconds, move.time_left, move.lag))
    return move.number, move.move, *evaluation, *times, move.degraded
