"""Printing lines and tables in which other people's text is harmless."""

from collections.abc import Iterable, Sequence

import typer
from rich.cells import cell_len

from gobot.text import printable

MAX_CELL_LENGTH = 40


def echo(line: str = "") -> None:
    typer.echo(printable(line, "?"))


def cell_text(value: object, form: str = "") -> str:
    text = "-" if value is None else printable(format(value, form), "?")
    return text if len(text) <= MAX_CELL_LENGTH else text[: MAX_CELL_LENGTH - 3] + "..."


def print_table(heads: str, rows: Iterable[Sequence[object]]) -> None:
    """Print a table with one line a row whatever the terminal's width, so that grep can read it too."""
    lines = [heads.split(", "), *([cell_text(value) for value in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        echo("  ".join(padded).rstrip())


def to_minute(time: str | None) -> str | None:
    return time and time[:16].replace("T", " ")
