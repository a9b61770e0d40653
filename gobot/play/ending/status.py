"""The status of groups at the end of a game, settled by playing out each one that is in doubt.

Playouts break seki and leave bent four alive, and a small network cannot see across a large group. Where
the two are not both sure, a search for that one group decides.
"""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from typing import NamedTuple

import numpy as np

from gobot.engine.engine import Engine
from gobot.engine.specs import SearchSpec
from gobot.go.game import Game
from gobot.go.points import PASS, Color, Move, all_points
from gobot.go.regions import around, fight_around, parts
from gobot.jit import Array
from gobot.play.ending.fights import Fight, FightReader, Reading, ReadingTimeoutError
from gobot.play.ending.judging import DEAD, PLAYOUTS, SURE, Judge
from gobot.search.known_ownership import corrected_ownership, shares_of

# Ownership, from the side of the stones in question.
AGREED = 0.7  # a chain that the playouts and the network both put beyond this is not played out
SAME_STATUS = 0.06  # points of one fight that playouts hold this nearly alike get the same status
NAKADE_STONES, NAKADE_LIBERTIES = 3, 3  # playouts are sure that bent four is seki, so such shapes are doubted
UNSETTLED = 0.3  # what is left for a chain that either side could decide: a status, but not a sure one

# The share of a search's playouts in which the owner keeps the point.
CAPTURED = 0.35  # below this with the attacker first, the attack works
DOUBTED = 0.7  # and below this if the network is certain of it, since playouts miss most long kills
THREATENED, SAVED = 0.2, 0.85  # below the one and above the other, whoever moves first decides


@dataclass(frozen=True)
class Status:
    ownership: Array  # in reading order; 1 or -1 wherever a search has settled it
    vital: dict[Color, frozenset[Move]]  # the moves with which each side would decide an unsettled chain
    contested: frozenset[Move]  # the stones that needed a search, whatever came of it
    complete: bool  # whether there was time for every search


class OwnershipEstimate(NamedTuple):
    """The ownership before any group has been played out."""

    by_playouts: Array
    by_network: Array  # by playouts too, if there is no network


