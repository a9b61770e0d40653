"""The search in one process, with a stub in place of the network."""

import numpy as np
import pytest

from gobot.go.game import Game
from gobot.go.points import PASS, Color, index_of
from gobot.go.rules import JAPANESE, TROMP_TAYLOR
from gobot.rollout.stone_age import TACTICS
from gobot.rollout.tables import bundled_tables
from gobot.search.bias import bias_bucket, bias_of
from gobot.search.params import search_params
from gobot.search.pool import CHUNK, free_arena, share_used
from gobot.search.simulation import (
    BLOCKED,
    NEEDS_EVAL,
    OUT_OF_MEMORY,
    EvalRequest,
    apply_answer,
    area_komi,
    init_root,
    new_scratch,
    simulate,
)
from gobot.search.snapshot import edges_of, take_snapshot
from gobot.search.tree import Amaf, Edge, Node, Tree, copy_subtree, follow
from tests.games import at, played

# Whoever plays B1 first decides the corner, and with it the game.
LIFE_AND_DEATH = """
    . X . X O . O
    X X X X O O O
    X . X X O . O
    X X X X O O O
    X X X X X O .
    O O O O X O O
    . . . O X O ."""


class SearchHarness:
    def __init__(self, game, rollout_weight=1.0, network=None, chunks=200, memory=None, **params):
        self.memory = np.zeros(chunks * CHUNK, np.uint8) if memory is None else memory
        self.tree, self.searcher, self.network, self.queue = Tree(), new_scratch(1, TACTICS), network, []
        self.tree.position = game.position
        weight = rollout_weight if network else None
        self.tree.params = search_params(weight, 1 + rollout_weight, **params)
        self.evaluations = 0

    def step(self, can_evaluate=True):
        request = EvalRequest()
        outcome = simulate(self.memory, self.tree, bundled_tables(), self.searcher, request, can_evaluate)
        if outcome == NEEDS_EVAL:
            self.queue.append(request)
        return outcome

    def answer(self):
        for request in self.queue:
            self.network(request)
            apply_answer(self.memory, self.tree, request)
        self.evaluations += len(self.queue)
        self.queue = []

    def run(self, simulations, batch=4, period=4):
        assert init_root(self.memory, self.tree, bundled_tables(), self.searcher)
        for number in range(simulations):
            self.step(self.network is not None and len(self.queue) < batch)
            if number % period == 0:
                self.answer()
        self.answer()
        return take_snapshot(self.memory, self.tree)

    def edges(self):
        found = [Edge.over(self.memory[self.tree.root :])]
        for edge in found:
            found += edges_of(self.memory, edge)
        return found


def indifferent(request):
    request.answer.value = 0.0


def test_rollouts_alone_find_the_vital_point_for_either_side():
    for color in Color:
        game = Game.from_diagram(LIFE_AND_DEATH, color, komi=2.5)
        best = SearchHarness(game).run(1500).candidates[0]
        assert best.move == at(game, "B1")
        assert best.win_rate > 0.8


def test_values_alone_steer_the_search_and_no_rollout_is_played():
    game = Game(5)

    def likes_black_on_b2(request):
        planes = request.inputs.planes[index_of(at(game, "B2"), 5)]
        request.answer.value = 0.8 * ((planes >> 1 & 1) - (planes >> 2 & 1))

    harness = SearchHarness(game, 0.0, likes_black_on_b2)
    best = harness.run(1500).candidates[0]
    assert (best.move, best.win_rate) == (at(game, "B2"), pytest.approx(0.9, abs=0.02))
    assert harness.searcher.rollouts == 0


@pytest.mark.parametrize("weight", [0.25, 0.5, 1.0])
def test_network_and_rollout_values_are_mixed_by_the_weight(weight):
    def black_wins(request):
        request.answer.value = Color(request.color).sign

    snapshot = SearchHarness(Game(5, komi=100), weight, black_wins).run(200)
    assert snapshot.win_rate == pytest.approx(1 - weight)


def test_the_networks_priors_replace_the_tree_policys():
    game = played(Game(9), "E5 E4")

    def likes_the_corner(request):
        request.answer.policy[0] = 8.0

    harness = SearchHarness(game, 0.5, likes_the_corner)
    assert harness.run(0).priors[at(game, "A9")] < 0.01
    for _ in range(30):
        harness.step(can_evaluate=not harness.queue)
    assert not take_snapshot(harness.memory, harness.tree).from_network
    harness.answer()
    snapshot = take_snapshot(harness.memory, harness.tree)
    assert snapshot.from_network and snapshot.priors[at(game, "A9")] > 0.9
    assert snapshot.priors.keys() == {*game.legal_points(), PASS}
    assert sum(snapshot.priors.values()) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("weight", [0.0, 0.5, 1.0])
