"""One account on CGOS: logging in, queueing for rounds, and coming back to a game after a lost link."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass

from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import MAX_SIZE, MIN_SIZE, PASS, RESIGN, Move
from gobot.go.result import Ending, Result
from gobot.search.snapshot import Snapshot
from gobot.servers.backoff import Backoff
from gobot.servers.cgos import wire
from gobot.servers.cgos.link import CgosLink, CgosLinkError
from gobot.servers.cgos.queueing import QueuePolicy
from gobot.servers.cgos.state import RULES, CgosGameState, OutOfStepError
from gobot.servers.cgos.timeouts import CgosTimeouts
from gobot.servers.events import (
    Challenge,
    ConnectionState,
    Counting,
    GameSnapshot,
    Idle,
    Joined,
    Listener,
    LoginError,
    Person,
    Presence,
    Ready,
    Refusal,
    Turn,
)
from gobot.settings.model import CgosAccount, Settings

log = logging.getLogger(__name__)


class _RefusedError(Exception):
    """The server objects to the name or the password."""


class _DuplicateLoginError(Exception):
    pass


@dataclass
class _Login:
    """The state of one connection, from the password on."""

    link: CgosLink
    analysis: bool  # whether the extension is agreed
    round_trip: float
    last_progress: float  # when the password was sent, or a game last moved on
    info_received: bool = False  # whether an `info` has come
    accepted: bool = False  # as far as we can tell, for the server does not say
    game_set_up: bool = False  # whether this connection has had the current game's `setup`
    resync_requested: bool = False  # by the operator


class CgosClient:
    """A `Server`. It sits out rounds while the engine is not `healthy`, or `unavailable_reason` gives one.

    `snapshot` gives the analysis that goes with a move.
    """

    _emit: Listener

    def __init__(
        self,
        account: CgosAccount,
        healthy: Callable[[], bool],
        unavailable_reason: Callable[[], str | None],
        snapshot: Callable[[Game], Snapshot] | None = None,
        timeouts: CgosTimeouts | None = None,
        *,
        password_has_worked: bool = False,
    ) -> None:
        self._account = account
        self._snapshot = snapshot if account.analysis else None
        self._timeouts = timeouts = timeouts or CgosTimeouts()
        self._queue_policy = QueuePolicy(healthy, unavailable_reason, timeouts.recovery)
        self._backoff = Backoff(timeouts.retry, timeouts.longest_retry)
        self._games_left = account.games or math.inf
        self._password_has_worked = password_has_worked
        self._login: _Login | None = None
        self._state: CgosGameState | None = None
        self._sitting_out = self._leaving_queue = False
        self._rating: int | None = None

    @property
    def presence(self) -> Presence:
        away = ConnectionState.SITTING_OUT if self._sitting_out else ConnectionState.CONNECTING
        state = ConnectionState.CONNECTED if self._login or self._leaving_queue else away
        return Presence(state, self._account.username, self._rating)

    async def run(self, emit: Listener) -> None:
        """Play until the account has had its `games`, or raise LoginError.

        It always logs in at least once, since a game may be waiting.
        """
        self._emit = emit
        while True:
            try:
                await self._run_connection()
            except Exception as error:
                await asyncio.sleep(self._delay_after(error))
                continue
            if not (self._games_left or self._state):
                log.info("left the server", extra={"games": self._account.games})
                return
            if not self._state and (why_sit_out := self._queue_policy.why_sit_out()):
                log.warning("sitting out", extra={"cause": why_sit_out})
                self._sitting_out = True
                while self._queue_policy.why_sit_out():  # noqa: ASYNC110 (nothing tells us of a change)
                    await asyncio.sleep(self._timeouts.poll)
                self._sitting_out = False

    async def accept(self, challenge: Challenge) -> None:
        """Do nothing, since CGOS has no challenges."""

    async def decline(self, challenge: Challenge, refusal: Refusal) -> None:
        """Do nothing, since CGOS has no challenges."""

    def play(self, turn: Turn, move: Move) -> None:
        login, state = self._login, self._state
        if not (login and login.game_set_up and state and state.turn is turn):
            return
        if move != RESIGN and (illegal := state.game.why_illegal(move)):  # it would lose at once
            log.error("passing in place of an illegal move", extra={"cause": illegal.value})
            move = PASS
        snapshot = self._snapshot(turn.game) if self._snapshot and login.analysis else Snapshot()
        login.link.send(wire.write_move(move, turn.game, snapshot))
        login.last_progress = time.monotonic()
        state.answer(move, login.last_progress)
        self._backoff.reset()
        self._emit(Idle(state.id) if state.expects_server_line else state.waiting())

    def mark_dead(self, counting: Counting, stones: frozenset[Move]) -> None:
        """Do nothing, since CGOS counts every stone as alive."""

    def snapshot_of(self, game_id: str) -> GameSnapshot | None:
        return (
            self._state.game_snapshot(time.monotonic()) if self._state and self._state.id == game_id else None
        )

    def reconfigure(self, settings: Settings, *, accepting: bool) -> None:
        """Do nothing. CGOS has nothing to advertise, and `unavailable_reason` keeps us out of the queue."""

    def recall(self, game_id: str, opponent: Person) -> bool:
        """Return False, since CGOS says nothing of a game that is over."""
        return False

    def resign(self, game_id: str) -> None:
        """Do nothing, since CGOS takes a resignation only in answer to a `genmove`."""

    def resync(self, game_id: str) -> None:
        if not self._login:
            raise InputError("the account is not connected; its game is resynchronised at its next login")
        self._login.resync_requested = True

    # The link.

    def _delay_after(self, error: Exception) -> float:
        """Log the error and return the seconds until the next login.

        Raise LoginError if retrying is useless.
        """
        account, cause = self._account, str(error) or type(error).__name__
        if isinstance(error, LoginError):
            raise error
        if isinstance(error, _RefusedError) and not self._password_has_worked:
            words = cause.replace(account.password.get_secret_value(), "***")[:200]
            raise LoginError(
                f"{account.host}:{account.port} refuses the username or password of account "
                f"{account.name}: {words!r}"
            )
        if isinstance(error, _RefusedError | _DuplicateLoginError):
            delay = Backoff(self._timeouts.relogin, self._timeouts.relogin).next()
        else:
            delay = self._backoff.next()
            if not isinstance(error, CgosLinkError | OutOfStepError | wire.MalformedLineError | OSError):
                log.error("reconnecting after a bug", exc_info=error)
        event = "resynchronising" if isinstance(error, OutOfStepError) else "not connected"
        log.warning(event, extra={"cause": cause, "retry_in": round(delay, 1)})
        return delay

    async def _run_connection(self) -> None:
        """Connect, log in and play. Return if we leave by choice, and raise on any other end."""
        async with asyncio.timeout(self._timeouts.request):
            link = await CgosLink.open(self._account.host, self._account.port)
        with closing(link):
            async with asyncio.timeout(self._timeouts.request):
                self._login = login = await self._log_in(link)
            try:
                await self._serve(login)
            finally:
                self._login, self._leaving_queue = None, False
                if self._state and login.game_set_up:
                    self._emit(Idle(self._state.id))

    async def _log_in(self, link: CgosLink) -> _Login:
        """Answer each prompt once and in order, so that the password goes only to a CGOS server."""
        greeting = await self._await_prompt(link, wire.Prompt.PROTOCOL, wire.Prompt.PROTOCOL_WITH_ANALYSIS)
        analysis = bool(self._snapshot) and greeting is wire.Prompt.PROTOCOL_WITH_ANALYSIS
        link.send(wire.write_greeting(analysis=analysis))
        await self._await_prompt(link, wire.Prompt.USERNAME)
        link.send(self._account.username)
        asked = time.monotonic()
        await self._await_prompt(link, wire.Prompt.PASSWORD)
        link.send(self._account.password.get_secret_value())
        log.info("logging in", extra={"host": self._account.host, "username": self._account.username})
        return _Login(link, analysis, time.monotonic() - asked, time.monotonic())

    @staticmethod
    async def _await_prompt(link: CgosLink, *prompts: wire.Prompt) -> wire.Message | None:
        while (message := await link.read()) not in prompts:
            if isinstance(message, wire.Error):
                raise _failure(message)
        return message

    async def _serve(self, login: _Login) -> None:
        timeouts = self._timeouts
        while True:
            message = await login.link.read(timeouts.poll)
            self._queue_policy.note_health()
            if isinstance(message, wire.GameOver):
                self._on_game_over(login, message)
                if not self._games_left or self._queue_policy.why_sit_out():
                    return  # without `ready` we are not paired again
                login.link.send("ready")
            elif message:
                self._receive(login, message)
            if login.resync_requested:
                raise OutOfStepError("the operator asked for it")
            now = time.monotonic()
            if now - login.link.last_heard > timeouts.silence:
                raise CgosLinkError(f"the server has said nothing for {timeouts.silence:g} s")
            if settled := now - login.last_progress > timeouts.settle:
                self._backoff.reset()
            if self._state and login.game_set_up:
                self._check_timeouts(self._state, now - login.last_progress)
            elif settled:
                self._finish()  # a game under way would have been announced by now
                # Any sooner, an `info` could have come ahead of the refusal of a wrong password.
                if login.info_received:
                    self._note_acceptance(login)
                if not self._games_left or self._queue_policy.why_sit_out():
                    await self._leave_queue(login)
                    return

    def _check_timeouts(self, state: CgosGameState, waited: float) -> None:
        if state.expects_server_line and waited > self._timeouts.overdue:
            raise OutOfStepError("a genmove or a gameover is overdue")
        if not state.turn and waited > self._timeouts.quiet:
            raise OutOfStepError("the opponent's move is long in coming")

    async def _leave_queue(self, login: _Login) -> None:
        """Stop sending and watch for a `setup`: if we were just paired, we must come back to play."""
        self._login, self._leaving_queue = None, True
        login.link.stop_sending()
        with suppress(CgosLinkError, OSError):
            async with asyncio.timeout(self._timeouts.leave_queue):
                while not isinstance(message := await login.link.read(), wire.Setup):
                    pass
                self._on_setup(login, message)

    # Games.

    def _receive(self, login: _Login, message: wire.Message) -> None:
        match message:
            case wire.Error():
                raise _failure(message)
            case wire.Info():
                login.info_received = True
                if (
                    message.duplicate_login
                ):  # Logging in again at once would make the two programs disconnect each other in turn.
                    raise _DuplicateLoginError("another program has logged in under this username")
            case wire.Setup():
                self._on_setup(login, message)
            case wire.Play():
                self._require_game(login).apply_opponent_move(message)
                login.last_progress = time.monotonic()
            case wire.Genmove():
                if turn := self._require_game(login).open_turn(message, time.monotonic()):
                    self._emit(turn)

    def _note_acceptance(self, login: _Login) -> None:
        if not login.accepted:
            login.accepted = self._password_has_worked = True
            self._emit(Ready())
            log.info("logged in", extra={"host": self._account.host, "username": self._account.username})

    def _require_game(self, login: _Login) -> CgosGameState:
        if not (self._state and login.game_set_up):
            raise OutOfStepError("the server speaks of a game that it has not set up")
        return self._state

    def _on_setup(self, login: _Login, setup: wire.Setup) -> None:
        account = self._account
        if not MIN_SIZE <= setup.size <= MAX_SIZE:
            self._finish()
            raise LoginError(
                f"account {account.name} cannot play on {account.host}:{account.port}: the board there is "
                f"{setup.size}x{setup.size}, and gobot plays on {MIN_SIZE} to {MAX_SIZE}"
            )
        state = CgosGameState(setup, account.username, RULES[account.scoring], login.round_trip)
        self._rating = setup.ratings.get(account.username, self._rating)
        if not (self._state and state.continues(self._state)):
            self._finish()
            self._emit(Joined(state.id, state.opponent))
        self._state, login.game_set_up, login.last_progress = state, True, time.monotonic()
        self._note_acceptance(login)
        self._emit(Idle(state.id) if state.expects_server_line else state.waiting())

    def _on_game_over(self, login: _Login, over: wire.GameOver) -> None:
        """Finish the game.

        Raise OutOfStepError if there is none, as a second `ready` could pass for a move.
        """
        state = self._require_game(login)
        if over.result.ending is Ending.OTHER:
            log.warning("the game was forfeited", extra={"game": state.id, "cause": over.text})
        login.game_set_up = False
        self._finish(over.result)

    def _finish(self, result: Result | None = None) -> None:
        if state := self._state:
            self._state, self._games_left = None, max(0, self._games_left - 1)
            self._emit(state.finish(result))


def _failure(error: wire.Error) -> Exception:
    return (_RefusedError if error.refuses_login else CgosLinkError)(error.text)
