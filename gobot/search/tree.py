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
from gobot.rollout.replies import Replies
from gobot.search.pool import Lock, Plot, acquire, allocate, release

MOVES = MAX_AREA + 1
DEEPEST = 128
REPLY_TABLES = 4  # workers that share one keep taking its cache lines from each other

# Where a node stands with the network.
UNASKED, ASKED, ANSWERED = range(3)


class Tally(Record):
    wins: float  # Black's, less White's
    lead: float = scalar(np.float32)  # in points, summed
    count: int = scalar(np.int32)


class Edge(Record):
    network: Tally
    rollouts: Tally
    child: int
    sibling: int
    visits: int = scalar(np.int32)
    pending: int = scalar(np.int32)  # simulations under way, which count as losses until they end
    prior: float = scalar(np.float32)
    move: Move = scalar(np.int32)


class Node(Record):
    lock: Lock
    first_edge: int
    standing: int = scalar(np.int32)
    best_untried: int = scalar(np.int32)
    # In reading order, and only as long as the board needs. 0 for a move that is illegal or has an edge.
    untried: Array = array(np.uint16, MOVES)


class Tree(Record):
    position: Position
    has_network: bool
    rollout_weight: float  # AlphaGo's lambda; 1 without a network
    root: int  # the edge that leads to the position
    plot: Plot
    replies: Array = array(Replies, REPLY_TABLES)
    threshold: float  # the visits that an edge needs before it gets a node
    in_flight: int  # requests to the network
    # From Black's side, in reading order. Workers add without locks: a lost sample hardly moves a mean.
    owned_samples: int
    owned: Array = array(np.float32, MAX_AREA)


edge_at, node_at = record_viewer(Edge), record_viewer(Node)
EDGE_BYTES, _NODE_HEADER = Edge.dtype.itemsize, 24


@inline
def pack_prior(prior: float) -> int:
    """The square root keeps small priors apart."""
    return max(1, int(65535 * math.sqrt(prior)))


@inline
def unpack_prior(packed: int) -> float:
    return (packed * (1 / 65535)) ** 2


@inline
def new_node(memory: Array, tree: Tree) -> int:
    return allocate(memory, tree.plot, _NODE_HEADER + 2 * (tree.position.board.size**2 + 1))


@kernel
def find_best_untried(node: Node, size: int) -> None:
    best = 0
    for index in range(size * size + 1):
        best = max(best, node.untried[index] << 9 | index)
    node.best_untried = best & 511


@kernel
def widen(memory: Array, tree: Tree, node: Node) -> int:
    """Give the likeliest untried move an edge. Returns it, or 0 if there is no such move or no memory."""
    size, made = tree.position.board.size, 0
    acquire(node.lock)
    if node.untried[node.best_untried]:
        made = allocate(memory, tree.plot, EDGE_BYTES)
    if made:
        edge = edge_at(memory, made)
        edge.move, edge.prior = (
            move_at(node.best_untried, size),
            unpack_prior(node.untried[node.best_untried]),
        )
        edge.sibling = node.first_edge
        atomic_store(node, "first_edge", made)
        node.untried[node.best_untried] = 0
        find_best_untried(node, size)
    release(node.lock)
    return made


@kernel
def replace_priors(memory: Array, node: Node, size: int, logits: Array, least_pass: float) -> None:
    """Put the network's priors in place of the tree policy's: a softmax over the node's legal moves."""
    passing = size * size
    edge_of, odds = stack_array(np.int64, MOVES), stack_array(np.float32, MOVES)
    acquire(node.lock)
    at = node.first_edge
    while at:
        edge_of[index_of(edge_at(memory, at).move, size)] = at
        at = edge_at(memory, at).sibling
    top, total = logits[passing], 0.0
    for index in range(passing):
        if node.untried[index] or edge_of[index]:
            top = max(top, logits[index])
    for index in range(passing + 1):
        if node.untried[index] or edge_of[index]:
            odds[index] = math.exp(logits[index] - top)
            total += odds[index]
    odds[passing] = max(odds[passing], least_pass * total)
    for index in range(passing + 1):
        prior = min(odds[index] / total, 1.0)
        if edge_of[index]:
            edge_at(memory, edge_of[index]).prior = prior
        elif node.untried[index]:
            node.untried[index] = pack_prior(prior)
    find_best_untried(node, size)
    atomic_store(node, "standing", ANSWERED)
    release(node.lock)


@inline
def record(tally: Tally, wins: float, lead: float) -> None:
    atomic_add(tally, "wins", wins)
    atomic_add(tally, "lead", lead)
    atomic_add(tally, "count", 1)


@kernel
def follow(memory: Array, at: int, move: Move) -> int:
    """The edge for a move from the position that an edge leads to, or 0."""
    if not at or not edge_at(memory, at).child:
        return 0
    at = node_at(memory, edge_at(memory, at).child).first_edge
    while at and edge_at(memory, at).move != move:
        at = edge_at(memory, at).sibling
    return at


@kernel
def _copy_edge(memory: Array, tree: Tree, source: int) -> int:
    """Copy an edge and its node, but not that node's edges. Returns 0 if memory has run out."""
    made = allocate(memory, tree.plot, EDGE_BYTES)
    if made:
        old, new = edge_at(memory, source), edge_at(memory, made)
        copy_record(new, old)
        new.pending = new.sibling = 0
        new.child = new_node(memory, tree) if old.child else 0
        if new.child:
            was, node = node_at(memory, old.child), node_at(memory, new.child)
            # An answer that is still to come will be dropped, so the question must be asked again.
            node.standing = ANSWERED if was.standing == ANSWERED else UNASKED
            node.best_untried = was.best_untried
            for index in range(tree.position.board.size**2 + 1):
                node.untried[index] = was.untried[index]
    return made


@kernel
def transplant(memory: Array, tree: Tree, source: int) -> int:
    """Copy a subtree into a tree's own chunks, so that the old tree can be freed whole.

    If memory runs out the rest is left behind, as moves untried. Returns the copy of the edge, or 0.
    """
    uncopied, parents = stack_array(np.int64, DEEPEST), stack_array(np.int64, DEEPEST)
    size, depth = tree.position.board.size, -1
    root = made = _copy_edge(memory, tree, source)
    while True:
        if made and edge_at(memory, made).child:
            depth += 1
            parents[depth] = edge_at(memory, made).child
            uncopied[depth] = node_at(memory, edge_at(memory, source).child).first_edge
        while depth >= 0 and not uncopied[depth]:
            depth -= 1
        if depth < 0:
            return root
        source, parent = uncopied[depth], node_at(memory, parents[depth])
        old = edge_at(memory, source)
        uncopied[depth] = old.sibling
        made = _copy_edge(memory, tree, source)
        if made:
            edge_at(memory, made).sibling, parent.first_edge = parent.first_edge, made
        else:
            parent.untried[index_of(old.move, size)] = pack_prior(old.prior)
            find_best_untried(parent, size)
