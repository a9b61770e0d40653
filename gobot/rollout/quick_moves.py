"""The tree policy for Python's use: moves that can be had at once, with no search and no network."""

import numpy as np

from gobot.go.game import Game
from gobot.go.points import CELLS, Move
from gobot.go.position import LEGAL, Position, legality
from gobot.jit import Array, kernel
from gobot.rollout.patterns import is_sensible, shape_at, shape_for
from gobot.rollout.policy import FeatureMatches, tree_policy
from gobot.rollout.tables import Tables, bundled_tables


@kernel
def _weigh_sensible(position: Position, tables: Tables, matches: FeatureMatches, priors: Array) -> None:
    board, color = position.board, position.board.to_play
    tree_policy(board, tables, matches, priors)
    for cell in range(CELLS):
        if priors[cell] > 0 and not (
            is_sensible(shape_for(shape_at(board, cell), color)) and legality(position, cell, color) == LEGAL
        ):
            priors[cell] = 0


def sensible_moves_in(position: Position) -> list[Move]:
    """Return the legal points that are neither suicide nor one's own true eye, the likeliest first."""
    priors = np.zeros(CELLS, np.float32)
    _weigh_sensible(position, bundled_tables(), FeatureMatches(), priors)
    return np.argsort(-priors, kind="stable")[: np.count_nonzero(priors)].tolist()


def sensible_moves(game: Game) -> list[Move]:
    return sensible_moves_in(game.position)
