"""`gobot bench servers` and `gobot bench soak`, which try a whole daemon on the practice servers."""

import tempfile
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gobot.cli.options import ConfigOption, JsonOption, SetOption
from gobot.cli.reports import report_figures
from gobot.errors import InputError

if TYPE_CHECKING:
    from gobot.settings.model import Settings

Sizes = Annotated[
    list[int] | None,
    typer.Option("--size", min=5, max=19, help="A board size. May be repeated.", show_default="9, 13 and 19"),
]
Keep = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="An empty folder for the daemon's log and records.")
]


def servers(
    games: Annotated[
        int, typer.Option(min=1, max=10_000, help="Half on OGS, the rest on CGOS and KGS.")
    ] = 100,
    size: Sizes = None,
    seed: Annotated[int, typer.Option(help="Fixes the games' terms and their faults.")] = 1,
    keep: Keep = None,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """One daemon on the three practice servers at once, with faults. Status 1 if it throws a game away."""
    from gobot.bench.trial.plan import SIZES, plan
    from gobot.bench.trial.run import run_trial

    trial_games = plan(games, size or SIZES, seed)
    _run_load_test(
        lambda settings, folder: run_trial(settings, trial_games, folder), keep, config, overrides, as_json
    )


def soak(
    games: Annotated[int, typer.Option(min=1, max=100_000, help="Live games, at the least.")] = 300,
    at_once: Annotated[int, typer.Option(min=1, max=200, help="Live games at a time.")] = 50,
    correspondence: Annotated[
        int, typer.Option(min=0, max=700, help="Games that come on move at once.")
    ] = 500,
    burst: Annotated[int, typer.Option(min=0, max=1000, help="Challenges that come at once.")] = 100,
    rounds: Annotated[int, typer.Option(min=1, max=1000, help="Of faults. Growth is judged from 2.")] = 3,
    size: Sizes = None,
    outside_engine: Annotated[
        str | None,
        typer.Option(
            metavar="COMMAND",
            help="A GTP engine for a second account, or none.",
            show_default="GNU Go, if installed",
        ),
    ] = None,
    cluster: Annotated[
        bool, typer.Option("--cluster", help="With a Ray cluster, whose nodes are killed and frozen too.")
    ] = False,
    seed: Annotated[int, typer.Option(help="Fixes the games' terms.")] = 1,
    keep: Keep = None,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """One daemon under load while it, its children and its link fail. Status 1 if it misses a bar."""
    from gobot.bench.soak.plan import SIZES, Scale
    from gobot.bench.soak.run import gnu_go, run_soak
    from gobot.settings.command import read_command

    try:
        outside = gnu_go() if outside_engine is None else read_command(outside_engine)
    except ValueError as error:
        raise InputError(f"--outside-engine {error}") from None
    scale = Scale(games, min(at_once, games), correspondence, burst, rounds, size or SIZES, seed)
    _run_load_test(
        lambda settings, folder: run_soak(settings, scale, outside, folder, cluster=cluster),
        keep,
        config,
        overrides,
        as_json,
    )


def _run_load_test(
    trial: Callable[["Settings", Path], Awaitable[dict[str, Any]]],
    keep: Path | None,
    config: Path | None,
    overrides: list[str] | None,
    as_json: bool,
) -> None:
    from gobot.engine.warmup import compile_kernels
    from gobot.logs.formatting import configure_logging
    from gobot.paths import require_writable
    from gobot.settings.load import load_settings

    settings = load_settings(config, overrides or ())
    configure_logging(settings.log)
    with ExitStack() as stack:
        folder = (keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))).absolute()
        require_writable(folder)
        if any(folder.iterdir()):
            raise InputError(f"--keep: {folder} is not empty")
        compile_kernels()
        figures = report_figures(trial(settings, folder), as_json)
    if not figures["passed"]:
        raise typer.Exit(1)
