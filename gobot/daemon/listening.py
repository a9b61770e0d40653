"""The port of `web.listen`."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

from gobot.errors import InputError
from gobot.settings.service import WebSettings


@contextmanager
def listen_errors(settings: WebSettings) -> Iterator[None]:
    """Turn a failure to bind or listen into an InputError that names the setting."""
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
        with listen_errors(settings):
            port.bind((settings.host, settings.port))
        yield port
