"""`gobot check`."""

import typer

from gobot.cli.options import ConfigOption, SetOption
from gobot.errors import InputError


def check(config: ConfigOption = None, overrides: SetOption = None) -> None:
    """Validate the settings and print those in effect, with secrets masked."""
    from gobot.settings.load import load_settings, show_settings

    settings = load_settings(config, overrides or ())
    if network := settings.engine.network_file:
        try:
            network.open("rb").close()
        except OSError as error:
            raise InputError(f"engine.network: cannot read {network}: {error.strerror}") from None
    typer.echo(show_settings(settings), nl=False)