def test_no_virtual_loss_is_left_and_visits_add_up(weight):
    harness = SearchHarness(Game(5), weight, indifferent)
    harness.run(800, batch=16, period=20)
    for edge in harness.edges():
        assert edge.pending == 0
        assert edge.visits >= sum(child.visits for child in edges_of(harness.memory, edge))
        assert edge.visits == (edge.rollouts.count if weight else edge.network.weight)


def test_virtual_loss_spreads_a_batch_and_an_unanswered_leaf_is_not_asked_twice():
    harness = SearchHarness(Game(9), 0.0, indifferent)
    harness.run(0)
    assert [harness.step(), harness.step()] == [NEEDS_EVAL, BLOCKED]
    harness.answer()
    assert [harness.step() for _ in range(20)] == [NEEDS_EVAL] * 20
    assert len({request.inputs.planes.tobytes() for request in harness.queue}) == 20
    assert len({request.symmetry for request in harness.queue}) > 4


def test_the_threshold_rises_when_the_network_is_slow_and_falls_when_it_is_quick():
    slow, quick = (SearchHarness(Game(5), 0.5, indifferent) for _ in range(2))
    slow.run(2000, period=100)
    quick.run(2000, period=1)
    assert quick.tree.expansion_threshold < 1 < 2 < slow.tree.expansion_threshold


def test_a_subtree_is_kept_whole_and_the_old_tree_freed():
    game = Game(5)
    old = SearchHarness(game)
    best = old.run(3000).candidates[0]
    game.play(best.move)
    new = SearchHarness(game, memory=old.memory)
    new.tree.root = copy_subtree(new.memory, new.tree, follow(old.memory, old.tree.root, best.move))
    free_arena(old.memory, old.tree.arena)
    SearchHarness(Game(5), memory=old.memory).run(500)  # This overwrites the freed chunks.
    kept = new.run(0)
    assert (kept.visits, kept.candidates[0].pv[:2]) == (best.visits, best.pv[1:3])
    assert kept.win_rate == pytest.approx(1 - best.win_rate)
    assert kept.priors.keys() == {*game.legal_points(), PASS}


def test_full_memory_stops_the_growth_but_not_the_search():
    harness = SearchHarness(Game(9), chunks=2)
    assert harness.run(2000).visits == 2000
    assert share_used(harness.memory) == 1
    free_arena(harness.memory, harness.tree.arena)
    assert share_used(harness.memory) == 0
    harness = SearchHarness(Game(9), 0.0, indifferent, chunks=2)
    harness.run(2000)
    assert harness.step() == OUT_OF_MEMORY


@pytest.mark.parametrize(("komi", "passes"), [(0.5, True), (30.5, False)])
def test_where_the_board_is_counted_as_it_stands_a_pass_is_taken_only_when_it_wins(komi, passes):
    game = played(Game(5, TROMP_TAYLOR, komi), "C3 pass")
    snapshot = SearchHarness(game, 0.0, indifferent).run(3000)
    assert (snapshot.candidates[0].move == PASS) == passes


def test_under_territory_rules_a_needless_stone_costs_a_point():
    komis = [area_komi(played(Game(9, JAPANESE), moves).position) for moves in ("pass pass", "E5 pass pass")]
    assert komis == [6.5, 7.5]


def node_of(harness, edge):
    return Node.over(harness.memory[edge.child :])


def always_favours_the_mover(request):
    """Give values that each contradict the last, and priors that keep the search to a few points."""
    request.answer.value = 0.5
    request.answer.policy[[0, 1, 2, 78, 79, 80]] = 9.0


def test_a_kind_of_node_is_its_last_two_moves_and_their_surroundings():
    def kind(moves):
        return bias_bucket(played(Game(9), moves).position.board)

    assert kind("J9 J8 C3 C4") == kind("A9 H8 C3 C4")
    assert len({kind("J9 J8 C3 C4"), kind("J9 J8 D3 C4"), kind("E6 J8 C3 C4"), kind("J9 E6 C3 C4")}) == 4
    assert kind("C3 pass") == 0


