"""The daemon's HTTP server."""

import logging
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from gobot.daemon.metrics import Metrics
from gobot.errors import InputError
from gobot.settings.service import WebSettings

log = logging.getLogger(__name__)


@contextmanager
def _explained(settings: WebSettings) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot listen on {settings.listen} (web.listen): {cause}") from None


@contextmanager
def reserve_port(settings: WebSettings) -> Iterator[socket.socket]:
    """Bind without listening yet, so that a port in use is reported before the slow part of start-up."""
    with socket.socket(socket.AF_INET6 if ":" in settings.host else socket.AF_INET) as port:
        port.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        with _explained(settings):
            port.bind((settings.host, settings.port))
        yield port


@asynccontextmanager
async def serve(settings: WebSettings, port: socket.socket, metrics: Metrics) -> AsyncIterator[None]:
    async def report(_: web.Request) -> web.Response:
        return web.Response(
            body=generate_latest(metrics.registry), headers={"Content-Type": CONTENT_TYPE_LATEST}
        )

    app = web.Application()
    app.router.add_get("/metrics", report)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        site = web.SockSite(runner, port)
        with _explained(settings):
            await site.start()
        log.info("serving metrics", extra={"url": f"{site.name}/metrics"})
        yield
    finally:
        await runner.cleanup()
