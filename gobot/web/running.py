"""What the page asks about the running games."""

from aiohttp import web

from gobot.daemon.main import Daemon
from gobot.daemon.views import GameView
from gobot.errors import InputError
from gobot.web import describe, guard
from gobot.web.limits import PageLimits
from gobot.web.paging import paginate
from gobot.web.past import PastRoutes


class RunningRoutes:
    def __init__(self, daemon: Daemon, past: PastRoutes, limits: PageLimits) -> None:
        self._services, self._registry = daemon.services, daemon.registry
        self._past, self._per_page = past, limits.boards_per_page

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/api/games", self._games), web.get("/api/game", self._game)]

    async def _games(self, request: web.Request) -> web.Response:
        """Only the games on the page are looked at, however many are running."""
        tasks = self._registry.game_tasks()
        kinds = {
            "live": [task for task in tasks if task.speed != "correspondence"],
            "correspondence": [task for task in tasks if task.speed == "correspondence"],
        }
        if (wanted := kinds.get(request.query.get("kind", "live"))) is None:
            raise InputError("the kind must be live or correspondence")
        page, pages = paginate(request.query.get("page", "1"), len(wanted), self._per_page)
        views = [task.view() for task in wanted[(page - 1) * self._per_page : page * self._per_page]]
        games = [describe.game_summary(view, with_analysis=self._allows_analysis(view)) for view in views]
        counts = {kind: len(tasks) for kind, tasks in kinds.items()}
        return web.json_response({"games": games, "counts": counts, "page": page, "pages": pages})

    async def _game(self, request: web.Request) -> web.Response:
        account, game_id = request.query.get("account", ""), request.query.get("id", "")
        if not (view := self._registry.game(account, game_id)):
            return await self._past.by_game_id(account, game_id)
        if not view.game_snapshot:
            raise web.HTTPNotFound(text=describe.notice(view))
        with_analysis = self._allows_analysis(view)
        return web.json_response(describe.game_details(view, view.game_snapshot, with_analysis=with_analysis))

    def _allows_analysis(self, view: GameView) -> bool:
        return guard.allows_analysis(view, self._services.settings.web)
