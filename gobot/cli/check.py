"""`gobot check`."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from gobot.cli.options import ConfigOption, JsonOption, SetOption
from gobot.errors import InputError
from gobot.text import printable

if TYPE_CHECKING:
    from gobot.settings.model import EngineSettings, Settings


def check(
    config: ConfigOption = None,
    overrides: SetOption = None,
    login: Annotated[
        bool, typer.Option("--login", help="Also log in to each account that no daemon is using.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Validate the settings, try the model, and print the settings in effect with secrets masked."""
    from gobot.settings.load import load_settings, settings_in_effect, show_settings

    settings = load_settings(config, overrides or ())
    _refuse_newer_records(settings)
    model, trials = _try_model(settings.engine), []
    if login:
        from gobot.daemon.checkup import try_logins

        trials = try_logins(settings)
    if as_json:
        logins = list(map(asdict, trials))
        typer.echo(json.dumps({"settings": settings_in_effect(settings), "model": model, "logins": logins}))
    else:
        typer.echo(show_settings(settings), nl=False)
        notes = [f"account {trial.account}: {trial.outcome}: {trial.detail}" for trial in trials]
        if login and not trials:
            notes = ["there is no account to log in to"]
        for note in (f"model: {model}", *notes):  # as comments, so that the whole is still a settings file
            typer.echo("# " + printable(note, "?"))
    if failed := [f"account {one.account}: {one.detail}" for one in trials if one.outcome == "failed"]:
        raise InputError("; ".join(failed))


def _refuse_newer_records(settings: "Settings") -> None:
    """The daemon would not start on them. It copes with any other trouble there."""
    from gobot.daemon.store.reading import Archive
    from gobot.daemon.store.schema import NewerSchemaError

    try:
        Archive(settings.state_dir).games(limit=1)
    except NewerSchemaError:
        raise
    except InputError as error:
        typer.echo(f"gobot: warning: {error}", err=True)


def _try_model(engine: "EngineSettings") -> str:
    """On the CPU, since a running daemon may need all of the GPU."""
    if not (path := engine.network_file):
        return "none"
    try:
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"engine.network: cannot read {path}: {error.strerror}") from None

    from gobot.network.backend import choose_device
    from gobot.network.files import load_network

    try:
        weights = sum(tensor.numel() for tensor in load_network(path).state_dict().values())
    except InputError as error:
        raise InputError(f"engine.network: {error}") from None
    return f"{path} loads and runs: {weights:,} weights, to be used on {choose_device(engine.device).type}"
