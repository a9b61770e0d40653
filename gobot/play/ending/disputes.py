"""Checking a network that searches without rollouts against playouts.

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
MIN_STONES = 6
POINTS_PER_STONE = 3  # that change sides with it: two for the stone, and a share of its liberties


def disputed_stones(game: Game, by_playouts: Array, by_network: Array) -> frozenset[Move]:
    """Return the stones of the chains that the two ownerships give to different sides."""
    gap = by_playouts - by_network
    return frozenset(
        stone
        for chain in game.chains()
        if abs(gap[[index_of(stone, game.size) for stone in chain]].mean()) > CONTRADICTION
        for stone in chain
    )


async def is_disputed(engine: Engine, game: Game, spec: SearchSpec, seconds: float) -> bool:
    """Return whether playouts contradict the network about enough stones to change the winner."""
    by_playouts, by_network = await asyncio.gather(
        engine.ownership(game, PLAYOUTS, seconds),
        engine.result_of(engine.search(game, Limits(seconds, EVALUATIONS), spec)),
    )
    if by_playouts is None or by_network.ownership is None or by_network.score is None:
        return False
    stones = len(disputed_stones(game, by_playouts, by_network.ownership))
    return stones >= max(MIN_STONES, abs(by_network.score) / POINTS_PER_STONE)
