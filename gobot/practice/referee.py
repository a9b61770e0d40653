"""A practice game: the shared referee, with the players and what a server adds to the rules. No I/O."""

import math
from dataclasses import dataclass

from gobot.go.points import Color, Move
from gobot.go.result import Ending, Forfeit, Result
from gobot.play.referee import Referee
from gobot.practice.offers import Offer


@dataclass(frozen=True)
class Member:
    id: int
    username: str
    ranking: float = 15.0  # 15 kyu; 1037 is 1p


BOT = Member(1, "gobot")


class PracticeReferee(Referee):
    def __init__(self, game_id: int, offer: Offer, challenger: Member, now: float) -> None:
        super().__init__(offer.start(), offer.clock, now, offer.passes_to_end)
        self.id = game_id
        self.offer = offer
        self.players = {offer.bot_color: BOT, offer.bot_color.opponent: challenger}
        self.latency = 0.0  # the bot's, in seconds, as it has reported it
        self.forfeit_at = math.inf  # while the bot has left the game
        self.annulled_by_moderator = False

    @property
    def start_mode(self) -> bool:
        return self.offer.start_clock is not None and not self.game.moves

    @property
    def annulled(self) -> bool:
        """Whether the game does not count, as when either player leaves a bot's game.

        It still has a winner.
        """
        left = (Forfeit.ABANDONMENT, Forfeit.DISCONNECTION)
        return self.result is not None and (
            self.annulled_by_moderator
            or self.result.ending is Ending.CANCELLED
            or self.result.forfeit in left
        )

    @property
    def can_be_cancelled(self) -> bool:
        game = self.game
        return len(game.moves) < max(6, 5 + game.handicap if not game.black else 0)

    @property
    def time_allowed(self) -> float:
        return (self.start_mode and self.offer.start_clock) or super().time_allowed

    def check_time(self, now: float) -> None:
        """End the game if a clock has run out, or the bot has been away for too long."""
        if self.phase == "play" and self.start_mode and self.elapsed(now) >= self.time_allowed:
            self.finish(Result(Ending.CANCELLED, self.game.to_play.opponent))
        super().check_time(now)
        if self.phase == "play" and now >= self.forfeit_at:
            self.finish(Result.by_forfeit(self.offer.bot_color, Forfeit.DISCONNECTION))

    def play(self, color: Color, move: Move, now: float, spent: float | None = None) -> None:
        """Play as a `Referee` does, but take the bot's word for `spent` only within its latency."""
        elapsed = 0 if self.start_mode else self.elapsed(now)
        if spent is None or not (spent >= 0 and abs(elapsed - spent) <= self.latency):
            spent = elapsed
        super().play(color, move, now, spent)
