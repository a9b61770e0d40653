"""`gobot gtp`."""

from contextlib import nullcontext
from typing import Annotated

import typer

from gobot.cli.options import ConfigOption, SetOption


def gtp(
    config: ConfigOption = None,
    overrides: SetOption = None,
    rules: Annotated[str, typer.Option(help="The rule set, which plain GTP cannot convey.")] = "chinese",
) -> None:
    """Play and analyse over the Go Text Protocol, on standard input and output."""
    from gobot.cli.interrupts import run_until_stopped
    from gobot.daemon.logs import configure_logging
    from gobot.engine.engine import Engine
    from gobot.engine.warmup import compile_kernels
    from gobot.go.rules import rules_named
    from gobot.gtp.session import Session
    from gobot.gtp.streams import Streams, standard_streams
    from gobot.play.levels import make_player, needs_engine
    from gobot.settings.load import load_settings

    settings, rule_set = load_settings(config, overrides or ()), rules_named(rules)
    configure_logging(settings.log)

    async def serve(streams: Streams) -> None:
        async with Engine(settings.engine) if needs_engine(settings.strength) else nullcontext() as engine:
            player = make_player(settings.strength, settings.time, engine)
            await Session(streams, player, engine, rule_set).run()

    with standard_streams() as streams:
        compile_kernels()
        run_until_stopped(serve(streams))
