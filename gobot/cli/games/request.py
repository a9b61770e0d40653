"""The options that the commands on stored games share, and reading the games that they select."""

import functools
import inspect
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypeVar

import typer

from gobot.cli.options import ConfigOption, JsonOption, SetOption
from gobot.records.rows import REASONS, StoredOutcome
from gobot.records.schema import DamageError
from gobot.settings.values import one_of, read_duration
from gobot.text import printable

if TYPE_CHECKING:
    from gobot.records.reading import Archive

_Result = TypeVar("_Result")
_Command: TypeAlias = Callable[..., None]


def _parse_time(text: str) -> datetime:
    """Return the UTC time for a date or an age. Raise BadParameter if the text is neither."""
    with suppress(ValueError, OverflowError):
        ago = text.strip().lower()
        if ago[-1:].isalpha() and not ago.endswith("z"):
            seconds = 86_400 * float(ago[:-1]) if ago.endswith("d") else read_duration(ago)
            return datetime.now(UTC) - timedelta(seconds=seconds)
        moment = datetime.fromisoformat(ago.upper())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    raise typer.BadParameter(
        "must be a date such as 2026-01-31 or 2026-01-31T18:00, or an age such as 12h or 7d"
    )


def _choice(*words: str) -> Any:
    def read(text: str) -> str:
        if text.lower() not in words:
            raise typer.BadParameter(f"must be {one_of(words)}")
        return text.lower()

    return typer.Option(parser=read, metavar="WORD", help=f"{one_of(words)}.")


# By the names of `Filter`'s fields, and `limit`.
FILTERS: dict[str, Any] = {
    "account": Annotated[str | None, typer.Option(metavar="NAME", help="One of ours.")],
    "opponent": Annotated[
        str | None, typer.Option(metavar="NAME", help="A name in any letter case, or an id.")
    ],
    "game_id": Annotated[
        str | None, typer.Option("--game", metavar="ID", help="The server's id, as in the log.")
    ],
    "result": Annotated[str | None, _choice(*StoredOutcome)],
    "reason": Annotated[str | None, _choice(*REASONS)],
    "size": Annotated[int | None, typer.Option(min=5, max=19, help="Of the board.")],
    "level": Annotated[str | None, typer.Option(metavar="NAME", help="The strength level.")],
    "since": Annotated[
        datetime | None,
        typer.Option(parser=_parse_time, metavar="WHEN", help="A date or time in UTC, or an age: 7d."),
    ],
    "until": Annotated[
        datetime | None, typer.Option(parser=_parse_time, metavar="WHEN", help="Ended before this.")
    ],
    "degraded": Annotated[bool | None, typer.Option("--degraded", help="Only games with a degraded move.")],
    "practice": Annotated[
        bool | None,
        typer.Option(
            "--practice/--real",
            help="Only games on the built-in server, or only the others.",
            show_default=False,
        ),
    ],
    "limit": Annotated[int | None, typer.Option(min=0, help="Only the newest so many; 0 for all.")],
}
ReplaceOption = Annotated[bool, typer.Option("--force", help="Replace files that exist.")]
_COMMON: dict[str, Any] = {"config": ConfigOption, "overrides": SetOption, "as_json": JsonOption}


def with_options(*filters: str) -> Callable[[_Command], _Command]:
    """Return a decorator that gives a command these FILTERS, `--config`, `--set` and `--json`.

    The command does not take them as arguments. It reads them through a `GamesOptions`.
    """
    options = {name: FILTERS[name] for name in filters} | _COMMON

    def decorate(command: _Command) -> _Command:
        @functools.wraps(command)
        def run(**arguments: object) -> None:
            command(**{name: value for name, value in arguments.items() if name not in options})

        added = (
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
            for name, option in options.items()
        )
        vars(run)["__signature__"] = inspect.Signature(
            [*inspect.signature(command).parameters.values(), *added]
        )
        return run

    return decorate


class GamesOptions:
    """A command's options, whether they stand before its name or after."""

    def __init__(self, context: typer.Context) -> None:
        from gobot.records.reading import Archive, Filter
        from gobot.settings.load import load_state_dir

        levels = (context.parent.params if context.parent else {}, context.params)
        given = {name: value for level in levels for name, value in level.items() if value or value == 0}
        self.overrides = [override for level in levels for override in level.get("overrides") or ()]
        self.config = Path(given["config"]) if "config" in given else None
        self.archive = Archive(load_state_dir(self.config, self.overrides))
        self.wanted = Filter(
            **{field.name: given[field.name] for field in fields(Filter) if field.name in given}
        )
        self.limit: int | None = given.get("limit")
        self.as_json = any(level.get("as_json") for level in levels)

    def read(self, query: Callable[["Archive"], _Result], *, thorough: bool = False) -> _Result:
        """Return the result of a query. If the records are damaged, warn, and query what can be salvaged.

        A damaged index can hide a game without any error, so a `thorough` reading looks for damage first.
        """
        from gobot.records.opening import errors_explained
        from gobot.records.recovery.integrity import require_intact

        path = self.archive.path
        try:
            if thorough:
                require_intact(path)
            with self.archive.snapshot() as archive:
                return query(archive)
        except DamageError as damage:
            from gobot.records.reading import Archive
            from gobot.records.recovery.salvage import salvage

            with closing(sqlite3.connect(":memory:")) as database:
                with errors_explained(path):
                    salvaged = salvage(path, database)
                typer.echo(printable(f"gobot: warning: {damage}; {salvaged}", "?"), err=True)
                return query(Archive(path.parent, database))


def nothing_in(archive: "Archive") -> str:
    """Return the message for a query that found no game."""
    if archive.path.exists():
        return f"no game in {archive.path} matches"
    return f"there are no records in {archive.path.parent}; --set state_dir=FOLDER names another folder"
