"""`gobot gtp`."""

import signal
import sys
from contextlib import nullcontext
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
    connect: Annotated[
        bool, typer.Option("--connect", help="Start no engine: relay to the running daemon.")
    ] = False,
    wait: Annotated[
        float, typer.Option(min=0, help="With --connect, the seconds for which the daemon may be away.")
    ] = 600,
) -> None:
    """Play and analyse over the Go Text Protocol, on standard input and output."""
    if connect and (rules or name):
        raise InputError("--rules and --name cannot be used with --connect")
    if socket and not connect:
        raise InputError("a socket is only of use with --connect")
    if connect:
        _relay(socket or _socket_in(config, overrides), wait)
    else:
        _serve(config, overrides, rules or "chinese", name or "gobot")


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
    from gobot.gtp.relay import Relay

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # there is nothing to clean up
    Relay(socket, sys.stdin.fileno(), sys.stdout.fileno(), wait).run()


def _serve(config: Path | None, overrides: list[str] | None, rules: str, name: str) -> None:
    from gobot.cli.interrupts import run_until_stopped
    from gobot.daemon.logs import configure_logging
    from gobot.engine.engine import Engine
    from gobot.engine.warmup import compile_kernels
    from gobot.go.rule_names import rules_named
    from gobot.gtp.commands import Commands
    from gobot.gtp.session import Session
    from gobot.gtp.streams import Streams, standard_streams
    from gobot.gtp.wire import one_line
    from gobot.play.levels import make_player, needs_engine
    from gobot.settings.load import load_settings

    settings, rule_set = load_settings(config, overrides or ()), rules_named(rules)
    configure_logging(settings.log)

    async def serve(streams: Streams) -> None:
        wanted = needs_engine(settings.strength)
        async with Engine(settings.engine) if wanted else nullcontext() as engine:
            player = make_player(settings.strength, settings.time, engine)
            await Session(streams, Commands(player, rule_set, one_line(name)), engine).run()

    with standard_streams() as streams:
        compile_kernels()
        run_until_stopped(serve(streams))
