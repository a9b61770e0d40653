"""The chains whose races are read: large ones that are short of liberties, and rings."""

from collections.abc import Mapping
from dataclasses import dataclass

from gobot.go.game import Game
from gobot.go.points import CORNERS, SIDES, Color, Move, all_points, index_of
from gobot.go.regions import around, parts
from gobot.jit import Array

# Outside a ring, a chain may have only a liberty for every two stones, and one more.
MIN_STONES, MAX_LIBERTIES, MAX_CHAINS = 10, 16, 6
# A smaller neighbour is an ordinary nakade or cutting stone, and one with more liberties is a wall.
MIN_RIVAL_STONES, MAX_RIVAL_LIBERTIES = 4, 8


@dataclass(frozen=True)
class LargeChain:
    stones: frozenset[Move]
    owner: Color
    liberties: int
    is_ring: bool  # whether most of it is part of a loop round an enemy chain

    def held_in(self, ownership: Array, size: int) -> float:
        """Return the chain's mean ownership, from its owner's side."""
        return self.owner.sign * float(ownership[[index_of(stone, size) for stone in self.stones]].mean())

    def race_in(self, game: Game) -> frozenset[Move]:
        """Return its stones, its rivals' stones, and the liberties of them all."""
        beside = around(self.stones)
        rivals = (chain for chain in game.chains() if chain & beside and len(chain) >= MIN_RIVAL_STONES)
        race = self.stones.union(*(c for c in rivals if game.liberties(min(c)) <= MAX_RIVAL_LIBERTIES))
        return race | around(race) & set(all_points(game.size)) - game.stones().keys()


def _ring_stones(stones: Mapping[Move, Color], size: int, color: Color) -> set[Move]:
    """Return the stones of `color` that border a region which holds an enemy chain and reaches no edge."""
    board, own = set(all_points(size)), {point for point in stones if stones[point] is color}
    enclosed = (region for region in parts(board - own) if around(region) <= board)
    return own & {
        point + step
        for region in enclosed
        if any(len(chain) >= MIN_RIVAL_STONES for chain in parts(region & stones.keys()))
        for point in region
        for step in SIDES + CORNERS
    }


def large_chains(game: Game) -> list[LargeChain]:
    """Return the chains to read, the largest first."""
    stones = game.stones()
    large = [c for c in game.chains() if len(c) >= MIN_STONES and game.liberties(min(c)) <= MAX_LIBERTIES]
    rings = {color: _ring_stones(stones, game.size, color) for color in {stones[min(c)] for c in large}}
    chains = (
        LargeChain(c, stones[min(c)], game.liberties(min(c)), 2 * len(c & rings[stones[min(c)]]) > len(c))
        for c in large
    )
    short = (c for c in chains if c.is_ring or c.liberties <= len(c.stones) / 2 + 1)
    return sorted(short, key=lambda chain: len(chain.stones), reverse=True)[:MAX_CHAINS]
