"""The search tree. Any number of processes read and grow it at once.

A node keeps its priors in two bytes a move, and a move gets an edge only when it is first tried. That
makes a 19x19 node under a kilobyte. All results are stored from Black's side.
"""

import math

import numpy as np

from gobot.go.points import MAX_AREA, Move, index_of, move_at
from gobot.go.position import Position
from gobot.jit import (
    Array,
    Record,
    array,
    atomic_add,
    atomic_store,
    copy_record,
    inline,
    kernel,
    record_viewer,
    scalar,
    stack_array,
)
from gobot.rollout.race_playout import RacePolicy
from gobot.rollout.replies import Replies
from gobot.search.params import SearchParams
from gobot.search.pool import Lock, TreeArena, acquire, allocate, release

MOVES = MAX_AREA + 1
MAX_DEPTH = 128
BIASES = 8192
REPLY_TABLES = 4  # workers that share one keep taking its cache lines from each other

# Whether the network has evaluated a node.
UNEVALUATED, EVAL_PENDING, EVALUATED = range(3)


class ValueSums(Record):
    wins: float  # Black's, less White's
    lead: float = scalar(np.float32)  # in points, summed
    count: int = scalar(np.int32)


class ValueMeans(Record):
    """The network's evaluations of a node and of all below it, as weighted means."""

    value: float = scalar(np.float32)
    lead: float = scalar(np.float32)  # in points
    weight: float = scalar(np.float32)  # the evaluations' total


class Edge(Record):
    network: ValueMeans
    rollouts: ValueSums
    child: int
    sibling: int
    visits: int = scalar(np.int32)
    pending: int = scalar(np.int32)  # simulations under way, which count as losses until they end
    prior: float = scalar(np.float32)
    move: Move = scalar(np.int32)


class Node(Record):
    lock: Lock
    first_edge: int
    eval_state: int = scalar(np.int32)
    best_untried: int = scalar(np.int32)
    amaf: int  # 0 in a search without RAVE
    # The network's own evaluation, and its weight, which grows if the game ends here and it is visited again.
    value: float = scalar(np.float32)
    lead: float = scalar(np.float32)
    weight: float = scalar(np.float32)
    # For the value bias: the node's bucket, and what it last reported to it.
    bucket: int = scalar(np.int32)
    bias_error: float = scalar(np.float32)
    bias_weight: float = scalar(np.float32)
    # In reading order, and only as long as the board needs. 0 for a move that is illegal or has an edge.
    untried: Array = array(np.uint16, MOVES)


class Amaf(Record):
    """All moves as first: each move's playouts and the sum of their results, in reading order.

    Only as many rows are allocated as the board needs.
    """

    moves: Array = array(np.float32, MOVES, 2)


class Bias(Record):
    bucket: int = scalar(np.int32)
    error: float = scalar(np.float32)  # the weighted sum over the bucket's nodes
    weight: float = scalar(np.float32)


class Tree(Record):
    position: Position
    params: SearchParams
    target: Move  # if it is a point, the search is for that point alone, and whoever ends up with it wins
    ko_winner: int  # in the search of a race, the colour that may retake a ko at once, or 0
    has_known: bool  # whether reading has established any point's owner
    known_shares: Array = array(np.float32, MAX_AREA)  # as search/known_ownership.py applies them
    avoid_until: Array = array(np.uint8, 2, MOVES)  # plies, for Black and White, in reading order
    root: int  # the edge that leads to the position
    arena: TreeArena
    replies: Array = array(Replies, REPLY_TABLES)
    race_policy: RacePolicy
    biases: Array = array(Bias, BIASES)
    expansion_threshold: float  # the visits that an edge needs before it gets a node
    in_flight: int  # requests to the network
    # From Black's side, in reading order. Workers add without locks: a lost sample hardly moves a mean.
    ownership_samples: int
    ownership_sums: Array = array(np.float32, MAX_AREA)


edge_at, node_at, amaf_at = record_viewer(Edge), record_viewer(Node), record_viewer(Amaf)
EDGE_BYTES, _NODE_HEADER = Edge.dtype.itemsize, Node.dtype.itemsize - 2 * MOVES


@inline
def pack_prior(prior: float) -> int:
    """Return a prior as a non-zero 16-bit number. Storing its square root keeps small priors apart."""
    return max(1, int(65535 * math.sqrt(prior)))


@inline
def unpack_prior(packed: int) -> float:
    return (packed * (1 / 65535)) ** 2


@kernel
def new_node(memory: Array, tree: Tree) -> int:
    """Allocate a zeroed node, and return its offset, or 0 if there is no memory."""
    moves = tree.position.board.size**2 + 1
    node_bytes = _NODE_HEADER + 2 * moves + 7 & ~7
    offset = allocate(memory, tree.arena, node_bytes + (8 * moves if tree.params.rave else 0))
    if offset and tree.params.rave:
        node_at(memory, offset).amaf = offset + node_bytes
    return offset


@kernel
def find_best_untried(node: Node, size: int) -> None:
    best = 0
    for index in range(size * size + 1):
        best = max(best, node.untried[index] << 9 | index)
    node.best_untried = best & 511