class _Settlement:
    """The ownership of one position, as searches correct it."""

    def __init__(self, reader: FightReader, game: Game, estimate: OwnershipEstimate, deadline: float) -> None:
        self._reader, self._game, self._deadline = reader, game, deadline
        by_playouts, by_network = estimate
        self._stones, points = game.stones(), all_points(game.size)
        self._by_playouts = dict(zip(points, by_playouts.tolist(), strict=True))
        self._by_network = dict(zip(points, by_network.tolist(), strict=True))
        self._held = dict(zip(points, ((by_playouts + by_network) / 2).tolist(), strict=True))
        agreed = (np.minimum(by_playouts, by_network) > AGREED) | (
            np.maximum(by_playouts, by_network) < -AGREED
        )
        self._done = set(game.pass_alive())
        self._doubts = (set(np.array(points)[~agreed].tolist()) | _enclosing_chains(game)) - self._done
        self._is_complete = True
        self._vital: dict[Color, set[Move]] = {color: set() for color in Color}

    async def settle(self, suspects: Iterable[Move] | None) -> Status:
        try:
            await self._settle_chains()
            if suspects is not None:
                await self._settle_territory(suspects)
        except ReadingTimeoutError:
            self._is_complete = False
        vital = {color: frozenset(moves - {PASS}) for color, moves in self._vital.items()}
        return Status(
            self._ownership(), vital, frozenset(self._doubts & self._stones.keys()), self._is_complete
        )

    def _ownership(self) -> Array:
        return np.array([*self._held.values()])

    async def _settle_chains(self) -> None:
        """Settle the doubtful chains, those with the most points at stake first, in case time runs out."""

        def stake(chain: frozenset[Move]) -> float:
            return sum(1 - abs(self._held[stone]) for stone in chain)

        doubted = (chain for chain in self._game.chains() if chain <= self._doubts)
        for chain in sorted(doubted, key=stake, reverse=True):
            if chain.isdisjoint(self._done):
                await self._settle_chain(chain)

    async def _settle_territory(self, suspects: Iterable[Move]) -> None:
        """See whether the other side could take `suspects`, or any point that its owner holds weakly."""
        owners = Judge(self._game).areas(self._ownership()).owners
        certainty = {p: self._held[p] * owner.sign for p, owner in owners.items() if p not in self._stones}
        weak = {point for point, held in certainty.items() if held < SURE} - self._done
        for points in [*({point} for point in suspects if point in certainty), *parts(weak)]:
            if points.isdisjoint(self._done):
                target = min(points, key=certainty.__getitem__)
                fight = Fight(target, owners[target], fight_around(self._game, points))
                attack = await self._read(fight, fight.owner.opponent, CAPTURED)
                self._decide(points, fight.owner.sign * (attack.kept >= CAPTURED))

    async def _settle_chain(self, chain: frozenset[Move]) -> None:
        target = min(chain)
        owner, fight = self._stones[target], next(part for part in parts(self._doubts) if target in part)
        by_playouts, by_network = (
            owner.sign * _mean(values, chain) for values in (self._by_playouts, self._by_network)
        )
        captured = float(np.interp(by_network, (-1, -SURE), (DOUBTED, CAPTURED)))
        alike = {
            p for p in fight if abs(self._by_playouts[p] - self._by_playouts[target]) < SAME_STATUS
        } - self._done
        friends = chain | {point for point in alike if self._stones.get(point) is not owner.opponent}
        read = partial(self._read, Fight(target, owner, fight_around(self._game, fight)))

        # Whoever seems to lose moves first. If even that fails, one search is enough.
        defence = await read(owner, captured) if (by_playouts + by_network) / 2 < DEAD else None
        if defence and defence.kept < captured:
            return self._decide(chain | alike, -owner.sign)
        attack = await read(owner.opponent, captured)
        if attack.kept >= captured:
            return self._decide(friends, owner.sign)  # Its neighbours may be alive too, in seki.
        defence = defence or await read(owner, SAVED)
        if defence.kept < SAVED:
            return self._decide(chain | alike, -owner.sign)
        if attack.kept < THREATENED:
            self._vital[owner].add(defence.move)
            self._vital[owner.opponent].add(attack.move)
        return self._decide(
            friends, owner.sign * (-UNSETTLED if min(by_playouts, by_network) < -SURE else UNSETTLED)
        )

    def _decide(self, points: Iterable[Move], ownership: float) -> None:
        for point in points:
            self._held[point] = ownership
            self._done.add(point)

    async def _read(self, fight: Fight, first: Color, threshold: float) -> Reading:
        reading = await self._reader.read(self._game, fight, first, threshold, self._deadline)
        self._is_complete &= reading.is_clear
        return reading


def _enclosing_chains(game: Game) -> set[Move]:
    """Return the chains that have few liberties, and among them all those of a smaller chain beside them."""
    stones, board = game.stones().keys(), set(all_points(game.size))
    short = (chain for chain in game.chains() if game.liberties(min(chain)) <= NAKADE_LIBERTIES)
    liberties = {chain: around(chain) & board - stones for chain in short if len(chain) >= NAKADE_STONES}
    return {
        stone
        for outer, inner in permutations(liberties, 2)
        if len(inner) < len(outer) and liberties[inner] <= liberties[outer] and outer & around(inner)
        for stone in outer
    }


def _mean(values: dict[Move, float], points: frozenset[Move]) -> float:
    return sum(values[point] for point in points) / len(points)


async def estimate_ownership(
    engine: Engine, game: Game, seconds: float, spec: SearchSpec, known: Mapping[Move, float]
) -> OwnershipEstimate | None:
    """Return the playouts' ownership and that of the spec's network, or None if time runs out.

    Both are corrected by `known`, which is as in `Limits`.
    """
    by_playouts, evaluation = await asyncio.gather(
        engine.ownership(game, PLAYOUTS, seconds), engine.evaluate(game, seconds, spec)
    )
    if by_playouts is None:
        return None
    by_network = evaluation.ownership if evaluation.from_network else None
    shares = shares_of(known, game.size)
    return OwnershipEstimate(
        corrected_ownership(by_playouts, shares),
        corrected_ownership(by_playouts if by_network is None else by_network, shares),
    )


async def settle(
    reader: FightReader,
    game: Game,
    estimate: OwnershipEstimate,
    deadline: float,
    suspects: Iterable[Move] | None = None,
) -> Status:
    """Return the status of every chain. Those that there is no time to play out stay as `estimate` has them.

    If `suspects` are given, the game is not over yet, so they and all weak points of territory are tried too.
    """
    return await _Settlement(reader, game, estimate, deadline).settle(suspects)
