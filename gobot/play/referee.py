"""The referee of one game, for matches and practice: turns, clocks, passes and the result.

It does no I/O. The time is passed in, in seconds on any one clock.
"""

from typing import Literal

from gobot.errors import InputError
from gobot.go.clock import Clock
from gobot.go.game import Game
from gobot.go.points import PASS, RESIGN, Color, Move
from gobot.go.result import Ending, Result
from gobot.go.scoring import score


class Referee:
    def __init__(self, game: Game, clock: Clock, now: float, passes_to_end: int = 2) -> None:
        self.game = game
        self.clocks: dict[Color, Clock] = dict.fromkeys(Color, clock)  # as of the last move
        self.last_move = now  # when the clock of the player to move started
        self.paused_since: float | None = None
        self.marked: frozenset[Move] = frozenset()  # as dead
        self.result: Result | None = None
        self.passes_to_end = passes_to_end
        self._passes = 0  # in a row, since play was last resumed

    @property
    def phase(self) -> Literal["play", "stone removal", "finished"]:
        if self.result:
            return "finished"
        return "stone removal" if self._passes >= self.passes_to_end else "play"

    @property
    def time_allowed(self) -> float:
        """The seconds that the player to move had at `last_move`."""
        return self.clocks[self.game.to_play].time_left

    @property
    def expiration(self) -> float:
        """When the player to move runs out of time, unless the game is paused."""
        return self.last_move + self.time_allowed

    def elapsed(self, now: float) -> float:
        return (self.paused_since or now) - self.last_move

    def check_time(self, now: float) -> None:
        """End the game if the player to move has run out of time."""
        if self.phase == "play" and self.elapsed(now) >= self.time_allowed:
            self.finish(Result(Ending.TIME, self.game.to_play.opponent))

    def play(self, color: Color, move: Move, now: float, spent: float | None = None) -> None:
        """Play a point, PASS or RESIGN, and charge the time elapsed, or `spent` seconds if that is given.

        Raise IllegalMoveError if the rules forbid the move, and InputError if it is out of turn or late.
        A player may resign out of turn, and during stone removal.
        """
        self.check_time(now)
        if move == RESIGN and not self.result:
            self.finish(Result(Ending.RESIGNATION, color.opponent))
            return
        if self.phase != "play":
            raise InputError(f"no move can be played in the phase {self.phase!r}")
        if color is not self.game.to_play:
            raise InputError("it is not your turn")
        self.game.play(move)
        self.clocks[color] = self.clocks[color].moved(self.elapsed(now) if spent is None else spent)
        self.last_move = now
        self.paused_since = self.paused_since and now
        self._passes = self._passes + 1 if move == PASS else 0

    def undo(self, count: int, now: float) -> None:
        self.game.undo(count)
        self.last_move, self._passes = now, 0

    def pause(self, now: float) -> None:
        self.paused_since = self.paused_since or now

    def unpause(self, now: float) -> None:
        self.last_move, self.paused_since = now - self.elapsed(now), None

    def resume_play(self, now: float) -> None:
        self.marked, self.last_move, self._passes = frozenset(), now, 0

    def count(self) -> Result:
        """End the game by a count without the marked stones, and return the result."""
        return self.finish(score(self.game, self.marked).result)

    def finish(self, result: Result) -> Result:
        self.result = result
        return result
