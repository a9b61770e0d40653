"""When to give up: only when sure, several moves running, and late in a handicap game."""

from gobot.go.game import Game
from gobot.go.points import Color
from gobot.search.snapshot import Snapshot

HOPELESS_RATE, HOPELESS_SCORE = 0.05, -3.0  # a close game is played out, in case we have counted it wrong
STREAK = 3


class Resignation:
    def __init__(self) -> None:
        self._streak = 0

    def is_due(self, game: Game, outlook: Snapshot) -> bool:
        """Call it once for each move."""
        giving_stones = game.handicap >= 2 and game.to_play is Color.WHITE
        late = len(game.moves) >= (0.6 if giving_stones else 0.25) * game.size**2
        hopeless = late and outlook.win_rate < HOPELESS_RATE and outlook.score < HOPELESS_SCORE
        self._streak = self._streak + 1 if hopeless else 0
        return self._streak >= STREAK
