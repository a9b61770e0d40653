"""Accounts on the built-in servers, as the daemon is handed them."""

import time
from collections.abc import Mapping

from gobot.daemon.accounts.spec import AccountSpec
from gobot.records.store import Store
from gobot.servers.ogs.timeouts import OgsTimeouts
from gobot.settings.model import AnyAccount

_TIMEOUTS = OgsTimeouts(scoring=1)  # A person may be waiting for the count.


def first_game_number() -> int:
    """Return a number above all those of earlier runs, so that an id names one game for good."""
    return time.time_ns() // 1_000_000


def practice_spec(entry: AnyAccount, invitations: Mapping[str, str] | None = None) -> AccountSpec:
    return AccountSpec(
        entry,
        records_site=Store.new_practice_site(),
        practice=True,
        persistent=False,
        ogs_timeouts=_TIMEOUTS,
        invitations={} if invitations is None else invitations,
    )
