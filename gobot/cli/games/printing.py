"""Stored games, printed for people."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from gobot.cli.games.tables import cell_text, echo, print_table, to_minute
from gobot.records.clocks import in_words
from gobot.records.findings import Drop
from gobot.records.rows import PlayerVersion, StoredChat, StoredGame, StoredMove, StoredOutcome


def print_games(games: Sequence[StoredGame], tally: Mapping[str, int], practice: Mapping[str, int]) -> None:
    print_table(
        "#, ended (UTC), account, game, opponent, size, result, score, moves, degraded",
        (
            (
                g.id,
                to_minute(g.ended),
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
    echo()
    echo(". ".join(totals))


def _rank_and_rating(rank: str | None, rating: float | None) -> str:
    return ", ".join(filter(None, [rank, None if rating is None else f"rated {rating:.0f}"])) or "unknown"


def print_game(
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
    echo(f"Game {game.id}: {game.account} against {game.opponent}, the server's game {game.game_id}")
    if game.size:
        terms = [game.color, f"{game.size}x{game.size}", game.rules, f"komi {cell_text(game.komi, 'g')}"]
        terms += [f"handicap {game.handicap}" if game.handicap else None, game.speed]
        terms += [{True: "ranked", False: "unranked", None: None}[game.ranked], "practice" * game.practice]
        echo("Terms   " + ", ".join(filter(None, terms)))
    if game.clock:
        echo(f"Clock   {in_words(game.clock)}")
    ours, theirs = (game.our_rank, game.our_rating), (game.opponent_rank, game.opponent_rating)
    if {*ours, *theirs} != {None}:
        echo(f"Ranks   ours {_rank_and_rating(*ours)}; theirs {_rank_and_rating(*theirs)}")
    ending = f" ({game.score}, {game.reason}), {to_minute(game.ended)} UTC" if game.ended else ""
    echo(f"Result  {game.result}{ending}, after {game.moves} moves")
    for player in player_versions or [PlayerVersion(1, game.version, game.network, game.level)]:
        since = f", from move {player.first_move}" if len(player_versions) > 1 else ""
        echo(f"Player  gobot {player.version}, level {player.level}, network {player.network}{since}")
    if game.rank_offset:
        echo(f"Offset  {game.rank_offset:+g} ranks of work")
    if game.file:
        echo(f"SGF     {state_dir / game.file}")
    echo()
    for finding in findings:
        echo(finding)
    if drops:
        echo()
        echo("Biggest drops")
        print_table("move, played, reply, win rate, by move, points lost", map(_drop_row, drops))
    if listed := [move for move in moves if every_move or move.degraded]:
        echo()
        echo("Our moves" if every_move else "Degraded moves")
        print_table(
            "move, played, win rate, score, visits, budget, took, clock, lag, degraded",
            map(_move_row, listed),
        )
    if chat:
        echo()
        echo("Chat")
        for line in chat:
            echo(f"{line.move_number:>3}  {line.speaker}: {line.text}")


def _drop_row(drop: Drop) -> Sequence[object]:
    rates = f"{drop.win_rate_before:.0%} to {drop.win_rate_after:.0%}"
    return drop.number, drop.move, drop.reply, rates, drop.noticed_at, drop.points_lost


def _move_row(move: StoredMove) -> Sequence[object]:
    evaluation = cell_text(move.win_rate, ".1%"), cell_text(move.score, "+.1f"), move.visits
    times = (cell_text(seconds, ".2f") for seconds in (move.budget, move.seconds, move.time_left, move.lag))
    return move.number, move.move, *evaluation, *times, move.degraded
