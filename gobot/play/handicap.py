"""Giving a handicap: assuming a weaker opponent for as long as the game is behind, as KataGo does.

Against an equal the game is lost, so every move looks alike. A network that is told of an advantage in
playouts sees which moves leave the opponent room to go wrong.
"""

from gobot.go.game import Game
from gobot.go.points import Color

STONE_VALUE, FAIR_KOMI = 14.0, 7.0  # points
MIN_DEFICIT, DOUBLINGS_PER_POINT = 4.0, 0.045  # on 19x19
MAX_DOUBLINGS, STEP = 2.75, 0.125  # Networks have not been trained beyond about 3.
LOW_WIN_RATE, HIGH_WIN_RATE = 0.05, 0.25  # The advantage moves to keep the win rate between these.


def most_doublings(game: Game) -> float:
    """Return the largest advantage that the side to move assumes, which is 0 unless it gives a handicap."""
    if game.to_play is not Color.WHITE or game.handicap < 2:
        return 0.0
    deficit = STONE_VALUE * (game.handicap - 1) + FAIR_KOMI - game.komi
    doublings = DOUBLINGS_PER_POINT * (deficit - MIN_DEFICIT) * (19 / game.size) ** 0.75
    return STEP * round(min(max(doublings, 0.0), MAX_DOUBLINGS) / STEP)


class PlayoutAdvantage:
    """The advantage that one player assumes, from move to move."""

    def __init__(self) -> None:
        self._last: tuple[Game, float] | None = None  # its last position, and the advantage for the next

    def doublings(self, game: Game) -> float:
        """Return Black's advantage, which is negative while White catches up."""
        if self._last and game.moves_since(self._last[0]) is not None:
            return 0.0 - self._last[1]
        return 0.0 - most_doublings(game)

    def update(self, game: Game, win_rate: float) -> None:
        """Take a step by the win rate of White's search. A move that is searched again counts once."""
        if game.to_play is Color.WHITE and not (self._last and game.moves_since(self._last[0]) == []):
            own = -self.doublings(game) + STEP * ((win_rate < LOW_WIN_RATE) - (win_rate > HIGH_WIN_RATE))
            self._last = game, min(max(own, 0.0), most_doublings(game))
