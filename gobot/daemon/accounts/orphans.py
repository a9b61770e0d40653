"""The games of accounts that are no longer in the settings. No I/O."""

from collections import defaultdict
from collections.abc import Iterable

from gobot.daemon.admission.quotas import DAY, Reservation
from gobot.settings.model import AnyAccount

LONGEST_CORRESPONDENCE = 365 * DAY
LISTED = 10  # games for each account


def orphaned_games(
    reservations: Iterable[Reservation], accounts: Iterable[AnyAccount], now: float
) -> list[str]:
    """Return a sentence for each account that has unfinished games and is not among `accounts`."""
    kept = {(account.site, account.name) for account in accounts}
    games: dict[tuple[str, str], list[str]] = defaultdict(list)
    for reservation in reservations:
        if (reservation.site, reservation.account) not in kept and _may_be_running(reservation, now):
            games[reservation.site, reservation.account].append(reservation.game)
    return [
        f"account {account} on {site} is no longer in the settings, but has {_listed(ids)}"
        for (site, account), ids in games.items()
    ]


def _may_be_running(reservation: Reservation, now: float) -> bool:
    """No server tells us when such a game ends, so it is taken to go on for as long as one could."""
    longest = LONGEST_CORRESPONDENCE if reservation.speed == "correspondence" else DAY
    return reservation.running or (reservation.unrecorded and now - reservation.began < longest)


def _listed(ids: list[str]) -> str:
    more = f" and {len(ids) - LISTED} more" if len(ids) > LISTED else ""
    return f"{len(ids)} running game{'s' * (len(ids) > 1)}: {', '.join(ids[:LISTED])}{more}"
