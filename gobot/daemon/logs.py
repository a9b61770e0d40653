"""Log lines: one event a line, with its fields, as text or JSON.

Code logs a fixed message and passes what varies as `extra`. A field may hold other people's text, so each
is cut short and escaped, and cannot forge a line or reach a terminal as a control sequence.
"""

import json
import logging
import math
import re
from collections.abc import Collection
from datetime import UTC, datetime
from typing import TypeAlias

from gobot.servers.context import LOG_FIELDS
from gobot.settings.service import LogFormat, LogSettings

MAX_FIELD_LENGTH = 500

_Value: TypeAlias = str | int | float | None

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_BARE = re.compile(r'[^\s"=\\]+')


class LineFormatter(logging.Formatter):
    """Masks `secrets` wherever they turn up, even in what a server sends back."""

    def __init__(self, style: LogFormat, secrets: Collection[str] = ()) -> None:
        super().__init__()
        self._json = style == "json"
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        time, level = moment.replace("+00:00", "Z"), record.levelname.lower()
        event = self._masked(record.getMessage())
        # Libraries such as Ray put private attributes on every record.
        extras = {
            name: value for name, value in vars(record).items() if name not in _STANDARD and name[0] != "_"
        }
        fields = {
            name: self._plain(value)
            for name, value in {**LOG_FIELDS.get(), **extras}.items()
            if value is not None
        }
        if record.exc_info:
            fields["traceback"] = self._masked(self.formatException(record.exc_info))
        if self._json:
            head = {"time": time, "level": level, "event": event}
            return json.dumps(head | fields | head)
        pairs = (f"{name}={_quoted(str(value))}" for name, value in fields.items())
        return _printable(" ".join([time, f"{level.upper():7}", event, *pairs]))

    def _plain(self, value: object) -> _Value:
        if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
            return value
        text = self._masked(str(value))
        return text if len(text) <= MAX_FIELD_LENGTH else text[:MAX_FIELD_LENGTH] + "..."

    def _masked(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text


def _quoted(text: str) -> str:
    return text if _BARE.fullmatch(text) else json.dumps(text, ensure_ascii=False)


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def configure_logging(settings: LogSettings, secrets: Collection[str] = ()) -> None:
    """Log to standard error. Libraries are heard only when they warn."""
    handler = logging.StreamHandler()
    handler.setFormatter(LineFormatter(settings.format, secrets))
    handler.setLevel(settings.level.upper())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("gobot").setLevel(settings.level.upper())
    logging.captureWarnings(True)
