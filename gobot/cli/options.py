"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from gobot.settings.values import read_duration

ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="The YAML settings file.", readable=False),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="SECTION.KEY=VALUE", help="Override one setting. May be repeated."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON for programs.")]
RayOption = Annotated[
    str | None, typer.Option("--ray", metavar="ADDRESS", help="Run the games or jobs on this Ray cluster.")
]


def seconds(text: str) -> float:
    """Return the seconds in a duration such as 90s or 1m30s. Raise BadParameter if it is not valid."""
    try:
        if not 0.001 <= (duration := read_duration(text)) <= 1e7:
            raise ValueError("must be from 0.001s to 10,000,000s")
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    return duration
