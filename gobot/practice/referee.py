"""The rules and the clocks of one practice game. No I/O: the time is passed in, in epoch seconds."""

import math
from dataclasses import dataclass
from typing import Literal

from gobot.errors import InputError
from gobot.go.clock import Clock
from gobot.go.points import PASS, Color, Move
from gobot.go.scoring import score
from gobot.practice.offers import Offer


@dataclass(frozen=True)
class Member:
    id: int
    username: str
    ranking: float = 15.0  # 15 kyu; 1037 is 1p


BOT = Member(1, "gobot")


class PracticeReferee:
    def __init__(self, game_id: int, offer: Offer, challenger: Member, now: float) -> None:
        self.id = game_id
        self.offer = offer
        self.game = offer.start()
        self.players = {offer.bot_color: BOT, offer.bot_color.opponent: challenger}
        self.clocks: dict[Color, Clock] = dict.fromkeys(Color, offer.clock)  # as of the last move
        self.phase: Literal["play", "stone removal", "finished"] = "play"
        self.last_move = now
        self.paused_since: float | None = None
        self.marked: frozenset[Move] = frozenset()  # as dead
        self.winner: Color | None = None
        self.outcome = ""
        self.latency = 0.0  # the bot's, in seconds, as it has reported it
        self.forfeit_at = math.inf  # while the bot has left the game
        self._passes = 0  # in a row, since play was last resumed

    @property
    def start_mode(self) -> bool:
        return self.offer.start_clock is not None and not self.game.moves

    @property
    def annulled(self) -> bool:
        """Whether the game does not count, as when either player leaves a bot's game.

        It still has a winner.
        """
        return self.outcome in ("Cancellation", "Abandonment", "Disconnection")

    @property
    def can_be_cancelled(self) -> bool:
        game = self.game
        return len(game.moves) < max(6, 5 + game.handicap if not game.black else 0)

    @property
    def _time_allowed(self) -> float:
        return (self.start_mode and self.offer.start_clock) or self.clocks[self.game.to_play].time_left

    @property
    def expiration(self) -> float:
        """When the player to move runs out of time, unless the game is paused."""
        return self.last_move + self._time_allowed

    def elapsed(self, now: float) -> float:
        return (self.paused_since or now) - self.last_move

    def check_time(self, now: float) -> None:
        color = self.game.to_play
        if self.phase == "play" and self.elapsed(now) >= self._time_allowed:
            self.finish(color.opponent, "Cancellation" if self.start_mode else "Timeout")
        elif self.phase == "play" and now >= self.forfeit_at:
            self.finish(self.offer.bot_color.opponent, "Disconnection")

    def play(self, color: Color, move: Move, now: float, time_left: float | None = None) -> None:
        """Play a move and charge its time. Raise InputError if it is refused.

        The bot's own reading of its `time_left` is taken if its latency explains the difference.
        """
        self.check_time(now)
        if self.phase != "play":
            raise InputError(f"no move can be played in the phase {self.phase!r}")
        if color is not self.game.to_play:
            raise InputError("it is not your turn")
        spent = 0 if self.start_mode else self.elapsed(now)
        if time_left is not None:
            claimed = self.clocks[color].time_left - time_left
            if claimed >= 0 and abs(spent - claimed) <= self.latency:
                spent = claimed
        self.game.play(move)
        self.clocks[color] = self.clocks[color].moved(spent)
        self.last_move = now
        self.paused_since = self.paused_since and now
        self._passes = self._passes + 1 if move == PASS else 0
        if self._passes == self.offer.passes_to_end:
            self.phase = "stone removal"

    def undo(self, count: int, now: float) -> None:
        self.game.undo(count)
        self.last_move, self._passes = now, 0

    def pause(self, now: float) -> None:
        self.paused_since = self.paused_since or now

    def unpause(self, now: float) -> None:
        self.last_move, self.paused_since = now - self.elapsed(now), None

    def resume_play(self, now: float) -> None:
        self.phase, self.marked, self.last_move, self._passes = "play", frozenset(), now, 0

    def count(self) -> None:
        counted = score(self.game, self.marked)
        self.finish(counted.winner, f"{abs(counted.margin):g} points")

    def finish(self, winner: Color | None, outcome: str) -> None:
        self.phase, self.winner, self.outcome = "finished", winner, outcome
