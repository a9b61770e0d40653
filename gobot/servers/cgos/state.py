"""Our record of one CGOS game. No I/O: the time is passed in, in seconds."""

from dataclasses import replace

from gobot.errors import InputError
from gobot.go.clock import Absolute
from gobot.go.game import Game
from gobot.go.points import RESIGN, Color, Move
from gobot.go.result import Ending, Result
from gobot.go.rules import JAPANESE, TROMP_TAYLOR, Rules
from gobot.go.scoring import score
from gobot.servers.cgos import wire
from gobot.servers.events import Finished, FinishedGame, GameSnapshot, Person, Turn, Waiting

RULES = {
    "area": replace(TROMP_TAYLOR, suicide=False),
    "territory": JAPANESE,  # for events where people settle the score
}


class OutOfStepError(Exception):
    """What the server says does not fit our record. Logging in again brings the whole game."""


class CgosGameState:
    def __init__(self, setup: wire.Setup, me: str, rules: Rules, lag: float) -> None:
        """Raise OutOfStepError if the setup does not fit, as do the methods that take a message."""
        if me not in (setup.black, setup.white):
            raise OutOfStepError("the game is between two other players")
        self.id = setup.game_id
        self.color = Color.BLACK if setup.black == me else Color.WHITE
        self.black, self.white = (
            Person(name, name, rating=setup.ratings.get(name)) for name in (setup.black, setup.white)
        )
        self._time_control = None if setup.seconds is None else Absolute(setup.seconds)
        self.game = Game(setup.size, rules, setup.komi)
        self.game.avoids_repetition = True  # the server has positional superko, however it counts
        self.turn: Turn | None = None  # the `genmove` that is open
        self._lag = lag
        self._expected: float | None = None  # our time left if there were no lag
        self._resigned = False
        self._clocks: dict[Color, Absolute] = {}  # as they stood at the last move
        self._moved_at = 0.0
        for word in setup.moves:
            self._apply(word)

    @property
    def opponent(self) -> Person:
        return self.white if self.color is Color.BLACK else self.black

    @property
    def expects_server_line(self) -> bool:
        """Whether a `genmove` or a `gameover` must be on its way."""
        return not self.turn and (self.game.to_play is self.color or self.game.passes >= 2 or self._resigned)

    def continues(self, earlier: "CgosGameState") -> bool:
        """Return whether this is the same game as `earlier`.

        A server that has lost its database numbers its games afresh, so the names must agree too.
        """
        return (self.id, self.black, self.white) == (earlier.id, earlier.black, earlier.white)

    def waiting(self) -> Waiting:
        return Waiting(self.id, self.game.copy())

    def game_snapshot(self, now: float) -> GameSnapshot:
        ticking, clocks = self.game.to_play, dict(self._clocks)
        if ticking in clocks:
            clocks[ticking] = clocks[ticking].running(now - self._moved_at)
        return GameSnapshot(
            self.game,
            self.color,
            self.black,
            self.white,
            clocks,
            ticking,
            ranked=True,
            time_control=self._time_control,
        )

    def apply_opponent_move(self, play: wire.Play) -> None:
        if play.color is self.color:
            raise OutOfStepError("the server reports a move of our own")
        if play.color is self.game.to_play:
            self._apply(play.move)
            if play.seconds is not None:
                self._clocks[play.color] = Absolute(play.seconds)
        elif self.game.moves[-1:] != [(play.color, wire.read_move(play.move, self.game.size))]:
            raise OutOfStepError("the opponent has moved twice")

    def open_turn(self, genmove: wire.Genmove, now: float) -> Turn | None:
        """Return the `Turn` that a `genmove` asks for, or None if that turn is open already."""
        if genmove.color is not self.color or self.game.to_play is not self.color or self._resigned:
            raise OutOfStepError("we are asked to move out of turn")
        if self.turn:
            return None
        if self._expected is not None:
            # The server forgives some lag, and does not say how much. What counts is the rest.
            self._lag += (max(0.0, self._expected - genmove.seconds) - self._lag) / 4
        self._moved_at, self._clocks[self.color] = now, Absolute(max(0.0, genmove.seconds))
        self.turn = Turn(self.id, self.game.copy(), self._clocks[self.color], self._lag)
        return self.turn

    def answer(self, move: Move, now: float) -> None:
        """Close the open turn with a legal move, or RESIGN."""
        assert self.turn
        self._expected = self.turn.clock.time_left - (now - self._moved_at)
        self._moved_at, self._clocks[self.color] = now, Absolute(self._expected)
        self.turn, self._resigned = None, move == RESIGN
        if move != RESIGN:
            self.game.play(move)

    def finish(self, result: Result | None = None) -> Finished:
        """Return the game's last event.

        With no `result`, as when the game ended while we were away, infer it.
        """
        result = result or self._likely_result()
        record = FinishedGame(
            self.game,
            self.color,
            self.black,
            self.white,
            result,
            ranked=True,
            time_control=self._time_control,
        )
        return Finished(self.id, record)

    def _likely_result(self) -> Result:
        if self._resigned:
            return Result(Ending.RESIGNATION, self.color.opponent)
        if self.turn:  # it was ours to move, and we never did
            return Result(Ending.TIME, self.color.opponent)
        if self.game.passes >= 2 and not self.game.rules.removes_dead:
            return score(self.game).result
        return Result(Ending.OTHER)

    def _apply(self, word: str) -> None:
        try:  # leniently, since a server can be set to simple ko
            self.game.play(wire.read_move(word, self.game.size), lenient=True)
        except (InputError, wire.MalformedLineError) as error:
            raise OutOfStepError(str(error)) from None
