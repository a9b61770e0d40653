"""Following one game, across resynchronisations and lost links.

The server's state is authoritative. Any sign that ours differs ends the `GameSession`: we wait until nothing
is in flight, and join again for fresh gamedata. A move carries no number, so one sent twice could be played
on a later turn; that wait makes it safe to move again in a position where we have moved before. We do not
leave the game meanwhile, since `game/disconnect` shows the opponent a countdown to our forfeit.
"""

import asyncio
import logging
from typing import Any

from gobot.errors import InputError
from gobot.go.result import Ending, Result
from gobot.servers.backoff import Backoff
from gobot.servers.events import Challenge, Finished, GameSnapshot, Idle, Listener
from gobot.servers.ogs.game.annulment import Annulment
from gobot.servers.ogs.game.chat import ChatLog
from gobot.servers.ogs.game.conduct import ConductPolicy
from gobot.servers.ogs.game.session import GameMemory, GameSession
from gobot.servers.ogs.game.state import GameState, ResyncNeededError
from gobot.servers.ogs.timeouts import OgsTimeouts
from gobot.servers.ogs.transcript.entries import Recorder
from gobot.servers.ogs.wire.frames import MalformedFrameError
from gobot.servers.ogs.wire.link import OgsLink
from gobot.servers.ogs.wire.payloads import Chat, parse
from gobot.servers.ogs.wire.rest import Rest

log = logging.getLogger(__name__)

MAX_FAILED_JOINS = 20  # of a game whose position we have never been able to read
MAX_RECALLS = 5  # the same, for a game that the server may never have had
MAX_UNPLAYABLE = 3  # of those, with valid gamedata that we cannot play
MAX_JOINS_AFTER_END = 3  # for the final gamedata, before we make do with other news of the result
MAX_WAIT_FACTOR = 16
SHOWN_CHAT = 50  # lines


class GameFollower:
    def __init__(
        self,
        game_id: int,
        emit: Listener,
        timeouts: OgsTimeouts,
        conduct: ConductPolicy,
        record: Recorder,
        *,
        recalled: bool,
    ) -> None:
        """A `recalled` game is one that we remember and the server has not named, so it is probably over."""
        self.id, self.recalled = game_id, recalled
        self.annulment = Annulment(game_id, timeouts)
        self.deferred_challenges: list[Challenge] = []  # until this game has finished
        self.task: asyncio.Task[None] | None = None
        self.session: GameSession | None = None  # None while we are away from the game
        self._memory = GameMemory(game_id, emit, timeouts, conduct, record)
        self._chat = ChatLog()
        self._result: Result | None = None
        self._state: GameState | None = None  # as the last session left it
        self._backoff = Backoff(timeouts.retry, timeouts.longest_retry)
        self._reported_result: Result | None = None  # the end, as told by other means than gamedata
        self._unplayable = 0
        self._overdue = False  # whether the last session ended without gamedata
        self._wait_factor = 1  # a factor on the wait for gamedata

    @property
    def state(self) -> GameState | None:
        return (self.session and self.session.state) or self._state

    @property
    def closing(self) -> bool:
        """Whether the game is over, and only its record is still being completed."""
        return self._result is not None

    @property
    def _moves_played(self) -> int:
        return len(self._state.game.moves) if self._state else 0

    def game_snapshot(self, now: float) -> GameSnapshot | None:
        return self.state.game_snapshot(now, self._chat.lines[-SHOWN_CHAT:]) if self.state else None

    def note_game_ended(self, result: Result | None = None) -> None:
        """Note news of the game's end.

        The final gamedata may come before or after it, and takes precedence.
        """
        self._reported_result = result or self._reported_result or Result(Ending.OTHER)
        if self.session:
            self.session.expect_result()

    def deliver(self, event: str, data: Any) -> None:
        if event == "chat":  # it follows the gamedata, the final one too
            try:
                self._chat.add(parse(Chat, data))
            except MalformedFrameError as error:
                log.warning("malformed message", extra={"cause": str(error)})
        elif self.session:
            self.session.deliver(event, data)
        elif event == "gamedata" and self._overdue:  # It was late, not lost, so wait longer.
            self._overdue, self._wait_factor = False, min(2 * self._wait_factor, MAX_WAIT_FACTOR)

    async def follow(self, link: OgsLink, rest: Rest, me: int) -> Finished:
        """Follow the game to its end, and return its last event.

        When the link is lost, cancel this and call it again with the next link.
        """
        if self._result is None:
            self._result = await self._await_result(link, me)
        record, state, result = None, self._state, self._result
        if state and result:
            annulled = await self.annulment.learn(result, rest, notified_soon=not self.recalled)
            await link.catch_up()  # for the last of the chat
            record = state.record(result, self._chat.lines, annulled=annulled)
        self._leave(link)
        return Finished(str(self.id), record)

    async def _await_result(self, link: OgsLink, me: int) -> Result | None:
        """Run sessions until there is a result, and return it.

        Return None on giving up an unreadable game.
        """
        memory, failed_joins, after_end, joined = self._memory, 0, 0, False
        memory.conduct.forget_absence()  # we may have missed the opponent's return
        while True:
            after_end += self._reported_result is not None
            session = GameSession(memory, link, me)
            result = await self._run_session(
                session, self._wait_factor * self._limit_wait(memory.timeouts.answer, link)
            )
            failed_joins = 0 if session.state else failed_joins + 1
            if result is None and after_end == MAX_JOINS_AFTER_END:
                result = self._reported_result
            state = self._state
            most = MAX_RECALLS if self.recalled else MAX_FAILED_JOINS
            giving_up = not state and (failed_joins == most or self._unplayable == MAX_UNPLAYABLE)
            if state and result and not self.recalled:
                session.send(memory.conduct.farewell(state, result))
            elif giving_up and not self.recalled:  # unrated, and the opponent need not wait for our clock
                session.send([("game/cancel", {})])
            if result or giving_up:
                return result
            self._overdue = not session.answered
            pause = self._limit_wait(self._backoff.next(), link)
            await asyncio.gather(link.catch_up(), asyncio.sleep(pause))
            if joined and self._overdue:  # the server may ignore a socket that joins twice
                self._leave(link)  # the next session joins in the same instant
            joined = True

    def _leave(self, link: OgsLink) -> None:
        link.send("game/disconnect", {"game_id": self.id})

    def _limit_wait(self, seconds: float, link: OgsLink) -> float:
        least, state = self._memory.timeouts.retry, self._state
        return state.limit_wait(seconds, least, link.server_time()) if state else seconds

    async def _run_session(self, session: GameSession, gamedata_wait: float) -> Result | None:
        """Run one session. Return the game's result, or None if a resynchronisation is needed."""
        self.session, moves_before = session, self._moves_played
        if self._reported_result:
            session.expect_result()
        try:
            return await session.run(gamedata_wait)
        except (ResyncNeededError, MalformedFrameError, InputError) as error:
            log.warning("resynchronising", extra={"cause": str(error)})
            self._unplayable += isinstance(error, InputError)
            if session.unechoed:
                self._memory.failures[session.unechoed] += 1
        except Exception:
            log.exception("resynchronising after a bug")
        finally:
            self.session, self._state = None, session.state or self._state
            self._memory.emit(Idle(str(self._memory.game_id)))
        if self._moves_played > moves_before:  # The game has moved on, so this failure is a new one.
            self._backoff.reset()
        return None
