"""Log lines: one event a line, with its fields, as text or JSON.

Code logs a fixed message and passes what varies as `extra`. A field may hold other people's text, so each
is cut short and escaped, and cannot forge a line or reach a terminal as a control sequence.
"""

import json
import logging
import math
import os
import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal, TypeAlias

from gobot.logs.context import LOG_FIELDS
from gobot.logs.handler import NonBlockingHandler, handler_in_use
from gobot.settings.service import LogFormat, LogSettings
from gobot.text import printable

MAX_FIELD_LENGTH = 500
STDERR = 2

Destination: TypeAlias = Literal["file", "terminal", "journal"]
_Value: TypeAlias = str | int | float | None

_STANDARD_ATTRIBUTES = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_NEEDS_NO_QUOTES = re.compile(r'[^\s"=\\]+')
_PRIORITIES = {"CRITICAL": 2, "ERROR": 3, "WARNING": 4, "INFO": 6, "DEBUG": 7}  # syslog priorities
_COLOURS = {"CRITICAL": 31, "ERROR": 31, "WARNING": 33, "DEBUG": 2}  # ANSI codes


class LineFormatter(logging.Formatter):
    """Formats a record as one line, and masks `secrets` anywhere in it, even in a server's reply."""

    def __init__(
        self, style: LogFormat, secrets: Collection[str] = (), destination: Destination = "file"
    ) -> None:
        super().__init__()
        self._json = style == "json"
        self._destination = destination
        # The longest is masked first, because one secret may contain another.
        self.secrets = sorted(filter(None, secrets), key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        time, level = moment.replace("+00:00", "Z"), record.levelname.lower()
        event = self._masked(record.getMessage())
        # Libraries such as Ray put private attributes on every record.
        extras = {
            name: value
            for name, value in vars(record).items()
            if name not in _STANDARD_ATTRIBUTES and name[0] != "_"
        }
        fields = {
            name: self._field_value(value)
            for name, value in {**LOG_FIELDS.get(), **extras}.items()
            if value is not None
        }
        if record.exc_info:
            fields["traceback"] = self._masked(self.formatException(record.exc_info))
        priority = f"<{_PRIORITIES.get(record.levelname, 6)}>" if self._destination == "journal" else ""
        if self._json:
            head = {"time": time, "level": level, "event": event}
            return priority + json.dumps(head | fields | head)
        pairs = (f"{name}={_quoted(str(value))}" for name, value in fields.items())
        text = printable(" ".join([event, *pairs]))
        if priority:  # The journal records the time and the level itself.
            return priority + text
        if self._destination == "terminal":
            colour = _COLOURS.get(record.levelname, 0)
            return f"\x1b[2m{time}\x1b[0m \x1b[{colour}m{level.upper():7} {text}\x1b[0m"
        return f"{time} {level.upper():7} {text}"

    def _field_value(self, value: object) -> _Value:
        """Return an integer or a finite float unchanged, and any other value as masked, truncated text."""
        if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
            return value
        text = self._masked(str(value))
        return text if len(text) <= MAX_FIELD_LENGTH else text[:MAX_FIELD_LENGTH] + "..."

    def _masked(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, "***")
        return text


def _quoted(text: str) -> str:
    return text if _NEEDS_NO_QUOTES.fullmatch(text) else json.dumps(text, ensure_ascii=False)


def _detect_destination() -> Destination:
    """Return where standard error leads. A terminal that takes no colours counts as a file.

    JOURNAL_STREAM is compared with the stream itself, because a child of a service inherits the variable even
    if its own stream leads elsewhere.
    """
    with suppress(OSError):
        stream = os.fstat(STDERR)
        if os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}":
            return "journal"
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM", "dumb") == "dumb"
    return "terminal" if os.isatty(STDERR) and not plain else "file"


def configure_logging(settings: LogSettings, secrets: Collection[str] = ()) -> None:
    """Send the log to standard error. Other libraries log only warnings and errors.

    When it is called again, the earlier secrets stay masked, because a running game may still use them.
    """
    if not (handler := handler_in_use()):
        handler = NonBlockingHandler(STDERR)
        logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    earlier = handler.formatter.secrets if isinstance(handler.formatter, LineFormatter) else ()
    handler.setFormatter(LineFormatter(settings.format, {*secrets, *earlier}, _detect_destination()))
    handler.setLevel(settings.level.upper())
    logging.getLogger("gobot").setLevel(settings.level.upper())
    logging.captureWarnings(True)


def log_trouble() -> str | None:
    """Return why the log is not being written, or None, for reports that do not go through the log."""
    handler = handler_in_use()
    return handler.trouble if handler else None
