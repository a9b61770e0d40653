"""Which requests the page answers. There is no login, so another site must get nothing through a browser."""

import ipaddress

from yarl import URL

from gobot.daemon.views import GameView
from gobot.records.rows import StoredGame, StoredOutcome
from gobot.settings.service import WebSettings

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _address(text: str) -> URL | None:
    """Return the URL, or None unless it is just a scheme, a host and perhaps a port."""
    try:
        url = URL(text)
        plain = url.scheme in ("http", "https") and url.host and url.port and url.origin() == url
    except ValueError:
        return None
    return url if plain else None


def _canonical(host: str) -> str:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.lower().removesuffix(".")
    address = getattr(address, "ipv4_mapped", None) or address
    return "localhost" if address.is_loopback else str(address)


def _is_among(url: URL, hosts: list[str]) -> bool:
    return _canonical(url.raw_host or "") in map(_canonical, hosts)


def allows_host(host: str, settings: WebSettings, reached_at: str) -> bool:
    """Return whether the page may be asked for by this name.

    Any site can point a name of its own at our address, and then read us as if we were that site.
    `host` is the request's Host header, and `reached_at` our end's address.
    """
    url = _address(f"http://{host}")
    return bool(url and _is_among(url, ["localhost", reached_at, settings.host, *settings.allowed_hosts]))


def allows_analysis(game: GameView, settings: WebSettings) -> bool:
    """Return whether a running game's analysis may be shown. An opponent could cheat with it."""
    return game.practice or settings.live_analysis


def allows_stored_analysis(game: StoredGame, settings: WebSettings) -> bool:
    """Return whether a past game's estimates may be shown. One whose end was never seen may still go on."""
    return game.practice or settings.live_analysis or game.result != StoredOutcome.UNKNOWN


def allows_origin(origin: str | None, host: str, settings: WebSettings) -> bool:
    """Return whether an action comes from our own page, or from no browser, since those name an origin."""
    if origin is None:
        return True
    if not (url := _address(origin)):
        return False
    # A proxy may put its upstream's name in Host. Another port of an allowed name may be anybody's.
    through_proxy = url.is_default_port() and _is_among(url, settings.allowed_hosts)
    return through_proxy or url == _address(f"{url.scheme}://{host}")
