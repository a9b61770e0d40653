"""What a bot does over HTTP: answering challenges, and looking up whether a game was annulled."""

import asyncio
from http import HTTPStatus
from typing import Any

import aiohttp
from pydantic import SecretStr, ValidationError

from gobot.servers.backoff import Backoff, read_retry_after
from gobot.servers.ogs.timeouts import OgsTimeouts
from gobot.servers.ogs.transcript.entries import Recorder, discard
from gobot.servers.ogs.wire.frames import MAX_FRAME_BYTES
from gobot.servers.ogs.wire.payloads import GameRecord

ATTEMPTS = 4


class RestError(Exception):
    """A REST call failed. `status` is None unless the server refused it, when retrying would not help."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status


class Rest:
    """Accepting is sent as a form and declining as JSON, as the official bridge sends them."""

    def __init__(
        self,
        http: aiohttp.ClientSession,
        url: str,
        api_key: SecretStr,
        me: int,
        timeouts: OgsTimeouts,
        record: Recorder = discard,
    ) -> None:
        self._http = http
        self._url = url
        self._record = record
        self._credentials = {"apikey": api_key.get_secret_value(), "bot_id": me}
        self._timeouts = timeouts

    async def accept(self, challenge_id: str) -> None:
        await self._post(f"{challenge_id}/accept", data=self._credentials)

    async def decline(self, challenge_id: str, reason: dict[str, Any]) -> None:
        body = {**self._credentials, "delete": True}
        try:
            await self._post(challenge_id, json=body | reason)
        except RestError as error:
            if error.status != HTTPStatus.BAD_REQUEST or "rejection_details" not in reason:
                raise
            # The server may not know the rejection code, so send the message alone.
            await self._post(challenge_id, json=body | {"message": reason["message"]})

    async def is_annulled(self, game_id: int) -> bool | None:
        """Return whether the game is annulled.

        Return None if the site is down, has yet to note the game's end, or keeps the game private.
        """
        body, path = bytearray(), f"/api/v1/games/{game_id}"
        entry: dict[str, Any] = {"call": f"GET {path}"}
        try:
            async with self._http.get(self._url + path, allow_redirects=False) as response:
                entry["status"] = response.status
                response.raise_for_status()
                while len(body) <= MAX_FRAME_BYTES and (part := await response.content.readany()):
                    body += part
            record = GameRecord.model_validate_json(body)
            entry["reply"] = record.model_dump()
        except (aiohttp.ClientError, TimeoutError, ValidationError):
            return None
        finally:
            self._record("http", entry)
        return record.annulled if record.ended else None

    async def _post(self, path: str, **body: Any) -> None:
        """POST with retries, or raise RestError.

        No response body is read, so none can be too large or logged.
        """
        backoff, asked = Backoff(self._timeouts.retry, self._timeouts.longest_retry), 0.0
        path = f"/api/v1/me/challenges/{path}"
        for attempt in range(ATTEMPTS):
            if attempt:
                await asyncio.sleep(backoff.next(at_least=asked))
            try:
                # A redirect could carry the key to another host.
                async with self._http.post(self._url + path, allow_redirects=False, **body) as response:
                    status, is_page = response.status, response.content_type == "text/html"
                    asked = read_retry_after(response.headers, self._timeouts.request)
            except (aiohttp.ClientError, TimeoutError) as error:
                failure = str(error) or type(error).__name__
                self._record("http", {"call": f"POST {path}", "failure": failure})
                continue
            self._record("http", {"call": f"POST {path}", "status": status, "page": is_page})
            if HTTPStatus.OK <= status < HTTPStatus.MULTIPLE_CHOICES:
                if not is_page:
                    return
                failure = "a web page came in place of an answer"  # as from a proxy, or during maintenance
                continue
            failure = f"HTTP status {status}"
            if status != HTTPStatus.TOO_MANY_REQUESTS and status < HTTPStatus.INTERNAL_SERVER_ERROR:
                raise RestError(failure, status)
        raise RestError(failure)
