"""What the page asks about the daemon and its running games."""

from aiohttp import web

from gobot import __version__
from gobot.daemon.main import Daemon
from gobot.daemon.views import AccountView, DaemonStatus, GameView
from gobot.errors import InputError
from gobot.web import describe
from gobot.web.describe import Data
from gobot.web.paging import paginate
from gobot.web.past import PastRoutes

BOARDS_PER_PAGE = 60


class RunningRoutes:
    """`edition` changes with the page's files, so that a page left open through an upgrade reloads."""

    def __init__(self, daemon: Daemon, past: PastRoutes, edition: str) -> None:
        self._daemon, self._services, self._registry = daemon, daemon.services, daemon.registry
        self._past = past
        self._edition = edition

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/status", self._status),
            web.get("/api/games", self._games),
            web.get("/api/game", self._game),
        ]

    async def _status(self, _: web.Request) -> web.Response:
        status = self._daemon.lifecycle.status()
        return web.json_response(
            {
                "edition": self._edition,
                "version": __version__,
                "uptime": status.uptime,
                "state": _state(status),
                "problems": status.problems,
                "practice": any(account.practice for account in status.accounts),
                "accounts": [self._account(account) for account in status.accounts],
                "engine": self._engine(),
            }
        )

    def _account(self, account: AccountView) -> Data:
        return {
            "name": account.name,
            "server": "built-in server" if account.practice else account.kind.upper(),
            "state": account.state,
            "username": account.username,
            "rating": account.rating,
            "level": str(self._registry.accounts[account.name].settings.strength.level),
            "games": account.games,
        }

    def _engine(self) -> Data | None:
        engine, state = self._services.engine, self._services.engine_service.state
        if not engine or state == "unused":
            return None
        stats = engine.stats()
        return {
            "state": state,
            "device": engine.device,
            "gave_up_gpu": engine.gave_up_gpu,
            "searches": engine.load().searches,
            "restarts": stats.restarts,
            "rollouts": stats.rollouts,
            "evaluations": stats.evaluations,
        }

    async def _games(self, request: web.Request) -> web.Response:
        """Only the games on the page are looked at, however many are running."""
        tasks = self._registry.game_tasks()
        kinds = {
            "live": [task for task in tasks if task.speed != "correspondence"],
            "correspondence": [task for task in tasks if task.speed == "correspondence"],
        }
        if (wanted := kinds.get(request.query.get("kind", "live"))) is None:
            raise InputError("the kind must be live or correspondence")
        page, pages = paginate(request.query.get("page", "1"), len(wanted), BOARDS_PER_PAGE)
        views = [task.view() for task in wanted[(page - 1) * BOARDS_PER_PAGE : page * BOARDS_PER_PAGE]]
        games = [
            describe.game_summary(v, v.game_snapshot, frank=self._is_frank(v))
            for v in views
            if v.game_snapshot
        ]
        counts = {kind: len(tasks) for kind, tasks in kinds.items()}
        return web.json_response({"games": games, "counts": counts, "page": page, "pages": pages})

    async def _game(self, request: web.Request) -> web.Response:
        account, game_id = request.query.get("account", ""), request.query.get("id", "")
        if not (view := self._registry.game(account, game_id)):
            return await self._past.latest(account, game_id)
        if not view.game_snapshot:
            raise web.HTTPNotFound(text="waiting for the server to describe this game")
        return web.json_response(describe.game_details(view, view.game_snapshot, frank=self._is_frank(view)))

    def _is_frank(self, view: GameView) -> bool:
        """An opponent who could read the bot's analysis could cheat with it."""
        return view.practice or self._services.settings.web.live_analysis


def _state(status: DaemonStatus) -> str:
    if status.why_unhealthy:
        return "unwell"
    if status.state in ("draining", "stopping"):
        return status.state
    return "not ready" if status.why_unready else "ready"
