"""`gobot models`: listing and fetching networks."""

import os
from pathlib import Path
from typing import Annotated

import typer

from gobot.cli.options import ConfigOption, JsonOption, SetOption
from gobot.cli.reports import print_tables
from gobot.network.catalogue import BUNDLED, CATALOGUE, HUMAN, catalogue_name, strength_order
from gobot.paths import BUNDLED_NETWORK

app = typer.Typer()

_LEGEND = """\
Elo: the architecture's best on katagotraining.org, at equal visits.
Per second: 19x19 positions here, roughly estimated until an engine measures it.
Licence KataGo: https://katagotraining.org/network_license/
To install one: gobot models fetch NAME"""


@app.callback(invoke_without_command=True)
def models(
    context: typer.Context,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the installed networks and those that can be fetched, or fetch one."""
    context.obj = config, overrides or [], as_json  # they may stand before `fetch` as well as after it
    if context.invoked_subcommand:
        return
    from gobot.bench.catalogue import network_speeds
    from gobot.engine.network_set import installed_networks
    from gobot.settings.installed import join_service
    from gobot.settings.load import load_sections
    from gobot.settings.places import AUTO, fetched_models

    settings = load_sections(join_service(config), overrides or (), "state_dir", "engine")
    files = {BUNDLED: BUNDLED_NETWORK} | fetched_models(settings.state_dir)
    files = {name: path for name, path in files.items() if path.is_file()}
    automatic = installed_networks(settings.state_dir) if settings.engine.network == AUTO else {}
    speeds = network_speeds({n: p for n, p in files.items() if os.access(p, os.R_OK)}, settings.engine.device)

    def speed_of(name: str) -> dict[str, object]:
        speed = speeds.get(catalogue_name(name) or name)
        rounded = float(f"{speed.per_second:.2g}") if speed else None
        return {"per_second": rounded, "measured": bool(speed and speed.measured)}

    installed = [
        {
            "name": name,
            "in_use": path == settings.engine.network_file or path in automatic,
            "bytes": path.stat().st_size,
            **speed_of(name),
            "file": str(path),
        }
        for name, path in files.items()
    ]
    catalogue = [
        {
            "name": name,
            "installed": name in map(catalogue_name, files),
            "megabytes": entry.megabytes,
            "licence": entry.licence,
            "elo": entry.elo,
            **speed_of(name),
        }
        for name, entry in CATALOGUE.items()
    ]
    print_tables({"networks": installed, "catalogue": catalogue}, as_json)
    if not as_json:
        typer.echo(_LEGEND)


@app.command()
def fetch(
    context: typer.Context,
    source: Annotated[
        str, typer.Argument(help="A name that `gobot models` lists, or the address of a network's file.")
    ],
    name: Annotated[
        str | None,
        typer.Option(help="What to call it; by default, its name in the catalogue, or its file's."),
    ] = None,
    sha256: Annotated[str | None, typer.Option(help="The checksum that the file must have.")] = None,
    mirror: Annotated[
        str | None, typer.Option(help="The address of a folder with copies of the catalogue's files.")
    ] = None,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Download a network into the state folder, and check that it runs. A broken download resumes."""
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress, TransferSpeedColumn

    from gobot.cli.interrupts import run_until_stopped
    from gobot.network.collection import fetch_network
    from gobot.settings.load import load_state_dir

    outer_config, outer_overrides, outer_json = context.obj
    state_dir = load_state_dir(config or outer_config, [*outer_overrides, *(overrides or ())])
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), DownloadColumn(), TransferSpeedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Fetching", total=None)

        def show(done: int, total: int | None) -> None:
            bar.update(task, completed=done, total=total)

        fetching = fetch_network(source, state_dir, show, name=name, sha256=sha256, mirror=mirror)
        name, path = run_until_stopped(fetching)
    _give_to_owner_of(state_dir, path.parent, path)
    print_tables({}, as_json or outer_json, name=name, file=str(path))
    console.print(_how_to_use(name), markup=False, highlight=False)


def _how_to_use(name: str) -> str:
    if name == HUMAN:
        return "To play with it, set strength.style to human, and strength.level to a rank"
    if strength_order(name):
        return (
            "After a start or a reload, engine.network: auto plays with it whenever a move has the time. "
            f"To play with it always, set engine.network to {name}"
        )
    return f"To play with it, set engine.network to {name}"


def _give_to_owner_of(state_dir: Path, *paths: Path) -> None:
    """As root, give the paths to the state folder's owner, so that the daemon can read them at any umask."""
    if os.geteuid() == 0:
        owner = state_dir.stat()
        for path in paths:
            os.lchown(path, owner.st_uid, owner.st_gid)
