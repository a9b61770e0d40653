"""Replaying a game under other rules or with another komi."""

from gobot.go.game import Game
from gobot.go.rules import Rules


def replayed(game: Game, *, rules: Rules | None = None, komi: float | None = None) -> Game:
    """Return a new game with the same stones and moves, under other rules or with another komi."""
    again = Game(
        game.size,
        rules or game.rules,
        game.komi if komi is None else komi,
        handicap=game.handicap,
        black=game.black,
        white=game.white,
        first=game.first,
    )
    for color, move in game.moves:
        again.play(move, color, lenient=True)
    again.set_to_play(game.to_play)
    return again
