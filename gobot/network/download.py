"""Downloading a file over HTTP, going on from where an earlier attempt stopped."""

import fcntl
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Self, TypeAlias

import aiohttp
from yarl import URL

from gobot.errors import InputError
from gobot.paths import write_atomically

READ_TIMEOUT = 60.0  # seconds without a byte, after which a connection is given up
MAX_ATTEMPTS = 20  # in one command, and each but the last must have got further

Progress: TypeAlias = Callable[[int, int | None], None]  # the bytes so far, and in all if the server says


class Download:
    """A partial file, locked against other processes while this context is open.

    On leaving, the file is deleted unless it has been moved away or a later download can go on from it.
    Errors name the host alone, since an address can hold a secret.
    """

    def __init__(self, url: URL, path: Path, sha256: str | None, max_bytes: int) -> None:
        self._url, self._path, self._sha256, self._max_bytes = url, path, sha256, max_bytes
        self._source_path = path.with_name(f"{path.name}~source")
        self._source: bytes | None = None  # which version of which file the partial one is the start of

    def __enter__(self) -> Self:
        # Root may be writing in the daemon's folder, so a link there is not followed.
        flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW
        self._file = os.fdopen(os.open(self._path, flags, 0o666), "a+b")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._file.close()
            raise InputError("another command is fetching a network of this name") from None
        self._source = self._source_path.read_bytes() if self._source_path.is_file() else None
        return self

    def __exit__(self, *_: object) -> None:
        with self._file:
            if not self._resumable_bytes():
                self._source_path.unlink(missing_ok=True)
                self._path.unlink(missing_ok=True)

    def _resumable_bytes(self) -> int:
        return self._file.tell() if self._source else 0

    async def complete(self, progress: Progress) -> None:
        """Download the rest of the file, and check its checksum. Raise InputError on failure."""
        timeout = aiohttp.ClientTimeout(connect=READ_TIMEOUT, sock_read=READ_TIMEOUT)
        async with aiohttp.ClientSession(timeout=timeout, trust_env=True, auto_decompress=False) as session:
            for attempt in range(1, MAX_ATTEMPTS + 1):
                before = self._resumable_bytes()
                try:
                    if not await self._request(session, progress):
                        self._source = None
                        await self._request(session, progress)
                    break
                except aiohttp.ClientConnectorError as error:
                    raise InputError(f"cannot reach {error.host}: {error.os_error}") from None
                except (aiohttp.ClientError, TimeoutError) as error:
                    if self._resumable_bytes() <= before or attempt == MAX_ATTEMPTS:
                        fault = f"the download from {self._url.host} broke off ({type(error).__name__})"
                        advice = "; the same command will resume it" if self._resumable_bytes() else ""
                        raise InputError(fault + advice) from None
        self._source = None  # If the whole file proves bad, there is nothing to go on from.
        self._file.seek(0)
        os.fsync(self._file.fileno())
        found = hashlib.file_digest(self._file, "sha256").hexdigest()
        if self._sha256 and found != self._sha256:
            raise InputError(f"the file's SHA-256 is {found}, not {self._sha256}")

    def _source_of(self, response: aiohttp.ClientResponse) -> bytes | None:
        """Return a digest that changes if the file does, or None if a change could not be noticed."""
        version = response.headers.get("ETag") or response.headers.get("Last-Modified") or self._sha256
        return hashlib.sha256(ascii((str(self._url), version)).encode()).digest() if version else None

    async def _request(self, session: aiohttp.ClientSession, progress: Progress) -> bool:
        """Ask for the rest. Return False, having written nothing, if the answer is not the rest."""
        # The last byte is asked for again, so that the range exists even if the file is already whole.
        start = max(self._resumable_bytes() - 1, 0)
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
        async with session.get(self._url, headers=headers) as response:
            source = self._source_of(response)
            if start and response.status in (206, 416):
                continues = response.headers.get("Content-Range", "").startswith(f"bytes {start}-")
                if not continues or source != self._source:
                    return False
            elif response.status != 200:
                raise InputError(f"{self._url.host} answered with HTTP status {response.status}")
            elif response.content_type == "text/html":
                raise InputError(f"{self._url.host} sent a web page, and not a network's own file")
            else:
                start = 0
            self._file.seek(self._file.truncate(start))
            write_atomically(self._source_path, source or b"")
            self._source = source
            total = None if response.content_length is None else start + response.content_length
            async for chunk in response.content.iter_any():
                if max(self._file.tell() + len(chunk), total or 0) > self._max_bytes:
                    self._source = None
                    raise InputError(f"the file is larger than {self._max_bytes:,} bytes")
                self._file.write(chunk)
                progress(self._file.tell(), total)
        return True
