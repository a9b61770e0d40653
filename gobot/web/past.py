"""What the page asks about the games in the store."""

import asyncio
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from datetime import datetime
from pathlib import PurePath
from typing import TypeVar

from aiohttp import web
from sgfmill.sgf import Sgf_game

from gobot.errors import InputError
from gobot.go.sgf import read_game
from gobot.records.clocks import in_words
from gobot.records.reading import Archive, Filter
from gobot.records.rows import StoredGame, StoredOutcome
from gobot.records.schema import DamageError
from gobot.records.store import Store
from gobot.web import describe
from gobot.web.describe import Data
from gobot.web.paging import paginate

GAMES_PER_PAGE = 50
LONGEST_READ, LONGEST_FLUSH = 10, 2  # seconds

_UNSAFE = re.compile(r"[^A-Za-z0-9._-]")  # in a file's name

_Answer = TypeVar("_Answer")


class PastRoutes:
    """A game that is still being played is never given out here, since its analysis would go with it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # A thread of its own: on a hung disk, a page left open would fill the pool that the games use.
        self._reader = ThreadPoolExecutor(1, "page")

    def close(self) -> None:
        self._reader.shutdown(wait=False, cancel_futures=True)

    def routes(self) -> list[web.RouteDef]:
        record = "/api/records/{number:[0-9]{1,18}}"
        return [
            web.get("/api/records", self._list),
            web.get(record, self._record),
            web.get(f"{record}/sgf", self._sgf),
        ]

    async def latest(self, account: str, game_id: str) -> web.Response:
        """The record of a game by its server's id, which a practice server uses again at each start."""

        def find(archive: Archive) -> Data:
            if archive.games(Filter(account=account, game_id=game_id, result=StoredOutcome.PLAYING), limit=1):
                raise web.HTTPNotFound(text="waiting for this game's result")
            found = archive.games(Filter(account=account, game_id=game_id), limit=1)
            return _in_full(archive, found[0].id if found else 0)

        await self._store.flush(LONGEST_FLUSH)
        return web.json_response(await self._read(find))

    async def _list(self, request: web.Request) -> web.Response:
        account, opponent, result = (
            request.query.get(name, "").strip() or None for name in ("account", "opponent", "result")
        )
        if result and result not in set(StoredOutcome) - {StoredOutcome.PLAYING}:
            raise InputError("the result must be win, loss, draw, void or unknown")
        wanted = Filter(account=account, opponent=opponent, result=result)
        tally, practice = await self._read(lambda archive: archive.tallies(wanted))
        total = sum(tally.values()) + sum(practice.values())
        page, pages = paginate(request.query.get("page", "1"), total, GAMES_PER_PAGE)
        games = await self._read(
            lambda archive: archive.games(wanted, GAMES_PER_PAGE, (page - 1) * GAMES_PER_PAGE)
        )
        rows = [asdict(game) | {"ended": _ended(game)} for game in games]
        return web.json_response(
            {"games": rows, "tally": tally, "practice": practice, "page": page, "pages": pages}
        )

    async def _record(self, request: web.Request) -> web.Response:
        number = int(request.match_info["number"])
        return web.json_response(await self._read(lambda archive: _in_full(archive, number)))

    async def _sgf(self, request: web.Request) -> web.Response:
        number = int(request.match_info["number"])
        game, sgf = await self._read(lambda archive: _ended_game(archive, number))
        name = f"{game.account}-{PurePath(game.file).name}" if game.file else f"gobot-{number}.sgf"
        headers = {"Content-Disposition": f'attachment; filename="{_UNSAFE.sub("_", name)}"'}
        return web.Response(body=sgf, content_type="application/x-go-sgf", headers=headers)

    async def _read(self, question: Callable[[Archive], _Answer]) -> _Answer:
        if not (archive := self._store.archive):
            raise web.HTTPNotFound(text="no records are kept")
        try:
            async with asyncio.timeout(LONGEST_READ):
                return await asyncio.get_running_loop().run_in_executor(self._reader, question, archive)
        except TimeoutError:
            raise web.HTTPServiceUnavailable(text=f"the disk has not answered in {LONGEST_READ} s") from None
        except InputError as error:
            if isinstance(error, DamageError):
                self._store.suspect_damage()
            raise web.HTTPServiceUnavailable(text=str(error)) from None


def _ended(game: StoredGame) -> float:
    return datetime.fromisoformat(game.ended or game.began).timestamp()


def _ended_game(archive: Archive, number: int) -> tuple[StoredGame, bytes]:
    game = archive.game(number)
    if not (game and game.ended and (sgf := archive.sgf(number))):
        raise web.HTTPNotFound(text="there is no record of such a game")
    return game, sgf


def _in_full(archive: Archive, number: int) -> Data:
    game, sgf = _ended_game(archive, number)
    color, other = ("B", "W") if game.color == "black" else ("W", "B")
    our_name = Sgf_game.from_bytes(sgf).get_player_name(color.lower()) or game.account
    return describe.history(read_game(sgf)) | {
        "record": number,
        "account": game.account,
        "id": game.game_id,
        "color": color,
        "players": {
            color: describe.player(our_name) | {"rank": game.our_rank},
            other: describe.player(game.opponent) | {"rank": game.opponent_rank},
        },
        "speed": game.speed,
        "ranked": game.ranked,
        "annulled": game.annulled,
        "practice": game.practice,
        "clock": game.clock and in_words(game.clock),
        "chat": [{"who": line.speaker, "text": line.text} for line in archive.chat(number)],
        "result": game.score or "?",
        "ended": _ended(game),
        "level": game.level,
        "network": ", then ".join(dict.fromkeys(one.network for one in archive.player_versions(number)))
        or game.network,
        "thoughts": describe.move_stats(archive.moves(number)),
    }
