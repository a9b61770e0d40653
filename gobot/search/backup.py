"""Backing up the network's values. Each node on the path is computed afresh from its children, as in KataGo.

That lets a node discount its bad moves, which a running sum would count in full.
"""

import math

from gobot.go.points import sign_of
from gobot.jit import Array, inline, kernel
from gobot.search.bias import bias_of, report_error
from gobot.search.params import VALUE_PRECISION
from gobot.search.pool import acquire, release
from gobot.search.selection import score_utility
from gobot.search.tree import Edge, Node, Tree, edge_at, node_at


@inline
def _student_cdf(z: float) -> float:
    """Return the cumulative distribution of Student's t with three degrees of freedom."""
    x = z / math.sqrt(3)
    return 0.5 + (x / (1 + x * x) + math.atan(x)) / math.pi


@inline
def _children_means(memory: Array, node: Node) -> tuple[float, float, float]:
    """Return the children's mean value and lead, and their total weight."""
    value, lead, total, at = 0.0, 0.0, 0.0, node.first_edge
    while at:
        means, at = edge_at(memory, at).network, edge_at(memory, at).sibling
        value, lead = value + means.weight * means.value, lead + means.weight * means.lead
        total += means.weight
    return value / max(total, 1e-9), lead / max(total, 1e-9), total


@kernel
def _recompute(memory: Array, tree: Tree, edge: Edge, sign: int) -> None:
    """Set an edge's means from its node's evaluation and children. `sign` is that of the player there."""
    node = node_at(memory, edge.child)
    acquire(node.lock)
    mean_value, mean_lead, below = _children_means(memory, node)
    value, lead, total, at = 0.0, 0.0, 0.0, node.first_edge
    while at:
        child, at = edge_at(memory, at).network, edge_at(memory, at).sibling
        weight = float(child.weight)
        if tree.params.value_weighting and 0 < weight < below:
            # A move counts for less, the surer it is to be worse than the average.
            gain = sign * (child.value - mean_value + score_utility(tree, child.lead - mean_lead))
            chance = _student_cdf(gain * math.sqrt(VALUE_PRECISION * math.sqrt(weight)))
            weight *= chance**tree.params.value_weighting
        value, lead, total = value + weight * child.value, lead + weight * child.lead, total + weight
    if total and node.weight and node.bucket:
        report_error(tree, node, node.value - value / total, below)
    own, whole = node.value - tree.params.value_bias * bias_of(tree, node.bucket), below + node.weight
    if whole:
        own_share, share = node.weight / whole, below / whole / max(total, 1e-9)
        edge.network.value = own_share * own + share * value
        edge.network.lead = own_share * node.lead + share * lead
        edge.network.weight = whole
    release(node.lock)


@kernel
def back_up_network(memory: Array, tree: Tree, edges: Array) -> None:
    """Bring the means of a path from the root up to date, from its last edge to its first."""
    first = tree.position.board.to_play
    for depth in range(len(edges) - 1, -1, -1):
        _recompute(memory, tree, edge_at(memory, edges[depth]), sign_of(first ^ depth & 1))
