"""What the page asks about the daemon, its accounts and its engine."""

from aiohttp import web

from gobot import __version__
from gobot.daemon.main import Daemon
from gobot.daemon.views import AccountView, DaemonStatus
from gobot.engine.cluster.status import NodeStatus
from gobot.go.points import MAX_SIZE
from gobot.web.describe import Data

PLAY_ROUTE = "play"  # The page offers a game against the bot only if it is handed a route of this name.


class StatusRoutes:
    def __init__(self, daemon: Daemon, files_digest: str) -> None:
        self._daemon, self._digest = daemon, files_digest

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/api/status", self._status)]

    async def _status(self, request: web.Request) -> web.Response:
        """Answer with the same state and problems as `gobot ctl status` has."""
        status = self._daemon.lifecycle.status()
        return web.json_response(
            {
                "digest": self._digest,
                "version": __version__,
                "uptime": status.uptime,
                "state": status.state,
                "severity": _severity(status),
                "problems": status.problems,
                "playable": PLAY_ROUTE in request.app.router,
                "accounts": list(map(self._account, status.accounts)),
                "engine": self._engine(status),
            }
        )

    def _account(self, account: AccountView) -> Data:
        strength = self._daemon.registry.accounts[account.name].settings.strength
        return {
            "name": account.name,
            "server": "built-in server" if account.practice else account.kind.upper(),
            "state": account.state,
            "draining": account.draining,
            "username": account.username,
            "rating": account.rating,
            "level": str(strength.shown_level),
            "network": account.network,
            "games": account.games,
        }

    def _engine(self, status: DaemonStatus) -> Data | None:
        engine = self._daemon.services.engine
        if not engine or status.engine == "unused":
            return None
        stats = engine.stats()
        return {
            "state": status.engine,
            "device": engine.device,
            "gave_up_gpu": engine.gave_up_gpu,
            "capacity_used": status.capacity_used,
            "searches": engine.load().searches,
            "restarts": stats.restarts,
            "rollouts": stats.rollouts,
            "evaluations": stats.evaluations,
            "nodes": list(map(_node, status.cluster.nodes)) if status.cluster else [],
        }


def _node(node: NodeStatus) -> Data:
    return {
        "name": node.name,
        "state": node.state,
        "evaluators": node.evaluators,
        "processor": node.processor,
        "rates": {network: rates[MAX_SIZE] for network, rates in node.rates.items()},
        "round_trip": node.round_trip,
    }


def _severity(status: DaemonStatus) -> str:
    if status.why_unhealthy:
        return "bad"
    return "warn" if status.problems or status.why_unready or status.state != "running" else "good"
