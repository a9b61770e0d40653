"""Whether a finished game counts, which its gamedata does not say: that names a winner either way."""

import asyncio
import logging
from contextlib import suppress

from gobot.go.result import Ending, Forfeit, Result
from gobot.servers.ogs.timeouts import OgsTimeouts
from gobot.servers.ogs.wire.rest import Rest

log = logging.getLogger(__name__)

_ANNULLED = (Forfeit.ABANDONMENT, Forfeit.DISCONNECTION)  # the site annuls a bot's game that ends so


class Annulment:
    """Finds out whether one game is annulled. It lasts as long as the game, across sessions."""

    def __init__(self, game_id: int, timeouts: OgsTimeouts) -> None:
        self._game_id = game_id
        self._timeouts = timeouts
        self._annulled = False
        self._known = asyncio.Event()

    def set_flag(self, *, annulled: bool) -> None:
        self._annulled = annulled
        self._known.set()

    async def learn(self, result: Result, rest: Rest, *, notified_soon: bool) -> bool:
        """Return the flag from the `gameEnded` notification or the site's record, whichever has it first.

        If neither has it in time, the way in which the game ended decides.
        """
        if result.ending is Ending.CANCELLED:
            return True
        if not self._known.is_set():
            async with asyncio.TaskGroup() as tasks:
                polling = tasks.create_task(self._poll_rest(rest, at_once=not notified_soon))
                with suppress(TimeoutError):
                    async with asyncio.timeout(self._timeouts.annulment):
                        await self._known.wait()
                polling.cancel()
        if self._known.is_set():
            return self._annulled
        log.warning("the server has not said whether the game is annulled", extra={"result": str(result)})
        return result.forfeit in _ANNULLED

    async def _poll_rest(self, rest: Rest, *, at_once: bool) -> None:
        await asyncio.sleep(0 if at_once else self._timeouts.overdue)
        while (annulled := await rest.is_annulled(self._game_id)) is None:  # noqa: ASYNC110 (nothing says when)
            await asyncio.sleep(self._timeouts.overdue)
        self.set_flag(annulled=annulled)