@kernel
def add_edge(memory: Array, tree: Tree, node: Node, index: int) -> int:
    """Give an untried move an edge and return it. Return 0 if it has one by now or there is no memory."""
    size, offset = tree.position.board.size, 0
    acquire(node.lock)
    if node.untried[index]:
        offset = allocate(memory, tree.arena, EDGE_BYTES)
    if offset:
        edge = edge_at(memory, offset)
        edge.move, edge.prior = move_at(index, size), unpack_prior(node.untried[index])
        edge.sibling = node.first_edge
        atomic_store(node, "first_edge", offset)
        node.untried[index] = 0
        find_best_untried(node, size)
    release(node.lock)
    return offset


@kernel
def replace_priors(
    memory: Array, node: Node, size: int, logits: Array, min_pass_prior: float, banned: Array
) -> None:
    """Put the network's priors in place of the tree policy's: a softmax over the node's legal moves.

    The moves that are marked in `banned` get none.
    """
    passing = size * size
    edge_of, odds = stack_array(np.int64, MOVES), stack_array(np.float32, MOVES)
    acquire(node.lock)
    at = node.first_edge
    while at:
        edge_of[index_of(edge_at(memory, at).move, size)] = at
        at = edge_at(memory, at).sibling
    top, total = -math.inf, 1e-30
    for index in range(passing + 1):
        if (node.untried[index] or edge_of[index]) and not banned[index]:
            top = max(top, logits[index])
    for index in range(passing + 1):
        if (node.untried[index] or edge_of[index]) and not banned[index]:
            odds[index] = math.exp(logits[index] - top)
            total += odds[index]
    odds[passing] = max(odds[passing], min_pass_prior * total)
    for index in range(passing + 1):
        prior = min(odds[index] / total, 1.0)
        if edge_of[index]:
            edge_at(memory, edge_of[index]).prior = prior
        elif node.untried[index]:
            node.untried[index] = pack_prior(prior)
    find_best_untried(node, size)
    atomic_store(node, "eval_state", EVALUATED)
    release(node.lock)


@inline
def add_value(sums: ValueSums, wins: float, lead: float) -> None:
    atomic_add(sums, "wins", wins)
    atomic_add(sums, "lead", lead)
    atomic_add(sums, "count", 1)


@kernel
def follow(memory: Array, at: int, move: Move) -> int:
    """Return the edge for a move from the position that the edge `at` leads to, or 0 if there is none."""
    if not at or not edge_at(memory, at).child:
        return 0
    at = node_at(memory, edge_at(memory, at).child).first_edge
    while at and edge_at(memory, at).move != move:
        at = edge_at(memory, at).sibling
    return at


@kernel
def _copy_node(memory: Array, tree: Tree, original: Node, node: Node) -> None:
    # A pending evaluation will be dropped, so the copy must request its own.
    node.eval_state = EVALUATED if original.eval_state == EVALUATED else UNEVALUATED
    node.best_untried, node.bucket = original.best_untried, original.bucket
    node.value, node.lead, node.weight = original.value, original.lead, original.weight
    bias = tree.biases[node.bucket % BIASES]  # The new tree's table is made from the nodes that it keeps.
    if original.bias_weight and (not bias.bucket or bias.bucket == node.bucket):
        node.bias_error, node.bias_weight = original.bias_error, original.bias_weight
        bias.bucket, bias.error, bias.weight = (
            node.bucket,
            bias.error + original.bias_error,
            bias.weight + original.bias_weight,
        )
    for index in range(tree.position.board.size**2 + 1):
        node.untried[index] = original.untried[index]
        if node.amaf:
            for field in range(2):
                amaf_at(memory, node.amaf).moves[index, field] = amaf_at(memory, original.amaf).moves[
                    index, field
                ]


@kernel
def _copy_edge(memory: Array, tree: Tree, source: int) -> int:
    """Copy an edge and its node, but not that node's edges. Return the copy, or 0 if there is no memory."""
    offset = allocate(memory, tree.arena, EDGE_BYTES)
    if offset:
        old, new = edge_at(memory, source), edge_at(memory, offset)
        copy_record(new, old)
        new.pending = new.sibling = 0
        new.child = new_node(memory, tree) if old.child else 0
        if new.child:
            _copy_node(memory, tree, node_at(memory, old.child), node_at(memory, new.child))
    return offset


@kernel
def copy_subtree(memory: Array, tree: Tree, source: int) -> int:
    """Copy a subtree into a tree's own chunks, so that the old tree can be freed whole.

    If memory runs out the rest is left behind, as moves untried. Return the copy of the edge, or 0.
    """
    uncopied, parents = stack_array(np.int64, MAX_DEPTH), stack_array(np.int64, MAX_DEPTH)
    size, depth = tree.position.board.size, -1
    root = offset = _copy_edge(memory, tree, source)
    while True:
        if offset and edge_at(memory, offset).child:
            depth += 1
            parents[depth] = edge_at(memory, offset).child
            uncopied[depth] = node_at(memory, edge_at(memory, source).child).first_edge
        while depth >= 0 and not uncopied[depth]:
            depth -= 1
        if depth < 0:
            return root
        source, parent = uncopied[depth], node_at(memory, parents[depth])
        old = edge_at(memory, source)
        uncopied[depth] = old.sibling
        offset = _copy_edge(memory, tree, source)
        if offset:
            edge_at(memory, offset).sibling, parent.first_edge = parent.first_edge, offset
        else:
            parent.untried[index_of(old.move, size)] = pack_prior(old.prior)
            find_best_untried(parent, size)
