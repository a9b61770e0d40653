"""Sets of points: their connected parts and their surroundings."""

from collections.abc import Iterable, Set

from gobot.go.game import Game
from gobot.go.points import SIDES, Move, all_points

SHORT_OF_LIBERTIES = 4


def parts(points: Iterable[Move]) -> list[set[Move]]:
    """Return the connected parts of a set of points."""
    left, found_parts = set(points), []
    while left:
        part = [left.pop()]
        for point in part:
            part += (found := {point + side for side in SIDES} & left)
            left -= found
        found_parts.append(set(part))
    return found_parts


def around(points: Iterable[Move]) -> set[Move]:
    """Return the cells beside any of the points, on the board or not."""
    return {point + side for point in points for side in SIDES}


def fight_around(game: Game, points: Set[Move]) -> frozenset[Move]:
    """Return the points within two steps, plus each chain there with few liberties and its neighbours."""
    board = set(all_points(game.size))
    near = set(points)
    for _ in range(2):
        near |= around(near) & board
    short = [c for c in game.chains() if c & near and game.liberties(min(c)) <= SHORT_OF_LIBERTIES]
    return frozenset(near.union(*short, *map(around, short)) & board)
