"""A few plausible positions' inputs, for checking and timing a network where there are no game records."""

import random

import numpy as np

from gobot.features.ladders import new_ladders
from gobot.features.planes import Inputs, encode
from gobot.go.game import Game
from gobot.go.points import PASS
from gobot.jit import Array
from gobot.rollout.quick_moves import sensible_moves


def sample_games(size: int, count: int) -> list[Game]:
    """Return `count` stages of one fixed game played by the tree policy, up to a half-full board."""
    game, rng, games = Game(size), random.Random(size), []
    for number in range(1, count + 1):
        while len(game.moves) < size * size * number // (2 * count):
            game.play(rng.choice(sensible_moves(game)[:3] or [PASS]))
        games.append(game.copy())
    return games


def sample_inputs(size: int, count: int) -> tuple[Array, Array]:
    """Return the planes and the globals of `sample_games`."""
    ladders, encoded = new_ladders(), [Inputs() for _ in range(count)]
    for game, inputs in zip(sample_games(size, count), encoded, strict=True):
        encode(game.position, ladders, inputs)
    return np.stack([inputs.planes for inputs in encoded]), np.stack([inputs.globals for inputs in encoded])
