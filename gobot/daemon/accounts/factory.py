"""From an entry of `servers` to an account at work, whichever kind of server it is on."""

import os
from functools import partial

from gobot.daemon.accounts.account import Account
from gobot.daemon.accounts.logins import LoginMark
from gobot.daemon.admission.challenges import is_reached
from gobot.daemon.household import Household
from gobot.go.points import MAX_SIZE
from gobot.gtp.analyzer import Analyzer
from gobot.play.levels import GameContext, make_player, may_need_engine, settings_for
from gobot.play.player import Player
from gobot.servers.cgos.client import CgosClient
from gobot.servers.events import Server
from gobot.servers.kgs.server import KgsServer
from gobot.servers.ogs.client import OgsClient
from gobot.servers.ogs.timeouts import OgsTimeouts
from gobot.settings.model import AnyAccount, CgosAccount, KgsAccount, OgsAccount


def make_account(entry: AnyAccount, household: Household) -> Account:
    settings, engine = household.settings.for_account(entry), household.engine
    new_player = partial(make_player, engine=engine)
    lasting = not household.practice  # whose secret is new at each start, so its logins are not worth noting
    mark = LoginMark(settings.state_dir, entry.login_site, entry.secret) if lasting and entry.secret else None
    has_worked = bool(mark and mark.has_worked)

    def healthy() -> bool:
        """An engine that has yet to start has done nothing to recover from."""
        has_not_started = household.engine_state == "loading" or bool(household.fault_for(account.settings))
        return has_not_started or household.can_play(account.settings)

    def new_onlooker() -> Player:
        return new_player(*settings_for(account.settings, GameContext(MAX_SIZE)))

    server: Server
    match entry:
        case OgsAccount():
            timeout = (
                OgsTimeouts(scoring=1) if household.practice else None
            )  # a person may be waiting to count
            server = OgsClient(entry, settings, timeout, key_has_worked=has_worked)
        case CgosAccount():
            unavailable_reason = partial(_unavailable_reason, entry.name, household)
            snapshot = engine.snapshot if engine and may_need_engine(settings) else None
            server = CgosClient(entry, healthy, unavailable_reason, snapshot, password_has_worked=has_worked)
        case KgsAccount():

            def new_analyst() -> Analyzer | None:
                longest = account.settings.time.max_move_time
                return Analyzer(engine, longest) if engine and may_need_engine(settings) else None

            sizes = settings.challenges.board_sizes
            server = KgsServer(entry, settings.socket_of(entry), sizes, new_onlooker, new_analyst)
    account = Account(entry, server, household, new_player, mark.worked if mark else None)
    return account


def _unavailable_reason(name: str, household: Household) -> str | None:
    """CGOS pairs whoever is waiting, so staying out of its queue is the only way to decline."""
    account = household.members[name]
    settings = account.settings
    leave_file = settings.state_dir / f"{name}.leave"
    if cause := account.unavailable_reason():
        return cause
    if not household.can_play(settings):
        return "the engine is loading"
    if os.path.exists(leave_file):  # noqa: PTH110 (Path.exists raises if access is denied)
        return f"{leave_file} exists"
    for limit in settings.all_accounts.limits():
        if limit.counts("") and not limit.per_player and is_reached(limit, household.quotas.bookings()):
            return f"all_accounts.{limit.key} is reached"
    return None
