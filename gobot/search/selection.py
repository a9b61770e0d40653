"""Which edge a simulation takes: AlphaGo's PUCT, over a mix of the network's values and the rollouts'."""

import math

from gobot.go.points import index_of, sign_of
from gobot.jit import Array, atomic_load, inline, kernel
from gobot.search.rave import amaf_estimate
from gobot.search.tree import Edge, Node, Tree, ValueSums, edge_at, node_at, unpack_prior, widen

# Values run from -1 to 1.
VIRTUAL_LOSS = 1
EXPLORATION_GROWTH, EXPLORATION_BASE = 0.45, 500
FPU_REDUCTION, ROOT_FPU_REDUCTION = 0.2, 0.1
ROLLOUT_PRIOR = 3  # an edge starts as if this many rollouts had agreed with its parent
SCORE_UTILITY = 0.2  # keeps the play purposeful when the winner is no longer in doubt


@inline
def _means(tally: ValueSums) -> tuple[float, float]:
    count = max(tally.count, 1)
    return tally.wins / count, tally.lead / count


@inline
def estimate(edge: Edge, rollout_weight: float) -> tuple[float, float]:
    """Black's value and lead, from whichever of the two sources have spoken."""
    weight = 0.0 if edge.rollouts.count == 0 else 1.0 if edge.network.count == 0 else rollout_weight
    (network_value, network_lead), (rollout_value, rollout_lead) = _means(edge.network), _means(edge.rollouts)
    return network_value + weight * (rollout_value - network_value), network_lead + weight * (
        rollout_lead - network_lead
    )


@inline
def _gain(
    tally: ValueSums, parent: tuple[float, float], fpu_reduction: float, prior: float
) -> tuple[float, float]:
    """How much better for Black an edge's value and lead are than its parent's.

    The two sources have different biases, so each is compared with itself before they are mixed.
    """
    if tally.count == 0:
        return fpu_reduction, 0.0
    share = 1 / (tally.count + prior)
    wins, lead = tally.wins - tally.count * parent[0], tally.lead - tally.count * parent[1]
    return (wins + prior * fpu_reduction) * share, lead * share


@inline
def utility(value: float, lead: float, size: int) -> float:
    """`lead` is how many points better a move is than the position was thought to be."""
    return value + SCORE_UTILITY * lead / (abs(lead) + size)


@kernel
def _best_untried(
    memory: Array,
    tree: Tree,
    node: Node,
    sign: int,
    usual: float,
    fpu_reduction: float,
    exploration_scale: float,
) -> tuple[int, float]:
    """The move, and its selection value. Without RAVE that is the likeliest."""
    if not node.amaf:
        untried = node.untried[node.best_untried]
        return node.best_untried, exploration_scale * unpack_prior(
            untried
        ) - fpu_reduction if untried else -math.inf
    best, best_value = 0, -math.inf
    for index in range(tree.position.board.size**2 + 1):
        if node.untried[index]:
            said, trust = amaf_estimate(memory, tree, node, index, ROLLOUT_PRIOR, usual)
            selection_value = (
                tree.tuning.rollout_weight * trust * (sign * said + fpu_reduction) - fpu_reduction
            )
            selection_value += exploration_scale * unpack_prior(node.untried[index])
            if selection_value > best_value:
                best, best_value = index, selection_value
    return best, best_value


@kernel
def select(memory: Array, tree: Tree, parent: Edge, color: int, at_root: bool) -> int:
    """Choose among the moves of the node that `parent` leads to. Returns 0 only if memory has run out."""
    node, sign, rollout_weight = node_at(memory, parent.child), sign_of(color), tree.tuning.rollout_weight
    first, size = atomic_load(node, "first_edge"), tree.position.board.size
    visits, tried, at = 0, 0.0, first
    while at:
        edge = edge_at(memory, at)
        visits, tried, at = visits + edge.visits + edge.pending, tried + edge.prior, edge.sibling
    fpu_reduction = (ROOT_FPU_REDUCTION if at_root else FPU_REDUCTION) * math.sqrt(tried)
    growth = EXPLORATION_GROWTH * math.log(1 + visits / EXPLORATION_BASE)
    exploration_scale = (tree.tuning.exploration + growth) * math.sqrt(visits + 0.01)
    network_value, rollout_value = _means(parent.network), _means(parent.rollouts)
    loss = -1 - sign * estimate(parent, rollout_weight)[0]

    best, best_value, at = 0, -math.inf, first
    while at:
        edge = edge_at(memory, at)
        value, lead = _gain(edge.network, network_value, -sign * fpu_reduction, 0.0)
        rolled_value, rolled_lead = _gain(edge.rollouts, rollout_value, -sign * fpu_reduction, ROLLOUT_PRIOR)
        if node.amaf:
            playouts = edge.rollouts.count + ROLLOUT_PRIOR
            said, trust = amaf_estimate(
                memory, tree, node, index_of(edge.move, size), playouts, rollout_value[0]
            )
            rolled_value += trust * (said - rolled_value)
        value, lead = (
            value + rollout_weight * (rolled_value - value),
            lead + rollout_weight * (rolled_lead - lead),
        )
        selection_value = sign * utility(value, lead, size)
        if edge.pending:
            losses = VIRTUAL_LOSS * edge.pending
            selection_value += (loss - selection_value) * losses / (edge.visits + losses)
        selection_value += exploration_scale * edge.prior / (1 + edge.visits + edge.pending)
        if selection_value > best_value:
            best, best_value = at, selection_value
        at = edge.sibling

    untried, selection_value = _best_untried(
        memory, tree, node, sign, rollout_value[0], fpu_reduction, exploration_scale
    )
    if best == 0 or selection_value > best_value:
        # Another worker may have taken that move in the meantime.
        return widen(memory, tree, node, untried) or best or atomic_load(node, "first_edge")
    return best
