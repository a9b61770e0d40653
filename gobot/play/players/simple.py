"""The players that neither search nor need the engine: the random one and the crawler."""

import random

import numpy as np

from gobot.go.clock import Clock
from gobot.go.game import Game
from gobot.go.points import PASS, SIDES, Move
from gobot.play.ending.judging import judge_by_playouts, judge_dead_stones
from gobot.play.player import Decision
from gobot.rollout.quick_moves import sensible_moves
from gobot.settings.model import StrengthSettings
from gobot.tactics.shape import liberties_and_chains_after


def harmless_moves(game: Game) -> list[Move]:
    """Return the legal points that fill no eye of the player's and lie in no pass-alive area."""
    safe, stones = game.pass_alive(), game.stones()

    def takes_off_dead(point: Move) -> bool:
        touches_enemy = any(stones.get(point + side) is game.to_play.opponent for side in SIDES)
        return not game.rules.removes_dead and safe[point] is game.to_play and touches_enemy

    return sorted(point for point in sensible_moves(game) if point not in safe or takes_off_dead(point))


async def _is_finished(game: Game) -> bool:
    """Return whether nothing is open, and the same stones are dead whichever side moves next."""
    judgement = await judge_by_playouts(game, game.to_play)
    if not judgement.finished:
        return False
    passed = game.copy()
    passed.play(PASS)
    return (await judge_by_playouts(passed, game.to_play)).dead == judgement.dead


class RandomPlayer:
    """Plays any harmless move. It passes when there is none, or to accept a pass in a finished game."""

    def __init__(self, seed: int | None = None) -> None:
        self._rng = random.Random(seed)

    def _candidates(self, game: Game, moves: list[Move]) -> list[Move]:
        return moves

    async def choose(self, game: Game, clock: Clock, lag: float = 0.0) -> Decision:
        game = game.copy()
        moves = harmless_moves(game) or (game.legal_points() if game.handicap_left else [])
        if not moves or (game.passes and await _is_finished(game)):
            return Decision(PASS)
        return Decision(self._rng.choice(self._candidates(game, moves)))

    def ponder(self, game: Game) -> None:
        """Do nothing, since it does not search."""

    async def dead_stones(self, game: Game) -> frozenset[Move]:
        return await judge_dead_stones(game)

    def release(self) -> None:
        """Do nothing, since it holds no memory."""


class CrawlerPlayer(RandomPlayer):
    """Plays the harmless move that leaves it the most liberties, less a penalty for each of its chains."""

    def __init__(self, seed: int | None = None, strength: StrengthSettings | None = None) -> None:
        super().__init__(seed)
        s = strength or StrengthSettings()
        self._weights = 1, -s.group_penalty, s.opponent_liberty_weight, s.opponent_group_weight

    def _candidates(self, game: Game, moves: list[Move]) -> list[Move]:
        scores = liberties_and_chains_after(game.position.board, moves) @ self._weights
        return [moves[number] for number in np.flatnonzero(np.isclose(scores, scores.max(), rtol=0))]
