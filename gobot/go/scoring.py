"""Counting a finished game, once its dead stones are known."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from gobot.go.areas import mark_area
from gobot.go.board import Board, clear, liberties, liberties_after, place, play
from gobot.go.game import Game, colors_by_point
from gobot.go.points import BLACK, CELLS, SIDES, WHITE, Color, Move, all_points
from gobot.go.regions import around, parts
from gobot.go.result import Result

LARGEST_EYE = 6  # points; a larger space is as good as two eyes


@dataclass(frozen=True)
class SideScore:
    """One side's points. What the rules do not count is zero."""

    stones: int
    territory: int
    prisoners: int
    komi: float
    compensation: int

    @property
    def total(self) -> float:
        return self.stones + self.territory + self.prisoners + self.komi + self.compensation


@dataclass(frozen=True)
class Score:
    black: SideScore
    white: SideScore
    owners: dict[Move, Color]  # living stones and counted territory

    @property
    def margin(self) -> float:
        """Return Black's points less White's."""
        return self.black.total - self.white.total

    @property
    def result(self) -> Result:
        return Result.by_count(self.margin)


def _without(game: Game, dead: Collection[Move]) -> Board:
    board = Board()
    clear(board, game.size)
    for point, color in game.stones().items():
        if point not in dead:
            place(board, point, int(color))
    return board


def _area_owners(board: Board) -> dict[Move, Color]:
    owner = np.zeros(CELLS, np.uint8)
    mark_area(board, owner)
    return colors_by_point(owner)


def area_owners(game: Game, dead: Collection[Move] = ()) -> dict[Move, Color]:
    """Return the owners of the living stones, and of the empty regions that only one colour touches."""
    return _area_owners(_without(game, dead))


def score(game: Game, dead: Collection[Move] = ()) -> Score:
    """Count the game by its rules. Points of `dead` that hold no stone are ignored."""
    stones, board = game.stones(), _without(game, dead)
    living = {point: color for point, color in stones.items() if point not in dead}
    owners, by_territory = _area_owners(board), game.rules.territory
    if by_territory:
        connections = _connect(board, owners)
        for point in (connections | _in_seki(board, owners)) - living.keys():
            del owners[point]

    def side_score(color: Color) -> SideScore:
        alive = sum(stone is color for stone in living.values())
        taken = sum(stones[point] is color.opponent for point in stones.keys() - living.keys())
        return SideScore(
            stones=0 if by_territory else alive,
            territory=sum(owner is color for owner in owners.values()) - alive,
            prisoners=game.prisoners(color) + taken if by_territory else 0,
            komi=game.komi if color is Color.WHITE else 0,
            compensation=game.compensation if color is Color.WHITE else 0,
        )

    return Score(side_score(Color.BLACK), side_score(Color.WHITE), owners)


def _connect(board: Board, owners: dict[Move, Color]) -> set[Move]:
    """Play on `board` the connections that filling the dame would force, and return them.

    They do not count as territory.
    """
    connections: set[Move] = set()
    neutral = set(all_points(board.size)) - owners.keys()
    for color in Color:
        area = {point for point in owners if owners[point] is color}
        territory = {point for point in area if not board.color[point]}
        # A dame that joins two chains is left to their owner, who would have taken it were it worth a point.
        links = {p for p in neutral if len({board.chain[stone] for stone in around({p}) & area}) > 1}
        while True:
            inner_liberties = (around(chain) & territory for chain in parts((area - territory) | links))
            lone = (points for points in inner_liberties if len(points) == 1)
            if not (point := next((p for (p,) in lone if liberties_after(board, p, int(color), 1)), None)):
                break
            place(board, point, int(color))
            territory.remove(point)
            connections.add(point)
    return connections


def _in_seki(board: Board, owners: dict[Move, Color]) -> set[Move]:
    """Return the points, eyes included, of groups in seki: with at most one eye, beside a shared liberty.

    Players leave dame unfilled, so they are filled first, on `board`. What neither side can fill without
    going into atari is a shared liberty.
    """
    neutral = [point for point in all_points(board.size) if point not in owners]
    while True:
        unfilled = [point for point in neutral if not _fill(board, point)]
        if unfilled == neutral:
            break
        neutral = unfilled
    found, beside = set(), around(set(neutral))
    for color in Color:
        for group in parts(point for point in owners if owners[point] is color):
            eyes = parts(point for point in group if not board.color[point])
            if group & beside and len(eyes) <= 1 and sum(map(len, eyes)) <= LARGEST_EYE:
                found |= group
    return found


def _fill(board: Board, point: Move) -> bool:
    """Fill a dame for a side that neither captures nor goes into atari by it, and return whether one did."""
    in_atari = {board.color[point + side] for side in SIDES if liberties(board, point + side) == 1}
    for color in (BLACK, WHITE):
        if color ^ 1 not in in_atari and liberties_after(board, point, color, 2) == 2:
            play(board, point, color)
            return True
    return False
