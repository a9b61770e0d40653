"""`gobot run` and `gobot compile`."""

import json
import os
import signal
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from gobot.cli.options import ConfigOption, JsonOption, SetOption
from gobot.errors import InputError


def _exit_at_once(*_: object) -> None:
    """Exit with status 0, without raising an exception, which an import or the compiler could swallow.

    There is nothing to clean up yet.
    """
    os._exit(0)


def run(
    config: ConfigOption = None,
    overrides: SetOption = None,
    require_servers: Annotated[
        bool, typer.Option("--require-servers", help="Refuse to start if no server is configured.")
    ] = False,
    rehearse: Annotated[
        bool, typer.Option("--rehearse", help="Try every account on a built-in server, without its key.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the rehearsal's report as JSON.")] = False,
    transcript: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Save the traffic with OGS, without keys, and list what was unexpected."
        ),
    ] = None,
) -> None:
    """Play on the configured servers or, with none, on the built-in practice server."""
    for signum in (signal.SIGINT, signal.SIGTERM):  # These handlers last until the daemon installs its own.
        signal.signal(signum, _exit_at_once)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signum])

    if as_json and not rehearse:
        raise InputError("--json goes with --rehearse; for a log in JSON, set log.format")
    try:
        if rehearse:
            _rehearse(config, overrides or (), transcript, as_json=as_json)
        else:
            _play(config, overrides or (), transcript, require_servers=require_servers)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C would print a traceback


def _play(
    config: Path | None, overrides: Sequence[str], transcript: Path | None, *, require_servers: bool
) -> None:
    from gobot.logs.formatting import configure_logging
    from gobot.settings.load import load_settings, reload_settings

    settings = load_settings(config, overrides)
    if require_servers and not settings.servers:
        raise InputError("the settings list no servers, and --require-servers rules out the practice server")
    configure_logging(settings.log, settings.secrets())

    from gobot.cli.daemon.launch import run_daemon

    run_daemon(settings, partial(reload_settings, config, overrides), file=config, transcript=transcript)


def _rehearse(
    config: Path | None, overrides: Sequence[str], transcript: Path | None, *, as_json: bool
) -> None:
    from gobot.cli.daemon.launch import run_daemon
    from gobot.cli.daemon.rehearsal_report import print_report
    from gobot.logs.formatting import configure_logging
    from gobot.practice.runs.rehearsal import Rehearsal
    from gobot.settings.load import load_without_secrets

    rehearsal = Rehearsal(lambda _: load_without_secrets(config, overrides))
    configure_logging(rehearsal.settings.log)
    run_daemon(rehearsal.settings, rehearsal.read_settings, rehearsal.run, file=config, transcript=transcript)
    print_report(rehearsal.report, as_json=as_json)


def compile_(as_json: JsonOption = False) -> None:
    """Compile this version's kernels into the cache, so that the daemon's next start is quick."""
    from gobot.engine.warmup import compile_kernels
    from gobot.paths import cache_dir

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the compiler can swallow a KeyboardInterrupt
    started = time.monotonic()
    compile_kernels(
        lambda share: None if as_json else typer.echo(f"Compiling the kernels: {share:.0%}", err=True)
    )
    seconds, cache = round(time.monotonic() - started, 1), str(cache_dir())
    typer.echo(
        json.dumps({"cache": cache, "seconds": seconds})
        if as_json
        else f"Ready in {cache}, after {seconds} s."
    )
