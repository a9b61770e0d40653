"""Answering challenges, the one thing that a bot does over HTTP."""

import asyncio
from http import HTTPStatus
from typing import Any

import aiohttp
from pydantic import SecretStr

from gobot.servers.backoff import Backoff
from gobot.servers.ogs.patience import Patience

ATTEMPTS = 3


class RestError(Exception):
    pass


class Rest:
    """Accepting is sent as a form and declining as JSON, as the official bridge sends them."""

    def __init__(
        self, http: aiohttp.ClientSession, url: str, api_key: SecretStr, me: int, patience: Patience
    ) -> None:
        self._http = http
        self._url = f"{url}/api/v1/me/challenges"
        self._credentials = {"apikey": api_key.get_secret_value(), "bot_id": me}
        self._patience = patience

    async def accept(self, challenge_id: str) -> None:
        await self._post(f"{challenge_id}/accept", data=self._credentials)

    async def decline(self, challenge_id: str, reason: dict[str, Any]) -> None:
        await self._post(challenge_id, json={**self._credentials, "delete": True, **reason})

    async def _post(self, path: str, **body: Any) -> None:
        backoff = Backoff(self._patience.retry, self._patience.longest_retry)
        for attempt in range(ATTEMPTS):
            if attempt:
                await asyncio.sleep(backoff.next())
            try:
                # A redirect could carry the key to another host.
                async with self._http.post(f"{self._url}/{path}", allow_redirects=False, **body) as response:
                    status = response.status
            except (aiohttp.ClientError, TimeoutError) as error:
                failure = str(error) or type(error).__name__
                continue
            if HTTPStatus.OK <= status < HTTPStatus.MULTIPLE_CHOICES:
                return
            failure = f"HTTP status {status}"
            if status != HTTPStatus.TOO_MANY_REQUESTS and status < HTTPStatus.INTERNAL_SERVER_ERROR:
                break
        raise RestError(failure)
