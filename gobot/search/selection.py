"""Which edge a simulation takes: AlphaGo's PUCT, over a mix of the network's values and the rollouts'."""

import math

from gobot.go.points import index_of, sign_of
from gobot.jit import Array, atomic_load, inline, kernel
from gobot.search.params import (
    EXPLORATION_BASE,
    EXPLORATION_GROWTH,
    FPU_REDUCTION,
    ROLLOUT_PRIOR,
    ROOT_FPU_REDUCTION,
    SCORE_UTILITY,
    VIRTUAL_LOSS,
)
from gobot.search.rave import amaf_estimate
from gobot.search.tree import Edge, Node, Tree, ValueSums, add_edge, amaf_at, edge_at, node_at, unpack_prior


@inline
def _means(sums: ValueSums) -> tuple[float, float]:
    count = max(sums.count, 1)
    return sums.wins / count, sums.lead / count


@inline
def estimate(edge: Edge, rollout_weight: float) -> tuple[float, float]:
    """Return Black's value and lead, mixed from the network and the rollouts, or from the one with data."""
    weight = 0.0 if edge.rollouts.count == 0 else 1.0 if edge.network.weight == 0 else rollout_weight
    network, (rollout_value, rollout_lead) = edge.network, _means(edge.rollouts)
    value = network.value + weight * (rollout_value - network.value)
    return value, network.lead + weight * (rollout_lead - network.lead)


@inline
def _rollout_advantage(sums: ValueSums, parent: tuple[float, float], untried: float) -> tuple[float, float]:
    """Return how much better for Black an edge's rollouts are than its parent's, in value and in lead."""
    share = 1 / (sums.count + ROLLOUT_PRIOR)
    wins, lead = sums.wins - sums.count * parent[0], sums.lead - sums.count * parent[1]
    return (wins + ROLLOUT_PRIOR * untried) * share, lead * share


@inline
def score_utility(tree: Tree, gain: float) -> float:
    """Return a bounded bonus for the points that a move gains over its position."""
    factor = SCORE_UTILITY + tree.params.extra_score_utility
    return factor * gain / (abs(gain) + tree.position.board.size)


@kernel
def _best_untried(
    memory: Array,
    tree: Tree,
    node: Node,
    sign: int,
    baseline: float,
    fpu_reduction: float,
    exploration_scale: float,
) -> tuple[int, float]:
    """Return the best untried move's index and selection value. Without RAVE it has the highest prior."""
    if not node.amaf:
        untried = node.untried[node.best_untried]
        return node.best_untried, exploration_scale * unpack_prior(
            untried
        ) - fpu_reduction if untried else -math.inf
    best, best_value, amaf = 0, -math.inf, amaf_at(memory, node.amaf)
    rollout_weight, rave = tree.params.rollout_weight, tree.params.rave
    for index in range(tree.position.board.size**2 + 1):
        amaf_gain, beta = amaf_estimate(amaf, index, ROLLOUT_PRIOR, rave, baseline)
        selection_value = rollout_weight * beta * (sign * amaf_gain + fpu_reduction)
        selection_value += exploration_scale * unpack_prior(node.untried[index])
        # The processor cannot predict which points are untried, so this is the only branch.
        if (node.untried[index] != 0) & (selection_value > best_value):
            best, best_value = index, selection_value
    return best, best_value - fpu_reduction


@kernel
def select(memory: Array, tree: Tree, parent: Edge, color: int, at_root: bool) -> int:
    """Return the edge to follow from the node that `parent` leads to, or 0 if memory has run out."""
    node, sign, rollout_weight = node_at(memory, parent.child), sign_of(color), tree.params.rollout_weight
    first, size = atomic_load(node, "first_edge"), tree.position.board.size
    visits, explored_prior, at = 0, 0.0, first
    while at:
        edge = edge_at(memory, at)
        visits, explored_prior, at = (
            visits + edge.visits + edge.pending,
            explored_prior + edge.prior,
            edge.sibling,
        )
    fpu_reduction = (ROOT_FPU_REDUCTION if at_root else FPU_REDUCTION) * math.sqrt(explored_prior)
    fpu_reduction *= 1 + tree.params.extra_fpu
    growth = EXPLORATION_GROWTH * math.log(1 + visits / EXPLORATION_BASE)
    exploration_scale = (tree.params.exploration + growth) * math.sqrt(visits + 0.01)
    exploration_scale *= 1 + at_root * tree.params.extra_root_exploration
    rollout_value = _means(parent.rollouts)
    loss = -1 - sign * estimate(parent, rollout_weight)[0]

    best, best_value, at = 0, -math.inf, first
    while at:
        edge = edge_at(memory, at)
        # The two sources have different biases, so each is compared with itself before they are mixed.
        value, lead = -sign * fpu_reduction, 0.0
        if edge.network.weight:
            value, lead = edge.network.value - parent.network.value, edge.network.lead - parent.network.lead
        rollout_gain, rollout_lead_gain = _rollout_advantage(
            edge.rollouts, rollout_value, -sign * fpu_reduction
        )
        if node.amaf:
            playouts = edge.rollouts.count + ROLLOUT_PRIOR
            amaf, index = amaf_at(memory, node.amaf), index_of(edge.move, size)
            amaf_gain, beta = amaf_estimate(amaf, index, playouts, tree.params.rave, rollout_value[0])
            rollout_gain += beta * (amaf_gain - rollout_gain)
        value, lead = (
            value + rollout_weight * (rollout_gain - value),
            lead + rollout_weight * (rollout_lead_gain - lead),
        )
        selection_value = sign * (value + score_utility(tree, lead))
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
        return add_edge(memory, tree, node, untried) or best or atomic_load(node, "first_edge")
    return best
