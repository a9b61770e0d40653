"""Subtree value bias, an idea of KataGo's: a network that misjudges a local fight does so all over the tree.

Nodes that the same two moves led to, in the same surroundings, share a bucket. How far the network's values
in a bucket differ from what the search found below them is its bias, and part of it is taken off.
"""

from gobot.go.board import ZOBRIST, Board, liberties
from gobot.go.points import BLACK, CELLS, NOWHERE, ORIGIN, STRIDE
from gobot.jit import atomic_add, compare_exchange, inline, kernel
from gobot.search.params import BIAS_RADIUS, BIAS_WEIGHT_EXPONENT
from gobot.search.tree import BIASES, Node, Tree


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


@inline
def report_error(tree: Tree, node: Node, error: float, weight: float) -> None:
    """Replace a node's share of its bucket's error. `weight` is that of the evaluations below it."""
    bias = tree.biases[node.bucket % BIASES]
    # The table keeps the buckets that came first, which are those near the root.
    if bias.bucket == node.bucket or compare_exchange(bias, "bucket", 0, node.bucket):
        weight **= BIAS_WEIGHT_EXPONENT
        atomic_add(bias, "error", weight * error - node.bias_error)
        atomic_add(bias, "weight", weight - node.bias_weight)
        node.bias_error, node.bias_weight = weight * error, weight
