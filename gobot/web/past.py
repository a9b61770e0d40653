"""What the page asks about the games in the records."""

import re
from pathlib import PurePath

from aiohttp import web

from gobot.daemon.main import Daemon
from gobot.errors import InputError
from gobot.records.reading import Archive, Filter
from gobot.records.rows import StoredGame, StoredOutcome
from gobot.web import describe_record
from gobot.web.describe import Data
from gobot.web.guard import allows_analysis, allows_stored_analysis
from gobot.web.limits import PageLimits
from gobot.web.paging import paginate
from gobot.web.reader import ArchiveReader

NO_RECORD = "there is no record of such a game"
STILL_RUNNING = "waiting for this game's result"

_UNSAFE = re.compile(r"[^A-Za-z0-9._-]")  # in a file's name


class PastRoutes:
    """A game that is still being played is never given out here, since its analysis would go with it."""

    def __init__(self, daemon: Daemon, reader: ArchiveReader, limits: PageLimits) -> None:
        self._daemon, self._read, self._limits = daemon, reader.read, limits

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/records", self._list),
            web.get("/api/records/{number}", self._record),
            web.get("/api/records/{number}/sgf", self._sgf),
            web.get("/api/records/{number}/review", self._review),
            web.post("/api/records/{number}/review", self._start_review),
        ]

    async def by_game_id(self, account: str, game_id: str) -> web.Response:
        """Answer with the record of the game that its server knows by this id."""

        def find(archive: Archive) -> int:
            if archive.games(Filter(account=account, game_id=game_id, result=StoredOutcome.PLAYING), limit=1):
                raise web.HTTPNotFound(text=STILL_RUNNING)
            found = archive.games(Filter(account=account, game_id=game_id), limit=1)
            return found[0].id if found else 0

        await self._daemon.services.store.flush(self._limits.flush_timeout)
        return await self._describe(await self._read(find))

    async def _list(self, request: web.Request) -> web.Response:
        account, opponent, result = (
            request.query.get(name, "").strip() or None for name in ("account", "opponent", "result")
        )
        if result and result not in set(StoredOutcome) - {StoredOutcome.PLAYING}:
            raise InputError("the result must be win, loss, draw, void or unknown")
        wanted, per_page = (
            Filter(account=account, opponent_part=opponent, result=result),
            self._limits.games_per_page,
        )
        tally, practice = await self._read(lambda archive: archive.tallies(wanted))
        total = sum(tally.values()) + sum(practice.values())
        page, pages = paginate(request.query.get("page", "1"), total, per_page)
        games = await self._read(lambda archive: archive.games(wanted, per_page, (page - 1) * per_page))
        return web.json_response(
            {
                "games": list(map(describe_record.row, games)),
                "tally": tally,
                "practice": practice,
                "accounts": await self._read(Archive.accounts),
                "page": page,
                "pages": pages,
            }
        )

    async def _record(self, request: web.Request) -> web.Response:
        return await self._describe(_record_number(request))

    async def _describe(self, number: int) -> web.Response:
        game, sgf = await self._ended_game(number)
        allowed = allows_stored_analysis(game, self._daemon.services.settings.web)
        return web.json_response(
            await self._read(
                lambda archive: describe_record.record(archive, game, sgf, with_analysis=allowed)
            )
        )

    async def _sgf(self, request: web.Request) -> web.Response:
        game, sgf = await self._ended_game(_record_number(request))
        name = f"{game.account}-{PurePath(game.file).name}" if game.file else f"gobot-{game.id}.sgf"
        headers = {"Content-Disposition": f'attachment; filename="{_UNSAFE.sub("_", name)}"'}
        return web.Response(body=sgf, content_type="application/x-go-sgf", headers=headers)

    async def _review(self, request: web.Request) -> web.Response:
        game, _ = await self._ended_game(_record_number(request))
        return web.json_response(await self._review_state(game))

    async def _start_review(self, request: web.Request) -> web.Response:
        game, _ = await self._ended_game(_record_number(request))
        if (state := await self._review_state(game))["state"] == "done":
            return web.json_response(state)
        # Sparring players answer at once, and so leave no idle time. Their games can afford to share.
        has_real_account = not all(account.practice for account in self._daemon.registry.views())
        self._daemon.services.reviews.request(game.id, gives_way=has_real_account)
        return web.json_response(await self._review_state(game))

    async def _review_state(self, game: StoredGame) -> Data:
        reviews = self._daemon.services.reviews
        if (progress := reviews.progress(game.id)) is not None:
            return {"state": "running", "progress": progress}
        if review := await self._read(lambda archive: archive.review(game.id)):
            return {
                "state": "done",
                "moves": describe_record.review(review, game),
                "costliest": describe_record.costliest(review),
                "ownership": review.ownership,
            }
        cause = reviews.failure(game.id)
        return {"state": "failed", "cause": cause} if cause else {"state": "none"}

    async def _ended_game(self, number: int) -> tuple[StoredGame, bytes]:
        """Return a game and its SGF. Raise HTTPNotFound unless it is recorded and over."""
        game, sgf = await self._read(lambda archive: (archive.game(number), archive.sgf(number)))
        if not (game and game.ended):
            raise web.HTTPNotFound(text=NO_RECORD)
        if not sgf:
            raise web.HTTPNotFound(text="this game's moves are not in the records")
        # A game that was given up for ended may turn up again on its server.
        running = self._daemon.registry.game(game.account, game.game_id)
        if running and not allows_analysis(running, self._daemon.services.settings.web):
            raise web.HTTPNotFound(text=STILL_RUNNING)
        return game, sgf


def _record_number(request: web.Request) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", number := request.match_info["number"]):
        raise web.HTTPNotFound(text=NO_RECORD)
    return int(number)
