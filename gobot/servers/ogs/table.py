"""Following one game, across resynchronisations and lost links.

The server is the truth. Any doubt ends the `Sitting`: we leave the game, wait until whatever was in flight
has landed, and join again for fresh gamedata. A move carries no number, so one sent twice could be played
on a later turn; that wait is what makes it safe to move again in a position where we have moved before.
"""

import asyncio
import logging
from collections import Counter
from typing import Any

from gobot.errors import InputError
from gobot.servers.backoff import Backoff
from gobot.servers.events import Ending, Finished, Idle, Listener, Result
from gobot.servers.ogs.frames import MalformedError
from gobot.servers.ogs.link import Link
from gobot.servers.ogs.patience import Patience
from gobot.servers.ogs.sitting import Attempt, SilenceError, Sitting
from gobot.servers.ogs.state import DoubtError, GameState

log = logging.getLogger(__name__)

MAX_FRUITLESS_JOINS = 20  # of a game whose position we have never been able to read
MAX_ATTEMPTS = 3  # at one move in one position, before we conclude that the server will not have it


class Table:
    def __init__(self, game_id: int, tell: Listener, patience: Patience) -> None:
        self.sitting: Sitting | None = None  # None while we are away from the game
        self._id = game_id
        self._tell = tell
        self._patience = patience
        self._state: GameState | None = None  # as the last sitting left it
        self._failures: Counter[Attempt] = Counter()
        self._backoff = Backoff(patience.retry, patience.longest_retry)
        self._hearsay: Result | None = None  # the end, as told by other means than gamedata

    @property
    def speed(self) -> str | None:
        state = (self.sitting and self.sitting.state) or self._state
        return state.speed if state else None

    @property
    def _moves_played(self) -> int:
        return len(self._state.game.moves) if self._state else 0

    def hear_of_end(self, result: Result | None = None) -> None:
        """The final gamedata may still come, before or after such news, and is the better witness."""
        self._hearsay = result or self._hearsay or Result(Ending.OTHER)
        if self.sitting:
            self.sitting.expect_result()

    def deliver(self, event: str, data: Any) -> None:
        if self.sitting:
            self.sitting.deliver(event, data)

    async def follow(self, link: Link, me: int) -> Finished:
        """Follow the game to its end. When the link is lost, cancel this and call it with the next."""
        fruitless = 0
        while True:
            rejoined_after_end = self._hearsay is not None
            refused = [attempt for attempt, count in self._failures.items() if count >= MAX_ATTEMPTS]
            result = await self._sit(Sitting(self._id, link, me, self._tell, self._patience, refused))
            link.send("game/disconnect", {"game_id": self._id})
            fruitless = 0 if self._state else fruitless + 1
            if result is None and rejoined_after_end:
                result = self._hearsay
            if result or fruitless == MAX_FRUITLESS_JOINS:
                return Finished(str(self._id), self._state.record(result) if self._state and result else None)
            await asyncio.gather(link.round_trip(), asyncio.sleep(self._backoff.next()))

    async def _sit(self, sitting: Sitting) -> Result | None:
        self.sitting, moves_before = sitting, self._moves_played
        if self._hearsay:
            sitting.expect_result()
        try:
            return await sitting.run()
        except SilenceError as silence:
            log.debug("resynchronising", extra={"cause": str(silence)})
            self._backoff.reset()
        except (DoubtError, MalformedError, InputError) as doubt:
            log.warning("resynchronising", extra={"cause": str(doubt)})
            if sitting.unechoed:
                self._failures[sitting.unechoed] += 1
        except Exception:
            log.exception("resynchronising after a bug")
        finally:
            self.sitting, self._state = None, sitting.state or self._state
            self._tell(Idle(str(self._id)))
        if self._moves_played > moves_before:  # so this is a new trouble, and not the last one again
            self._backoff.reset()
        return None
