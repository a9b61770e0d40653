"""The `gobot` command. Each subcommand imports what it needs when it runs, so that --help is quick."""

import logging
import sys
from typing import Annotated

import typer

from gobot import __version__
from gobot.cli import bench, ctl, games, models, train
from gobot.cli.check import check
from gobot.cli.gtp import gtp
from gobot.cli.match import match
from gobot.cli.run import compile_, run
from gobot.cli.trial import servers, soak
from gobot.errors import InputError
from gobot.text import printable

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they can print local variables, and so secrets
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (run, check, gtp, match):
    app.command()(command)
app.command("compile")(compile_)
bench.app.command()(servers)
bench.app.command()(soak)
app.add_typer(bench.app, name="bench")
app.add_typer(games.app, name="games")
app.add_typer(ctl.app, name="ctl")
app.add_typer(models.app, name="models")
app.add_typer(train.app, name="train")


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"gobot {__version__}")
        raise typer.Exit


@app.callback()
def _gobot(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A daemon that plays rated Go on online servers."""


def main() -> None:
    try:
        app(prog_name="gobot")
    except InputError as error:
        logging.shutdown()  # the lines that are waiting come first
        line = printable(str(error), " ")
        print(f"gobot: {line}", file=sys.stderr)
        sys.exit(2)
