"""One session of a game: from joining it until it ends or needs a resynchronisation.

Within a session each position is announced once, however often gamedata repeats it, and each turn is answered
at most once. Everything happens in the order of one inbox.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

from gobot.go.points import RESIGN, Move, to_gtp
from gobot.go.result import Result
from gobot.play.player import Decision
from gobot.servers.events import Counting, Idle, Listener, SpeedKnown, Turn, Waiting
from gobot.servers.ogs.game.conduct import Command, ConductPolicy
from gobot.servers.ogs.game.deadlines import Deadline, Deadlines
from gobot.servers.ogs.game.removal import Removal
from gobot.servers.ogs.game.state import GameState, ResyncNeededError
from gobot.servers.ogs.timeouts import OgsTimeouts
from gobot.servers.ogs.transcript.entries import Recorder
from gobot.servers.ogs.wire import payloads, translate
from gobot.servers.ogs.wire.clocks import write_clock
from gobot.servers.ogs.wire.frames import MalformedFrameError, Reply
from gobot.servers.ogs.wire.link import OgsLink
from gobot.servers.ogs.wire.payloads import parse

log = logging.getLogger(__name__)

Attempt: TypeAlias = tuple[int, Move]  # a move, after the number of moves played before it

MAX_ATTEMPTS = 3  # at one move in one position, before we conclude that the server will not have it
REJOIN_SHARE = 1 / 3  # of our time left; the checks in a silence come after each quarter of it


@dataclass
class GameMemory:
    """What each session of a game hands on to the next."""

    game_id: int
    emit: Listener
    timeouts: OgsTimeouts
    conduct: ConductPolicy
    record: Recorder
    removal: Removal = field(default_factory=Removal)
    failures: Counter[Attempt] = field(default_factory=Counter)
    players: payloads.Players | None = None  # as we first saw them, before the result changed their ranks


def _raise_resync(cause: str) -> None:
    raise ResyncNeededError(cause)


class GameSession:
    def __init__(self, memory: GameMemory, link: OgsLink, me: int) -> None:
        self.state: GameState | None = None
        self.unechoed: Attempt | None = None
        self.answered = False  # whether our joining drew an answer, be it of use or not
        self._memory = memory
        self._id, self._emit, self._timeouts = str(memory.game_id), memory.emit, memory.timeouts
        self._conduct = memory.conduct
        self._link = link
        self._me = me
        self._inbox: asyncio.Queue[Callable[[], None]] = asyncio.Queue()
        self._deadlines = Deadlines()
        self._announced: tuple[str, int] | None = None  # the phase and the move number
        self._question: Turn | Counting | None = None  # the one that the daemon has yet to answer
        self._dead: frozenset[Move] | None = None  # by our own judgement
        self._result: Result | None = None
        self._confirmed_at = 0.0  # the server's time when we last knew that our position was its own
        self._check_unanswered = False  # whether our last request for gamedata, in a silence, drew none

    async def run(self, gamedata_wait: float) -> Result:
        """Join the game and return its result.

        Raise ResyncNeededError, MalformedFrameError or InputError if a new session is needed.
        """
        self._ask_for_gamedata()
        self._arm(Deadline.GAMEDATA, gamedata_wait)
        while self._result is None:
            deadline, seconds = self._deadlines.next()
            try:
                async with asyncio.timeout(seconds):
                    job = await self._inbox.get()
            except TimeoutError:
                if deadline and self._inbox.empty():
                    self._on_deadline(deadline)
            else:
                job()
        return self._result

    def send(self, commands: Iterable[Command]) -> None:
        for command, data in commands:
            self._link.send(command, {"game_id": self._memory.game_id, **data})

    def _ask_for_gamedata(self) -> None:
        self.send([("game/connect", {"chat": True})])

    # What others put in the inbox.

    def deliver(self, event: str, data: Any) -> None:
        self._inbox.put_nowait(partial(self._receive, event, data))

    def comment(self, turn: Turn, decision: Decision) -> None:
        self._inbox.put_nowait(partial(self._comment, turn, decision))

    def play(self, turn: Turn, move: Move) -> None:
        self._inbox.put_nowait(partial(self._play, turn, move))

    def mark_dead(self, counting: Counting, stones: frozenset[Move]) -> None:
        self._inbox.put_nowait(partial(self._mark_dead, counting, stones))

    def resign(self) -> None:
        self._inbox.put_nowait(self._resign)

    def request_resync(self, cause: str) -> None:
        self._inbox.put_nowait(partial(_raise_resync, cause))

    def compare(self, summary: payloads.ActiveGame) -> None:
        self._inbox.put_nowait(partial(self._compare, summary))

    def expect_result(self) -> None:
        self._inbox.put_nowait(self._expect_result)

    def suspect_loss(self) -> None:
        """Note that a frame could not be read, and that it may have been this game's."""
        self._inbox.put_nowait(self._suspect_loss)

    # The server's events.

    def _receive(self, event: str, data: Any) -> None:
        self.answered |= event in ("gamedata", "error")
        if event == "gamedata":
            self._on_gamedata(parse(payloads.GameData, data))
        elif event == "error":
            raise ResyncNeededError(f"the server says: {data}")
        elif state := self.state:  # whatever comes before gamedata is part of it
            match event:
                case "move":
                    self._on_move(state, parse(payloads.MoveData, data))
                case "phase":
                    self._on_phase(state, parse(payloads.PhaseData, {"phase": data}).phase)
                case "removed_stones":
                    self._on_marks(state, parse(payloads.RemovedStones, data).all_removed)
                case "removed_stones_accepted" if (end := parse(payloads.Outcome, data)).outcome:
                    self._on_end(state, end)
                case "undo_accepted":
                    raise ResyncNeededError("a move was taken back")
                case _:
                    self._receive_optional(state, event, data)

    def _receive_optional(self, state: GameState, event: str, data: Any) -> None:
        """Handle an event that play can go on without.

        A malformed one is only logged, since rejoining would bring another like it.
        """
        try:
            match event:
                case "clock":
                    self._on_clock(state, parse(payloads.ClockData, data))
                case "undo_requested":
                    request = data if isinstance(data, dict) else {"move_number": data}
                    self._on_undo_request(state, parse(payloads.UndoRequest, request))
                case "auto_resign":
                    earliest = self._link.server_time() + 1000 * self._timeouts.absence
                    self._conduct.note_absence(state, parse(payloads.Absence, data), earliest)
                    self._watch_opponent(state)
                case "clear_auto_resign" if parse(payloads.Absence, data).player_id != self._me:
                    self._conduct.forget_absence()
                    self._watch_opponent(state)
                case "stalling_score_estimate" if data and state.phase == "play":
                    self.send(self._conduct.claim_stalling(state, parse(payloads.StallingEstimate, data)))
        except MalformedFrameError as error:
            log.warning("malformed message", extra={"cause": str(error)})

    def _on_gamedata(self, data: payloads.GameData) -> None:
        state, before = GameState(data, self._me, self._link.server_time()), self.state
        if data.phase != "finished" and before and state.game.moves_since(before.game) is None:
            raise ResyncNeededError("gamedata contradicts the moves so far")
        self.state = state
        self._deadlines.disarm(Deadline.GAMEDATA)
        self._confirm_position()
        state.players = self._memory.players = self._memory.players or data.players
        if data.phase == "finished":
            self._on_end(state, data)
            return
        self._emit(SpeedKnown(self._id, state.speed))
        if refusal := self._conduct.refuse_handicap(state):
            log.info("cancelling a game with too large a handicap", extra={"handicap": state.game.handicap})
            self.send(refusal)
            self._arm_urgently(Deadline.RESULT, self._timeouts.answer)
            return
        self.send(self._conduct.greet(state))
        if Deadline.LATENCY not in self._deadlines and not state.correspondence:
            self._report_latency()
        self._watch_opponent(state)
        self._announce(state)

    def _on_end(self, state: GameState, end: payloads.Outcome) -> None:
        self._result = translate.read_result(end, state.players)

    def _on_move(self, state: GameState, event: payloads.MoveData) -> None:
        if state.apply(event, self._link.server_time() - 1000 * self._link.lag):
            if state.phase != "play":
                raise ResyncNeededError("a move came during stone removal")
            self._confirm_position()
            self._watch_opponent(state)
            self._announce(state, just_moved=True)

    def _on_clock(self, state: GameState, snapshot: payloads.ClockData) -> None:
        was_ours, was_paused = state.clock.running_for_us, state.clock.paused
        state.update_clocks(snapshot)
        self._watch_opponent(state)
        if state.clock.paused != was_paused:
            self._emit(SpeedKnown(self._id, state.speed))
            if Deadline.QUIET in self._deadlines:
                self._watch_silence(state)
        if state.clock.running_for_us and not was_ours and not state.our_turn and state.phase == "play":
            self._arm_urgently(
                Deadline.EXPECTED_EVENT, self._timeouts.overdue
            )  # the clock comes just before the move

    def _on_phase(self, state: GameState, phase: payloads.Phase) -> None:
        if phase == "finished":
            self._expect_result()
        elif phase != state.phase:
            if phase == "play":
                raise ResyncNeededError("play was resumed, and only gamedata says whose turn it is")
            state.phase = phase
            self._announce(state)

    def _on_marks(self, state: GameState, text: str | None) -> None:
        if text is not None:
            marked, state.marked = state.marked, frozenset(translate.read_points(text, state.game.size))
            if state.marked != marked and state.phase == "stone removal":
                # Once we have judged the stones we answer quickly, since the marks are final when time is up.
                self._arm(
                    Deadline.MARKS, self._timeouts.scoring if self._dead is None else self._timeouts.retry
                )

    def _on_undo_request(self, state: GameState, request: payloads.UndoRequest) -> None:
        void = self.unechoed or request.move_number != len(state.game.moves)  # a later move voids it
        if (
            void
            or request.requested_by == self._me
            or state.phase != "play"
            or Deadline.UNDO in self._deadlines
        ):
            return
        if self._conduct.grants_undo(state):
            self._withdraw_question()  # its answer would land in another position
            self._arm_urgently(Deadline.UNDO, self._timeouts.answer)
        self.send(self._conduct.answer_undo(state, request))

    def _compare(self, summary: payloads.ActiveGame) -> None:
        state = self.state
        if state and (summary.move_number > len(state.game.moves) or summary.phase != state.phase):
            self._arm_urgently(Deadline.EXPECTED_EVENT, self._timeouts.overdue)

    def _expect_result(self) -> None:
        self._withdraw_question()
        self._arm(Deadline.RESULT, self._timeouts.overdue)

    def _suspect_loss(self) -> None:
        if self.state and not self.state.our_turn:
            self._arm_urgently(Deadline.EXPECTED_EVENT, self._timeouts.overdue)

    # What we tell the daemon, and its answers.

    def _withdraw_question(self) -> None:
        self._question = None
        self._emit(Idle(self._id))

    def _announce(self, state: GameState, *, just_moved: bool = False) -> None:
        """Tell the daemon what the position needs from it, once for each phase and move number."""
        number, removal = len(state.game.moves), self._memory.removal
        awaited = Deadline.RESULT in self._deadlines or Deadline.UNDO in self._deadlines
        if awaited or self._announced == (state.phase, number):
            return
        self._announced = (state.phase, number)
        self.unechoed = self._question = self._dead = None
        self._deadlines.disarm(
            Deadline.ECHO, Deadline.EXPECTED_EVENT, Deadline.PHASE, Deadline.QUIET, Deadline.MARKS
        )
        if state.phase == "stone removal":
            removal.reached = True
            self._arm(Deadline.MARKS, self._timeouts.scoring)
            self._emit(Idle(self._id))
        elif just_moved and state.game.passes >= 2:
            self._arm_urgently(Deadline.PHASE, self._timeouts.overdue)
            self._emit(Idle(self._id))
        elif state.our_turn:
            failures = self._memory.failures
            refused = {move for at, move in failures if at == number and failures[at, move] >= MAX_ATTEMPTS}
            self._question = Turn(
                self._id,
                state.for_player(disputed=removal.reached),
                state.clock.read(self._link.server_time()),
                self._link.lag,
                state.ignored_moves | refused,
                state.correspondence,
            )
            self._emit(self._question)
        else:
            self._watch_silence(state)
            if state.correspondence:
                self._emit(Idle(self._id))
            else:
                self._emit(Waiting(self._id, state.for_player(disputed=removal.reached)))

    def _comment(self, turn: Turn, decision: Decision) -> None:
        if turn is self._question:
            self.send(self._conduct.analyse(turn, decision))

    def _play(self, turn: Turn, move: Move) -> None:
        if turn is not self._question:
            return
        self._memory.record("play", {"game": self._id, "move": to_gtp(move, turn.game.size)})
        if move == RESIGN:
            self._resign()
        else:
            self._await_echo()
            self.unechoed = (len(turn.game.moves), move)
            data: dict[str, Any] = {"game_id": self._memory.game_id, "move": translate.write_move(move)}
            if self.state and (clock := self.state.clock.claim(self._link.server_time())):
                data["clock"] = write_clock(clock)  # This keeps the move's transit time off our clock.
            self._link.send("game/move", data, self._on_move_reply)

    def _resign(self) -> None:
        self._await_echo()
        self.send([("game/resign", {})])

    def _await_echo(self) -> None:
        self._question = None
        self._arm_urgently(Deadline.ECHO, self._timeouts.answer)

    def _on_move_reply(self, reply: Reply) -> None:
        if reply.error:
            self.deliver("error", reply.error)

    def _mark_dead(self, counting: Counting, stones: frozenset[Move]) -> None:
        if counting is self._question and self.state:
            self._memory.record("mark_dead", {"game": self._id, "stones": translate.write_points(stones)})
            self._question, self._dead = None, stones
            self._settle_marks(self.state)

    def _settle_marks(self, state: GameState) -> None:
        if self._dead is not None:
            self.send(self._memory.removal.answer(state, self._dead))
        elif self._question is None:
            self._question = Counting(self._id, state.game.copy())
            self._emit(self._question)
        self._watch_silence(state)

    # Deadlines.

    def _arm(self, deadline: Deadline, seconds: float) -> None:
        self._deadlines.arm(deadline, seconds + self._link.lag)

    def _arm_urgently(self, deadline: Deadline, seconds: float) -> None:
        """Set a deadline, shortened to suit our time left, since our clock may be running."""
        if self.state:
            seconds = self.state.limit_wait(seconds, self._timeouts.retry, self._link.server_time())
        self._arm(deadline, seconds)

    def _watch_silence(self, state: GameState) -> None:
        """Schedule a check for a missed move. If all its events were lost, our clock would run unnoticed."""
        timeouts = self._timeouts
        seconds = timeouts.quiet_correspondence if state.correspondence else timeouts.quiet
        if state.phase == "play" and not state.clock.paused:
            seconds = state.limit_wait(seconds, timeouts.overdue, self._link.server_time())
        self._deadlines.disarm(Deadline.QUIET)
        self._arm(Deadline.QUIET, seconds)

    def _check_silence(self, state: GameState) -> None:
        """Ask for gamedata again. Nothing is known to be wrong, so the session goes on even if none comes.

        The server may ignore a socket that joins twice. Leaving first shows the opponent a countdown for an
        instant, so we do that only once a missed move would have cost us a good part of our time.
        """
        now = self._link.server_time()
        longest = min(self._timeouts.rejoin, REJOIN_SHARE * state.clock.read(now).time_left)
        if self._check_unanswered and now - self._confirmed_at > 1000 * longest:
            log.warning("joining afresh, since the server is silent")
            self.send([("game/disconnect", {})])
        self._check_unanswered = True
        if state.phase == "stone removal":
            self._announced = None  # our marks may have been lost, and are then given again
        self._ask_for_gamedata()
        self._watch_silence(state)

    def _confirm_position(self) -> None:
        self._confirmed_at, self._check_unanswered = self._link.server_time(), False

    def _report_latency(self) -> None:
        self.send([("game/latency", {"latency": round(1000 * self._link.lag)})])
        self._deadlines.arm(Deadline.LATENCY, self._timeouts.ping)

    def _watch_opponent(self, state: GameState) -> None:
        now = self._link.server_time()
        for deadline, seconds in (
            (Deadline.PAUSE, self._conduct.pause_left(state, now)),
            (Deadline.ABSENCE, self._conduct.absence_left(state, now)),
        ):
            self._deadlines.disarm(deadline)
            if seconds is not None:
                self._deadlines.arm(deadline, seconds)

    def _on_deadline(self, deadline: Deadline) -> None:
        self._deadlines.disarm(deadline)
        match deadline, self.state:
            case Deadline.MARKS, GameState() as state:
                self._settle_marks(state)
            case Deadline.PAUSE, _:
                log.info("ending the opponent's pause")
                self.send(self._conduct.end_pause(self._link.server_time()))
            case Deadline.ABSENCE, GameState() as state:
                log.info("claiming the game of an opponent who has left")
                self.send(self._conduct.claim_absence(state))
            case Deadline.QUIET, GameState() as state:
                self._check_silence(state)
            case Deadline.LATENCY, _:
                self._report_latency()
            case _:
                raise ResyncNeededError(deadline.value)
