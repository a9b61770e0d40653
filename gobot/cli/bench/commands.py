"""`gobot bench`: the benchmarks. Run them on an otherwise idle machine."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gobot.cli.options import ConfigOption, JsonOption, SetOption
from gobot.cli.reports import print_tables, report_figures
from gobot.errors import InputError

if TYPE_CHECKING:
    from gobot.go.game import Game
    from gobot.go.sgf import SgfRecord
    from gobot.settings.model import EngineSettings
    from gobot.training.data.records import TrainingGame

app = typer.Typer(help="Measure the engine's speed, and a peer's beside it.", no_args_is_help=True)

Records = Annotated[
    Path | None,
    typer.Argument(
        help="SGF files, a folder or an archive to take positions from; else the bot makes its own."
    ),
]
Size = Annotated[int, typer.Option(min=5, max=19, help="The board size.")]
Positions = Annotated[
    int, typer.Option(min=1, max=200, help="How many, from the opening to the middle game.")
]
Seconds = Annotated[float, typer.Option(min=0.1, max=3600, help="For each position and each side.")]
Peer = Annotated[str, typer.Option(metavar="COMMAND", help="A GTP engine to measure on the same positions.")]


def prepare(config: Path | None, overrides: list[str] | None) -> "EngineSettings":
    from gobot.engine.warmup import compile_kernels
    from gobot.logs.formatting import configure_logging
    from gobot.settings.load import load_settings

    settings = load_settings(config, overrides or ())
    configure_logging(settings.log)
    compile_kernels()
    return settings.engine


def _even_games(records: Path, size: int, count: int, deepest: int) -> list["TrainingGame"]:
    """The first that are long enough."""
    from gobot.training.data.records import games_in

    suitable = (
        game
        for game in filter(None, games_in(records))
        if game.header.size == size
        and len(game.moves) > deepest
        and not game.header.black + game.header.white
    )
    games = list(islice(suitable, count))
    if len(games) < count:
        raise InputError(
            f"{records} has {len(games)} even {size}x{size} games of over {deepest} moves, not {count}"
        )
    return games


def load_positions(records: Path | None, size: int, count: int) -> list["Game"]:
    """One from each game, up to a board two fifths full."""
    from gobot.features.samples import sample_games

    if records is None:
        return sample_games(size, count)
    deepest = 2 * size * size // 5
    games = _even_games(records, size, count, deepest)
    return [game.before(deepest * number // count) for number, game in enumerate(games, 1)]


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise InputError(f"--peer: {error}") from None


@app.command()
def rollouts(
    records: Records = None,
    size: Size = 19,
    positions: Positions = 6,
    seconds: Seconds = 5.0,
    peer: Peer = "",
    peer_report: Annotated[
        str,
        typer.Option(
            metavar="REGEX",
            help="If the peer's lz-analyze leaves moves out: ask for a move, and find its rate in stderr.",
        ),
    ] = "",
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Simulations a second without a network, each played to its end."""
    from gobot.bench import suites

    try:
        report = re.compile(peer_report) if peer_report else None
    except re.error as error:
        raise InputError(f"--peer-report: {error}") from None
    if report and report.groups != 1:
        raise InputError("--peer-report needs one group in brackets, round the number")
    settings = prepare(config, overrides)
    report_figures(
        suites.rollouts(settings, load_positions(records, size, positions), seconds, _words(peer), report),
        as_json,
    )


