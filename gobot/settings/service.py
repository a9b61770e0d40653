"""The settings of the daemon as a service: how it stops, what it serves and how it logs."""

# ruff: noqa: RUF012 (pydantic copies a default, but ruff cannot see that a Section is a model)

import re
from typing import Annotated, Literal, TypeAlias

from pydantic import AfterValidator, BeforeValidator

from gobot.settings import values
from gobot.settings.fields import LISTED, Section, shown, within, word

LogLevel: TypeAlias = Literal["debug", "info", "warning", "error"]
LogFormat: TypeAlias = Literal["text", "json"]


def _address(value: object) -> str:
    host, port = values.read_address(value)
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def read_host(text: str) -> str:
    host = text.strip().lower()
    if not re.fullmatch(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*\.?|[0-9a-f.]*:[0-9a-f]*:[0-9a-f:.]*", host):
        raise ValueError("must be a host's name or address, without a port")
    return host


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


class LogSettings(Section):
    level: Annotated[LogLevel, word(LogLevel, warn="warning")] = "info"
    format: Annotated[LogFormat, word(LogFormat)] = "text"
