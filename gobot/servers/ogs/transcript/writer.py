"""Writing a transcript. Its failures are logged, and never reach a game."""

import json
import logging
import os
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, Self

from gobot import __version__
from gobot.errors import InputError
from gobot.servers.ogs.transcript.entries import (
    FORMAT,
    MAX_BYTES,
    MAX_HEADER_BYTES,
    VERSION,
    Kind,
    Recorder,
    check_header,
)
from gobot.servers.ogs.transcript.redaction import redact, redact_frame
from gobot.servers.ogs.transcript.unexpected import Unexpected
from gobot.settings.model import OgsAccount

log = logging.getLogger(__name__)


class Transcript:
    """A context manager that appends to a transcript, and at its end lists what was unexpected.

    Entering raises InputError if the file cannot be written, or exists and is not a transcript.
    """

    def __init__(self, path: Path, max_bytes: int = MAX_BYTES) -> None:
        self.unexpected = Unexpected()
        self._path, self._max_bytes = path, max_bytes
        self._keys: set[str] = set()
        self._began = time.monotonic()
        self._size = 0  # of the file, with the lines that wait for the thread, which it therefore bounds
        self._full = self._failed = False
        self._thread = ThreadPoolExecutor(1, "transcript")

    def __enter__(self) -> Self:
        try:
            self._file = open(self._path, "ab+", 0, opener=partial(os.open, mode=0o600))
        except OSError as error:
            raise InputError(f"cannot write {self._path}: {error.strerror}") from None
        try:
            self._prepare()
        except BaseException:
            self._file.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        counts = dict(sorted(self.unexpected.counts.items()))
        if not self._full or self._size > self._size_at_start:  # A full file does not grow at each restart.
            self._write(self._line("", "unexpected", counts))
        self._thread.shutdown()
        self._file.close()
        for finding, count in counts.items():
            log.warning("unexpected from the server", extra={"what": finding, "times": count})
        log.info("transcript closed", extra={"file": str(self._path), "unexpected": len(counts)})

    def recorder(self, account: OgsAccount) -> Recorder:
        """Return the recorder for an account. From now on its key is removed from every account's entries."""
        self._keys.add(account.api_key.get_secret_value())
        return partial(self._record, account.name)

    def _prepare(self) -> None:
        """Write the header of a new file, or check that of an old one and drop any line that a kill cut."""
        file = self._file
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise InputError(f"{self._path} is not a regular file")
        file.seek(0)
        if header := file.readline(MAX_HEADER_BYTES):
            check_header(header, self._path)
            file.truncate(len(header) + file.readall().rfind(b"\n") + 1)
        else:
            file.write(f"{json.dumps({'format': FORMAT, 'version': VERSION})}\n".encode())
        self._size = self._size_at_start = file.seek(0, os.SEEK_END)

    def _record(self, account: str, kind: Kind, data: Any = None) -> None:
        if kind in ("sent", "received"):
            try:
                data = redact_frame(json.loads(data), self._keys)
            except (ValueError, RecursionError):  # Secrets cannot be found in it, so none of it is kept.
                kind, data = "unreadable", {"length": len(data)}
        else:
            data = {"gobot": __version__} if kind == "started" else redact(data, self._keys)
        self.unexpected.check(kind, data)
        if self._full:
            return
        line = self._line(account, kind, data)
        if self._size + len(line) <= self._max_bytes:
            self._write(line)
            return
        self._full = True
        log.warning("the transcript is full, and keeps no more frames", extra={"file": str(self._path)})
        if self._size > self._size_at_start:
            self._write(self._line("", "full", None))

    def _line(self, account: str, kind: Kind, data: Any) -> bytes:
        seconds = round(time.monotonic() - self._began, 3)
        return f"{json.dumps({'time': seconds, 'account': account, 'kind': kind, 'data': data})}\n".encode()

    def _write(self, line: bytes) -> None:
        self._size += len(line)
        self._thread.submit(self._append, line)

    def _append(self, line: bytes) -> None:
        try:
            while line and not self._failed:
                line = line[self._file.write(line) :]
        except OSError as error:
            self._failed = True
            log.error("the transcript keeps no more frames", extra={"cause": error.strerror})
