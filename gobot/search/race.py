"""One simulation of the search for a capturing race, which whoever ends up with the tree's target wins."""

import math

import numpy as np

from gobot.go.board import liberties
from gobot.go.points import index_of, sign_of
from gobot.jit import (
    Array,
    atomic_add,
    atomic_load,
    compare_exchange,
    copy_record,
    inline,
    kernel,
    stack_array,
)
from gobot.rollout.race_playout import (
    UNDECIDED,
    RacePlayout,
    outcome_of,
    play_in_race,
    play_out_race,
    weigh_choice,
)
from gobot.rollout.rng import Rng
from gobot.rollout.tables import Tables
from gobot.search.params import ESCAPE_GAIN, ESCAPE_LIBERTIES, EXPECTATION_PRIOR, RACE_THRESHOLD
from gobot.search.selection import select
from gobot.search.tree import (
    MAX_DEPTH,
    Tree,
    add_value,
    edge_at,
    find_best_untried,
    new_node,
    node_at,
    pack_prior,
)


@inline
def begin_race(tree: Tree, playout: RacePlayout) -> None:
    """Set a playout to the root of a tree."""
    board = tree.position.board
    copy_record(playout.board, board)
    playout.target, playout.defender, playout.passes = tree.target, board.color[tree.target], 0
    playout.ko_winner = tree.ko_winner
    playout.safe_liberties = max(liberties(board, tree.target) + ESCAPE_GAIN, ESCAPE_LIBERTIES)


@kernel
def expand_race(memory: Array, tree: Tree, tables: Tables, playout: RacePlayout, at: int) -> bool:
    """Give an edge a node for the playout's board. Return False if there is no memory for it."""
    offset = new_node(memory, tree)
    if not offset:
        return False
    node, choice, size, total = node_at(memory, offset), playout.choices[0], playout.board.size, 0.0
    weigh_choice(playout, tables, tree.race_policy, choice)
    # The square roots flatten the priors, so that the tree also tries what playouts seldom do.
    for chance in choice.chances[: choice.count]:
        total += math.sqrt(chance)
    for i in range(choice.count):
        if choice.chances[i]:
            node.untried[index_of(playout.moves.moves[i], size)] = pack_prior(
                math.sqrt(choice.chances[i]) / total
            )
    find_best_untried(node, size)
    compare_exchange(edge_at(memory, at), "child", 0, offset)  # If another worker was first, its node stays.
    return True


@kernel
def simulate_race(memory: Array, tree: Tree, tables: Tables, playout: RacePlayout, rng: Rng) -> None:
    """Descend, play the race out, and back up the result. Without memory the tree only stops growing."""
    begin_race(tree, playout)
    path, length, at, expected = stack_array(np.int64, MAX_DEPTH), 0, tree.root, 0.0
    while at:
        edge = edge_at(memory, at)
        atomic_add(edge, "pending", 1)
        path[length], length = at, length + 1
        expected += (edge.rollouts.wins - edge.rollouts.count * expected) / (
            edge.rollouts.count + EXPECTATION_PRIOR
        )
        if outcome_of(playout) != UNDECIDED or length == MAX_DEPTH:
            break
        if not atomic_load(edge, "child") and not (
            edge.visits >= RACE_THRESHOLD and expand_race(memory, tree, tables, playout, at)
        ):
            break
        at = select(memory, tree, edge, playout.board.to_play, length == 1)
        if at:
            play_in_race(playout, edge_at(memory, at).move)
    sign = sign_of(playout.defender)
    result = sign * play_out_race(playout, tables, tree.race_policy, rng, sign * expected)
    for at in path[:length]:
        add_value(edge_at(memory, at).rollouts, result, 0.0)
        atomic_add(edge_at(memory, at), "visits", 1)
        atomic_add(edge_at(memory, at), "pending", -1)
