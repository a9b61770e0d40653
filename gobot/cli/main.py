"""The `gobot` command. Each subcommand imports what it needs when it runs, so that --help is quick."""

import errno
import io
import logging
import os
import sys
from contextlib import suppress
from typing import Annotated, NoReturn

import typer

from gobot import __version__
from gobot.cli import imports, models
from gobot.cli.bench import commands as bench
from gobot.cli.bench.cluster import cluster, master
from gobot.cli.bench.trial import servers, soak
from gobot.cli.daemon import ctl
from gobot.cli.daemon.check import check
from gobot.cli.daemon.replay import replay
from gobot.cli.daemon.run import compile_, run
from gobot.cli.games import commands as games
from gobot.cli.games.review import review
from gobot.cli.gtp import gtp
from gobot.cli.match.command import match
from gobot.cli.train import commands as train
from gobot.errors import InputError
from gobot.text import printable

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they can print local variables, and so secrets
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (run, check, gtp, match, review, replay):
    app.command()(command)
app.command("compile")(compile_)
bench.app.command()(cluster)
bench.app.command()(master)
bench.app.command()(servers)
bench.app.command()(soak)
app.add_typer(bench.app, name="bench")
app.add_typer(games.app, name="games")
app.add_typer(ctl.app, name="ctl")
app.add_typer(models.app, name="models")
app.add_typer(imports.app, name="import")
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
    """Run a command. Bad input, and a system failure such as a full disk, are one line and status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # the locale may have no letters for a player's name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            app(prog_name="gobot")
        finally:
            if sys.stdout and not sys.stdout.closed:
                sys.stdout.flush()
    except* (InputError, OSError, MemoryError) as errors:
        failure: BaseException = errors
    while isinstance(failure, BaseExceptionGroup):
        failure = failure.exceptions[0]
    _fail(_describe(failure))


def _describe(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    if not isinstance(error, OSError) or not error.strerror:
        return str(error) or type(error).__name__
    if path := error.filename2 or error.filename:
        return f"{path}: {error.strerror}"
    writing = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EPIPE)
    return f"cannot write the output: {error.strerror}" if writing else error.strerror


def _fail(message: str) -> NoReturn:
    logging.shutdown()  # Queued log lines are written before the message.
    with suppress(OSError):
        typer.echo(f"gobot: {printable(message, ' ')}", err=True)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would try again as it exits, complain, and change the status to 120
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(2)
