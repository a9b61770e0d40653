"""The challenges of one account: passing each on once, and carrying the answer back."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

from gobot.servers.events import Challenge
from gobot.servers.ogs.lobby.terms import read_challenge
from gobot.servers.ogs.wire.frames import MalformedFrameError
from gobot.servers.ogs.wire.link import OgsLink
from gobot.servers.ogs.wire.payloads import ChallengeData, Notification, parse
from gobot.servers.ogs.wire.rest import Rest, RestError

log = logging.getLogger(__name__)

MAX_REMEMBERED = 1000  # challenges, of which the server may tell us again
MAX_WAITING = 1000  # beyond these a challenge stays with the server, until the next login
PACE = 0.01  # seconds between challenges, so that a burst of them does not hold up the games


class OgsLobby:
    rest: Rest  # from the first login on
    _link: OgsLink

    def __init__(self) -> None:
        self._waiting: asyncio.Queue[tuple[Notification, Any]] = asyncio.Queue()
        self._notifications: dict[str, str] = {}  # of the challenges that we have passed on, by challenge

    def open(self, link: OgsLink, rest: Rest) -> None:
        """Switch to a new link. The queue is emptied, since the server sends its challenges again."""
        self._link, self.rest, self._waiting = link, rest, asyncio.Queue()

    def receive(self, notification: Notification, data: Any) -> None:
        if self._waiting.qsize() < MAX_WAITING:
            self._waiting.put_nowait((notification, data))

    async def pass_on(self, emit: Callable[[Challenge], None]) -> None:
        """Emit each new challenge once, and decline those that cannot be read. Run until cancelled."""
        async with asyncio.TaskGroup() as tasks:
            while True:
                notification, data = await self._waiting.get()
                if (challenge_id := str(notification.challenge_id)) in self._notifications:
                    continue
                self._notifications[challenge_id] = notification.id
                if len(self._notifications) > MAX_REMEMBERED:
                    del self._notifications[next(iter(self._notifications))]
                try:
                    challenge = read_challenge(parse(ChallengeData, data), self._link.lag)
                except MalformedFrameError as error:
                    log.warning("unreadable challenge declined", extra={"cause": str(error)})
                    tasks.create_task(
                        self.decline(challenge_id, {"message": "I cannot read these settings."})
                    )
                else:
                    emit(challenge)
                await asyncio.sleep(PACE)

    async def decline(self, challenge_id: str, reason: dict[str, Any]) -> None:
        try:
            await self.rest.decline(challenge_id, reason)
        except RestError as error:
            log.warning("could not decline a challenge", extra={"cause": str(error)})
            if error.status is None:  # an outage: answer it afresh when it comes again
                self._notifications.pop(challenge_id, None)
            elif notification_id := self._notifications.get(challenge_id):
                # Left alone, the notification of a challenge that is gone comes back at every login.
                self._link.send("notification/delete", {"notification_id": notification_id})
