"""`gobot ctl`."""

import json
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from gobot.cli.options import ConfigOption, JsonOption, SetOption
from gobot.cli.reports import print_tables
from gobot.errors import InputError
from gobot.text import printable

app = typer.Typer(no_args_is_help=True)

Player = Annotated[str, typer.Argument(help="A name in any letter case, or the player's number.")]
Game = Annotated[str, typer.Argument(help="The server's id, as `gobot ctl status` shows it.")]
Account = Annotated[str | None, typer.Option(metavar="NAME", help="If several have a game with this id.")]

LISTED = 30  # games; --json has them all


@app.callback()
def _ctl(config: ConfigOption = None, overrides: SetOption = None, as_json: JsonOption = False) -> None:
    """Look at the running daemon, and tell it what to do. It is found by its state_dir."""


def _send_command(context: typer.Context, show: Callable[[Any], None], **details: str | None) -> None:
    """Send the current command to the daemon, and print the reply with `show` or as JSON.

    The command's options may stand before its name or after.
    """
    from pydantic import ValidationError

    from gobot.daemon.control.client import ControlRequest, ask
    from gobot.settings.load import load_state_dir

    assert context.parent
    outer, inner = context.parent.params, context.params
    config = inner["config"] or outer["config"]
    overrides = [*(outer["overrides"] or ()), *(inner["overrides"] or ())]
    try:
        request = ControlRequest.model_validate_json(json.dumps({"command": context.info_name, **details}))
    except ValidationError:
        raise InputError("an argument is not valid text") from None
    result = ask(load_state_dir(Path(config) if config else None, overrides), request)
    if inner["as_json"] or outer["as_json"]:
        typer.echo(json.dumps(result))
    else:
        show(result)


def _duration(seconds: float | None) -> str | None:
    return None if seconds is None else str(timedelta(seconds=round(min(max(seconds, 0), 1e9))))


def _show_status(status: Any) -> None:
    typer.echo(f"gobot {status['version']}, process {status['pid']}, up {_duration(status['uptime'])}")
    typer.echo(printable(status["summary"]))
    accounts = [
        {
            "account": account["name"],
            "server": account["site"],
            "username": printable(account["username"]),
            "state": account["state"],
            "rating": None if account["rating"] is None else str(round(account["rating"])),
            "games": account["games"],
        }
        for account in status["accounts"]
    ]
    ordered = sorted(
        status["games"], key=lambda game: (game["speed"] == "correspondence", not game["our_turn"])
    )
    games = [
        {
            "account": game["account"],
            "game": game["game"],
            "opponent": printable(game["opponent"]),
            "size": game["size"],
            "level": game["level"],
            "moves": game["moves"],
            "clock": _duration(game["time_left"]),
            "win_rate": game["win_rate"],
        }
        for game in ordered[:LISTED]
    ]
    print_tables({"accounts": accounts, "games": games}, as_json=False)
    if len(ordered) > LISTED:
        typer.echo(f"And {len(ordered) - LISTED} more, which --json lists.")
    if status["blocked"]:
        _show_blocked(status)


def _show_blocked(result: Any) -> None:
    typer.echo(f"Blocked: {printable(', '.join(result['blocked'])) or 'nobody'}")


def _show_reload(result: Any) -> None:
    held = ", ".join(result["needs_restart"])
    typer.echo("Reloaded." + (f" A restart is needed for {held}." if held else ""))
    for warning in result.get("warnings", ()):  # the daemon may be of an earlier version
        typer.echo(f"Warning: {printable(warning)}")


def _printer(text: str) -> Callable[[Any], None]:
    return lambda result: typer.echo(text.format(**result))


@app.command()
def status(
    context: typer.Context,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the accounts and the running games."""
    _send_command(context, _show_status)


@app.command()
def reload(
    context: typer.Context,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Read the settings again, as SIGHUP does, and say how that went."""
    _send_command(context, _show_reload)


@app.command()
def drain(
    context: typer.Context,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take no new games, and stay up."""
    _send_command(context, _printer("Taking no new games. Live games left: {live_games}."))


@app.command()
def undrain(
    context: typer.Context,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take new games again."""
    _send_command(context, _printer("Taking new games."))


@app.command()
def block(
    context: typer.Context,
    player: Player,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Decline a player's challenges from now on, restarts included. A running game goes on."""
    _send_command(context, _show_blocked, player=player)


@app.command()
def unblock(
    context: typer.Context,
    player: Player,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Lift a block that `block` set."""
    _send_command(context, _show_blocked, player=player)


@app.command()
def resign(
    context: typer.Context,
    game: Game,
    account: Account = None,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Resign a game: at once on OGS, and elsewhere at the bot's next turn."""
    _send_command(context, _printer("Resigning game {game} of {account}."), game=game, account=account)


@app.command()
def resync(
    context: typer.Context,
    game: Game,
    account: Account = None,
    config: ConfigOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rebuild a game from the server's record."""
    _send_command(context, _printer("Resynchronising game {game} of {account}."), game=game, account=account)
