"""One stay at a game: from joining it until it ends, or until something is in doubt.

Within a sitting each position is announced once, however often gamedata repeats it, and each turn is
answered at most once. Everything happens in the order of one inbox.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Collection
from enum import Enum
from functools import partial
from typing import Any, TypeAlias

from gobot.go.points import RESIGN, Move
from gobot.servers.events import Counting, Idle, Listener, Result, Turn, Waiting
from gobot.servers.ogs import payloads, translate
from gobot.servers.ogs.frames import MalformedError, Reply
from gobot.servers.ogs.link import Link
from gobot.servers.ogs.patience import Patience
from gobot.servers.ogs.payloads import parse
from gobot.servers.ogs.state import DoubtError, GameState

log = logging.getLogger(__name__)

Attempt: TypeAlias = tuple[int, Move]  # a move, after the number of moves played before it


class SilenceError(DoubtError):
    """Nothing is known to be wrong, but it is time to make sure."""


class Alarm(Enum):
    """What we are waiting for, and what it means if the wait runs out."""

    GAMEDATA = "no gamedata came"
    ECHO = "our move drew no echo"
    FORETOLD = "an event that was foretold never came"
    PHASE = "two passes were not followed by stone removal"
    RESULT = "the game is over but no result came"
    QUIET = "the opponent has been silent for long"
    # The last two are reminders, and no cause for doubt.
    MARKS = "the server is waiting for our dead stones"
    PAUSE = "the pause has lasted long enough"


class Sitting:
    def __init__(
        self,
        game_id: int,
        link: Link,
        me: int,
        tell: Listener,
        patience: Patience,
        refused: Collection[Attempt],
    ) -> None:
        self.state: GameState | None = None
        self.unechoed: Attempt | None = None
        self._id = game_id
        self._link = link
        self._me = me
        self._tell = tell
        self._patience = patience
        self._refused = refused
        self._inbox: asyncio.Queue[Callable[[], None]] = asyncio.Queue()
        self._alarms: dict[Alarm, float] = {}
        self._announced: tuple[str, int] | None = None  # the phase and the move number
        self._question: Turn | Counting | None = None  # the one that the daemon has yet to answer
        self._dead: frozenset[Move] | None = None  # by our own judgement
        self._accepted: frozenset[Move] | None = None
        self._result: Result | None = None

    async def run(self) -> Result:
        self._send("game/connect", chat=False)
        self._arm(Alarm.GAMEDATA, self._patience.answer)
        while self._result is None:
            alarm = min(self._alarms, key=self._alarms.__getitem__, default=None)
            try:
                async with asyncio.timeout(self._alarms[alarm] - time.monotonic() if alarm else None):
                    job = await self._inbox.get()
            except TimeoutError:
                if alarm and self._inbox.empty():
                    self._ring(alarm)
            else:
                job()
        return self._result

    # What others put in the inbox.

    def deliver(self, event: str, data: Any) -> None:
        self._inbox.put_nowait(partial(self._receive, event, data))

    def play(self, turn: Turn, move: Move) -> None:
        self._inbox.put_nowait(partial(self._play, turn, move))

    def mark_dead(self, counting: Counting, stones: frozenset[Move]) -> None:
        self._inbox.put_nowait(partial(self._mark_dead, counting, stones))

    def compare(self, summary: payloads.ActiveGame) -> None:
        self._inbox.put_nowait(partial(self._compare, summary))

    def expect_result(self) -> None:
        self._inbox.put_nowait(self._expect_result)

    def suspect_loss(self) -> None:
        """A frame could not be read, and it may have been this game's."""
        self._inbox.put_nowait(self._suspect_loss)

    # The server's events.

    def _receive(self, event: str, data: Any) -> None:
        if event == "gamedata":
            self._on_gamedata(parse(payloads.GameData, data))
        elif event == "error":
            raise DoubtError(f"the server says: {data}")
        elif state := self.state:  # whatever comes before gamedata is part of it
            match event:
                case "move":
                    self._on_move(state, parse(payloads.MoveData, data))
                case "clock":
                    self._on_clock(state, data)
                case "phase":
                    self._on_phase(state, parse(payloads.PhaseData, {"phase": data}).phase)
                case "removed_stones":
                    self._on_marks(state, parse(payloads.RemovedStones, data).all_removed)
                case "removed_stones_accepted" if (end := parse(payloads.Outcome, data)).outcome:
                    self._result = translate.read_result(end, state.players)
                case "undo_accepted":
                    raise DoubtError("a move was taken back")

    def _on_gamedata(self, data: payloads.GameData) -> None:
        state, before = GameState(data, self._me, self._link.server_time()), self.state
        if data.phase != "finished" and before and state.game.moves_since(before.game) is None:
            raise DoubtError("gamedata contradicts the moves so far")
        self.state = state
        self._disarm(Alarm.GAMEDATA)
        if data.phase == "finished":
            self._result = translate.read_result(data, data.players)
        else:
            self._watch_pause(state)
            self._announce(state)

    def _on_move(self, state: GameState, event: payloads.MoveData) -> None:
        if state.apply(event, self._link.server_time()):
            self._announce(state, just_moved=True)

    def _on_clock(self, state: GameState, data: Any) -> None:
        try:
            snapshot = parse(payloads.ClockData, data)
        except MalformedError as error:
            # We can keep time ourselves. Rejoining would only bring another clock event like this one.
            log.warning("malformed message", extra={"cause": str(error)})
            return
        was_ours = state.clock.running_for_us
        state.clock.update(snapshot)
        self._watch_pause(state)
        if state.clock.running_for_us and not was_ours and not state.our_turn and state.phase == "play":
            self._arm(Alarm.FORETOLD, self._patience.overdue)  # the clock comes just before the move

    def _on_phase(self, state: GameState, phase: payloads.Phase) -> None:
        if phase == "finished":
            self._expect_result()
        elif phase != state.phase:
            if phase == "play":
                raise DoubtError("play was resumed, and only gamedata says whose turn it is")
            state.phase = phase
            self._announce(state)

    def _on_marks(self, state: GameState, marked: str | None) -> None:
        if marked is not None:
            state.marked = frozenset(translate.read_points(marked, state.game.size))
            if state.marked != self._accepted and state.phase == "stone removal":
                self._arm(Alarm.MARKS, self._patience.scoring)

    def _compare(self, summary: payloads.ActiveGame) -> None:
        state = self.state
        if state and (summary.move_number > len(state.game.moves) or summary.phase != state.phase):
            self._arm(Alarm.FORETOLD, self._patience.overdue)

    def _expect_result(self) -> None:
        self._question = None
        self._tell(Idle(str(self._id)))
        self._arm(Alarm.RESULT, self._patience.overdue)

    def _suspect_loss(self) -> None:
        if self.state and not self.state.our_turn:
            self._arm(Alarm.FORETOLD, self._patience.overdue)

    # What we tell the daemon, and its answers.

    def _announce(self, state: GameState, *, just_moved: bool = False) -> None:
        game, game_id = state.game.copy(), str(self._id)
        if self._announced == (state.phase, len(game.moves)) or Alarm.RESULT in self._alarms:
            return
        self._announced = (state.phase, len(game.moves))
        self.unechoed = self._question = self._dead = self._accepted = None
        self._disarm(Alarm.ECHO, Alarm.FORETOLD, Alarm.PHASE, Alarm.QUIET, Alarm.MARKS)
        if state.phase == "stone removal":
            self._arm(Alarm.MARKS, self._patience.scoring)
            self._tell(Idle(game_id))
        elif just_moved and game.passes >= 2:
            self._arm(Alarm.PHASE, self._patience.overdue)
            self._tell(Idle(game_id))
        elif state.our_turn:
            refused = frozenset(move for at, move in self._refused if at == len(game.moves))
            clock = state.clock.read(self._link.server_time())
            self._question = Turn(game_id, game, clock, self._link.lag, refused)
            self._tell(self._question)
        elif state.speed == "correspondence":
            self._tell(Idle(game_id))
        else:
            self._arm(Alarm.QUIET, self._patience.quiet)
            self._tell(Waiting(game_id, game))

    def _play(self, turn: Turn, move: Move) -> None:
        if turn is not self._question:
            return
        self._question = None
        self._arm(Alarm.ECHO, self._patience.answer)
        if move == RESIGN:
            self._send("game/resign")
        else:
            self.unechoed = (len(turn.game.moves), move)
            data = {"game_id": self._id, "move": translate.write_move(move)}
            self._link.send("game/move", data, self._on_move_reply)

    def _on_move_reply(self, reply: Reply) -> None:
        if reply.error:
            self.deliver("error", reply.error)

    def _mark_dead(self, counting: Counting, stones: frozenset[Move]) -> None:
        if counting is self._question and self.state:
            self._question, self._dead = None, stones
            self._settle_marks(self.state)

    def _settle_marks(self, state: GameState) -> None:
        if self._dead is None:
            if self._question is None:
                self._question = Counting(str(self._id), state.game.copy())
                self._tell(self._question)
            return
        if not state.marks_will_do(self._dead):
            for removed, stones in ((False, state.marked - self._dead), (True, self._dead - state.marked)):
                if stones:
                    self._send(
                        "game/removed_stones/set", removed=removed, stones=translate.write_points(stones)
                    )
            state.marked = self._dead
        self._accepted = state.marked
        accepted = translate.write_points(state.marked)
        self._send("game/removed_stones/accept", stones=accepted, strict_seki_mode=False)
        self._arm(Alarm.QUIET, self._patience.quiet)

    def _send(self, command: str, **data: Any) -> None:
        self._link.send(command, {"game_id": self._id, **data})

    # Alarms.

    def _arm(self, alarm: Alarm, seconds: float) -> None:
        """An alarm that is already set keeps its time."""
        self._alarms.setdefault(alarm, time.monotonic() + seconds + self._link.lag)

    def _disarm(self, *alarms: Alarm) -> None:
        for alarm in alarms:
            self._alarms.pop(alarm, None)

    def _watch_pause(self, state: GameState) -> None:
        if state.clock.paused_by_player:
            self._arm(Alarm.PAUSE, self._patience.pause)
        else:
            self._disarm(Alarm.PAUSE)

    def _ring(self, alarm: Alarm) -> None:
        self._disarm(alarm)
        if alarm is Alarm.MARKS and self.state:
            self._settle_marks(self.state)
        elif alarm is Alarm.PAUSE:
            log.info("ending the opponent's pause")
            self._send("game/resume")
        elif alarm is not Alarm.QUIET:
            raise DoubtError(alarm.value)
        elif Alarm.PAUSE in self._alarms:
            self._arm(alarm, self._patience.quiet)  # a new sitting would time the pause afresh
        else:
            raise SilenceError(alarm.value)
