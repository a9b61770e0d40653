"""`gobot check`."""

import asyncio
import json
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gobot.cli.options import ConfigOption, JsonOption, SetOption
from gobot.errors import InputError
from gobot.text import printable

if TYPE_CHECKING:
    from gobot.settings.model import Settings


def check(
    config: ConfigOption = None,
    overrides: SetOption = None,
    login: Annotated[
        bool, typer.Option("--login", help="Also log in to each account that no daemon is using.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Validate the settings, try the model and engines, and print those in effect with secrets masked."""
    from gobot.cli.daemon.cluster import try_cluster
    from gobot.cli.daemon.networks import game_capacities, try_networks
    from gobot.daemon.admission.blocks import Blocks
    from gobot.records.recovery.integrity import check_records
    from gobot.settings.installed import join_service
    from gobot.settings.load import load_settings, settings_in_effect, show_settings

    settings = load_settings(file := join_service(config), overrides or ())
    records, blocks = check_records(settings.state_dir), Blocks(settings.state_dir).damage
    warnings = _warnings(settings)
    for warning in warnings:
        typer.echo("gobot: warning: " + printable(warning, "?"), err=True)
    model, attempts = try_networks(settings), []
    cluster = try_cluster(settings, file)
    capacities = list(game_capacities(settings, cluster.rates if cluster else {}))
    engines = _try_outside_engines(settings, file)
    if login:
        from gobot.daemon.accounts.login_check import try_logins

        attempts = try_logins(settings)
    if as_json:
        found = {
            "capacity": list(map(asdict, capacities)),
            "cluster": cluster and asdict(cluster),
            "engines": engines,
            "logins": list(map(asdict, attempts)),
            "warnings": warnings,
            "records": records,
            "blocks": blocks,
        }
        typer.echo(json.dumps({"settings": settings_in_effect(settings), "model": model, **found}))
    else:
        typer.echo(show_settings(settings), nl=False)
        notes = [f"account {attempt.account}: {attempt.outcome}: {attempt.detail}" for attempt in attempts]
        if login and not attempts:
            notes = ["there is no account to log in to"]
        # They are comments, so that the whole is still a settings file.
        for note in (
            *(f"capacity: {each}" for each in capacities),
            f"model: {model}",
            *(f"cluster: {node}" for node in (cluster.nodes if cluster else ())),
            *(f"engine: {each}" for each in engines),
            *notes,
        ):
            typer.echo("# " + printable(note, "?"))
    failed = [f"account {one.account}: {one.detail}" for one in attempts if one.outcome == "failed"]
    failed += cluster.problems() if cluster else []
    if faults := [fault for fault in (*records, blocks, *failed) if fault]:
        raise InputError("; ".join(faults))


def _warnings(settings: "Settings") -> list[str]:
    """Return warnings about settings and state that the daemon would accept, but are unlikely to be meant."""
    from gobot.daemon.accounts.orphans import orphaned_games
    from gobot.daemon.admission.quotas import FILE_NAME, read_reservations
    from gobot.daemon.state_files import UnreadableError
    from gobot.engine.processes.launcher import has_landlock
    from gobot.gtp.outside.confinement import NO_LANDLOCK
    from gobot.gtp.outside.pools import engines_named
    from gobot.settings.unreachable_limits import unreachable_limits

    path = settings.state_dir / FILE_NAME
    try:
        orphaned = orphaned_games(read_reservations(path), settings.servers, time.time())
    except UnreadableError as error:
        orphaned = [f"cannot read {path}: {error}"]
    unconfined = [NO_LANDLOCK] if engines_named(settings) and not has_landlock() else []
    return orphaned + unreachable_limits(settings) + unconfined


def _try_outside_engines(settings: "Settings", file: Path | None) -> list[str]:
    """Return a sentence about each outside engine. Raise InputError if one does not play."""
    from gobot.gtp.outside.trial import try_engines

    return asyncio.run(try_engines(settings, file))
