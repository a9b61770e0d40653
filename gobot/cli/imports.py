"""`gobot import`: settings from other programs."""

import os
from pathlib import Path
from typing import Annotated

import typer

from gobot.cli.outputs import require_replaceable
from gobot.errors import InputError
from gobot.paths import write_atomically
from gobot.text import printable

app = typer.Typer(no_args_is_help=True, help="Turn another program's settings into gobot's.")


@app.command()
def gtp2ogs(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="A JSON5 file for each bot.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the settings here, and not to stdout.")
    ] = None,
    secrets: Annotated[
        Path | None,
        typer.Option(help="Write the API keys here, as NAME=value lines that only you can read."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace these files if they exist.")] = False,
) -> None:
    """Write one settings file with an account for each gtp2ogs file, and name what it cannot carry over."""
    from gobot.importers.gtp2ogs.merging import import_files

    imported, taken = import_files(files), {file.resolve() for file in files}
    for path in filter(None, (output, secrets)):
        if path.resolve() in taken:
            raise InputError(
                f"{path} is named twice; the settings and the keys each need a file of their own"
            )
        taken.add(path.resolve())
        require_replaceable(path, lambda _: False, force=force)
    if secrets:
        _write_privately(secrets, imported.environment_file())
    if output:
        write_atomically(output, imported.text.encode())
    else:
        typer.echo(imported.text.encode(), nl=False)  # It is UTF-8, whatever the terminal's encoding.
    for note in imported.notes:
        typer.echo(f"gobot: warning: {note}", err=True)
    for variable, file in imported.variables.items():
        if variable not in imported.keys:
            advice = f"{file} has no API key; set {variable} to the bot's"
        else:
            advice = f"{secrets} sets {variable} to" if secrets else f"set {variable} to"
            advice += f" the apikey of {file}"
        typer.echo(f"gobot: {printable(advice)}", err=True)


def _write_privately(path: Path, text: str) -> None:
    usual = os.umask(0o077)
    try:
        write_atomically(path, text.encode())
    finally:
        os.umask(usual)
