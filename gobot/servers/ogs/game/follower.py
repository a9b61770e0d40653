"""Following one game, across resynchronisations and lost links.

The server is the truth. Any doubt ends the `Sitting`: we wait until whatever was in flight has landed, and
join again for fresh gamedata. A move carries no number, so one sent twice could be played on a later turn;
that wait is what makes it safe to move again in a position where we have moved before.

We do not leave the game meanwhile, since `game/disconnect` shows the opponent a countdown to our forfeit.
"""

import asyncio
import logging
from typing import Any

from gobot.errors import InputError
from gobot.servers.backoff import Backoff
from gobot.servers.events import Challenge, Ending, Finished, Idle, Listener, Result, Sight
from gobot.servers.ogs.game.annulment import Annulment
from gobot.servers.ogs.game.chat import Transcript
from gobot.servers.ogs.game.conduct import Conduct
from gobot.servers.ogs.game.session import Seat, Sitting
from gobot.servers.ogs.game.state import DoubtError, GameState
from gobot.servers.ogs.timeouts import Patience
from gobot.servers.ogs.wire.frames import MalformedError
from gobot.servers.ogs.wire.link import Link
from gobot.servers.ogs.wire.payloads import Chat, parse
from gobot.servers.ogs.wire.rest import Rest

log = logging.getLogger(__name__)

MAX_FRUITLESS_JOINS = 20  # of a game whose position we have never been able to read
MAX_RECALLS = 5  # the same, for a game that the server may never have had
MAX_UNPLAYABLE = 3  # of those, with gamedata that is sound but that we cannot play
MAX_JOINS_AFTER_END = 3  # for the final gamedata, before we make do with other news of the result
MAX_SLOWNESS = 16
SHOWN_CHAT = 50  # lines


class Table:
    def __init__(
        self, game_id: int, tell: Listener, patience: Patience, conduct: Conduct, *, recalled: bool
    ) -> None:
        """A `recalled` game is one that we remember and the server has not named, so it is probably over."""
        self.id, self.recalled = game_id, recalled
        self.annulment = Annulment(game_id, patience)
        self.held: list[Challenge] = []  # those that wait for this game to make room
        self.follower: asyncio.Task[None] | None = None
        self.sitting: Sitting | None = None  # None while we are away from the game
        self._seat = Seat(game_id, tell, patience, conduct)
        self._chat = Transcript()
        self._result: Result | None = None
        self._outcome = ""
        self._state: GameState | None = None  # as the last sitting left it
        self._backoff = Backoff(patience.retry, patience.longest_retry)
        self._hearsay: Result | None = None  # the end, as told by other means than gamedata
        self._unplayable = 0
        self._overdue = False  # whether the last sitting ended without gamedata
        self._slowness = 1  # a factor on the wait for gamedata

    @property
    def state(self) -> GameState | None:
        return (self.sitting and self.sitting.state) or self._state

    @property
    def closing(self) -> bool:
        """Whether the game is over, and only its record is still being completed."""
        return self._result is not None

    @property
    def _moves_played(self) -> int:
        return len(self._state.game.moves) if self._state else 0

    def sight(self, now: float) -> Sight | None:
        return self.state.sight(now, self._chat.lines[-SHOWN_CHAT:]) if self.state else None

    def hear_of_end(self, result: Result | None = None) -> None:
        """The final gamedata may still come, before or after such news, and is the better witness."""
        self._hearsay = result or self._hearsay or Result(Ending.OTHER)
        if self.sitting:
            self.sitting.expect_result()

    def deliver(self, event: str, data: Any) -> None:
        if event == "chat":  # it follows the gamedata, the final one too
            try:
                self._chat.add(parse(Chat, data))
            except MalformedError as error:
                log.warning("malformed message", extra={"cause": str(error)})
        elif self.sitting:
            self.sitting.deliver(event, data)
        elif event == "gamedata" and self._overdue:  # not lost, then, but slower than our patience
            self._overdue, self._slowness = False, min(2 * self._slowness, MAX_SLOWNESS)

    async def follow(self, link: Link, rest: Rest, me: int) -> Finished:
        """Follow the game to its end. When the link is lost, cancel this and call it with the next."""
        if self._result is None:
            self._result = await self._await_result(link, me)
        record, state, result = None, self._state, self._result
        if state and result:
            annulled = await self.annulment.learn(
                result, self._outcome, rest, notified_soon=not self.recalled
            )
            await link.catch_up()  # for the last of the chat
            record = state.record(result, self._chat.lines, annulled=annulled)
        self._leave(link)
        return Finished(str(self.id), record)

    async def _await_result(self, link: Link, me: int) -> Result | None:
        """None if we give up on a game that we cannot read."""
        seat, fruitless, after_end, joined = self._seat, 0, 0, False
        seat.conduct.forget_absence()  # we may have missed the opponent's return
        while True:
            after_end += self._hearsay is not None
            sitting = Sitting(seat, link, me)
            result = await self._sit(sitting, self._slowness * self._affordable(seat.patience.answer, link))
            fruitless = 0 if sitting.state else fruitless + 1
            if result is None and after_end == MAX_JOINS_AFTER_END:
                result = self._hearsay
            state = self._state
            most = MAX_RECALLS if self.recalled else MAX_FRUITLESS_JOINS
            hopeless = not state and (fruitless == most or self._unplayable == MAX_UNPLAYABLE)
            if state and result and not self.recalled:
                sitting.send(seat.conduct.take_leave(state, result))
            elif hopeless and not self.recalled:  # unrated, and the opponent need not wait for our clock
                sitting.send([("game/cancel", {})])
            if result or hopeless:
                self._outcome = sitting.outcome
                return result
            self._overdue = not sitting.answered
            pause = self._affordable(self._backoff.next(), link)
            await asyncio.gather(link.catch_up(), asyncio.sleep(pause))
            if joined and self._overdue:  # the server may ignore a socket that joins twice
                self._leave(link)  # the next sitting joins in the same instant
            joined = True

    def _leave(self, link: Link) -> None:
        link.send("game/disconnect", {"game_id": self.id})

    def _affordable(self, seconds: float, link: Link) -> float:
        least, state = self._seat.patience.retry, self._state
        return state.affordable(seconds, least, link.server_time()) if state else seconds

    async def _sit(self, sitting: Sitting, gamedata_wait: float) -> Result | None:
        self.sitting, moves_before = sitting, self._moves_played
        if self._hearsay:
            sitting.expect_result()
        try:
            return await sitting.run(gamedata_wait)
        except (DoubtError, MalformedError, InputError) as doubt:
            log.warning("resynchronising", extra={"cause": str(doubt)})
            self._unplayable += isinstance(doubt, InputError)
            if sitting.unechoed:
                self._seat.failures[sitting.unechoed] += 1
        except Exception:
            log.exception("resynchronising after a bug")
        finally:
            self.sitting, self._state = None, sitting.state or self._state
            self._seat.tell(Idle(str(self._seat.game_id)))
        if self._moves_played > moves_before:  # so this is a new trouble, and not the last one again
            self._backoff.reset()
        return None
