"""A search's results so far, read without stopping it or taking any lock."""

import math
from dataclasses import dataclass, field

from gobot.go.points import Move, move_at, sign_of
from gobot.jit import Array
from gobot.search.known_ownership import corrected_ownership
from gobot.search.params import MIN_VISIT_SHARE
from gobot.search.selection import estimate, score_utility
from gobot.search.tree import EVALUATED, Edge, Node, Tree, unpack_prior

MAX_VARIATION_LENGTH = 16
VARIATIONS = 12  # how many of the best candidates get a principal variation


@dataclass(frozen=True)
class Candidate:
    """A move that has been tried. Like the rest of a snapshot, its figures are for the side to move."""

    move: Move
    visits: int
    win_rate: float
    score: float
    prior: float
    pv: tuple[Move, ...]
    pv_visits: tuple[int, ...] = ()  # of each move of that line

    @property
    def lcb(self) -> float:
        """The lower end of a 95% interval for the win rate, were the visits independent."""
        return max(0.0, self.win_rate - 1.96 * math.sqrt(0.25 / self.visits))


@dataclass(frozen=True)
class Snapshot:
    visits: int = 0
    win_rate: float | None = None  # None, like the score, until there is an evaluation or a playout
    score: float | None = None
    candidates: tuple[Candidate, ...] = ()  # the best first, and then the most visited
    priors: dict[Move, float] = field(default_factory=dict)  # of every legal move
    from_network: bool = False  # whether the priors are the network's yet
    ownership: Array | None = None  # in reading order; this alone is from Black's side
    ownership_samples: int = 0
    contested: bool = False  # whether another move has the visits to be chosen, if its value should rise


def edges_of(memory: Array, parent: Edge) -> list[Edge]:
    edges = []
    at = Node.over(memory[parent.child :]).first_edge if parent.child else 0
    while at:
        edges.append(Edge.over(memory[at:]))
        at = edges[-1].sibling
    return edges


def _variation(memory: Array, edge: Edge, longest: int) -> tuple[tuple[Move, ...], tuple[int, ...]]:
    """Return the moves of the most visited line that begins with an edge, and their visits."""
    line = [edge]
    while len(line) < longest and (replies := edges_of(memory, line[-1])):
        line.append(max(replies, key=lambda reply: reply.visits))
    return tuple(step.move for step in line), tuple(step.visits for step in line)


def take_snapshot(memory: Array, tree: Tree) -> Snapshot:
    """Return a search's results so far. The tree must have a root, from `init_root`."""
    size, sign = tree.position.board.size, sign_of(tree.position.board.to_play)

    def win_rate_and_lead(edge: Edge) -> tuple[float, float]:
        value, lead = estimate(edge, tree.params.rollout_weight)
        return min(max((1 + sign * value) / 2, 0.0), 1.0), sign * lead

    root = Edge.over(memory[tree.root :])
    node = Node.over(memory[root.child :])
    from_network = node.eval_state == EVALUATED
    # This is read before the edges, or a move could be in neither.
    untried = node.untried[: size * size + 1].tolist()
    priors = {move_at(index, size): unpack_prior(packed) for index, packed in enumerate(untried) if packed}
    edges = edges_of(memory, root)
    priors |= {edge.move: edge.prior for edge in edges}
    tried = sorted(
        ((edge.visits, *win_rate_and_lead(edge), edge) for edge in edges),
        key=lambda row: row[:2],
        reverse=True,
    )
    has_estimate = root.network.weight or root.rollouts.count  # Read first, so the figures include these.
    win_rate, lead = win_rate_and_lead(root)

    def lower_bound(row: tuple[int, float, float, Edge]) -> float:
        """Return a lower bound on a move's utility.

        Visits lag behind values, so the best move may not have the most.
        """
        visits, rate, score, _ = row
        return 2 * rate - 1 + score_utility(tree, score - lead) - tree.params.caution / math.sqrt(visits)

    contenders = (
        [row for row in tried if row[0] > MIN_VISIT_SHARE * tried[0][0]] if tree.params.caution else []
    )
    if contenders:
        best = max(contenders, key=lower_bound)
        tried.sort(key=lambda row: row is not best)
    candidates = tuple(
        Candidate(
            edge.move,
            visits,
            rate,
            score,
            edge.prior,
            *_variation(memory, edge, MAX_VARIATION_LENGTH if rank < VARIATIONS else 1),
        )
        for rank, (visits, rate, score, edge) in enumerate(tried)
        if visits
    )
    samples = tree.ownership_samples
    sums = tree.ownership_sums[: size * size]
    ownership = corrected_ownership(sums / samples, tree.known_shares[: size * size]) if samples else None
    return Snapshot(
        root.visits,
        win_rate if has_estimate else None,
        lead if has_estimate else None,
        candidates,
        priors,
        from_network,
        ownership,
        samples,
        len(contenders) > 1,
    )
