"""Finding the ranked games that a moderator has annulled since they ended, of which no server tells a bot."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from gobot.errors import InputError
from gobot.records.reading import Archive, Filter
from gobot.records.rows import StoredOutcome
from gobot.records.store import Store
from gobot.servers.events import AnnulmentSource

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class AnnulmentSchedule:
    """All values are in seconds."""

    ages: tuple[float, ...] = (24 * 3600, 7 * 24 * 3600)  # of a game, when it is looked up
    interval: float = 3600  # between searches for the games that have reached those ages
    pace: float = 5  # between two look-ups


async def watch_annulments(
    server: AnnulmentSource,
    store: Store,
    site: str,
    account: str,
    schedule: AnnulmentSchedule,
    on_saved: Callable[[], None],
) -> None:
    """Look up each of an account's ranked games as it reaches each age, and record any annulment.

    It calls `on_saved` after each, and runs until cancelled, if the store keeps records.
    """
    since = datetime.now(UTC)
    while archive := store.archive:
        await asyncio.sleep(schedule.interval)
        until = datetime.now(UTC)
        try:
            games = await asyncio.to_thread(_due, archive, site, account, since, until, schedule.ages)
        except InputError:  # The store reports its own damage, and the next search covers these games too.
            continue
        since = until
        for number, game_id in games.items():
            if await server.is_annulled(game_id):
                log.info("a game has been annulled", extra={"game": game_id})
                store.record_annulment(number)
                await store.flush()
                on_saved()
            await asyncio.sleep(schedule.pace)


def _due(
    archive: Archive, site: str, account: str, since: datetime, until: datetime, ages: tuple[float, ...]
) -> dict[int, str]:
    """Return the server's id for each stored game that counts, and reached one of the ages in that time."""
    return {
        game.id: game.game_id
        for age in (timedelta(seconds=seconds) for seconds in ages)
        for game in archive.games(Filter(account=account, since=since - age, until=until - age), limit=None)
        if game.site == site and game.ranked and game.result != StoredOutcome.VOID
    }
