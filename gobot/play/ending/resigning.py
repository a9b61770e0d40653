"""When to give up: only when sure, several moves running, and late in a handicap game."""

from gobot.go.game import Game
from gobot.go.points import Color
from gobot.search.snapshot import Snapshot

# KataGo's resignThreshold, resignMinScoreDifference and resignConsecTurns have the same roles.
RESIGN_WIN_RATE, RESIGN_TURNS = 0.05, 3
RESIGN_SCORE = -3.0  # A close game is played out, in case we have counted it wrong.


def is_hopeless(snapshot: Snapshot, resign_score: float) -> bool:
    """Return whether both the win rate and the score are low enough to resign."""
    if snapshot.win_rate is None or snapshot.score is None:
        return False
    return snapshot.win_rate < RESIGN_WIN_RATE and snapshot.score < resign_score


class Resignation:
    """The count of one player's hopeless moves in a row."""

    def __init__(self) -> None:
        self._streak, self._asked_at = 0, -1

    def is_due(self, game: Game, snapshot: Snapshot, resign_score: float) -> bool:
        """Return whether to resign now. A move counts once, however often a lost link has it searched."""
        giving_stones = game.handicap >= 2 and game.to_play is Color.WHITE
        late = len(game.moves) >= (0.6 if giving_stones else 0.25) * game.size**2
        hopeless = late and is_hopeless(snapshot, resign_score)
        since, self._asked_at = len(game.moves) - self._asked_at, len(game.moves)
        earlier = {0: max(self._streak - 1, 0), 2: self._streak}.get(since, 0)
        self._streak = earlier + 1 if hopeless else 0
        return self._streak >= RESIGN_TURNS
