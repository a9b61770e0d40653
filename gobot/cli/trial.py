"""`gobot bench servers`."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from gobot.cli.options import ConfigOption, JsonOption, SetOption
from gobot.cli.reports import report_figures
from gobot.errors import InputError


def servers(
    games: Annotated[
        int, typer.Option(min=1, max=10_000, help="Half on OGS, the rest on CGOS and KGS.")
    ] = 100,
    size: Annotated[
        list[int] | None,
        typer.Option(min=5, max=19, help="A board size. May be repeated.", show_default="9, 13 and 19"),
    ] = None,
    seed: Annotated[int, typer.Option(help="Fixes the games' terms and their faults.")] = 1,
    keep: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="An empty folder for the daemon's log and records.")
    ] = None,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """One daemon on the three practice servers at once, with faults. Status 1 if it throws a game away."""
    from gobot.arena.trial.plan import SIZES, plan
    from gobot.arena.trial.run import run_trial
    from gobot.daemon.logs import configure_logging
    from gobot.engine.warmup import compile_kernels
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
        figures = report_figures(run_trial(settings, plan(games, size or SIZES, seed), folder), as_json)
    if not figures["passed"]:
        raise typer.Exit(1)
