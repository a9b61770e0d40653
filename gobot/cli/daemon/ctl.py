"""`gobot ctl`."""

import inspect
import json
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer

from gobot.cli.options import ConfigOption, JsonOption, SetOption
from gobot.cli.reports import print_table
from gobot.errors import InputError
from gobot.text import printable

app = typer.Typer(no_args_is_help=True)

Player = Annotated[str, typer.Argument(help="A name, a number, or the address of a profile on OGS.")]
Game = Annotated[str, typer.Argument(help="The server's id, as `gobot ctl status` shows it.")]
Account = Annotated[str | None, typer.Option(metavar="NAME", help="If several have a game with this id.")]
OneAccount = Annotated[str | None, typer.Option(metavar="NAME", help="Only this account.")]

_Command: TypeAlias = Callable[..., dict[str, object]]

LISTED = 30  # games; --json has them all
TABLE_WIDTH = 300  # An id or a number that was folded to fit a terminal could not be copied.


@app.callback()
def _ctl(config: ConfigOption = None, overrides: SetOption = None, as_json: JsonOption = False) -> None:
    """Look at the running daemon, and tell it what to do. It is found by its state_dir."""


def _command(show: Callable[[Any], None]) -> Callable[[_Command], _Command]:
    """Return a decorator that makes a command of a function, which returns the fields of its request.

    The command also takes the options of `_ctl`, so that they may stand before its name or after.
    """
    shared = inspect.signature(_ctl).parameters

    def register(fields_of: _Command) -> _Command:
        def command(context: typer.Context, **arguments: Any) -> None:
            own = {name: value for name, value in arguments.items() if name not in shared}
            _send(context, fields_of(**own), show)

        context, _ = inspect.signature(command).parameters.values()
        parameters = [context, *inspect.signature(fields_of).parameters.values(), *shared.values()]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        app.command(fields_of.__name__, help=fields_of.__doc__)(command)
        return fields_of

    return register


def _send(context: typer.Context, fields: dict[str, object], show: Callable[[Any], None]) -> None:
    """Send the current command to the daemon, and print the reply with `show` or as JSON."""
    from pydantic import ValidationError

    from gobot.daemon.control.client import ControlRequest, ask
    from gobot.daemon.systemd import main_pid
    from gobot.settings.installed import INSTALLED
    from gobot.settings.load import load_service_keys, load_state_dir

    assert context.parent
    outer, inner = context.parent.params, context.params
    config = Path(named) if (named := inner["config"] or outer["config"]) else None
    overrides = [*(outer["overrides"] or ()), *(inner["overrides"] or ())]
    # An override may lead to some other daemon, and the keys go to the service's own process alone.
    keys = load_service_keys(config) if context.info_name == "reload" and not overrides else None
    pid = None if keys is None else main_pid(INSTALLED.unit.name)
    if pid:
        fields = {"variables": keys}
    try:
        request = ControlRequest.model_validate_json(json.dumps({"command": context.info_name, **fields}))
    except ValidationError:
        raise InputError("an argument is not valid text") from None
    on_slow = _say_silent if request.command == "status" else None
    result = ask(load_state_dir(config, overrides), request, on_slow, pid=pid)
    if inner["as_json"] or outer["as_json"]:
        typer.echo(json.dumps(result))
    else:
        show(result)


def _say_silent() -> None:
    typer.echo("The daemon is not answering: it may be suspended or overloaded. Still waiting.", err=True)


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
            "state": ", ".join([account["state"], *filter(account.get, ("draining", "retiring"))]),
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
            "number": printable(game.get("opponent_id", "")),  # The daemon may be of an earlier version.
            "size": game["size"],
            "level": game["level"],
            "moves": game["moves"],
            "clock": _duration(game["time_left"]),
            "win_rate": game["win_rate"],
        }
        for game in ordered[:LISTED]
    ]
    print_table("accounts", accounts, TABLE_WIDTH)
    print_table("games", games, TABLE_WIDTH)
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


def _show_drain(result: Any) -> None:
    who = f"Account {result['account']} is taking" if result.get("account") else "Taking"
    left = f"no new games. Live games left: {result['live_games']}."
    typer.echo(f"{who} {left if result['draining'] else 'new games.'}")


@_command(_show_status)
def status() -> dict[str, object]:
    """Show the accounts and the running games."""
    return {}


@_command(_show_reload)
def reload() -> dict[str, object]:
    """Read the settings again, as SIGHUP does, and say how that went."""
    return {}


@_command(_show_drain)
def drain(account: OneAccount = None) -> dict[str, object]:
    """Take no new games, and stay up."""
    return {"account": account}


@_command(_show_drain)
def undrain(account: OneAccount = None) -> dict[str, object]:
    """Take new games again."""
    return {"account": account}


@_command(_show_blocked)
def block(player: Player) -> dict[str, object]:
    """Decline a player's challenges from now on, restarts included. A running game goes on."""
    return {"player": player}


@_command(_show_blocked)
def unblock(player: Player) -> dict[str, object]:
    """Lift a block that `block` set."""
    return {"player": player}


@_command(lambda result: typer.echo(f"Sent to {', '.join(result['services'])}."))
def notify() -> dict[str, object]:
    """Send a test message to each of notify.urls."""
    return {}


@_command(_printer("Resigning game {game} of {account}."))
def resign(game: Game, account: Account = None) -> dict[str, object]:
    """Resign a game: at once on OGS, and elsewhere at the bot's next turn."""
    return {"game": game, "account": account}


@_command(_printer("Resynchronising game {game} of {account}."))
def resync(game: Game, account: Account = None) -> dict[str, object]:
    """Rebuild a game from the server's record."""
    return {"game": game, "account": account}
