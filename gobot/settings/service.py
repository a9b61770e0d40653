"""The daemon as a service: how it stops, what it serves, how it logs and whom it notifies."""

# ruff: noqa: RUF012 (pydantic copies a default, but ruff cannot see that a Section is a model)

import logging
import re
from typing import Annotated, Literal, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from gobot.settings import values
from gobot.settings.fields import LISTED, Section, shown, within, word

LogLevel: TypeAlias = Literal["debug", "info", "warning", "error"]
LogFormat: TypeAlias = Literal["text", "json"]

MAX_NOTIFY_URLS = 8


def _address(value: object) -> str:
    host, port = values.read_address(value)
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def read_host(text: str) -> str:
    host = text.strip().lower()
    if not re.fullmatch(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*\.?|[0-9a-f.]*:[0-9a-f]*:[0-9a-f:.]*", host):
        raise ValueError("must be a host's name or address, without a port")
    return host


def _split_urls(value: object) -> object:
    """Split text at white space only, since a URL may have commas. Return other values unchanged."""
    return [word.rstrip(",") for word in value.split()] if isinstance(value, str) else value


def _notification_url(secret: SecretStr) -> SecretStr:
    """Return the URL if Apprise can use it, or raise ValueError. Nothing is sent."""
    from apprise import Apprise  # It is slow to import, and most settings do not need it.

    logging.getLogger("apprise").disabled = True  # Its complaints quote the URL.
    if not Apprise.instantiate(url := secret.get_secret_value().strip()):
        raise ValueError("must be a URL that Apprise can use, such as discord://ID/TOKEN or ntfy://TOPIC")
    return SecretStr(url)


class ServiceSettings(Section):
    drain_time: Annotated[
        float, within(values.read_duration, 0, 86_400, values.write_duration), shown(values.write_duration)
    ] = 1800.0


class WebSettings(Section):
    listen: Annotated[str, BeforeValidator(_address)] = "127.0.0.1:8390"
    allowed_hosts: Annotated[list[Annotated[str, AfterValidator(read_host)]], LISTED] = []
    live_analysis: bool = False

    @property
    def host(self) -> str:
        return values.read_address(self.listen)[0]

    @property
    def port(self) -> int:
        return values.read_address(self.listen)[1]


class NotifySettings(Section):
    urls: Annotated[
        list[Annotated[SecretStr, AfterValidator(_notification_url)]],
        Field(max_length=MAX_NOTIFY_URLS),
        BeforeValidator(_split_urls),
    ] = []


class LogSettings(Section):
    level: Annotated[LogLevel, word(LogLevel, warn="warning")] = "info"
    format: Annotated[LogFormat, word(LogFormat)] = "text"
