"""Counting a finished game, once its dead stones are known."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from gobot.go.areas import mark_area
from gobot.go.board import Board, clear, liberties, liberties_after, place, play
from gobot.go.game import Game
from gobot.go.points import BLACK, CELLS, EMPTY, SIDES, WHITE, Color, Move, all_points
from gobot.jit import Array


@dataclass(frozen=True)
class Tally:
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
    black: Tally
    white: Tally
    owners: dict[Move, Color]  # living stones and counted territory

    @property
    def margin(self) -> float:
        """Positive if Black has won."""
        return self.black.total - self.white.total

    @property
    def winner(self) -> Color | None:
        return None if self.margin == 0 else Color.BLACK if self.margin > 0 else Color.WHITE

    def __str__(self) -> str:
        """As SGF and GTP write it: `B+3.5`, or `0` for a draw."""
        return f"{self.winner.letter}+{abs(self.margin):g}" if self.winner else "0"


def score(game: Game, dead: Collection[Move] = ()) -> Score:
    """Count the game by its rules. Points of `dead` that hold no stone are ignored."""
    stones = game.stones()
    living = {point: color for point, color in stones.items() if point not in dead}
    board = Board()
    clear(board, game.size)
    for point, color in living.items():
        place(board, point, int(color))
    owner = np.zeros(CELLS, np.uint8)
    mark_area(board, owner)
    by_territory = game.rules.territory
    uncounted = _in_seki(board, owner) - living.keys() if by_territory else set()
    owners = {p: Color(owner[p]) for p in all_points(game.size) if owner[p] and p not in uncounted}

    def tally(color: Color) -> Tally:
        alive = sum(stone is color for stone in living.values())
        taken = sum(stones[point] is color.opponent for point in stones.keys() - living.keys())
        return Tally(
            stones=0 if by_territory else alive,
            territory=sum(held is color for held in owners.values()) - alive,
            prisoners=game.prisoners(color) + taken if by_territory else 0,
            komi=game.komi if color is Color.WHITE else 0,
            compensation=game.compensation if color is Color.WHITE else 0,
        )

    return Score(tally(Color.BLACK), tally(Color.WHITE), owners)


def _in_seki(board: Board, owner: Array) -> set[Move]:
    """The points of groups in seki, eyes included.

    Players leave dame unfilled, so fill them first. What neither side can fill without going into atari
    is a seki's shared liberty.
    """
    board = board.clone()
    neutral = [point for point in all_points(board.size) if owner[point] == EMPTY]
    while True:
        unfilled = [point for point in neutral if not _fill(board, point)]
        if unfilled == neutral:
            break
        neutral = unfilled
    found: set[Move] = set()
    frontier = [point + side for point in neutral for side in SIDES if owner[point + side] >= BLACK]
    while frontier:
        point = frontier.pop()
        if point not in found:
            found.add(point)
            frontier += [point + side for side in SIDES if owner[point + side] == owner[point]]
    return found


def _fill(board: Board, point: Move) -> bool:
    in_atari = {board.color[point + side] for side in SIDES if liberties(board, point + side) == 1}
    for color in (BLACK, WHITE):
        if color ^ 1 not in in_atari and liberties_after(board, point, color, 2) == 2:
            play(board, point, color)
            return True
    return False
