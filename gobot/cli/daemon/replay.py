"""`gobot replay`, which plays a transcript to the OGS client."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gobot.cli.options import JsonOption
from gobot.cli.reports import print_tables
from gobot.text import printable


def replay(
    file: Annotated[Path, typer.Argument(help="A file of `gobot run --transcript`.")],
    as_json: JsonOption = False,
) -> None:
    """Play a transcript to the OGS client, contacting nothing. Status 1 if the client now acts otherwise."""
    from gobot.logs.formatting import configure_logging
    from gobot.practice.replay import run
    from gobot.servers.events import Finished
    from gobot.settings.service import LogSettings

    configure_logging(LogSettings(level="warning"))
    outcome = run.replay(file)
    games = [
        {
            "account": printable(account),
            "game": event.game_id,
            "moves": len(event.record.game.moves),
            "result": str(event.record.result),
        }
        for account, event in outcome.events
        if isinstance(event, Finished) and event.record
    ]
    tables: dict[str, list[dict[str, Any]]] = {
        "games": games,
        "unexpected": [
            {"what": printable(what), "times": times} for what, times in sorted(outcome.unexpected.items())
        ],
        "differences": [
            {"account": printable(account), "what": printable(what)} for account, what in outcome.differences
        ],
    }
    print_tables(tables, as_json, same_as_recorded=not outcome.differences)
    if outcome.differences:
        raise typer.Exit(1)