def test_a_repeated_error_is_learned_and_taken_off_new_values():
    harness = SearchHarness(Game(9), 0.0, always_favours_the_mover, value_bias=0.5)
    harness.run(600)
    nodes = [node_of(harness, edge) for edge in harness.edges()[1:]]
    assert all(abs(node.value) == 0.5 for node in nodes)
    leaves = [edge for edge in harness.edges() if edge.network.weight == 1]
    assert all(abs(edge.network.value) <= 0.5 for edge in leaves)
    assert any(abs(edge.network.value) < 0.3 for edge in leaves)


@pytest.mark.parametrize("weighting", [0.0, 0.4])
def test_a_value_is_the_mean_of_those_below_it_unless_bad_moves_are_discounted(weighting):
    rng = np.random.default_rng(1)

    def noisy(request):
        request.answer.value = rng.uniform(-1, 1)

    harness = SearchHarness(Game(5), 0.0, noisy, value_weighting=weighting)
    harness.run(200)
    root = harness.edges()[0]
    children = [child.network for child in edges_of(harness.memory, root)]
    total = node_of(harness, root).value + sum(child.weight * child.value for child in children)
    assert root.network.weight == root.visits == 1 + sum(child.weight for child in children)
    gain = root.network.value - total / root.visits
    assert gain > 0.01 if weighting else gain == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("weight", [0.0, 0.5])
def test_known_ownership_overrules_each_evaluation_and_each_rollout(weight):
    def black_owns_all(request):
        sign = Color(request.color).sign
        request.answer.value, request.answer.lead, request.answer.ownership[:] = sign, 25 * sign, sign

    harness = SearchHarness(Game(5, komi=0), weight, black_owns_all)
    harness.tree.has_known, harness.tree.known_shares[:20] = True, -1
    snapshot = harness.run(100)
    assert snapshot.win_rate < 0.01 and snapshot.score <= -15
    assert (snapshot.ownership[:20] == -1).all()


@pytest.mark.parametrize(("color", "inputs"), [(Color.BLACK, [1, -1]), (Color.WHITE, [1, 1])])
def test_a_playout_advantage_is_shown_from_the_side_of_the_player_to_move(color, inputs):
    seen = []
    harness = SearchHarness(
        Game(5, first=color),
        0.0,
        lambda request: seen.append(request.inputs.globals[15:17].tolist()),
        playout_advantage=-2,
    )
    harness.run(1)
    assert seen == [inputs]


def test_a_kept_subtree_brings_its_own_share_of_the_biases():
    game = Game(9)
    old = SearchHarness(game, 0.0, always_favours_the_mover, value_bias=0.5)
    move = old.run(600).candidates[0].move
    game.play(move)
    new = SearchHarness(game, 0.0, always_favours_the_mover, memory=old.memory, value_bias=0.5)
    new.tree.root = copy_subtree(new.memory, new.tree, follow(old.memory, old.tree.root, move))
    nodes = [node_of(new, edge) for edge in new.edges()]
    kept = sum(bias.weight for bias in new.tree.biases)
    assert 0 < kept == pytest.approx(sum(node.bias_weight for node in nodes))
    assert kept < sum(bias.weight for bias in old.tree.biases)
    assert bias_of(new.tree, nodes[0].bucket) == pytest.approx(bias_of(old.tree, nodes[0].bucket))


@pytest.mark.parametrize(("caution", "choice"), [(0.0, "A5"), (1.2, "B2"), (10.0, "A5")])
def test_a_better_move_with_fewer_visits_is_chosen_unless_they_are_too_few(caution, choice):
    game = Game(5)
    corner, better = (index_of(at(game, vertex), 5) for vertex in ("A5", "B2"))

    def expects_a5_and_likes_b2(request):
        planes = request.inputs.planes
        if not (planes[:25] & 6).any():
            request.answer.policy[[corner, better]] = 20.0, 17.0
        alone = not planes[corner] & 6
        request.answer.value = 0.08 * alone * ((planes[better] >> 1 & 1) - (planes[better] >> 2 & 1))

    snapshot = SearchHarness(game, 0.0, expects_a5_and_likes_b2, caution=caution).run(400)
    visits = {candidate.move: candidate.visits for candidate in snapshot.candidates}
    assert visits[at(game, "A5")] > visits[at(game, "B2")]
    assert (snapshot.candidates[0].move, snapshot.contested) == (at(game, choice), caution > 0)


