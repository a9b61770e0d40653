"""`gobot run` with no servers: one account on the practice server, for sparring players and a person."""

import logging
import socket
from contextlib import aclosing, suppress

from gobot import web
from gobot.daemon.admission.quotas import FILE_NAME, read_reservations
from gobot.daemon.main import Daemon
from gobot.daemon.reload.reloader import SettingsReader
from gobot.daemon.services import Services
from gobot.daemon.state_files import UnreadableError
from gobot.daemon.systemd import Notifier
from gobot.practice.person.invitations import Invitations
from gobot.practice.person.player import HumanOpponent
from gobot.practice.person.routes import PlayRoutes
from gobot.practice.runs.accounts import first_game_number, practice_spec
from gobot.practice.server import PracticeServer
from gobot.practice.sparring import Sparring

log = logging.getLogger(__name__)


async def run_sparring(
    services: Services, read_settings: SettingsReader, notifier: Notifier, port: socket.socket
) -> None:
    """Play until a signal says to stop, or `practice.games` have been played."""
    log.warning("no servers are configured: playing sparring games on the built-in practice server")
    settings, invitations = services.settings, Invitations(services)
    async with PracticeServer(first_game=first_game_number()) as server:
        spec = practice_spec(server.account, invitations.levels)
        daemon = Daemon(services, read_settings, notifier, accounts=lambda _: [spec])
        with suppress(UnreadableError):  # Real accounts may have left games, of which the operator is told.
            daemon.health.reservations = read_reservations(settings.state_dir / FILE_NAME).copy

        async def spar() -> None:
            await Sparring(server, settings.practice).run()
            await daemon.registry.named(spec.name).wait_until_idle()

        async with (
            daemon,
            aclosing(HumanOpponent(server, invitations.invite)) as person,
            web.serve(port, daemon, PlayRoutes(daemon, spec.name, person).routes()),
        ):
            await daemon.run(spar())
