"""An account as it is handed to the daemon."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from gobot.servers.ogs.timeouts import OgsTimeouts
from gobot.settings.model import AnyAccount, Settings


@dataclass(frozen=True)
class AccountSpec:
    """An entry of `servers`, and how to run it. The defaults are those of an account on a public server."""

    entry: AnyAccount
    records_site: str | None = None  # the site that the records name, if it is not the entry's
    practice: bool = False  # a label for the views, and for finding its games in the records
    persistent: bool = True  # whether its key and its opponents' numbers are valid after a restart
    ogs_timeouts: OgsTimeouts | None = None
    # Levels by player id. Such a player gets a game on any terms, and a stop does not wait for it.
    invitations: Mapping[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def screens_players(self) -> bool:
        """Return whether the stored blocks apply. Only on OGS can a player be declined."""
        return self.persistent and self.entry.kind == "ogs"


# It returns the accounts to run under the given settings, or raises InputError.
AccountSource: TypeAlias = Callable[[Settings], Sequence[AccountSpec]]


def account_settings(settings: Settings) -> list[Settings]:
    """Return each account's own settings, or the general ones if no server is configured."""
    return [*map(settings.for_account, settings.servers)] or [settings]


def configured_accounts(settings: Settings) -> list[AccountSpec]:
    return [AccountSpec(entry) for entry in settings.servers]
