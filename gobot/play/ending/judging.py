"""Judging a position that may be finished: which stones are dead, and what is still open."""

import asyncio
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gobot.go.board import liberties_after
from gobot.go.game import Game
from gobot.go.points import CELLS, CORNERS, SIDES, Color, Move, all_points
from gobot.go.scoring import Score, area_owners, score
from gobot.jit import Array
from gobot.rollout.playout import mean_ownership, new_playout
from gobot.rollout.tables import bundled_tables

PLAYOUTS = 200
# Ownership, from the side in question.
DEAD = -0.25  # A chain below this is dead. Seki that playouts break stays above it.
SURE = 0.5  # three playouts in four
SETTLED = 0.8  # nine in ten


@dataclass(frozen=True)
class Areas:
    """How the board is divided once some stones are taken as dead."""

    dead: frozenset[Move]
    owners: dict[Move, Color]
    unclaimed: frozenset[Move]  # points that count for nobody, and where the player could safely play
    open: frozenset[Move]  # those of them that lie behind an open border, rather than between the two sides


@dataclass(frozen=True)
class Judgement:
    dead: frozenset[Move]  # none, where the rules count every stone as alive
    uncaptured: frozenset[Move]  # the opponent's dead stones, where the rules would count them as alive
    score: Score  # if the game ended now
    doubtful: frozenset[Move]  # points that the count gives to one side, and the playouts often do not
    unclaimed: frozenset[Move]  # as in `Areas`
    open: frozenset[Move]

    @property
    def finished(self) -> bool:
        return not (self.uncaptured or self.doubtful or self.unclaimed)


class Judge:
    """The judge of one position, which must not change. An ownership is in reading order, Black being 1.

    A move asks about several ownerships, which mostly agree on the dead stones. So the board is divided once
    for each set of those, and not once for each question.
    """

    def __init__(self, game: Game, player: Color | None = None) -> None:
        """The `player`, who may play the unclaimed points, is by default the one to move."""
        self.game, self._player = game, game.to_play if player is None else player
        self._areas: dict[frozenset[Move], Areas] = {}

    @cached_property
    def _stones(self) -> dict[Move, Color]:
        return self.game.stones()

    @cached_property
    def _chains(self) -> list[frozenset[Move]]:
        return list(self.game.chains())

    @cached_property
    def _pass_alive(self) -> dict[Move, float]:
        return {point: color.sign for point, color in self.game.pass_alive().items()}

    def _by_point(self, ownership: Array) -> dict[Move, float]:
        return dict(zip(all_points(self.game.size), ownership.tolist(), strict=True)) | self._pass_alive

    def areas(self, ownership: Array, dead_below: float = DEAD) -> Areas:
        """Return the board's division, with each chain dead whose ownership is below `dead_below`."""
        held = self._by_point(ownership)
        dead = frozenset(
            stone
            for chain in self._chains
            if sum(held[stone] * self._stones[stone].sign for stone in chain) < dead_below * len(chain)
            for stone in chain
        )
        if dead not in self._areas:
            self._areas[dead] = self._divide(dead)
        return self._areas[dead]

    def _divide(self, dead: frozenset[Move]) -> Areas:
        owners, board = area_owners(self.game, dead), self.game.position.board
        unclaimed = frozenset(
            point
            for point in set(all_points(self.game.size)) - owners.keys()
            if point in self._stones or liberties_after(board, point, int(self._player), 2) == 2
        )
        behind_border = frozenset(
            point
            for point in unclaimed
            if not {owners.get(point + step) for step in SIDES + CORNERS} >= set(Color)
        )
        return Areas(dead, owners, unclaimed, behind_border)

    def score(self, areas: Areas) -> Score:
        """Return the count, with the dead stones off the board if the rules remove them."""
        return score(self.game, areas.dead if self.game.rules.removes_dead else frozenset())

    def judge(self, ownership: Array) -> Judgement:
        """Return the count of the position, and all that could still change it."""
        areas, held = self.areas(ownership), self._by_point(ownership)
        doubtful = frozenset(
            point for point, owner in areas.owners.items() if held[point] * owner.sign < SURE
        )
        dead, uncaptured = areas.dead, frozenset[Move]()
        if not self.game.rules.removes_dead:
            dead, uncaptured = uncaptured, frozenset(p for p in dead if self._stones[p] is not self._player)
        return Judgement(dead, uncaptured, self.score(areas), doubtful, areas.unclaimed, areas.open)


def settled_points(game: Game, ownership: Array) -> frozenset[Move]:
    """Return the points that lie deep in an area whose owner is beyond doubt, where a move gains nothing."""
    points = np.array(all_points(game.size))
    around, held = points[:, None] + (0, *SIDES), np.full(CELLS, np.nan)
    held[points] = ownership
    settled = (np.nanmin(held[around], 1) > SETTLED) | (np.nanmax(held[around], 1) < -SETTLED)
    if not game.rules.removes_dead:
        settled &= (game.position.board.color[around] != game.to_play.opponent).all(1)
    return frozenset(points[settled].tolist())


async def judge_by_playouts(game: Game, player: Color) -> Judgement:
    """Return a judgement that needs no engine. Its playouts run in a thread of this process."""
    game = game.copy()
    playout = new_playout(len(game.moves))
    ownership = await asyncio.to_thread(
        mean_ownership, playout, bundled_tables(), game.position.board, PLAYOUTS
    )
    return Judge(game, player).judge(ownership)


async def judge_dead_stones(game: Game) -> frozenset[Move]:
    """Return the stones that plain playouts find dead."""
    return (await judge_by_playouts(game, game.to_play)).dead
