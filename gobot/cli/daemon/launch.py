"""Starting the daemon with its page, on real servers or on the built-in ones."""

import asyncio
import logging
import socket
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from pathlib import Path
from typing import Any, TypeAlias

from gobot import __version__, web
from gobot.daemon.admission.quotas import FILE_NAME, Quotas
from gobot.daemon.listening import reserve_port
from gobot.daemon.main import Daemon, load_services
from gobot.daemon.reload.reloader import SettingsReader
from gobot.daemon.services import Services
from gobot.daemon.state_dir import locked
from gobot.daemon.systemd import Notifier
from gobot.practice.runs.sparring_run import run_sparring
from gobot.servers.ogs.transcript.writer import Transcript
from gobot.settings.model import Settings

log = logging.getLogger(__name__)

Run: TypeAlias = Callable[[Services, SettingsReader, Notifier, socket.socket], Coroutine[Any, Any, None]]


def run_daemon(
    settings: Settings,
    read_settings: SettingsReader,
    run: Run | None = None,
    *,
    file: Path | None = None,
    transcript: Path | None = None,
) -> None:
    """Play until a signal says to stop, or until there are no more games to play.

    A reload calls `read_settings`, and `file` is where the settings are. Raise InputError if the daemon
    cannot start, and LoginError if no account can log in.
    """
    notifier, run = Notifier(), run or (_run_online if settings.servers else run_sparring)
    with (
        locked(settings.state_dir),
        reserve_port(settings.web) as port,
        Transcript(transcript) if transcript else nullcontext() as opened,
    ):
        log.info("starting", extra={"version": __version__, "state_dir": settings.state_dir})
        services = load_services(settings, notifier, file)
        services.transcript = opened
        services.engine_service.outside.settings_file = file
        asyncio.run(run(services, read_settings, notifier, port))
    log.info("stopped")


async def _run_online(
    services: Services, read_settings: SettingsReader, notifier: Notifier, port: socket.socket
) -> None:
    async with (
        Quotas().kept_in(services.settings.state_dir / FILE_NAME) as quotas,
        Daemon(services, read_settings, notifier, quotas=quotas) as daemon,
        web.serve(port, daemon),
    ):
        await daemon.run()
