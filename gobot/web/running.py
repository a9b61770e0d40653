"""What the page asks about the daemon and its running games."""

from aiohttp import web

from gobot import __version__
from gobot.daemon.household import Household
from gobot.daemon.views import AccountView, GameView
from gobot.errors import InputError
from gobot.web import describe
from gobot.web.describe import Data
from gobot.web.paging import paginate
from gobot.web.past import PastRoutes

BOARDS_PER_PAGE = 60


class RunningRoutes:
    """`edition` changes with the page's files, so that a page left open through an upgrade reloads."""

    def __init__(self, household: Household, past: PastRoutes, edition: str) -> None:
        self._household = household
        self._past = past
        self._edition = edition

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/status", self._status),
            web.get("/api/games", self._games),
            web.get("/api/game", self._game),
        ]

    async def _status(self, _: web.Request) -> web.Response:
        household = self._household
        why_unhealthy, why_unready, unsaved = (
            household.why_unhealthy(),
            household.why_unready(),
            household.store.trouble,
        )
        return web.json_response(
            {
                "edition": self._edition,
                "version": __version__,
                "uptime": household.uptime,
                "state": "unwell"
                if why_unhealthy
                else "draining"
                if household.draining
                else _readiness(why_unready),
                "problems": [
                    *(
                        [problem]
                        if (problem := why_unhealthy or (not household.draining and why_unready))
                        else []
                    ),
                    *([f"records are not being saved: {unsaved}"] if unsaved else []),
                    *filter(None, [household.store.notice]),
                ],
                "practice": household.practice is not None,
                "accounts": [self._account(account) for account in household.accounts()],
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
            "level": str(self._household.members[account.name].settings.strength.level),
            "games": account.games,
        }

    def _engine(self) -> Data | None:
        engine, state = self._household.engine, self._household.engine_state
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
        tasks = [task for account in self._household.members.values() for task in account.games.values()]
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
        if not (view := self._household.game(account, game_id)):
            return await self._past.latest(account, game_id)
        if not view.game_snapshot:
            raise web.HTTPNotFound(text="waiting for the server to describe this game")
        return web.json_response(describe.game_details(view, view.game_snapshot, frank=self._is_frank(view)))

    def _is_frank(self, view: GameView) -> bool:
        """An opponent who could read the bot's analysis could cheat with it."""
        return view.practice or self._household.settings.web.live_analysis


def _readiness(why_unready: str | None) -> str:
    return "not ready" if why_unready else "ready"
