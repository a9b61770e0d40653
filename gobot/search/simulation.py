"""One simulation of AlphaGo's asynchronous search: descend, ask the network, roll out, back up.

The network's answer comes later, and whichever process sees it first backs it up with `apply_answer`.
"""

import numpy as np

from gobot.features.human import HUMAN_RANK
from gobot.features.ladders import Ladders, mark_failed_ladders, new_ladders
from gobot.features.planes import Inputs, describe_advantage, encode
from gobot.features.symmetry import SYMMETRIES
from gobot.go.areas import mark_area
from gobot.go.board import Board, is_playable
from gobot.go.points import BLACK, CELLS, MAX_AREA, ORIGIN, STRIDE, WHITE, Move, owner_sign, sign_of
from gobot.go.position import LEGAL, Position, advance, copy_position, is_plainly_legal, legality
from gobot.jit import (
    Array,
    Record,
    array,
    atomic_add,
    atomic_load,
    compare_exchange,
    copy_record,
    inline,
    kernel,
    stack_array,
)
from gobot.rollout.playout import Playout, add_ownership, new_playout, play_out
from gobot.rollout.policy import FeatureMatches, tree_policy
from gobot.rollout.race_playout import RacePlayout
from gobot.rollout.replies import learn
from gobot.rollout.rng import uniform
from gobot.rollout.stone_age import OFF
from gobot.rollout.tables import Tables
from gobot.search.backup import back_up_network
from gobot.search.bias import bias_bucket
from gobot.search.known_ownership import correct_evaluation, playout_shift
from gobot.search.params import (
    FIGHT_PASS_PRIOR,
    MAX_THRESHOLD,
    MIN_PASS_PRIOR,
    THRESHOLD_STEP,
    THRESHOLD_WITHOUT_NETWORK,
)
from gobot.search.pool import allocate
from gobot.search.race import begin_race, expand_race
from gobot.search.rave import update_amaf
from gobot.search.selection import select
from gobot.search.tree import (
    EDGE_BYTES,
    EVAL_PENDING,
    EVALUATED,
    MAX_DEPTH,
    MOVES,
    REPLY_TABLES,
    UNEVALUATED,
    Tree,
    add_value,
    edge_at,
    find_best_untried,
    new_node,
    node_at,
    pack_prior,
    replace_priors,
)

# What became of a simulation.
FINISHED, NEEDS_EVAL, BLOCKED, OUT_OF_MEMORY = range(4)
ALL_SYMMETRIES = -1


class Path(Record):
    length: int
    edges: Array = array(np.int64, MAX_DEPTH)


class Answer(Record):
    """The network's output, for the player to move."""

    value: float
    lead: float
    policy: Array = array(np.float32, MOVES)  # logits
    ownership: Array = array(np.float32, MAX_AREA)


class EvalRequest(Record):
    path: Path
    color: int
    board_size: int
    symmetry: int
    banned: Array = array(np.uint8, MOVES)  # moves that get no prior whatever the answer, in reading order
    inputs: Inputs
    answer: Answer


class SearchScratch(Record):
    """One process's working space."""

    rollouts: int
    reply_table: int
    position: Position
    path: Path
    playout: Playout
    race: RacePlayout
    ladders: Ladders
    matches: FeatureMatches


def new_scratch(seed: int, stone_age: int, number: int = 0) -> SearchScratch:
    scratch = SearchScratch()
    scratch.reply_table = number % REPLY_TABLES
    scratch.playout = new_playout(seed, stone_age)
    scratch.ladders = new_ladders()
    return scratch


@inline
def _may_play(position: Position, point: Move) -> bool:
    board = position.board
    return is_plainly_legal(position, point) or (
        is_playable(board, point, board.to_play) and legality(position, point, board.to_play) == LEGAL
    )


@kernel
def _expand(memory: Array, tree: Tree, tables: Tables, scratch: SearchScratch, at: int, ply: int) -> bool:
    """Give an edge a node for the scratch's position. Return False if there is no memory for it."""
    offset = new_node(memory, tree)
    if not offset:
        return False
    position, node = scratch.position, node_at(memory, offset)
    board, area = position.board, position.board.size**2
    priors = stack_array(np.float32, CELLS)
    if tree.params.uses_rollouts:  # Otherwise no simulation passes a node before its evaluation.
        tree_policy(board, tables, scratch.matches, priors)
    avoid_until, has_move = tree.avoid_until[board.to_play - BLACK], False
    for y in range(board.size):
        for x in range(board.size):
            point, index = ORIGIN + y * STRIDE + x, y * board.size + x
            if avoid_until[index] <= ply and _may_play(position, point):
                node.untried[index], has_move = pack_prior(priors[point]) if priors[point] else 1, True
    if avoid_until[area] <= ply or not has_move:
        node.untried[area] = pack_prior(FIGHT_PASS_PRIOR if tree.target else MIN_PASS_PRIOR / area)
    find_best_untried(node, board.size)
    node.bucket = bias_bucket(board) if tree.params.value_bias else 0
    compare_exchange(edge_at(memory, at), "child", 0, offset)  # If another worker was first, its node stays.
    return True


