"""`gobot games`."""

import json
from contextlib import suppress
from dataclasses import asdict, fields, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from gobot.cli.gamesheets import print_games, print_review
from gobot.cli.options import ConfigOption, JsonOption, SetOption
from gobot.daemon.store.reading import Archive, Filter
from gobot.daemon.store.review import biggest_drops, findings
from gobot.daemon.store.rows import REASONS, Outcome, StoredGame
from gobot.errors import InputError
from gobot.settings.values import one_of, read_duration

app = typer.Typer()


def _moment(text: str) -> datetime:
    with suppress(ValueError, OverflowError):
        ago = text.strip().lower()
        if ago[-1:].isalpha() and not ago.endswith("z"):
            seconds = 86_400 * float(ago[:-1]) if ago.endswith("d") else read_duration(ago)
            return datetime.now(UTC) - timedelta(seconds=seconds)
        moment = datetime.fromisoformat(ago.upper())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    raise typer.BadParameter(
        "must be a date such as 2026-01-31 or 2026-01-31T18:00, or an age such as 12h or 7d"
    )


def _choice(*words: str) -> Any:
    def read(text: str) -> str:
        if text.lower() not in words:
            raise typer.BadParameter(f"must be {one_of(words)}")
        return text.lower()

    return typer.Option(parser=read, metavar="WORD", help=f"{one_of(words)}.")


Account = Annotated[str | None, typer.Option(metavar="NAME", help="One of ours.")]
Opponent = Annotated[str | None, typer.Option(metavar="NAME", help="A name in any letter case, or an id.")]
GameId = Annotated[str | None, typer.Option("--game", metavar="ID", help="The server's id, as in the log.")]
Result = Annotated[str | None, _choice(*Outcome)]
Reason = Annotated[str | None, _choice(*REASONS)]
Size = Annotated[int | None, typer.Option(min=5, max=19, help="Of the board.")]
Level = Annotated[str | None, typer.Option(metavar="NAME", help="The strength level.")]
Since = Annotated[
    datetime | None,
    typer.Option(parser=_moment, metavar="WHEN", help="A date or time in UTC, or an age: 7d."),
]
Until = Annotated[datetime | None, typer.Option(parser=_moment, metavar="WHEN", help="Ended before this.")]
Degraded = Annotated[bool, typer.Option("--degraded", help="Only games with a degraded move.")]
Limit = Annotated[int | None, typer.Option(min=0, help="Only the newest so many; 0 for all.")]

LISTED = 20


class _Request:
    """A command's options, whether they stand before its name or after."""

    def __init__(self, context: typer.Context) -> None:
        from gobot.settings.load import load_state_dir

        levels = (context.parent.params if context.parent else {}, context.params)
        given = {name: value for level in levels for name, value in level.items() if value or value == 0}
        overrides = [override for level in levels for override in level.get("overrides") or ()]
        config = Path(given["config"]) if "config" in given else None
        self.archive = Archive(load_state_dir(config, overrides))
        self.wanted = Filter(
            **{field.name: given[field.name] for field in fields(Filter) if field.name in given}
        )
        self.limit: int | None = given.get("limit")
        self.as_json = any(level.get("as_json") for level in levels)


@app.callback(invoke_without_command=True)
def games(
    context: typer.Context,
    account: Account = None,
    opponent: Opponent = None,
    game_id: GameId = None,
    result: Result = None,
    reason: Reason = None,
    size: Size = None,
    level: Level = None,
    since: Since = None,
    until: Until = None,
    degraded: Degraded = False,
    limit: Limit = None,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the games that have been played, the newest 20 unless told otherwise."""
    if context.invoked_subcommand:
        return
    request = _Request(context)
    found = request.archive.games(request.wanted, LISTED if limit is None else limit or None)
    tally = request.archive.tally(request.wanted)
    if as_json:
        typer.echo(json.dumps({"games": list(map(asdict, found)), "results": tally}))
    elif found:
        print_games(found, tally)
    else:
        typer.echo(_nothing_in(request.archive))


@app.command()
def export(
    context: typer.Context,
    target: Annotated[
        Path, typer.Argument(help="A file ending in .sgf, .csv or .json, or a folder for SGFs.")
    ],
    account: Account = None,
    opponent: Opponent = None,
    game_id: GameId = None,
    result: Result = None,
    reason: Reason = None,
    size: Size = None,
    level: Level = None,
    since: Since = None,
    until: Until = None,
    degraded: Degraded = False,
    limit: Limit = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Copy games to a file or a folder, the oldest first."""
    from gobot.daemon.store.export import export as write

    request = _Request(context)
    if request.wanted.result == Outcome.PLAYING:
        raise InputError("a game cannot be exported until it has ended")
    if not (found := request.archive.games(request.wanted, request.limit or None)):
        raise InputError(_nothing_in(request.archive))
    write(request.archive, found[::-1], target, force=force)
    if request.as_json:
        typer.echo(json.dumps({"games": len(found), "target": str(target)}))
    else:
        typer.echo(f"Wrote {len(found)} game{'s' * (len(found) != 1)} to {target}")


@app.command()
def show(
    context: typer.Context,
    number: Annotated[int | None, typer.Argument(help="From the list's first column.", min=1)] = None,
    account: Account = None,
    game_id: GameId = None,
    move: Annotated[int | None, typer.Option(min=0, help="Draw the board after this move.")] = None,
    moves: Annotated[bool, typer.Option("--moves", help="List each of our moves.")] = False,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Tell why a game was lost: the newest loss, unless another game is named."""
    request = _Request(context)
    archive, game = request.archive, _find(request, number)
    ours, stints = archive.moves(game.id), archive.stints(game.id)
    drops = biggest_drops(ours, archive.line(game.id))
    found, board = findings(game, ours, drops), None if move is None else _board(archive, game, move)
    if request.as_json:
        tables = {"drops": drops, "our_moves": ours, "stints": stints}
        rows = {name: list(map(asdict, table)) for name, table in tables.items()}  # type: ignore[call-overload]
        typer.echo(json.dumps({"game": asdict(game), "findings": found, **rows, "board": board}))
        return
    print_review(game, archive.path.parent, stints, found, drops, ours, every_move=moves)
    if board:
        typer.echo(f"\nAfter move {move}\n{board}")


def _nothing_in(archive: Archive) -> str:
    if archive.path.exists():
        return f"no game in {archive.path} matches"
    return f"there are no records in {archive.path.parent}; --set state_dir=FOLDER names another folder"


def _find(request: _Request, number: int | None) -> StoredGame:
    archive, wanted = request.archive, request.wanted
    if number is not None:
        found = [game] if (game := archive.game(number)) else []
    elif wanted.game_id:
        found = archive.games(replace(wanted, result=Outcome.PLAYING), 1) or archive.games(wanted, 1)
    else:
        found = archive.games(replace(wanted, result=wanted.result or Outcome.LOSS), 1)
    if not found:
        hint = "; give the server's id with --game" if number else "" if wanted.game_id else ": none was lost"
        raise InputError(_nothing_in(archive) + hint * archive.path.exists())
    return found[0]


def _board(archive: Archive, game: StoredGame, move: int) -> str:
    from gobot.go.sgf import read_game

    if not (sgf := archive.sgf(game.id)):
        raise InputError("--move needs a game that has ended")
    if move > game.moves:
        raise InputError(f"--move {move}: the game has {game.moves} moves")
    return str(read_game(sgf).replay(move))
