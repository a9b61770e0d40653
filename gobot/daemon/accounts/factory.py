"""Making an account and its client, for whichever kind of server it is on."""

from gobot.daemon.accounts.account import Account
from gobot.daemon.accounts.logins import SuccessfulLoginFile
from gobot.daemon.accounts.spec import AccountSpec
from gobot.daemon.admission.controller import AdmissionController
from gobot.daemon.services import Services
from gobot.go.points import MAX_SIZE
from gobot.gtp.analyzer import Analyzer
from gobot.play.levels import GameContext, may_need_engine, settings_for
from gobot.play.player import Player
from gobot.servers.cgos.client import CgosClient
from gobot.servers.events import Server
from gobot.servers.kgs.server import KgsServer
from gobot.servers.ogs.client import OgsClient
from gobot.servers.ogs.transcript.entries import discard
from gobot.settings.model import CgosAccount, KgsAccount, OgsAccount


def make_account(spec: AccountSpec, services: Services, admission: AdmissionController) -> Account:
    entry, engine, engine_service = spec.entry, services.engine, services.engine_service
    settings = services.settings.for_account(entry)
    secret = entry.secret if spec.persistent else None
    mark = SuccessfulLoginFile(settings.state_dir, entry.login_site, secret) if secret else None
    has_worked = bool(mark and mark.has_worked)

    def is_healthy() -> bool:
        """An engine that has yet to start has done nothing to recover from."""
        has_not_started = engine_service.state == "loading" or engine_service.fault_for(account.settings)
        return bool(has_not_started) or engine_service.can_play(account.settings)

    def why_leave_queue() -> str | None:
        return admission.why_leave_queue(account.spec, account.settings)

    def new_bridge_player() -> Player:
        return services.new_player(spec.name, *settings_for(account.settings, GameContext(MAX_SIZE)))

    def new_analyzer() -> Analyzer | None:
        own = account.settings
        return Analyzer(engine, own.time.move_time, own.strength) if engine and may_need_engine(own) else None

    server: Server
    match entry:
        case OgsAccount():
            record = services.transcript.recorder(entry) if services.transcript else discard
            server = OgsClient(entry, settings, spec.ogs_timeouts, key_has_worked=has_worked, record=record)
        case CgosAccount():
            snapshot = engine.snapshot if engine and may_need_engine(settings) else None
            server = CgosClient(entry, is_healthy, why_leave_queue, snapshot, password_has_worked=has_worked)
        case KgsAccount():
            sizes = settings.challenges.board_sizes
            server = KgsServer(entry, settings.socket_of(entry), sizes, new_bridge_player, new_analyzer)
    account = Account(spec, server, services, admission, mark.worked if mark else None)
    return account
