"""Games for tests to work on."""

import random

from gobot.go.game import Game
from gobot.go.points import PASS, SIDES, from_gtp, to_gtp


def at(game, vertex):
    return from_gtp(vertex, game.size)


def named(game, points):
    return {to_gtp(point, game.size) for point in points}


def played(game, vertices):
    for vertex in vertices.split():
        game.play(at(game, vertex))
    return game


def play_random_fights(game: Game, moves, seed, passes=0.02):
    """Play random moves, mostly in contact, so that there are ataris, ladders and kos. Yields after each."""
    rng = random.Random(seed)
    for _ in range(moves):
        legal = game.legal_points()
        stones = game.stones()
        close = [p for p in legal if any(p + s in stones and game.liberties(p + s) <= 3 for s in SIDES)]
        if not legal or rng.random() < passes:
            game.play(PASS)
        else:
            game.play(rng.choice(close if close and rng.random() < 0.7 else legal))
        yield game
