"""`gobot run`."""

from typing import Annotated

import typer

from gobot.cli.options import ConfigOption, SetOption
from gobot.errors import InputError


def run(
    config: ConfigOption = None,
    overrides: SetOption = None,
    require_servers: Annotated[
        bool, typer.Option("--require-servers", help="Refuse to start if no server is configured.")
    ] = False,
) -> None:
    """Play on the configured servers or, with none, on the built-in practice server."""
    from gobot.daemon.logs import configure_logging
    from gobot.settings.load import load_settings

    settings = load_settings(config, overrides or ())
    if require_servers and not settings.servers:
        raise InputError("the settings list no servers, and --require-servers rules out the practice server")
    configure_logging(
        settings.log, [entry.secret.get_secret_value() for entry in settings.servers if entry.secret]
    )

    from gobot.daemon.service import run_daemon

    run_daemon(settings)
