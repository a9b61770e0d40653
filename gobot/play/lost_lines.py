"""The positions that an account has moved into in games that it lost. No I/O."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain
from typing import TypeAlias

from gobot.features.symmetry import symmetry_orders
from gobot.go.game import Game
from gobot.go.points import PASS, Color, all_points

REMEMBERED_GAMES, REMEMBERED_MOVES = 200, 120  # an account's latest losses, and the first moves of each

PositionKey: TypeAlias = int


def position_key(game: Game) -> PositionKey:
    """Return a hash of the stones, the side to play and the handicap, which holds only in this process.

    It is the same for every rotation and reflection, and for every order of the moves.
    """
    boards = game.position.board.color[all_points(game.size)][symmetry_orders(game.size)[:, :-1]]
    return hash((game.handicap, game.to_play, min(board.tobytes() for board in boards)))


def line_of(game: Game, color: Color) -> frozenset[PositionKey]:
    """Return the positions that `color`'s stones made, in the part of a game that is remembered."""
    replay, keys = game.copy(), set()
    replay.undo(len(game.moves))
    for mover, move in game.moves[:REMEMBERED_MOVES]:
        was_placing = replay.handicap_left
        replay.play(move, mover, lenient=True)
        if mover is color and move != PASS and not was_placing:
            keys.add(position_key(replay))
    return frozenset(keys)


class LostLines:
    """One account's. Its players share it, so a rematch that has begun learns of the loss before it."""

    def __init__(self, lines: Iterable[frozenset[PositionKey]] = ()) -> None:
        self.replace(lines)

    def replace(self, lines: Iterable[frozenset[PositionKey]]) -> None:
        """Forget everything but `lines`, each of which is the `line_of` one lost game."""
        self._losses = Counter(chain.from_iterable(lines))

    def losses(self, position: PositionKey) -> int:
        """Return how many of the lost games went through a position."""
        return self._losses[position]
