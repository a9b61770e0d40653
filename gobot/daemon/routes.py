"""From an entry of `servers` to an account at work, whichever kind of server it is on."""

import os
from functools import partial

from gobot.daemon.account import Account
from gobot.daemon.household import Household
from gobot.daemon.ledger import Ledger
from gobot.daemon.logins import LoginMark
from gobot.engine.engine import Engine
from gobot.play.levels import make_player, needs_engine
from gobot.servers.cgos.client import CgosClient
from gobot.servers.events import Server
from gobot.servers.kgs.server import KgsServer
from gobot.servers.ogs.client import OgsClient
from gobot.settings.model import AnyAccount, CgosAccount, KgsAccount, OgsAccount, Settings


def make_account(
    entry: AnyAccount,
    general: Settings,
    engine: Engine | None,
    household: Household,
    *,
    lasting: bool = True,
) -> Account:
    """An account that is not `lasting` has a new secret at each start, so its logins are not worth noting."""
    settings = general.for_account(entry)
    engine = engine if needs_engine(settings.strength) else None
    new_player = partial(make_player, settings.strength, settings.time, engine)
    mark = LoginMark(settings.state_dir, entry.login_site, entry.secret) if lasting and entry.secret else None
    has_worked = bool(mark and mark.has_worked)

    def healthy() -> bool:
        return engine is None or engine.healthy

    server: Server
    match entry:
        case OgsAccount():
            server = OgsClient(entry, settings, key_has_worked=has_worked)
        case CgosAccount():
            hindrance = partial(_hindrance, entry, settings, household.ledger)
            outlook = engine.outlook if engine else None
            server = CgosClient(entry, healthy, hindrance, outlook, password_has_worked=has_worked)
        case KgsAccount():
            sizes = settings.challenges.board_sizes
            server = KgsServer(entry, settings.socket_of(entry), sizes, new_player, engine)
    on_login = mark.worked if mark else None
    return Account(entry.name, entry.site, server, settings, household, new_player, healthy, on_login)


def _hindrance(entry: CgosAccount, settings: Settings, ledger: Ledger) -> str | None:
    """CGOS pairs whoever is waiting, so staying out of its queue is the only way to decline."""
    leave_file, most = settings.state_dir / f"{entry.name}.leave", settings.all_accounts.max_games
    if os.path.exists(leave_file):  # noqa: PTH110 (Path.exists raises if access is denied)
        return f"{leave_file} exists"
    if most and sum(booking.running for booking in ledger.bookings()) >= most:
        return "all_accounts.max_games is reached"
    return None
