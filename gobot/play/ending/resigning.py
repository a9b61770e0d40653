"""When to give up: only when sure, several moves running, and late in a handicap game."""

from gobot.go.game import Game
from gobot.go.points import Color
from gobot.search.snapshot import Snapshot

HOPELESS_RATE, HOPELESS_SCORE = 0.05, -3.0  # a close game is played out, in case we have counted it wrong
STREAK = 3


def is_hopeless(snapshot: Snapshot, hopeless_score: float) -> bool:
    if snapshot.win_rate is None or snapshot.score is None:
        return False
    return snapshot.win_rate < HOPELESS_RATE and snapshot.score < hopeless_score


class Resignation:
    def __init__(self) -> None:
        self._streak, self._asked_at = 0, -1

    def is_due(self, game: Game, snapshot: Snapshot, hopeless_score: float) -> bool:
        """A move counts once, however often a lost link has it thought about again."""
        giving_stones = game.handicap >= 2 and game.to_play is Color.WHITE
        late = len(game.moves) >= (0.6 if giving_stones else 0.25) * game.size**2
        hopeless = late and is_hopeless(snapshot, hopeless_score)
        since, self._asked_at = len(game.moves) - self._asked_at, len(game.moves)
        earlier = {0: max(self._streak - 1, 0), 2: self._streak}.get(since, 0)
        self._streak = earlier + 1 if hopeless else 0
        return self._streak >= STREAK
