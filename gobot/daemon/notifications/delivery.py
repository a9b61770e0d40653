"""Sending messages to one of `notify.urls`."""

import asyncio
import json
import logging
import math
import sys
from collections import deque
from contextlib import suppress
from pathlib import Path

log = logging.getLogger(__name__)

TITLE = "gobot"
MAX_LENGTH = 1800  # characters of a message; Discord takes 2,000
MAX_BACKLOG = 100  # texts, of which the oldest are dropped
MAX_RETRY = 3600  # seconds

_PROGRAM = Path(__file__).with_name("apprise_main.py")


async def send(url: str, body: str, seconds: float) -> bool:
    """Send a message, and return whether the service took it within `seconds`.

    The URL is a secret, so it is not on the child's command line, and what the child prints is dropped.
    """
    pipe, null = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    try:
        child = await asyncio.create_subprocess_exec(
            sys.executable, "-P", _PROGRAM, stdin=pipe, stdout=null, stderr=null, start_new_session=True
        )
    except OSError:
        return False
    try:
        with suppress(TimeoutError):
            request = json.dumps({"url": url, "title": TITLE, "body": body}).encode()
            await asyncio.wait_for(child.communicate(request), seconds)
        return child.returncode == 0
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()


class Channel:
    """The texts that wait for one URL. It sends a message at most every `gap` seconds."""

    def __init__(self, url: str, gap: float, timeout: float) -> None:
        self.url, self.service = url, url.partition(":")[0]
        self.is_failing = False
        self._gap = self._wait = gap
        self._timeout = timeout
        self._backlog: deque[str] = deque(maxlen=MAX_BACKLOG)
        self._next_send = -math.inf

    def add(self, text: str) -> None:
        self._backlog.append(text[:MAX_LENGTH])

    async def send_due(self, now: float) -> None:
        """Send the oldest texts as one message, if it is time. After a failure the wait doubles."""
        if not self._backlog or now < self._next_send:
            return
        texts: list[str] = []
        for text in self._backlog:
            if len("\n\n".join([*texts, text])) > MAX_LENGTH:
                break
            texts.append(text)
        self.is_failing = not await send(self.url, "\n\n".join(texts), self._timeout)
        self._wait = min(2 * self._wait, MAX_RETRY) if self.is_failing else self._gap
        self._next_send = now + self._wait
        if self.is_failing:
            log.warning(
                "could not send a notification", extra={"service": self.service, "retry_in": self._wait}
            )
            return
        log.info("notification sent", extra={"service": self.service})
        for _ in texts:
            self._backlog.popleft()
