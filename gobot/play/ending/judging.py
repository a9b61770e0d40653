"""Judging a position that may be finished: which stones are dead, and what is still open."""

import asyncio
from dataclasses import dataclass

import numpy as np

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


@dataclass(frozen=True)
class Verdict:
    dead: frozenset[Move]
    uncaptured: frozenset[Move]  # the opponent's dead stones, where the rules would count them as alive
    score: Score  # if the game ended now
    doubtful: frozenset[Move]  # points that the count gives to one side, and the playouts often do not
    unclaimed: frozenset[Move]  # points that count for nobody, and where the player could safely play
    open: frozenset[Move]  # those of them that lie behind an open border, rather than between the two sides

    @property
    def finished(self) -> bool:
        return not (self.uncaptured or self.doubtful or self.unclaimed)


def _held(game: Game, ownership: Array) -> dict[Move, float]:
    held = dict(zip(all_points(game.size), ownership.tolist(), strict=True))
    return held | {point: color.sign for point, color in game.pass_alive().items()}


def dead_chains(game: Game, ownership: Array, dead_below: float = DEAD) -> frozenset[Move]:
    """Return the stones of the chains that their own side holds less than `dead_below`."""
    held, stones = _held(game, ownership), game.stones()
    return frozenset(
        stone
        for chain in game.chains()
        if sum(held[stone] * stones[stone].sign for stone in chain) < dead_below * len(chain)
        for stone in chain
    )


def judge(game: Game, ownership: Array, player: Color, dead_below: float = DEAD) -> Verdict:
    """`ownership` is in reading order, from 1 for Black to -1 for White."""
    held, stones, dead = _held(game, ownership), game.stones(), dead_chains(game, ownership, dead_below)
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
    behind_border = frozenset(
        point
        for point in unclaimed
        if not {owners.get(point + step) for step in SIDES + CORNERS} >= set(Color)
    )
    return Verdict(dead, uncaptured, score(game, dead), frozenset(doubtful), unclaimed, behind_border)


def settled_points(game: Game, ownership: Array) -> frozenset[Move]:
    """Those that lie deep in an area whose owner is beyond doubt, where a move gains nothing."""
    points = np.array(all_points(game.size))
    around, held = points[:, None] + (0, *SIDES), np.full(CELLS, np.nan)
    held[points] = ownership
    settled = (np.nanmin(held[around], 1) > SETTLED) | (np.nanmax(held[around], 1) < -SETTLED)
    if not game.rules.removes_dead:
        settled &= (game.position.board.color[around] != game.to_play.opponent).all(1)
    return frozenset(points[settled].tolist())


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