@kernel
def init_root(memory: Array, tree: Tree, tables: Tables, scratch: SearchScratch) -> bool:
    """Give a tree a root edge and a root node, unless it has them. Return False if there is no memory."""
    tree.expansion_threshold = 1.0 if tree.params.uses_network else THRESHOLD_WITHOUT_NETWORK
    if not tree.root:
        tree.root = allocate(memory, tree.arena, EDGE_BYTES)
    copy_position(scratch.position, tree.position)
    if not tree.root:
        return False
    if edge_at(memory, tree.root).child:
        return True
    if tree.params.reads_race:
        begin_race(tree, scratch.race)
        return expand_race(memory, tree, tables, scratch.race, tree.root)
    return _expand(memory, tree, tables, scratch, tree.root, 0)


@kernel
def _descend(memory: Array, tree: Tree, scratch: SearchScratch, can_evaluate: bool) -> int:
    """Walk to a leaf, leaving a virtual loss on each edge, and return the last edge."""
    position, path, at = scratch.position, scratch.path, tree.root
    copy_position(position, tree.position)
    path.length = 0
    while True:
        edge = edge_at(memory, at)
        atomic_add(edge, "pending", 1)
        path.edges[path.length] = at
        path.length += 1
        if not atomic_load(edge, "child") or _is_terminal(scratch):
            return at
        eval_state = atomic_load(node_at(memory, edge.child), "eval_state")
        if eval_state != EVALUATED and (
            not tree.params.uses_rollouts or (can_evaluate and eval_state == UNEVALUATED)
        ):
            return at
        chosen = select(memory, tree, edge, position.board.to_play, at == tree.root)
        if not chosen:
            return at
        at = chosen
        advance(position, edge_at(memory, at).move, position.board.to_play)


@inline
def _game_over(scratch: SearchScratch) -> bool:
    """Return whether two passes have ended the game. At the root they have not, since a move is wanted."""
    return scratch.position.passes >= 2 and scratch.path.length > 1


@inline
def _is_terminal(scratch: SearchScratch) -> bool:
    return _game_over(scratch) or scratch.path.length == MAX_DEPTH


@inline
def area_komi(position: Position) -> float:
    """Return the komi at which counting area names the same winner as the game's own rules."""
    if not position.territory:
        return position.komi
    # Each stone costs its player a point, and the side to move plays the last one half of the time.
    last_stone = 0.5 * sign_of(position.board.to_play) if position.passes < 2 else 0.0
    return position.komi + position.stones_placed + last_stone


@kernel
def _back_up_rollout(memory: Array, path: Path, lead: float) -> None:
    for at in path.edges[: path.length]:
        add_value(edge_at(memory, at).rollouts, np.sign(lead), lead)


@kernel
def _finish_path(memory: Array, path: Path, visits: int) -> None:
    """Take back a simulation's virtual losses, and add `visits`, which is 1 or 0, to each edge."""
    for at in path.edges[: path.length]:
        atomic_add(edge_at(memory, at), "visits", visits)
        atomic_add(edge_at(memory, at), "pending", -1)


@kernel
def _play_out(tree: Tree, tables: Tables, scratch: SearchScratch, board: Board) -> int:
    scratch.playout.guarded = tree.target
    age = scratch.playout.age
    age.is_brief = not (age.mode == OFF or tree.target or tree.params.ownership_only)
    balance = play_out(scratch.playout, tables, tree.replies[scratch.reply_table], board)
    add_ownership(scratch.playout, tree.ownership_sums)
    atomic_add(tree, "ownership_samples", 1)
    scratch.rollouts += 1
    return balance


@kernel
def sample_ownership(tree: Tree, tables: Tables, scratch: SearchScratch) -> None:
    """Play out from the root. No replies are learned, which keeps the samples independent."""
    _play_out(tree, tables, scratch, tree.position.board)


@kernel
def _roll_out(memory: Array, tree: Tree, tables: Tables, scratch: SearchScratch) -> None:
    playout, board = scratch.playout, scratch.position.board
    lead = _play_out(tree, tables, scratch, board) - area_komi(scratch.position)
    lead += playout_shift(tree, playout.owner)
    if tree.target:
        lead = owner_sign(playout.owner[tree.target])
    if lead != 0:
        replies = tree.replies[scratch.reply_table]
        learn(replies, playout.line[: playout.length], board.to_play, BLACK if lead > 0 else WHITE)
    _back_up_rollout(memory, scratch.path, lead)
    if tree.params.rave:
        update_amaf(memory, tree, scratch.path.edges[: scratch.path.length], playout, np.sign(lead))


