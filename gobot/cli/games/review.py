"""`gobot review`."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gobot.cli.games.request import GamesOptions, ReplaceOption, nothing_in, with_options
from gobot.cli.games.tables import echo, print_table
from gobot.cli.outputs import require_replaceable
from gobot.errors import InputError
from gobot.paths import write_atomically
from gobot.records.rows import StoredOutcome
from gobot.review.result import Review

if TYPE_CHECKING:
    from gobot.go.sgf import SgfRecord
    from gobot.records.reading import Archive
    from gobot.settings.model import EngineSettings


@with_options("game_id", "account")
def review(
    context: typer.Context,
    file: Annotated[
        Path | None,
        typer.Argument(help="An SGF file. Its first game's main line is reviewed.", readable=False),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Also write an .sgf or .json file.")
    ] = None,
    force: ReplaceOption = False,
    visits: Annotated[
        int | None, typer.Option(min=2, max=100_000, help="For each position.", show_default="32")
    ] = None,
) -> None:
    """Analyse every move of a game: the points that it lost, the better move, and its line."""
    from gobot.cli.interrupts import run_until_stopped
    from gobot.review.comments import annotated_sgf
    from gobot.settings.load import load_settings

    request = GamesOptions(context)
    if (file is None) == (request.wanted.game_id is None):
        raise InputError("give either an SGF file or --game ID")
    if output:
        if output.suffix.lower() not in (".sgf", ".json"):
            raise InputError(f"{output} must end in .sgf or .json")
        if file and output.exists() and output.samefile(file):
            raise InputError(f"{output} is the input, whose variations and other games would be lost")
        require_replaceable(output, lambda start: False, force=force)
    source = _read_file(file) if file else request.read(lambda archive: _stored_sgf(archive, request))
    record = _record_in(source, file or f"game {request.wanted.game_id}")
    settings = load_settings(request.config, request.overrides)
    with _progress() as progress:
        found = run_until_stopped(_analyse(settings.engine, record, visits, progress))
    document = json.dumps(found.as_json())
    if output:
        write_atomically(
            output, annotated_sgf(source, found) if output.suffix.lower() == ".sgf" else document.encode()
        )
    if request.as_json:
        typer.echo(document)
    else:
        _print_review(found)


def _read_file(file: Path) -> bytes:
    from gobot.go.sgf import MAX_BYTES

    with file.open("rb") as stream:
        return stream.read(MAX_BYTES + 1)


def _stored_sgf(archive: "Archive", request: GamesOptions) -> bytes:
    """Return the SGF of the newest game with the requested id. Raise InputError unless it has ended."""
    if archive.games(replace(request.wanted, result=StoredOutcome.PLAYING), 1):
        raise InputError(f"game {request.wanted.game_id} is still being played")
    if not (games := archive.games(request.wanted, 1)):
        hint = "; --game takes the server's id, from the column `game` of `gobot games`"
        raise InputError(nothing_in(archive) + hint * archive.path.exists())
    if not (sgf := archive.sgf(games[0].id)):
        raise InputError("the game's moves are lost")
    return sgf


def _record_in(source: bytes, name: object) -> "SgfRecord":
    """Return the first game of an SGF. Raise InputError, with the `name`, if it cannot be reviewed."""
    from gobot.engine.warmup import compile_kernels
    from gobot.go.sgf import read_game
    from gobot.review.analysis import require_reviewable

    try:
        record = read_game(source)
        compile_kernels()
        require_reviewable(record)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return record


async def _analyse(
    settings: "EngineSettings", record: "SgfRecord", visits: int | None, progress: Callable[[float], None]
) -> Review:
    from gobot.engine.engine import Engine
    from gobot.review.analysis import analyse

    async with Engine(settings) as engine:
        return await analyse(engine, record, visits=visits, progress=progress)


@contextmanager
def _progress() -> Iterator[Callable[[float], None]]:
    """Yield a function that shows the share done on stderr: as a bar, or off a terminal at each tenth."""
    from rich.console import Console
    from rich.progress import Progress

    console, tenths = Console(stderr=True), 0
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Reviewing", total=1)

        def show(share: float) -> None:
            nonlocal tenths
            bar.update(task, completed=share)
            if not console.is_terminal and int(10 * share) > tenths:
                tenths = int(10 * share)
                typer.echo(f"Reviewing: {10 * tenths}%", err=True)

        yield show


def _print_review(found: Review) -> None:
    from gobot.review.comments import lead_in_words

    for color in ("black", "white"):
        if losses := [move.points_lost for move in found.moves if move.color == color]:
            echo(
                f"{color.title()} lost {sum(losses) / len(losses):.1f} points a move, in {len(losses)} moves."
            )
    echo()
    if not (turning_points := found.turning_points()):
        echo("No move lost as much as a point.")
        return
    echo("Turning points")
    print_table(
        "move, color, played, points lost, lead after, better, then",
        (
            (m.number, m.color, m.move, m.points_lost, lead_in_words(m.score), m.best, " ".join(m.line[1:]))
            for m in turning_points
        ),
    )