@app.command()
def network(
    records: Records = None,
    size: Size = 19,
    positions: Positions = 6,
    seconds: Seconds = 5.0,
    peer: Peer = "",
    libraries: Annotated[
        bool, typer.Option("--libraries", help="Also run the network with ONNX Runtime and OpenVINO.")
    ] = False,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Network evaluations a second in a search without rollouts, and their share of what is possible."""
    from gobot.bench.network import measure_network

    settings, games = prepare(config, overrides), load_positions(records, size, positions)
    report_figures(measure_network(settings, games, seconds, _words(peer), libraries), as_json)


@app.command()
def search(
    records: Records = None,
    size: Size = 19,
    positions: Positions = 6,
    seconds: Seconds = 3.0,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Two workers against one, and the leaves that one prepares for an evaluator that costs nothing."""
    from gobot.bench import suites

    settings = prepare(config, overrides)
    report_figures(suites.search(settings, load_positions(records, size, positions), seconds), as_json)


@app.command()
def games(
    records: Records = None,
    size: Size = 19,
    positions: Positions = 20,
    seconds: Seconds = 2.0,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """The work done in many games at once, against that in one game at a time."""
    from gobot.bench import suites

    settings = prepare(config, overrides)
    report_figures(
        suites.concurrent_games(settings, load_positions(records, size, positions), seconds), as_json
    )


@app.command()
def endings(
    records: Annotated[Path, typer.Argument(help="SGF files, a folder or an archive with counted games.")],
    count: Annotated[int, typer.Option("--games", min=1, help="How many, at most.")] = 300,
    seconds: Annotated[float, typer.Option(min=0.01, max=3600, help="For each move.")] = 0.6,
    judge: Annotated[
        Path | None,
        typer.Option(help="A network's file, to mark the dead stones. Games that it miscounts are left out."),
    ] = None,
    peer: Peer = "",
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """How well finished games are counted, and how often a lead of half a point is kept to the end."""
    from gobot.bench.endings import endings
    from gobot.training.data.records import games_in

    settings = prepare(config, overrides)
    counted = (
        game
        for game in filter(None, games_in(records))
        if game.header.margin and not game.header.black + game.header.white
    )
    # The lowest checksums are the games that are held out of training.
    ordered = sorted(counted, key=lambda game: game.checksum)
    finished: Iterator[tuple[Game, SgfRecord]] = (
        (game.before(len(game.moves)), game.header) for game in ordered
    )
    if judge:
        from gobot.training.data.judged_games import judged_games  # It imports torch.

        finished = judged_games(finished, judge)
    chosen = list(islice(finished, count))
    report_figures(endings(settings, chosen, seconds, _words(peer)), as_json)


@app.command()
def races(
    size: Annotated[int, typer.Option(min=13, max=19, help="The board size.")] = 19,
    count: Annotated[int, typer.Option("--positions", min=1, max=100_000, help="How many.")] = 60,
    seconds: Annotated[float, typer.Option(min=0.01, max=3600, help="For each move.")] = 1.0,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the positions.")] = 0,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """How many generated positions are solved, in which a ring of stones races the group inside it."""
    from gobot.bench.races import races
    from gobot.bench.rings import ring_positions

    positions = list(islice(ring_positions(size, seed), count))
    print_tables({"races": races(prepare(config, overrides), positions, seconds)}, as_json)


@app.command()
def stone_age(
    records: Annotated[
        Path, typer.Argument(help="SGF files, a folder or an archive of strong players' games.")
    ],
    size: Size = 19,
    count: Annotated[int, typer.Option("--games", min=1, max=10_000, help="How many to use.")] = 100,
    playouts: Annotated[int, typer.Option(min=1, max=100_000, help="For each position and each mode.")] = 50,
    as_json: JsonOption = False,
) -> None:
    """What the rollouts' reader costs under each stone-age mode, and how well they keep a chain's status."""
    from gobot.bench.stone_age import MOVES, costs, status_accuracy
    from gobot.go.points import MAX_AREA

    moves = [move * size * size // MAX_AREA for move in MOVES]
    games = [game.before(len(game.moves)) for game in _even_games(records, size, count, moves[-1])]
    tables = {
        "cost": [asdict(cost) for move in moves for cost in costs(games, move, playouts)],
        "status": [*map(asdict, status_accuracy(games, playouts))],
    }
    print_tables(tables, as_json)


@app.command()
def start(config: ConfigOption = None, overrides: SetOption = None, as_json: JsonOption = False) -> None:
    """The time to the first move: at the first start ever, and with the kernels cached."""
    from gobot.bench import suites

    options = [f"--config={config}"] * bool(config) + [f"--set={override}" for override in overrides or ()]
    report_figures(suites.start(options), as_json)


@app.command()
def device(
    size: Size = 19,
    seconds: Seconds = 10.0,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check the device against plain torch (status 1 if they differ), and how busy the search keeps it."""
    from gobot.bench.device import check_device

    if not report_figures(check_device(prepare(config, overrides), size, seconds), as_json)["agrees"]:
        raise typer.Exit(1)
