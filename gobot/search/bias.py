"""Subtree value bias, an idea of KataGo's: a network that misjudges a local fight does so all over the tree.

Nodes that the same two moves led to, in the same surroundings, share a bucket. How far the network's values
in a bucket differ from what the search found below them is its bias, and part of it is taken off.
"""

from gobot.go.board import ZOBRIST, Board, liberties
from gobot.go.points import BLACK, CELLS, NOWHERE, ORIGIN, STRIDE
from gobot.jit import Array, atomic_add, compare_exchange, inline, kernel
from gobot.search.params import BIAS_RADIUS, BIAS_WEIGHT_EXPONENT
from gobot.search.pool import acquire, release
from gobot.search.tree import BIASES, EVALUATED, Edge, Node, Tree, edge_at, node_at


@kernel
def bias_bucket(board: Board) -> int:
    """Return a node's bucket: a hash of the last two moves and the last one's surroundings.

    Return 0 if the last move was a pass, or there was none.
    """
    if board.last <= NOWHERE:
        return 0
    bucket = (((board.last * CELLS + board.second_last) * CELLS + board.ko) * 4 + board.to_play) * 0x9E3779B1
    row, column = (board.last - ORIGIN) // STRIDE, (board.last - ORIGIN) % STRIDE
    for y in range(max(row - BIAS_RADIUS, 0), min(row + BIAS_RADIUS + 1, board.size)):
        for x in range(max(column - BIAS_RADIUS, 0), min(column + BIAS_RADIUS + 1, board.size)):
            point = ORIGIN + y * STRIDE + x
            if board.color[point] >= BLACK:
                in_atari = liberties(board, point) == 1
                bucket ^= ZOBRIST[board.color[point] - BLACK * in_atari, point]
    return (bucket ^ bucket >> 32) & 0x7FFFFFFF


@inline
def bias_of(tree: Tree, bucket: int) -> float:
    """Return the network's mean error in a bucket, or 0 if there is too little weight in it."""
    bias = tree.biases[bucket % BIASES]
    return bias.error / bias.weight if bias.bucket == bucket and bias.weight > 0.5 else 0.0


@kernel
def _update_bias(tree: Tree, edge: Edge, node: Node) -> float:
    """Update a node's share of its bucket's error, correct its value again, and return the value's change."""
    bias, below = tree.biases[node.bucket % BIASES], edge.network.count - 1
    if below < 1 or not (bias.bucket == node.bucket or compare_exchange(bias, "bucket", 0, node.bucket)):
        return 0.0  # The table keeps the buckets that came first, which are those near the root.
    acquire(node.lock)
    weight = below**BIAS_WEIGHT_EXPONENT
    error = weight * (node.network_value - (edge.network.wins - node.corrected) / below)
    atomic_add(bias, "error", error - node.error)
    atomic_add(bias, "weight", weight - node.weight)
    previous, node.error, node.weight = node.corrected, error, weight
    node.corrected = node.network_value - tree.params.value_bias * bias_of(tree, node.bucket)
    change = node.corrected - previous
    release(node.lock)
    return change


@kernel
def correct_path(memory: Array, tree: Tree, edges: Array) -> None:
    """After a value has been backed up along `edges`, bring each node on the way up to date."""
    change = 0.0
    for depth in range(len(edges) - 1, -1, -1):
        edge = edge_at(memory, edges[depth])
        node = node_at(memory, edge.child)
        atomic_add(edge.network, "wins", change)
        if node.bucket and node.eval_state == EVALUATED:
            own_change = _update_bias(tree, edge, node)
            atomic_add(edge.network, "wins", own_change)
            change += own_change
