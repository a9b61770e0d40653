"""Against mirror Go. A copied game is won by komi, or by the centre point, whatever the copier's strength.

The copy is sound everywhere but in the centre, where a chain meets its own image, and whoever moves first
captures first. Nothing elsewhere is urgent meanwhile, since every threat has its twin.
"""

from itertools import product

import numpy as np

from gobot.go.board import Board, is_playable, play
from gobot.go.game import Game
from gobot.go.points import EMPTY, PASS, SIDES, Move, point_at, xy
from gobot.rollout.quick_moves import sensible_moves

COPIES = 4  # in a row; fewer can be a symmetrical opening
# These bound the moves in one line and in all. A lone stone in the centre needs 8 and 1,000.
MAX_LINE_LENGTH, NODE_BUDGET = 8, 2000


def image_of(point: Move, size: int) -> Move:
    x, y = xy(point)
    return point_at(size - 1 - x, size - 1 - y)


def is_mirrored(game: Game) -> bool:
    """Return whether the opponent has mirrored the last COPIES moves of the player to move."""
    moves = [move for _, move in game.moves[-2 * COPIES :]]
    return len(moves) == 2 * COPIES and all(
        own != PASS and copy == image_of(own, game.size)
        for own, copy in zip(moves[::2], moves[1::2], strict=True)
    )


class _CaptureReader:
    """A reader of the capture of a chain whose owner answers each move with its mirror image."""

    def __init__(self) -> None:
        self._nodes_left = NODE_BUDGET

    def first_move(self, board: Board, target: Move, moves_left: int) -> Move | None:
        """Return the first move of a capture of `target` within `moves_left` moves, or else None."""
        stones, attacker = np.flatnonzero(board.chain == board.chain[target]), board.to_play
        liberties = sorted({p for p in (stones[:, None] + SIDES).ravel().tolist() if board.color[p] == EMPTY})
        for move in liberties if len(liberties) <= moves_left else ():
            if self._nodes_left and is_playable(board, move, attacker):
                self._nodes_left -= 1
                after, image = board.clone(), image_of(move, board.size)
                play(after, move, attacker)
                if after.color[target] == EMPTY:
                    return move
                if after.color[image] == EMPTY and is_playable(after, image, attacker ^ 1):
                    play(after, image, attacker ^ 1)
                    if not after.just_captured and self.first_move(after, target, moves_left - 1):
                        return move
        return None


def break_mirror(game: Game) -> Move | None:
    """Return a move that breaks the mirror, or None if none is found.

    It starts the capture of a chain that touches its own image or the centre. If there is no such chain, it
    plays at or beside the centre, so that the copy makes one.
    """
    stones, open_points, reader = game.stones(), set(sensible_moves(game)), _CaptureReader()
    centre = point_at(game.size // 2, game.size // 2)
    targets = [
        min(chain)
        for chain in game.chains()
        if stones[min(chain)] is not game.to_play
        and {stone + step for stone in chain for step in (0, *SIDES)}
        & {centre, *(image_of(stone, game.size) for stone in chain)}
    ]
    for length, target in product(range(1, MAX_LINE_LENGTH + 1), targets):
        if (move := reader.first_move(game.position.board, target, length)) in open_points:
            return move
    openings = () if targets else (centre, *(centre + side for side in SIDES))
    return next((point for point in openings if point in open_points), None)
