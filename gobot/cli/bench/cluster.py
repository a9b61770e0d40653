"""`gobot bench cluster` and `gobot bench master`, which start a Ray cluster in network namespaces."""

from typing import Annotated

import typer

from gobot.cli.bench.commands import Positions, Records, Seconds, Size, load_positions, prepare
from gobot.cli.options import ConfigOption, JsonOption, SetOption
from gobot.cli.reports import report_figures


def cluster(
    records: Records = None,
    size: Size = 19,
    positions: Positions = 4,
    seconds: Seconds = 5.0,
    round_trip: Annotated[
        list[int] | None,
        typer.Option(min=0, max=500, help="In milliseconds. May be repeated.", show_default="0 and 20"),
    ] = None,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """A search's rate with its evaluators on a cluster, as a share of that with local ones."""
    from gobot.bench.cluster.measure import remote_share

    settings, games = prepare(config, overrides), load_positions(records, size, positions)
    delays = [milliseconds / 1000 for milliseconds in round_trip or (0, 20)]
    report_figures(remote_share(settings, games, seconds, delays), as_json)


def master(
    records: Records = None,
    size: Size = 19,
    positions: Positions = 20,
    seconds: Seconds = 8.0,
    offered: Annotated[
        list[int] | None,
        typer.Option(
            min=100,
            help="The stand-ins' evaluations a second. May be repeated.",
            show_default="2000, 8000 and 64000",
        ),
    ] = None,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """The most evaluations that one daemon can use, from stand-ins for GPUs that only wait."""
    from gobot.bench.cluster.measure import master_limit

    settings, games = prepare(config, overrides), load_positions(records, size, positions)
    report_figures(master_limit(settings, games, seconds, offered or (2000, 8000, 64000)), as_json)
