"""`gobot games`."""

import json
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import asdict, fields, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from gobot.cli.games.printing import print_games, print_review
from gobot.cli.options import ConfigOption, JsonOption, SetOption
from gobot.errors import InputError
from gobot.records.findings import biggest_drops, findings
from gobot.records.rows import REASONS, StoredGame, StoredOutcome
from gobot.records.schema import DamageError
from gobot.settings.values import one_of, read_duration
from gobot.text import printable

if TYPE_CHECKING:
    from gobot.records.reading import Archive

_Result = TypeVar("_Result")

app = typer.Typer()


def _parse_time(text: str) -> datetime:
    """Return the UTC time for a date or an age. Raise BadParameter if the text is neither."""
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
Result = Annotated[str | None, _choice(*StoredOutcome)]
Reason = Annotated[str | None, _choice(*REASONS)]
Size = Annotated[int | None, typer.Option(min=5, max=19, help="Of the board.")]
Level = Annotated[str | None, typer.Option(metavar="NAME", help="The strength level.")]
Since = Annotated[
    datetime | None,
    typer.Option(parser=_parse_time, metavar="WHEN", help="A date or time in UTC, or an age: 7d."),
]
Until = Annotated[
    datetime | None, typer.Option(parser=_parse_time, metavar="WHEN", help="Ended before this.")
]
Degraded = Annotated[bool, typer.Option("--degraded", help="Only games with a degraded move.")]
Practice = Annotated[
    bool | None,
    typer.Option(
        "--practice/--real", help="Only games on the built-in server, or only the others.", show_default=False
    ),
]
Limit = Annotated[int | None, typer.Option(min=0, help="Only the newest so many; 0 for all.")]

LISTED = 20


class _Request:
    """A command's options, whether they stand before its name or after."""

    def __init__(self, context: typer.Context) -> None:
        from gobot.records.reading import Archive, Filter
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

    def read(self, query: Callable[["Archive"], _Result], *, thorough: bool = False) -> _Result:
        """Return the result of a query. If the records are damaged, warn, and query what can be salvaged.

        A damaged index can hide a game without any error, so a `thorough` reading looks for damage first.
        """
        from gobot.records.opening import errors_explained
        from gobot.records.recovery.integrity import require_sound

        path = self.archive.path
        try:
            if thorough:
                require_sound(path)
            with self.archive.snapshot() as archive:
                return query(archive)
        except DamageError as damage:
            from gobot.records.reading import Archive
            from gobot.records.recovery.salvage import salvage

            with closing(sqlite3.connect(":memory:")) as database:
                with errors_explained(path):
                    salvaged = salvage(path, database)
                typer.echo(printable(f"gobot: warning: {damage}; {salvaged}", "?"), err=True)
                return query(Archive(path.parent, database))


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
    practice: Practice = None,
    limit: Limit = None,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the games that have been played, the newest 20 unless told otherwise."""
    if context.invoked_subcommand:
        return
    request = _Request(context)
    wanted, most = request.wanted, LISTED if limit is None else limit or None
    found, (tally, in_practice) = request.read(
        lambda archive: (archive.games(wanted, most), archive.tallies(wanted))
    )
    if as_json:
        typer.echo(
            json.dumps({"games": list(map(asdict, found)), "results": tally, "practice_results": in_practice})
        )
    elif found:
        print_games(found, tally, in_practice)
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
    practice: Practice = None,
    limit: Limit = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Copy games to a file or a folder, the oldest first."""
    from gobot.records.export import export as write

    request = _Request(context)
    if request.wanted.result == StoredOutcome.PLAYING:
        raise InputError("a game cannot be exported until it has ended")

    def copy(archive: "Archive") -> int:
        if not (found := archive.games(request.wanted, request.limit or None)):
            raise InputError(_nothing_in(archive))
        return write(archive, found[::-1], target, force=force)

    written = request.read(copy, thorough=True)
    if request.as_json:
        typer.echo(json.dumps({"games": written, "target": str(target)}))
    else:
        typer.echo(f"Wrote {written} game{'s' * (written != 1)} to {target}")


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

    def review(archive: "Archive") -> None:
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
        print_review(game, archive.path.parent, player_versions, found, drops, ours, chat, every_move=moves)
        if board:
            typer.echo(f"\nAfter move {move}\n{board}")

    request.read(review)


def _nothing_in(archive: "Archive") -> str:
    if archive.path.exists():
        return f"no game in {archive.path} matches"
    return f"there are no records in {archive.path.parent}; --set state_dir=FOLDER names another folder"


def _find(archive: "Archive", request: _Request, number: int | None) -> StoredGame:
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
        raise InputError(_nothing_in(archive) + hint * archive.path.exists())
    return found[0]


def _board(archive: "Archive", game: StoredGame, move: int) -> str:
    from gobot.go.sgf import read_game

    if not (sgf := archive.sgf(game.id)):
        raise InputError("the game's moves are lost" if game.ended else "--move needs a game that has ended")
    if move > game.moves:
        raise InputError(f"--move {move}: the game has {game.moves} moves")
    return str(read_game(sgf).replay(move))