@kernel
def _back_up_final_score(memory: Array, tree: Tree, scratch: SearchScratch) -> None:
    owner, lead = stack_array(np.uint8, CELLS), -area_komi(scratch.position)
    mark_area(scratch.position.board, owner)
    for point in range(CELLS):
        lead += owner_sign(owner[point])
    if tree.target:
        lead = owner_sign(owner[tree.target])
    if tree.params.uses_rollouts:
        _back_up_rollout(memory, scratch.path, lead)
    if tree.params.uses_network_value:
        edges, last = scratch.path.edges, scratch.path.length - 1
        means = edge_at(memory, edges[last]).network
        means.value, means.lead = np.sign(lead), lead
        atomic_add(means, "weight", 1)
        back_up_network(memory, tree, edges[:last])


@inline
def _should_expand(tree: Tree, visits: int, can_evaluate: bool) -> bool:
    """Return whether a leaf should get a node, and adjust the expansion threshold.

    The threshold moves until leaves qualify as fast as the network evaluates them.
    """
    if not tree.params.uses_rollouts:
        return True
    qualifies = visits >= tree.expansion_threshold
    if not tree.params.uses_network:
        return qualifies
    if qualifies != can_evaluate:
        step = THRESHOLD_STEP if qualifies else -THRESHOLD_STEP
        tree.expansion_threshold = min(max(tree.expansion_threshold + step, 0.0), MAX_THRESHOLD)
    return qualifies and can_evaluate


@kernel
def simulate(
    memory: Array,
    tree: Tree,
    tables: Tables,
    scratch: SearchScratch,
    request: EvalRequest,
    can_evaluate: bool,
) -> int:
    """Run one simulation, and return FINISHED, NEEDS_EVAL, BLOCKED or OUT_OF_MEMORY.

    NEEDS_EVAL is returned only with `can_evaluate`, and means that `request` has been filled in.
    """
    at = _descend(memory, tree, scratch, can_evaluate)
    leaf, position, path = edge_at(memory, at), scratch.position, scratch.path
    if _game_over(scratch) and not position.removes_dead:
        _back_up_final_score(memory, tree, scratch)
        _finish_path(memory, path, 1)
        return FINISHED

    if not leaf.child and _should_expand(tree, leaf.visits, can_evaluate):
        _expand(memory, tree, tables, scratch, at, path.length - 1)
    needs_eval = (
        can_evaluate
        and leaf.child != 0
        and compare_exchange(node_at(memory, leaf.child), "eval_state", UNEVALUATED, EVAL_PENDING)
    )
    if needs_eval:
        copy_record(request.path, path)
        request.color, request.board_size = position.board.to_play, position.board.size
        symmetry = int(SYMMETRIES * uniform(scratch.playout.rng))
        request.symmetry = ALL_SYMMETRIES if tree.params.all_symmetries else symmetry
        encode(position, scratch.ladders, request.inputs)
        request.inputs.globals[HUMAN_RANK] = tree.params.human_rank
        describe_advantage(sign_of(request.color) * tree.params.playout_advantage, request.inputs.globals)
        mark_failed_ladders(scratch.ladders, position.board, tree.params.avoids_ladders, request.banned)

    if tree.params.uses_rollouts:
        _roll_out(memory, tree, tables, scratch)
        _finish_path(memory, path, 1)
    elif not needs_eval:
        if not (_is_terminal(scratch) and leaf.child and leaf.network.weight):
            _finish_path(memory, path, 0)
            waiting = leaf.child != 0 and node_at(memory, leaf.child).eval_state != EVALUATED
            return BLOCKED if waiting or tree.in_flight else OUT_OF_MEMORY
        # Nothing follows this position, so its evaluation is counted again.
        atomic_add(node_at(memory, leaf.child), "weight", 1)
        back_up_network(memory, tree, path.edges[: path.length])
        _finish_path(memory, path, 1)
    return NEEDS_EVAL if needs_eval else FINISHED


@kernel
def apply_answer(memory: Array, tree: Tree, request: EvalRequest) -> None:
    """Give a leaf the network's priors, and back up the network's value if the search uses it."""
    path, answer, size, sign = request.path, request.answer, request.board_size, sign_of(request.color)
    node = node_at(memory, edge_at(memory, path.edges[path.length - 1]).child)
    if tree.params.uses_network_value:
        value, lead = correct_evaluation(tree, answer.value, answer.lead, answer.ownership, sign)
        node.value, node.lead, node.weight = sign * value, sign * lead, 1
        back_up_network(memory, tree, path.edges[: path.length])
    replace_priors(memory, node, size, answer.policy, MIN_PASS_PRIOR / size**2, request.banned)
    if not tree.params.uses_rollouts:
        for index in range(size * size):
            tree.ownership_sums[index] += sign * answer.ownership[index]
        atomic_add(tree, "ownership_samples", 1)
        _finish_path(memory, path, 1)
