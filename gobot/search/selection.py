"""Which edge a simulation takes: AlphaGo's PUCT, over a mix of the network's values and the rollouts'."""

import math

from gobot.go.points import index_of, sign_of
from gobot.jit import Array, atomic_load, inline, kernel
from gobot.search.rave import hearsay
from gobot.search.tree import Edge, Node, Tally, Tree, edge_at, node_at, unpack_prior, widen

# Values run from -1 to 1.
VIRTUAL_LOSS = 1
EXPLORATION_GROWTH, EXPLORATION_BASE = 0.45, 500
FIRST_PLAY_DOUBT, ROOT_FIRST_PLAY_DOUBT = 0.2, 0.1
ROLLOUT_PRIOR = 3  # an edge starts as if this many rollouts had agreed with its parent
SCORE_UTILITY = 0.2  # keeps the play purposeful when the winner is no longer in doubt


@inline
def _means(tally: Tally) -> tuple[float, float]:
    count = max(tally.count, 1)
    return tally.wins / count, tally.lead / count


@inline
def estimate(edge: Edge, rollout_weight: float) -> tuple[float, float]:
    """Black's value and lead, from whichever of the two sources have spoken."""
    weight = 0.0 if edge.rollouts.count == 0 else 1.0 if edge.network.count == 0 else rollout_weight
    (judged, judged_lead), (played, played_lead) = _means(edge.network), _means(edge.rollouts)
    return judged + weight * (played - judged), judged_lead + weight * (played_lead - judged_lead)


@inline
def _gain(tally: Tally, parent: tuple[float, float], doubt: float, prior: float) -> tuple[float, float]:
    """How much better for Black an edge's value and lead are than its parent's.

    The two sources have different biases, so each is compared with itself before they are mixed.
    """
    if tally.count == 0:
        return doubt, 0.0
    share = 1 / (tally.count + prior)
    wins, lead = tally.wins - tally.count * parent[0], tally.lead - tally.count * parent[1]
    return (wins + prior * doubt) * share, lead * share


@inline
def utility(value: float, lead: float, size: int) -> float:
    """`lead` is how many points better a move is than the position was thought to be."""
    return value + SCORE_UTILITY * lead / (abs(lead) + size)


@kernel
def _best_untried(
    memory: Array, tree: Tree, node: Node, sign: int, usual: float, doubt: float, curiosity: float
) -> tuple[int, float]:
    """The move, and its worth. Without RAVE that is the likeliest."""
    if not node.amaf:
        untried = node.untried[node.best_untried]
        return node.best_untried, curiosity * unpack_prior(untried) - doubt if untried else -math.inf
    best, best_worth = 0, -math.inf
    for index in range(tree.position.board.size**2 + 1):
        if node.untried[index]:
            said, trust = hearsay(memory, tree, node, index, ROLLOUT_PRIOR, usual)
            worth = tree.tuning.rollout_weight * trust * (sign * said + doubt) - doubt
            worth += curiosity * unpack_prior(node.untried[index])
            if worth > best_worth:
                best, best_worth = index, worth
    return best, best_worth


@kernel
def select(memory: Array, tree: Tree, parent: Edge, color: int, at_root: bool) -> int:
    """Choose among the moves of the node that `parent` leads to. Returns 0 only if memory has run out."""
    node, sign, rollout_weight = node_at(memory, parent.child), sign_of(color), tree.tuning.rollout_weight
    first, size = atomic_load(node, "first_edge"), tree.position.board.size
    visits, tried, at = 0, 0.0, first
    while at:
        edge = edge_at(memory, at)
        visits, tried, at = visits + edge.visits + edge.pending, tried + edge.prior, edge.sibling
    doubt = (ROOT_FIRST_PLAY_DOUBT if at_root else FIRST_PLAY_DOUBT) * math.sqrt(tried)
    growth = EXPLORATION_GROWTH * math.log(1 + visits / EXPLORATION_BASE)
    curiosity = (tree.tuning.exploration + growth) * math.sqrt(visits + 0.01)
    judged, played = _means(parent.network), _means(parent.rollouts)
    loss = -1 - sign * estimate(parent, rollout_weight)[0]

    best, best_worth, at = 0, -math.inf, first
    while at:
        edge = edge_at(memory, at)
        value, lead = _gain(edge.network, judged, -sign * doubt, 0.0)
        rolled_value, rolled_lead = _gain(edge.rollouts, played, -sign * doubt, ROLLOUT_PRIOR)
        if node.amaf:
            playouts = edge.rollouts.count + ROLLOUT_PRIOR
            said, trust = hearsay(memory, tree, node, index_of(edge.move, size), playouts, played[0])
            rolled_value += trust * (said - rolled_value)
        value, lead = (
            value + rollout_weight * (rolled_value - value),
            lead + rollout_weight * (rolled_lead - lead),
        )
        worth = sign * utility(value, lead, size)
        if edge.pending:
            losses = VIRTUAL_LOSS * edge.pending
            worth += (loss - worth) * losses / (edge.visits + losses)
        worth += curiosity * edge.prior / (1 + edge.visits + edge.pending)
        if worth > best_worth:
            best, best_worth = at, worth
        at = edge.sibling

    untried, worth = _best_untried(memory, tree, node, sign, played[0], doubt, curiosity)
    if best == 0 or worth > best_worth:
        # Another worker may have taken that move in the meantime.
        return widen(memory, tree, node, untried) or best or atomic_load(node, "first_edge")
    return best
