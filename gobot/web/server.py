"""The port, the probes, and what every request passes through."""

import logging
import socket
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, closing

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from gobot.daemon.listening import listen_errors
from gobot.daemon.main import Daemon
from gobot.errors import InputError
from gobot.web import guard
from gobot.web.accounts import AccountRoutes
from gobot.web.files import Files
from gobot.web.limits import PageLimits
from gobot.web.past import PastRoutes
from gobot.web.reader import ArchiveReader
from gobot.web.running import RunningRoutes
from gobot.web.status import StatusRoutes

log = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 4096
PROBES = ("/metrics", "/healthz", "/readyz")  # a scraper or a load balancer may call us by any name


@asynccontextmanager
async def serve(
    port: socket.socket,
    daemon: Daemon,
    extra_routes: Iterable[web.RouteDef] = (),
    limits: PageLimits | None = None,
) -> AsyncIterator[str]:
    """Yield the page's address. Each request goes by the settings in force, so a reload reaches it."""
    limits = limits or PageLimits()
    async with AsyncExitStack() as stack:
        reader = stack.enter_context(closing(ArchiveReader(daemon.services.store, limits.read_timeout)))
        files, past = Files(), PastRoutes(daemon, reader, limits)
        app = web.Application(middlewares=[_checks(daemon)], client_max_size=MAX_REQUEST_BYTES)
        app.add_routes(_probes(daemon))
        for part in (
            files,
            StatusRoutes(daemon, files.digest),
            RunningRoutes(daemon, past, limits),
            past,
            AccountRoutes(daemon.registry, reader),
        ):
            app.add_routes(part.routes())
        app.add_routes(extra_routes)
        app.on_response_prepare.append(_add_headers)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        site = web.SockSite(runner, port)
        with listen_errors(daemon.services.settings.web):
            await site.start()
        log.info("serving the live page", extra={"url": f"{site.name}/"})
        log.info("serving metrics", extra={"url": f"{site.name}/metrics"})
        yield site.name


def _probes(daemon: Daemon) -> list[web.RouteDef]:
    def verdict(problem: str | None) -> web.Response:
        return web.Response(status=503 if problem else 200, text=f"{problem or 'ok'}\n")

    async def metrics(_: web.Request) -> web.Response:
        body = generate_latest(daemon.services.metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def health(_: web.Request) -> web.Response:
        return verdict(daemon.health.why_unhealthy())

    async def readiness(_: web.Request) -> web.Response:
        return verdict(daemon.health.why_unready())

    return list(map(web.get, PROBES, (metrics, health, readiness)))


def _checks(daemon: Daemon) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        settings, host = daemon.services.settings.web, request.headers.get(hdrs.HOST, "")
        reached_at = request.get_extra_info("sockname", [settings.host])[0]
        if request.path not in PROBES and not guard.allows_host(host, settings, reached_at):
            raise web.HTTPForbidden(text="this host name is not in web.allowed_hosts")
        only_reads = request.method in (hdrs.METH_GET, hdrs.METH_HEAD)
        if not (only_reads or guard.allows_origin(request.headers.get(hdrs.ORIGIN), host, settings)):
            raise web.HTTPForbidden(text="only gobot's own page may do this (web.allowed_hosts)")
        if isinstance(request.match_info.http_exception, web.HTTPNotFound):
            raise web.HTTPNotFound(text="There is no such page.")
        if not only_reads and request.content_type != "application/json":  # No other site's form sends that.
            raise web.HTTPUnsupportedMediaType(text="the body must be application/json")
        try:
            return await handler(request)
        except InputError as error:
            raise web.HTTPBadRequest(text=str(error)) from None

    return check


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(guard.HEADERS)
    response.headers.setdefault(hdrs.CACHE_CONTROL, "no-store")
