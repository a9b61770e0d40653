"""What the page asks about how one account is doing."""

from dataclasses import asdict

from aiohttp import web

from gobot.daemon.accounts.registry import AccountRegistry
from gobot.daemon.views import ChallengeView
from gobot.records.reading import Archive, Filter
from gobot.records.stats.summary import AccountStats, LevelStats, summarise
from gobot.web import describe
from gobot.web.describe import Data
from gobot.web.describe_record import epoch_seconds
from gobot.web.reader import ArchiveReader

MAX_GAMES = 2000  # the newest, so that the cost of the page does not grow with the records


class AccountRoutes:
    def __init__(self, registry: AccountRegistry, reader: ArchiveReader) -> None:
        self._registry, self._reader = registry, reader

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/api/account", self._account)]

    async def _account(self, request: web.Request) -> web.Response:
        """Answer for the named account, or else the first. One that was removed still has its games."""
        recorded = await self._reader.read(Archive.accounts)
        names = list(dict.fromkeys([*self._registry.accounts, *recorded]))
        if (name := request.query.get("name") or next(iter(names), "")) not in names:
            raise web.HTTPNotFound(text="there is no such account")
        stats = await self._reader.read(lambda archive: _stats(archive, name))
        account = self._registry.accounts.get(name)
        return web.json_response(
            {
                "name": name,
                "accounts": names,
                "ratings": [(epoch_seconds(time), rating) for time, rating in stats.ratings] if stats else [],
                "levels": list(map(_level, stats.levels)) if stats else [],
                "challenges": list(map(_challenge, account.challenges)) if account else [],
            }
        )


def _stats(archive: Archive, account: str) -> AccountStats | None:
    """Return the statistics of an account's real games, or else of its practice games, or None."""
    for practice in (False, True):
        if found := summarise(archive.games(Filter(account=account, practice=practice), MAX_GAMES)):
            return found[0]
    return None


def _level(stats: LevelStats) -> Data:
    return {
        "level": stats.level,
        "size": stats.size,
        **asdict(stats.results),
        "loss_causes": stats.loss_causes,
        "by_rank": [{"rank": rank, **asdict(results)} for rank, results in stats.by_opponent_rank.items()],
        "performance": stats.performance and str(stats.performance),
        "history": [(epoch_seconds(time), one.rank, one.low, one.high) for time, one in stats.history],
    }


def _challenge(view: ChallengeView) -> Data:
    challenge, refusal = view.challenge, view.refusal
    return {
        "time": view.time,
        "who": challenge.challenger.name,
        "rank": describe.rank(challenge.rank),
        **{name: getattr(challenge, name) for name in ("width", "height", "speed", "ranked")},
        "refusal": refusal
        and {
            "reason": refusal.cause or refusal.reason.name.lower().replace("_", " "),
            "message": refusal.message,
        },
    }
