"""A second opinion, for a network that judges alone.

A small network cannot see from one end of a large group to the other, so it may call a lost capturing race
won. Playouts are the worse judge of almost everything else, but they do play the race out.
"""

import asyncio

from gobot.engine.engine import Engine
from gobot.engine.handle import Limits
from gobot.engine.specs import SearchSpec
from gobot.go.game import Game
from gobot.go.points import Move, index_of
from gobot.jit import Array

PLAYOUTS, EVALUATIONS = 64, 6
# Between two ownerships, which run from -1 to 1. Short of it, the network is as often right.
CONTRADICTION = 1.0
FEWEST_STONES = 6
POINTS_A_STONE = 3  # that change sides with it: two for the stone, and a share of its liberties


def disputed_stones(game: Game, played: Array, judged: Array) -> frozenset[Move]:
    """The chains that the two ownerships give to different sides."""
    gap = played - judged
    return frozenset(
        stone
        for chain in game.chains()
        if abs(gap[[index_of(stone, game.size) for stone in chain]].mean()) > CONTRADICTION
        for stone in chain
    )


async def is_disputed(engine: Engine, game: Game, spec: SearchSpec, seconds: float) -> bool:
    """Whether playouts contradict the network about enough stones to change the winner."""
    played, judged = await asyncio.gather(
        engine.ownership(game, PLAYOUTS, seconds),
        engine.outcome(engine.search(game, Limits(seconds, EVALUATIONS), spec)),
    )
    if played is None or judged.ownership is None or judged.score is None:
        return False
    stones = len(disputed_stones(game, played, judged.ownership))
    return stones >= max(FEWEST_STONES, abs(judged.score) / POINTS_A_STONE)