@pytest.mark.parametrize("color", Color)
def test_rave_credits_a_point_to_the_side_that_took_it_first_and_a_kept_subtree_remembers(color):
    def root_amaf(harness):
        root = node_of(harness, harness.edges()[0])
        return Amaf.over(harness.memory[root.amaf :]).moves[:49].copy()

    game = Game.from_diagram(LIFE_AND_DEATH, color, komi=2.5)
    harness = SearchHarness(game, rave=1000)
    best = harness.run(600).candidates[0]
    amaf_count, wins = root_amaf(harness)[index_of(at(game, "B1"), 7)]
    assert best.move == at(game, "B1") and best.visits < amaf_count < 600
    assert color.sign * wins / amaf_count > 0.6

    new = SearchHarness(game, memory=harness.memory, rave=1000)
    new.tree.root = copy_subtree(new.memory, new.tree, harness.tree.root)
    assert (root_amaf(new) == root_amaf(harness)).all()


LADDER = """
    . . . . . . . . .
    . . . . . . . ? .
    . . . . . . . . .
    . . . . . . . . .
    . . . . . . . . .
    . . X . . . . . .
    . X O O X . . . .
    . . X X . . . . .
    . . . . . . . . ."""
CHASED = """
    . . . . . . . . .
    . . . . . . . . .
    . . . . . . . ? .
    . . . . . . . . .
    . . . . . . . . .
    . . . O . . . . .
    . . O X X . . . .
    . O X X O . . . .
    . . O O . . . . ."""
SHORT_LADDER = """
    . . . . . . . . .
    . . . . . . . . .
    . . . . . . . . .
    . . . . . . . . .
    . . . . . . . . .
    . . . . . . . . .
    . . X X X . . . .
    . X O O X . . . .
    . . . X . . . . ."""


@pytest.mark.parametrize(
    ("diagram", "run", "avoids", "runs"),
    [
        (LADDER.replace("?", "."), "D4", True, False),
        (LADDER.replace("?", "."), "D4", False, True),
        (LADDER.replace("?", "O"), "D4", True, True),
        (SHORT_LADDER, "C1", True, True),
        (CHASED.replace("?", "."), "F3", True, True),
        (CHASED.replace("?", "X"), "F3", True, False),
    ],
    ids=["lost", "not avoided", "broken", "short", "chase that works", "broken chase"],
)
def test_a_long_ladder_that_fails_is_not_played_however_the_network_likes_it(diagram, run, avoids, runs):
    game = Game.from_diagram(diagram, Color.WHITE)
    index = index_of(at(game, run), 9)

    def wants_to_run(request):
        planes = request.inputs.planes[index]
        request.answer.policy[index] = 100.0
        request.answer.value = 0.9 * ((planes >> 1 & 1) - (planes >> 2 & 1))

    snapshot = SearchHarness(game, 0.0, wants_to_run, avoids_ladders=avoids).run(60)
    assert (snapshot.candidates[0].move == at(game, run)) == runs
    assert snapshot.priors.keys() == {*game.legal_points(), PASS}


def test_a_search_has_no_estimate_until_something_has_been_evaluated():
    harness = SearchHarness(Game(7))
    init_root(harness.memory, harness.tree, bundled_tables(), harness.searcher)
    snapshot = take_snapshot(harness.memory, harness.tree)
    assert (snapshot.win_rate, snapshot.score) == (None, None)
    harness.step()
    assert take_snapshot(harness.memory, harness.tree).win_rate in (0.0, 1.0)


@pytest.mark.parametrize("plies", [1, 3])
def test_a_barred_move_is_not_tried_in_the_first_plies(plies):
    game = Game.from_diagram(LIFE_AND_DEATH)
    harness, vital = SearchHarness(game), at(game, "B1")
    harness.tree.avoid_until[:, index_of(vital, 7)] = plies
    init_root(harness.memory, harness.tree, bundled_tables(), harness.searcher)
    for _ in range(2000):
        harness.step()
    level, first_seen = [Edge.over(harness.memory[harness.tree.root :])], None
    for ply in range(plies + 1):
        level = [edge for parent in level for edge in edges_of(harness.memory, parent)]
        if first_seen is None and any(edge.move == vital for edge in level):
            first_seen = ply
    assert first_seen == plies
