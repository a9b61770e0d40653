"""RAVE: a playout's result is credited to every move in it, as if each had been played first (AMAF).

That estimate is quick and rough, and its weight falls as a move gets playouts of its own.
"""

import numpy as np

from gobot.go.points import MAX_AREA, NOWHERE, index_of
from gobot.jit import Array, inline, kernel, stack_array
from gobot.rollout.playout import Playout
from gobot.rollout.replies import move_of
from gobot.search.params import AMAF_PRIOR
from gobot.search.tree import Node, Tree, amaf_at, edge_at, node_at


@kernel
def update_amaf(memory: Array, tree: Tree, edges: Array, playout: Playout, wins: float) -> None:
    """At each node along `edges`, credit the points that the side to move there took before the other."""
    board = tree.position.board
    first_player = stack_array(np.uint8, MAX_AREA)
    color = board.to_play ^ (len(edges) - 1) & 1  # to move at the leaf
    for i in range(playout.length - 1, 1, -1):
        if move_of(playout.line[i]) > NOWHERE:
            first_player[index_of(move_of(playout.line[i]), board.size)] = color ^ i & 1
    for depth in range(len(edges) - 1, -1, -1):
        edge = edge_at(memory, edges[depth])
        if edge.child:
            amaf = amaf_at(memory, node_at(memory, edge.child).amaf)
            for index in range(board.size**2):  # No lock is needed, as a lost sample hardly moves a mean.
                played_first = np.float32(first_player[index] == color)
                amaf.moves[index, 0] += played_first
                amaf.moves[index, 1] += played_first * np.float32(wins)
        color ^= 1
        if edge.move > NOWHERE:
            first_player[index_of(edge.move, board.size)] = color


@inline
def amaf_estimate(
    memory: Array, tree: Tree, node: Node, index: int, playouts: float, baseline: float
) -> tuple[float, float]:
    """Return how much better for Black than `baseline` a move's AMAF value is, and RAVE's weight for it.

    The weight falls as `playouts`, the number of the move's own, grows.
    """
    amaf = amaf_at(memory, node.amaf)
    amaf_count, wins = amaf.moves[index, 0], amaf.moves[index, 1]
    beta = amaf_count / (amaf_count + playouts + amaf_count * playouts / tree.params.rave)
    return (wins - amaf_count * baseline) / (amaf_count + AMAF_PRIOR), beta
