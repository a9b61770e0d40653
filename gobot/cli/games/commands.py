"""`gobot games`."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gobot.cli.games.printing import print_game, print_games
from gobot.cli.games.request import FILTERS, GamesOptions, ReplaceOption, nothing_in, with_options
from gobot.errors import InputError
from gobot.records.findings import biggest_drops, findings
from gobot.records.rows import StoredGame, StoredOutcome

if TYPE_CHECKING:
    from gobot.records.reading import Archive

app = typer.Typer()

LISTED = 20


@app.callback(invoke_without_command=True)
@with_options(*FILTERS)
def games(context: typer.Context) -> None:
    """List the games that have been played, the newest 20 unless told otherwise."""
    if context.invoked_subcommand:
        return
    request = GamesOptions(context)
    wanted, most = request.wanted, LISTED if request.limit is None else request.limit or None
    found, (tally, in_practice) = request.read(
        lambda archive: (archive.games(wanted, most), archive.tallies(wanted))
    )
    if request.as_json:
        typer.echo(
            json.dumps({"games": list(map(asdict, found)), "results": tally, "practice_results": in_practice})
        )
    elif found:
        print_games(found, tally, in_practice)
    else:
        typer.echo(nothing_in(request.archive))


@app.command()
@with_options(*FILTERS)
def export(
    context: typer.Context,
    target: Annotated[
        Path, typer.Argument(help="A file ending in .sgf, .csv or .json, or a folder for SGFs.")
    ],
    force: ReplaceOption = False,
) -> None:
    """Copy games to a file or a folder, the oldest first."""
    from gobot.records.export import export as write

    request = GamesOptions(context)
    if request.wanted.result == StoredOutcome.PLAYING:
        raise InputError("a game cannot be exported until it has ended")

    def copy(archive: "Archive") -> int:
        if not (found := archive.games(request.wanted, request.limit or None)):
            raise InputError(nothing_in(archive))
        return write(archive, found[::-1], target, force=force)

    written = request.read(copy, thorough=True)
    if request.as_json:
        typer.echo(json.dumps({"games": written, "target": str(target)}))
    else:
        typer.echo(f"Wrote {written} game{'s' * (written != 1)} to {target}")


@app.command()
@with_options("account", "game_id")
def show(
    context: typer.Context,
    number: Annotated[int | None, typer.Argument(help="From the list's first column.", min=1)] = None,
    move: Annotated[int | None, typer.Option(min=0, help="Draw the board after this move.")] = None,
    moves: Annotated[bool, typer.Option("--moves", help="List each of our moves.")] = False,
) -> None:
    """Tell why a game was lost: the newest loss, unless another game is named."""
    request = GamesOptions(context)

    def explain(archive: "Archive") -> None:
        game = _find(archive, request, number)
        ours, player_versions, chat = (
            archive.moves(game.id),
            archive.player_versions(game.id),
            archive.chat(game.id),
        )
        drops = biggest_drops(ours, archive.line(game.id))
        found, board = findings(game, ours, drops), None if move is None else _board(archive, game, move)
        if request.as_json:
            tables = {"drops": drops, "our_moves": ours, "stints": player_versions, "chat": chat}
            rows = {name: list(map(asdict, table)) for name, table in tables.items()}  # type: ignore[call-overload]
            typer.echo(json.dumps({"game": asdict(game), "findings": found, **rows, "board": board}))
            return
        print_game(game, archive.path.parent, player_versions, found, drops, ours, chat, every_move=moves)
        if board:
            typer.echo(f"\nAfter move {move}\n{board}")

    request.read(explain)


@app.command()
@with_options("account", "opponent", "size", "level", "since", "until", "practice", "limit")
def stats(context: typer.Context) -> None:
    """Give each account's results, performance rank, rating and causes of losses, by level and board."""
    from gobot.cli.games.stats import print_stats
    from gobot.records.stats.summary import summarise

    request = GamesOptions(context)
    accounts = summarise(request.read(lambda archive: archive.games(request.wanted, request.limit or None)))
    if request.as_json:
        typer.echo(json.dumps({"accounts": list(map(asdict, accounts))}))
    elif accounts:
        print_stats(accounts)
    else:
        typer.echo(nothing_in(request.archive))


def _find(archive: "Archive", request: GamesOptions, number: int | None) -> StoredGame:
    """Return the game that is named, or else the newest loss. Raise InputError if there is none."""
    wanted = request.wanted
    if number is not None:
        found = [game] if (game := archive.game(number)) else []
    elif wanted.game_id:
        found = archive.games(replace(wanted, result=StoredOutcome.PLAYING), 1) or archive.games(wanted, 1)
    else:
        found = archive.games(replace(wanted, result=wanted.result or StoredOutcome.LOSS), 1)
    if not found:
        hint = "; give the server's id with --game" if number else "" if wanted.game_id else ": none was lost"
        raise InputError(nothing_in(archive) + hint * archive.path.exists())
    return found[0]


def _board(archive: "Archive", game: StoredGame, move: int) -> str:
    from gobot.go.sgf import read_game

    if not (sgf := archive.sgf(game.id)):
        raise InputError("the game's moves are lost" if game.ended else "--move needs a game that has ended")
    if move > game.moves:
        raise InputError(f"--move {move}: the game has {game.moves} moves")
    return str(read_game(sgf).replay(move))
