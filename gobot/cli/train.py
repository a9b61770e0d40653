"""`gobot train`: the training stages."""

import json
import logging
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.logging import RichHandler
from rich.progress import track
from rich.table import Table

from gobot.cli.options import JsonOption

if TYPE_CHECKING:
    from gobot.training.records import Corpus

app = typer.Typer(help="Train the models from game records.", no_args_is_help=True)

Records = Annotated[list[Path], typer.Argument(help="SGF files, folders, or tar and zip archives of them.")]
Output = Annotated[Path, typer.Option(help="The safetensors file to write.", dir_okay=False)]
Seed = Annotated[int, typer.Option(min=0, help="Seeds the order of the games and all else that is random.")]

_console = Console(stderr=True)
_track = partial(track, console=_console)


def _load(records: list[Path], output: Path) -> "Corpus":
    from gobot.paths import require_writable
    from gobot.training.records import load_corpus

    logging.basicConfig(
        level=logging.INFO, format="%(message)s", handlers=[RichHandler(console=_console, show_path=False)]
    )
    require_writable(output.parent)
    with _console.status("Reading games"):
        corpus = load_corpus(records)
    training, validation = len(corpus.training), len(corpus.validation)
    _console.print(f"{training:,} games to train on, {validation:,} held out, {corpus.skipped:,} skipped")
    return corpus


def _show(reports: list[Any]) -> None:
    rows = [asdict(report) for report in reports]
    table = Table(*(name.replace("_", " ") for name in rows[0]))
    for row in rows:
        table.add_row(
            *(f"{value:.1%}" if isinstance(value, float) else f"{value:,}" for value in row.values())
        )
    Console().print(table)


@app.command()
def patterns(
    records: Records,
    output: Output,
    games: Annotated[int | None, typer.Option(min=1, help="Learn from only this many games.")] = None,
    seed: Seed = 0,
    as_json: JsonOption = False,
) -> None:
    """Learn the rollout policy and the tree policy."""
    from gobot.training.patterns import train_patterns

    policies, report = train_patterns(_load(records, output), games, seed, _track)
    policies.save(output)
    if as_json:
        typer.echo(json.dumps(asdict(report)))
    else:
        _show([report])


@app.command()
def policy(
    records: Records,
    output: Output,
    blocks: Annotated[int, typer.Option(min=1, max=64, help="Residual blocks.")] = 6,
    channels: Annotated[int, typer.Option(min=8, max=512, help="Channels in each.")] = 48,
    steps: Annotated[int, typer.Option(min=1, help="Batches to train on.")] = 5000,
    batch: Annotated[int, typer.Option(min=2, max=8192, help="Positions in each.")] = 64,
    validation_positions: Annotated[int, typer.Option(min=1, help="For each board size, at most.")] = 20_000,
    threads: Annotated[int | None, typer.Option(min=1, help="CPU threads; by default, one a core.")] = None,
    seed: Seed = 0,
    as_json: JsonOption = False,
) -> None:
    """Train a network on expert games. The same command resumes a run that was stopped."""
    import torch

    from gobot.network.backend import choose_device
    from gobot.training.policy import Recipe, train_policy

    if threads:
        torch.set_num_threads(threads)
    recipe = Recipe(blocks, channels, steps, batch, seed, validation_positions)
    reports = train_policy(_load(records, output), recipe, output, choose_device("auto"), _track)
    if as_json:
        typer.echo(json.dumps({"validation": [asdict(report) for report in reports]}))
    else:
        _show(reports)
