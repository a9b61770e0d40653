"""Subtree value bias, an idea of KataGo's: a network that misjudges a local fight does so all over the tree.

Nodes that the same two moves led to, in the same surroundings, are of one kind. How far the network's
values for that kind differ from what the search found below them is its bias, and part of it is taken off.
"""

from gobot.go.board import ZOBRIST, Board, liberties
from gobot.go.points import BLACK, CELLS, NOWHERE, ORIGIN, STRIDE
from gobot.jit import Array, atomic_add, compare_exchange, inline, kernel
from gobot.search.pool import acquire, release
from gobot.search.tree import BIASES, EVALUATED, Edge, Node, Tree, edge_at, node_at

REACH = 2  # from the last move, so the surroundings are 5x5
WEIGHT_EXPONENT = 0.8  # a node weighs its evaluations to this power, as they are not independent


@kernel
def bias_key(board: Board) -> int:
    """Return the kind of a node: a hash of the last two moves and the last one's surroundings.

    Return 0 if the last move was a pass, or there was none.
    """
    if board.last <= NOWHERE:
        return 0
    kind = (((board.last * CELLS + board.second_last) * CELLS + board.ko) * 4 + board.to_play) * 0x9E3779B1
    row, column = (board.last - ORIGIN) // STRIDE, (board.last - ORIGIN) % STRIDE
    for y in range(max(row - REACH, 0), min(row + REACH + 1, board.size)):
        for x in range(max(column - REACH, 0), min(column + REACH + 1, board.size)):
            point = ORIGIN + y * STRIDE + x
            if board.color[point] >= BLACK:
                in_atari = liberties(board, point) == 1
                kind ^= ZOBRIST[board.color[point] - BLACK * in_atari, point]
    return (kind ^ kind >> 32) & 0x7FFFFFFF


@inline
def bias_of(tree: Tree, kind: int) -> float:
    """Return the network's mean error for a kind of node, or 0 if there is too little evidence."""
    bias = tree.biases[kind % BIASES]
    return bias.error / bias.evidence if bias.kind == kind and bias.evidence > 0.5 else 0.0


@kernel
def _update_bias(tree: Tree, edge: Edge, node: Node) -> float:
    """Update a node's share of its kind's error, correct its value again, and return the value's change."""
    bias, below = tree.biases[node.kind % BIASES], edge.network.count - 1
    if below < 1 or not (bias.kind == node.kind or compare_exchange(bias, "kind", 0, node.kind)):
        return 0.0  # The table keeps the kinds that came first, which are those near the root.
    acquire(node.lock)
    evidence = below**WEIGHT_EXPONENT
    error = evidence * (node.network_value - (edge.network.wins - node.corrected) / below)
    atomic_add(bias, "error", error - node.error)
    atomic_add(bias, "evidence", evidence - node.evidence)
    previous, node.error, node.evidence = node.corrected, error, evidence
    node.corrected = node.network_value - tree.tuning.value_bias * bias_of(tree, node.kind)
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
        if node.kind and node.eval_state == EVALUATED:
            own_change = _update_bias(tree, edge, node)
            atomic_add(edge.network, "wins", own_change)
            change += own_change
