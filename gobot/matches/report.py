"""What a match showed, for people and for programs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from rich.console import Group
from rich.table import Table
from rich.text import Text

from gobot.matches.elo import CONFIDENCE, elo_lead
from gobot.matches.match import Match
from gobot.matches.results import MatchEnding, MatchGameResult, ThinkingStats
from gobot.matches.terms import SIDES, Side
from gobot.text import printable

VERSION = 1

_WON = {
    MatchEnding.RESIGNED: "by resignation",
    MatchEnding.COUNTED: "by count, dead stones agreed",
    MatchEnding.SAME_WINNER: "by count, winning on either side's dead stones",
    MatchEnding.PLAYED_OUT: "by playing out a dispute",
    MatchEnding.REFEREED: "by count, dead stones judged by playouts",
    MatchEnding.MOVE_CAP: "by count at the move cap",
    MatchEnding.OUT_OF_TIME: "on time",
    MatchEnding.ILLEGAL_MOVE: "by the other's illegal move",
    MatchEnding.ENGINE_FAILED: "by the other's crash, time-out or refusal",
}
_FORFEITS = (MatchEnding.ILLEGAL_MOVE, MatchEnding.ENGINE_FAILED)
_FORFEITS_SHOWN = 10


def summarise(match: Match) -> dict[str, Any]:
    """Return the report on a match of one or more games, for JSON. An infinite Elo bound is None."""
    results, games, names = match.results, match.played(), match.names
    draws = sum(game.winner is None for game in games)
    players = {side: _player(games, side, names[side]) for side in SIDES}
    elo = elo_lead(match.points(), len(games))
    return {
        "version": VERSION,
        "folder": str(results.folder),
        "terms": results.terms.model_dump(mode="json"),
        "games": len(games),
        "draws": draws,
        "repeated_games": len(games) - len({(game.black, game.digest) for game in games}),
        "a": players["a"],
        "b": players["b"],
        "elo": {key: round(lead, 1) if math.isfinite(lead) else None for key, lead in asdict(elo).items()},
        "test": asdict(match.test) | {"verdict": match.test_decision()} if match.test else None,
        "endings": {ending.value: sum(game.ending is ending for game in games) for ending in MatchEnding},
        "forfeits": [{"game": game.number, "cause": game.note} for game in games if game.ending in _FORFEITS],
    }


def _player(games: Sequence[MatchGameResult], side: Side, name: str) -> dict[str, Any]:
    won = [game for game in games if game.winner == side]
    stats: ThinkingStats = sum((getattr(game, side) for game in games), ThinkingStats())
    return {
        "name": name,
        "wins": len(won),
        "wins_as_black": sum(game.black == side for game in won),
        "wins_as_white": sum(game.black != side for game in won),
        "wins_by_ending": {
            ending.value: sum(game.ending is ending for game in won) for ending in MatchEnding
        },
        "moves": stats.moves,
        "seconds_per_move": round(stats.seconds / max(1, stats.moves), 6),
        "longest_move_seconds": stats.longest,
        "visits_per_move": round(stats.visits / max(1, stats.moves)),
        "degraded_moves": stats.degraded,
    }


def render(summary: Mapping[str, Any]) -> Group:
    """Return a summary laid out for the terminal.

    Names and causes come from outside, so they go in as Text, which is not parsed for markup.
    """
    a, b, terms = summary["a"], summary["b"], summary["terms"]
    size = terms["size"]
    title = f"{summary['games']} games on {size}x{size}, {terms['rules']} rules, komi {terms['komi']:g}"
    title += f", {a['name']} giving {terms['handicap']} stones" if terms["handicap"] else ""
    table = Table("", box=None)
    for player in (a, b):
        table.add_column(Text(player["name"]), justify="right", overflow="fold")

    def row(label: str, key: str, style: str = "") -> None:
        table.add_row(label, format(a[key], style), format(b[key], style))

    row("Wins", "wins")
    row("  as Black", "wins_as_black")
    row("  as White", "wins_as_white")
    for ending, how in _WON.items():
        if any(wins := [player["wins_by_ending"][ending] for player in (a, b)]):
            table.add_row(f"  {how}", *map(str, wins))
    row("Seconds a move", "seconds_per_move", ".3f")
    row("Longest move", "longest_move_seconds", ".3f")
    for label, key in (("Visits a move", "visits_per_move"), ("Moves without a search", "degraded_moves")):
        if a[key] or b[key]:
            row(label, key)
    return Group(Text(title), "", table, "", *(Text(printable(line)) for line in _remarks(summary)))


def _remarks(summary: Mapping[str, Any]) -> list[str]:
    a, b, elo, forfeits = summary["a"], summary["b"], summary["elo"], summary["forfeits"]
    if elo["high"] is None:
        lead = f"at least {elo['low']:+.0f} Elo, with {CONFIDENCE:.0%} confidence"
    elif elo["low"] is None:
        lead = f"at most {elo['high']:+.0f} Elo, with {CONFIDENCE:.0%} confidence"
    else:
        interval = f"{CONFIDENCE:.0%} interval {elo['low']:+.0f} to {elo['high']:+.0f}"
        lead = f"{elo['estimate']:+.0f} Elo ({interval})"
    drawn = f", {summary['draws']} drawn" if summary["draws"] else ""
    lines = [f"{a['name']} scores {a['wins']}-{b['wins']}{drawn}: {lead}"]
    if test := summary["test"]:
        nearer = {True: f"{test['high']:+g} Elo", False: f"{test['low']:+g} Elo", None: "neither as yet"}
        lines.append(f"The sequential test chose {nearer[test['verdict']]}. Stopping early biases the lead.")
    if repeated := summary["repeated_games"]:
        lines.append(f"Repeated games: {repeated}, so the interval is too narrow. Use --opening-moves.")
    lines += [f"Game {game['game']} was forfeited: {game['cause']}" for game in forfeits[:_FORFEITS_SHOWN]]
    return [*lines, f"Results and SGFs: {summary['folder']}"]
