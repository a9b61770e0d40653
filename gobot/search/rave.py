"""RAVE: a playout says something of every move in it, as if each had been played first.

That is a quick and rough opinion, which gives way to a move's own playouts as they come.
"""

import numpy as np

from gobot.go.points import MAX_AREA, NOWHERE, index_of
from gobot.jit import Array, inline, kernel, stack_array
from gobot.rollout.playout import Playout
from gobot.rollout.replies import move_of
from gobot.search.tree import Node, Tree, amaf_at, edge_at, node_at

AMAF_PRIOR = 10  # a move starts as if so many playouts had found it no better than any other


@kernel
def share_result(memory: Array, tree: Tree, edges: Array, playout: Playout, wins: float) -> None:
    """At each node along `edges`, credit the points that the side to move there took before the other."""
    board = tree.position.board
    taker = stack_array(np.uint8, MAX_AREA)
    color = board.to_play ^ (len(edges) - 1) & 1  # to move at the leaf
    for i in range(playout.length - 1, 1, -1):
        if move_of(playout.line[i]) > NOWHERE:
            taker[index_of(move_of(playout.line[i]), board.size)] = color ^ i & 1
    for depth in range(len(edges) - 1, -1, -1):
        edge = edge_at(memory, edges[depth])
        if edge.child:
            amaf = amaf_at(memory, node_at(memory, edge.child).amaf)
            for index in range(board.size**2):  # without locks: a lost sample hardly moves a mean
                took = np.float32(taker[index] == color)
                amaf.moves[index, 0] += took
                amaf.moves[index, 1] += took * np.float32(wins)
        color ^= 1
        if edge.move > NOWHERE:
            taker[index_of(edge.move, board.size)] = color


@inline
def amaf_estimate(
    memory: Array, tree: Tree, node: Node, index: int, playouts: float, usual: float
) -> tuple[float, float]:
    """How much better for Black than `usual` a move seems, and the weight that this has beside `playouts`."""
    amaf = amaf_at(memory, node.amaf)
    heard, wins = amaf.moves[index, 0], amaf.moves[index, 1]
    trust = heard / (heard + playouts + heard * playouts / tree.tuning.rave)
    return (wins - heard * usual) / (heard + AMAF_PRIOR), trust
