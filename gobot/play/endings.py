"""Judging a position that may be finished: which stones are dead, and what is still open."""

import asyncio
from dataclasses import dataclass

import numpy as np

from gobot.engine.engine import Engine
from gobot.go.board import liberties_after
from gobot.go.game import Game
from gobot.go.points import CELLS, CORNERS, SIDES, Color, Move, all_points
from gobot.go.scoring import Score, area_owners, score
from gobot.jit import Array
from gobot.rollout.playout import mean_ownership, new_playout
from gobot.rollout.tables import bundled_tables

PLAYOUTS = 200
DEAD = -0.25  # a chain whose own side holds it less than this; seki that playouts break stays above
SURE = 0.5  # ownership: three playouts in four
SETTLED = 0.8  # and nine in ten
NETWORK_SHARE = 0.5  # of the ownership; a network sees seki and thin shapes, and playouts see races


@dataclass(frozen=True)
class Verdict:
    dead: frozenset[Move]
    uncaptured: frozenset[Move]  # the opponent's dead stones, where the rules would count them as alive
    score: Score  # if the game ended now
    doubtful: frozenset[Move]  # points that the count gives to one side, and the playouts often do not
    unclaimed: frozenset[Move]  # points that count for nobody, and where the player could safely play
    only_dame: bool  # whether all of those lie between the two sides, rather than behind an open border

    @property
    def finished(self) -> bool:
        return not (self.uncaptured or self.doubtful or self.unclaimed)


def judge(game: Game, ownership: Array, player: Color) -> Verdict:
    """`ownership` is in reading order, from 1 for Black to -1 for White."""
    held = dict(zip(all_points(game.size), ownership.tolist(), strict=True))
    held |= {point: color.sign for point, color in game.pass_alive().items()}
    stones = game.stones()
    dead = frozenset(
        stone
        for chain in game.chains()
        if sum(held[stone] * stones[stone].sign for stone in chain) < DEAD * len(chain)
        for stone in chain
    )
    owners = area_owners(game, dead)
    doubtful = {point for point, owner in owners.items() if held[point] * owner.sign < SURE}
    uncaptured: frozenset[Move] = frozenset()
    if not game.rules.removes_dead:
        dead, uncaptured = uncaptured, frozenset(stone for stone in dead if stones[stone] is not player)
    unclaimed = frozenset(
        point
        for point in held.keys() - owners.keys()
        if point in stones or liberties_after(game.position.board, point, int(player), 2) == 2
    )
    only_dame = all(
        {owners.get(point + step) for step in SIDES + CORNERS} >= set(Color) for point in unclaimed
    )
    return Verdict(dead, uncaptured, score(game, dead), frozenset(doubtful), unclaimed, only_dame)


def settled_points(game: Game, ownership: Array) -> frozenset[Move]:
    """Those that lie deep in an area whose owner is beyond doubt, where a move gains nothing."""
    points = np.array(all_points(game.size))
    around, held = points[:, None] + (0, *SIDES), np.full(CELLS, np.nan)
    held[points] = ownership
    settled = (np.nanmin(held[around], 1) > SETTLED) | (np.nanmax(held[around], 1) < -SETTLED)
    if not game.rules.removes_dead:
        settled &= (game.position.board.color[around] != game.to_play.opponent).all(1)
    return frozenset(points[settled].tolist())


async def survey(engine: Engine, game: Game, playouts: int, seconds: float) -> Array | None:
    """Ownership by playouts and by the network together. None if the playouts are not done in time."""
    played, judged = await asyncio.gather(
        engine.ownership(game, playouts, seconds), engine.evaluate(game, seconds)
    )
    if played is None or judged.ownership is None or not judged.from_network:
        return played
    return played + NETWORK_SHARE * (judged.ownership - played)


async def judge_by_playouts(game: Game, player: Color) -> Verdict:
    """Judge without the engine, in a thread of this process."""
    game = game.copy()
    playout = new_playout(len(game.moves))
    ownership = await asyncio.to_thread(
        mean_ownership, playout, bundled_tables(), game.position.board, PLAYOUTS
    )
    return judge(game, ownership, player)


async def judge_dead_stones(game: Game) -> frozenset[Move]:
    return (await judge_by_playouts(game, game.to_play)).dead
