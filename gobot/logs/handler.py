"""A log handler that never waits for its reader."""

import logging
import os
import select
import threading
import time
from collections import deque


class NonBlockingHandler(logging.Handler):
    """Queues lines for a thread to write. Lines beyond the queue's limit are dropped and counted.

    It writes to a raw descriptor, because a thread that was blocked inside `sys.stderr` would hang the exit.
    """

    def __init__(
        self,
        descriptor: int,
        max_queued_bytes: int = 4 << 20,
        blocked_after: float = 5.0,
        flush_timeout: float = 2.0,
    ) -> None:
        """The log counts as blocked once a line has waited for `blocked_after` seconds."""
        super().__init__()
        self.dropped, self.flush_timeout = 0, flush_timeout
        self._descriptor, self._max_queued_bytes = descriptor, max_queued_bytes
        self._blocked_after = blocked_after
        self._lines: deque[tuple[float, bytes]] = deque()
        self._queued_bytes = self._unreported_drops = 0
        self._failure: str | None = None
        self._changed = threading.Condition()
        threading.Thread(target=self._run, name="log", daemon=True).start()

    @property
    def trouble(self) -> str | None:
        """Return why the log is not being written, or None if it is."""
        with self._changed:
            blocked = self._lines and time.monotonic() - self._lines[0][0] > self._blocked_after
        return "the log is not being read" if blocked else self._failure

    def emit(self, record: logging.LogRecord) -> None:
        line = self._encode(record)
        with self._changed:
            # After an overflow, lines are dropped until the queue is empty, so the log has only one gap.
            if self._lines and (
                self._unreported_drops or self._queued_bytes + len(line) > self._max_queued_bytes
            ):
                self._count_dropped()
            else:
                self._enqueue(line)

    def flush(self) -> None:
        """Wait up to `flush_timeout` for the queue to empty, unless the log is blocked or failing."""
        with self._changed:
            self._changed.wait_for(lambda: not self._lines, 0 if self.trouble else self.flush_timeout)

    def _encode(self, record: logging.LogRecord) -> bytes:
        try:
            text = self.format(record)
        except Exception as error:  # The logging module would report it on stderr, with secrets unmasked.
            where = {"source": f"{record.pathname}:{record.lineno}", "cause": type(error).__name__}
            text = self.format(_warning("a log line could not be made", **where))
        return f"{text}\n".encode(errors="backslashreplace")

    def _enqueue(self, line: bytes) -> None:
        self._lines.append((time.monotonic(), line))
        self._queued_bytes += len(line)
        self._changed.notify_all()

    def _count_dropped(self) -> None:
        self.dropped += 1
        self._unreported_drops += 1

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._lines)
                line = self._lines[0][1]
            self._failure = self._write(line)
            with self._changed:
                self._lines.popleft()
                self._queued_bytes -= len(line)
                if self._failure:
                    self._count_dropped()
                elif self._unreported_drops and not self._lines:
                    self._enqueue(
                        self._encode(_warning("log lines were dropped", count=self._unreported_drops))
                    )
                    self._unreported_drops = 0
                self._changed.notify_all()

    def _write(self, line: bytes) -> str | None:
        """Write the whole line, blocking if need be. Return None, or a message if the write failed."""
        while line:
            try:
                line = line[os.write(self._descriptor, line) :]
            except BlockingIOError:  # Another user of the descriptor has made it non-blocking.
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
