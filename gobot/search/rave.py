"""RAVE: a playout's result is credited to every move in it, as if each had been played first (AMAF).

That estimate is quick and rough, and its weight falls as a move gets playouts of its own.
"""

import numpy as np

from gobot.go.points import CELLS, ORIGIN, STRIDE
from gobot.jit import Array, inline, kernel, stack_array
from gobot.rollout.playout import Playout
from gobot.rollout.replies import move_of
from gobot.search.params import AMAF_PRIOR
from gobot.search.tree import Amaf, Tree, amaf_at, edge_at, node_at


@kernel
def update_amaf(memory: Array, tree: Tree, edges: Array, playout: Playout, wins: float) -> None:
    """At each node along `edges`, credit the points that the side to move there took before the other."""
    size, first_player = tree.position.board.size, stack_array(np.uint8, CELLS)
    color = tree.position.board.to_play ^ (len(edges) - 1) & 1  # to move at the leaf
    for i in range(playout.length - 1, 1, -1):
        first_player[move_of(playout.line[i])] = color ^ i & 1
    for depth in range(len(edges) - 1, -1, -1):
        edge = edge_at(memory, edges[depth])
        if edge.child:
            amaf = amaf_at(memory, node_at(memory, edge.child).amaf)
            for y in range(size):
                for x in range(size):  # No lock is needed, as a lost sample hardly moves a mean.
                    played_first = np.float32(first_player[ORIGIN + y * STRIDE + x] == color)
                    amaf.moves[y * size + x, 0] += played_first
                    amaf.moves[y * size + x, 1] += played_first * np.float32(wins)
        color ^= 1
        first_player[edge.move] = color


@inline
def amaf_estimate(
    amaf: Amaf, index: int, playouts: float, rave: float, baseline: float
) -> tuple[float, float]:
    """Return how much better for Black than `baseline` a move's AMAF value is, and RAVE's weight for it.

    The weight falls as `playouts`, the number of the move's own, grows.
    """
    count, wins = amaf.moves[index, 0], amaf.moves[index, 1]
    with_prior, with_playouts = count + AMAF_PRIOR, count * (1 + playouts / rave) + playouts
    inverse = 1 / (with_prior * with_playouts)  # One division serves both quotients.
    return (wins - count * baseline) * with_playouts * inverse, count * with_prior * inverse
