"""Printing a command's results, for people or for programs."""

import json
from collections.abc import Awaitable, Mapping, Sequence
from typing import Any

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gobot.cli.interrupts import run_until_stopped

_PLAIN_NUMBERS = ("_error", "_loss")
_AMOUNTS = ("points", "work", "per_second")  # all other fractions are shares


def _cell(name: str, value: object) -> Text:
    if isinstance(value, bool):
        return Text("yes" * value)
    if isinstance(value, float) and name in _AMOUNTS:
        return Text(f"{value:g}")
    if isinstance(value, float):
        return Text(f"{value:.3f}" if name.endswith(_PLAIN_NUMBERS) else f"{value:.1%}")
    return Text(f"{value:,}" if isinstance(value, int) else "-" if value is None else str(value))


def print_table(title: str, rows: Sequence[Mapping[str, Any]], width: int | None = None) -> None:
    """Print rows, if there are any. Cells are folded to fit `width`, which by default is the terminal's."""
    if rows:
        table = Table(title=title.capitalize(), title_justify="left")
        for name in rows[0]:
            table.add_column(name.replace("_", " "), overflow="fold")
        for row in rows:
            table.add_row(*(_cell(name, value) for name, value in row.items()))
        Console(width=width).print(table)


def print_tables(tables: Mapping[str, Sequence[Mapping[str, Any]]], as_json: bool, **facts: object) -> None:
    """Print the tables, and then the facts. A table is a list of rows, and a row a mapping by column."""
    if as_json:
        typer.echo(json.dumps({**tables, **facts}))
        return
    for title, rows in tables.items():
        print_table(title, rows)
    for name, value in facts.items():
        typer.echo(f"{name.replace('_', ' ').capitalize()}: {value}")


def report_figures(benchmark: Awaitable[dict[str, Any]], as_json: bool) -> dict[str, Any]:
    """Run a benchmark, and print and return its figures."""
    figures = run_until_stopped(benchmark)
    if as_json:
        typer.echo(json.dumps(figures))
        return figures
    width = max(map(len, figures))
    for name, value in figures.items():
        if isinstance(value, float):
            value = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        elif isinstance(value, list):
            value = ", ".join(str(item).replace("_", " ") for item in value) or "none"
        typer.echo(f"{name.replace('_', ' '):{width}}  {value}")
    return figures
