"""`gobot gtp`."""

import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from gobot.cli.options import ConfigOption, SetOption
from gobot.errors import InputError


def gtp(
    socket: Annotated[
        Path | None,
        typer.Argument(
            help="With --connect, the daemon's socket; else that of the kgs account in the settings.",
            readable=False,
        ),
    ] = None,
    config: ConfigOption = None,
    overrides: SetOption = None,
    rules: Annotated[
        str | None, typer.Option(help="The rule set, which plain GTP cannot convey.", show_default="chinese")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The reply to `name`, by which Lizzie chooses.", show_default="gobot")
    ] = None,
    lag: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=10,
            help="The most seconds of lag a move, if the controller sends no time_left.",
            show_default="1",
        ),
    ] = None,
    connect: Annotated[
        bool, typer.Option("--connect", help="Start no engine: relay to the running daemon.")
    ] = False,
    wait: Annotated[
        float, typer.Option(min=0, help="With --connect, the seconds for which the daemon may be away.")
    ] = 600,
) -> None:
    """Play and analyse over the Go Text Protocol, on standard input and output."""
    if connect and (rules or name or lag is not None):
        raise InputError("--rules, --name and --lag cannot be used with --connect")
    if socket and not connect:
        raise InputError("a socket is only of use with --connect")
    _check_streams()
    if connect:
        _relay(socket or _socket_in(config, overrides), wait)
    else:
        _serve(config, overrides, rules or "chinese", name or "gobot", lag)


def _check_streams() -> None:
    """Raise InputError if standard input or output is closed, which Python shows as None.

    The log is not needed, so a closed standard error is pointed at the null device.
    """
    for name, stream in (("input", sys.stdin), ("output", sys.stdout)):
        if stream is None:
            raise InputError(f"standard {name} is closed")
    if sys.stderr is None:
        # Otherwise the next file to be opened would get the log.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        os.set_inheritable(2, True)
        sys.stderr = os.fdopen(2, "w")


def _socket_in(config: Path | None, overrides: list[str] | None) -> Path:
    from gobot.settings.load import load_settings

    settings = load_settings(config, overrides or ())
    sockets = [settings.socket_of(account) for account in settings.servers if account.kind == "kgs"]
    if len(sockets) != 1:
        raise InputError(
            f"--connect needs a socket's path, since the settings have {len(sockets)} kgs accounts"
        )
    return sockets[0]


def _relay(socket: Path, wait: float) -> None:
    from gobot.gtp.relay.relay import Relay

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # there is nothing to clean up
    Relay(socket, sys.stdin.fileno(), sys.stdout.fileno(), wait).run()


def _serve(
    config: Path | None, overrides: list[str] | None, rules: str, name: str, lag: float | None
) -> None:
    from gobot.cli.interrupts import run_until_stopped
    from gobot.engine.engine import Engine
    from gobot.engine.network_set import network_needs
    from gobot.go.rule_names import rules_named
    from gobot.gtp.analyzer import Analyzer
    from gobot.gtp.commands import Commands
    from gobot.gtp.lag import Lag
    from gobot.gtp.session import Session
    from gobot.gtp.startup import serve
    from gobot.gtp.streams import standard_streams
    from gobot.gtp.wire import one_line
    from gobot.logs.formatting import configure_logging
    from gobot.play.levels import make_player, needs_engine
    from gobot.settings.load import load_settings

    settings, rule_set = load_settings(config, overrides or ()), rules_named(rules)
    configure_logging(settings.log)

    engine = (
        Engine(settings.engine, needs=network_needs(settings.model_copy(update={"servers": []})))
        if needs_engine(settings.strength)
        else None
    )
    player = make_player(settings.strength, settings.time, engine)
    commands = Commands(player, rule_set, one_line(name), Lag() if lag is None else Lag(worst=lag))
    analyzer = Analyzer(engine, settings.time.move_time, settings.strength) if engine else None
    with standard_streams() as streams:
        run_until_stopped(serve(Session(streams, commands, analyzer), engine))
