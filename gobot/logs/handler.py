"""A log handler that never waits for its reader."""

import logging
import os
import select
import threading
import time
from collections import deque

MOST_BYTES = 4 << 20  # that wait to be written
BLOCKED = 5.0  # seconds that one line has waited
LAST_CHANCE = 2.0  # seconds for what is waiting when the process ends


class NonBlockingHandler(logging.Handler):
    """A thread writes the lines. While it is held up they wait, up to a limit, and after that are counted.

    It writes to a bare descriptor: a thread that was stuck inside `sys.stderr` would hang the exit.
    """

    def __init__(self, descriptor: int) -> None:
        super().__init__()
        self.dropped = 0
        self._descriptor = descriptor
        self._lines: deque[tuple[float, bytes]] = deque()
        self._size = self._unreported = 0
        self._failure: str | None = None
        self._changed = threading.Condition()
        threading.Thread(target=self._run, name="log", daemon=True).start()

    @property
    def trouble(self) -> str | None:
        with self._changed:
            blocked = self._lines and time.monotonic() - self._lines[0][0] > BLOCKED
        return "the log is not being read" if blocked else self._failure

    def emit(self, record: logging.LogRecord) -> None:
        line = self._line(record)
        with self._changed:
            # After an overflow it takes nothing until it has emptied, so that there is only one gap.
            if self._lines and (self._unreported or self._size + len(line) > MOST_BYTES):
                self._lose()
            else:
                self._queue(line)

    def flush(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._lines, 0 if self.trouble else LAST_CHANCE)

    def _line(self, record: logging.LogRecord) -> bytes:
        try:
            text = self.format(record)
        except Exception as error:  # logging's own complaint would go straight to the stream, unmasked
            where = {"source": f"{record.pathname}:{record.lineno}", "cause": type(error).__name__}
            text = self.format(_warning("a log line could not be made", **where))
        return f"{text}\n".encode(errors="backslashreplace")

    def _queue(self, line: bytes) -> None:
        self._lines.append((time.monotonic(), line))
        self._size += len(line)
        self._changed.notify_all()

    def _lose(self) -> None:
        self.dropped += 1
        self._unreported += 1

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._lines)
                line = self._lines[0][1]
            self._failure = self._write(line)
            with self._changed:
                self._lines.popleft()
                self._size -= len(line)
                if self._failure:
                    self._lose()
                elif self._unreported and not self._lines:
                    self._queue(self._line(_warning("log lines were dropped", count=self._unreported)))
                    self._unreported = 0
                self._changed.notify_all()

    def _write(self, line: bytes) -> str | None:
        """Returns what went wrong."""
        while line:
            try:
                line = line[os.write(self._descriptor, line) :]
            except BlockingIOError:  # whoever shares the descriptor has made it non-blocking
                select.select([], [self._descriptor], [])
            except OSError as error:
                return f"the log cannot be written: {error.strerror}"
        return None


def _warning(event: str, **fields: object) -> logging.LogRecord:
    return logging.makeLogRecord({"msg": event, "levelno": logging.WARNING, "levelname": "WARNING", **fields})


def handler_in_use() -> NonBlockingHandler | None:
    return next(
        (handler for handler in logging.getLogger().handlers if isinstance(handler, NonBlockingHandler)), None
    )
