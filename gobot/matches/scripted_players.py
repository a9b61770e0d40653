"""Opponents that know one trick, and otherwise play at random."""

from collections.abc import Callable

from gobot.go.clock import Clock
from gobot.go.game import Game
from gobot.go.points import NOWHERE, PASS, SIDES, Move, point_at, xy
from gobot.play.mirror import image_of
from gobot.play.player import Decision, Player
from gobot.play.players.simple import RandomPlayer


class Mirror(RandomPlayer):
    """A player that takes the centre if it moves first, and then mirrors each move, passes included."""

    async def choose(self, game: Game, clock: Clock, lag: float = 0.0) -> Decision:
        return Decision(PASS) if game.passes else await super().choose(game, clock, lag)

    def _candidates(self, game: Game, moves: list[Move]) -> list[Move]:
        last, middle = game.position.board.last, game.size // 2
        image = image_of(last, game.size) if last > NOWHERE else point_at(middle, middle)
        return [image] if image in moves else moves


class Chaser(RandomPlayer):
    """A player that takes a liberty from the enemy chain with the fewest, and so gives every atari."""

    def _candidates(self, game: Game, moves: list[Move]) -> list[Move]:
        enemy_liberties = {
            p: game.liberties(p) for p, color in game.stones().items() if color is not game.to_play
        }
        fewest = {
            move: min(enemy_liberties.get(move + side, game.size**2) for side in SIDES) for move in moves
        }
        least = min(fewest.values())
        return [move for move in moves if fewest[move] == least]


class ThirdLiner(RandomPlayer):
    """A player that fills the third line, and passes once no point of it is left."""

    def _candidates(self, game: Game, moves: list[Move]) -> list[Move]:
        edge = game.size - 1
        return [move for move in moves if min(min(c, edge - c) for c in xy(move)) == 2] or [PASS]


class Passer(RandomPlayer):
    """A player that always passes, and so can win only by komi."""

    def _candidates(self, game: Game, moves: list[Move]) -> list[Move]:
        return [PASS]


SCRIPTED_PLAYERS: dict[str, Callable[[int], Player]] = {
    "mirror": Mirror,
    "chaser": Chaser,
    "third-line": ThirdLiner,
    "passer": Passer,
}
