"""The rig's sparring players."""

import random
from collections.abc import Callable

from gobot.go.clock import Clock
from gobot.go.game import Game
from gobot.go.points import PASS, Move
from gobot.play.player import Decision, Player
from gobot.play.players.simple import CrawlerPlayer, RandomPlayer
from gobot.rollout.quick_moves import sensible_moves

PASS_PROBABILITY = 0.25  # the chance of a pass, once the board is half full


class HastyPlayer(RandomPlayer):
    """A player that gets living groups by the tree policy, and passes too soon, as beginners do."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self._pass_rng = random.Random(seed)

    def _candidates(self, game: Game, moves: list[Move]) -> list[Move]:
        return [move for move in sensible_moves(game) if move in moves][:1] or moves

    async def choose(self, game: Game, clock: Clock, lag: float = 0.0) -> Decision:
        if len(game.stones()) > game.size**2 / 2 and self._pass_rng.random() < PASS_PROBABILITY:
            return Decision(PASS)
        return await super().choose(game, clock, lag)


OPPONENTS: dict[str, Callable[[int], Player]] = {
    "random": RandomPlayer,
    "crawler": CrawlerPlayer,
    "hasty": HastyPlayer,
}
