from dataclasses import replace

import numpy as np
import pytest

from gobot.go.game import Game
from gobot.go.points import PASS, Color, all_points, point_at, xy
from gobot.go.rules import CHINESE, JAPANESE
from gobot.play.choosing import best_move, unsearched_move
from gobot.play.passing import Objection
from gobot.search.snapshot import Candidate, Snapshot
from tests.games import at, played

HALVES = """
    . . . X O . .
    . . . X O . .
    . . . X O . .
    . . . X O . .
    . . . X O . .
    . . . X O . .
    . . . X O . ."""
OWNERSHIP = np.array([1.0 if xy(point)[0] < 4 else -1.0 for point in all_points(7)])


def outlook(game, **visits):
    tried = tuple(Candidate(at(game, move), count, 0.9, 5.0, 0.1, ()) for move, count in visits.items())
    return Snapshot(sum(visits.values()), 0.9, 5.0, tried, ownership=OWNERSHIP)


@pytest.mark.parametrize(
    ("rules", "objection", "move"),
    [
        (JAPANESE, Objection.UNSURE, "pass"),
        (JAPANESE, Objection.PUNISHED, "B5"),
        (CHINESE, Objection.UNSURE, "B5"),
    ],
)
def test_territory_is_filled_only_where_that_is_free_or_needed(rules, objection, move):
    game = Game.from_diagram(HALVES, rules=rules, komi=0.5)
    assert best_move(game, outlook(game, B5=100, PASS=5), objection) == at(game, move)


@pytest.mark.parametrize(("objection", "passes"), [(Objection.UNSURE, True), (Objection.LOSES, False)])
def test_a_pass_that_the_count_has_vetoed_is_not_played_however_the_search_likes_it(objection, passes):
    game = played(Game.from_diagram(HALVES, Color.WHITE, komi=0.5), "pass")
    assert (best_move(game, outlook(game, PASS=100), objection) == PASS) is passes


@pytest.mark.parametrize(("last", "passes"), [("G4", True), ("B4", False)])
def test_without_a_search_it_answers_an_invasion_and_otherwise_keeps_out_of_settled_areas(last, passes):
    game = played(Game.from_diagram(HALVES, Color.WHITE, JAPANESE), last)
    assert (unsearched_move(game, OWNERSHIP) == PASS) is passes
    assert unsearched_move(game, None) != PASS


@pytest.mark.parametrize(("before", "passes"), [("", False), ("pass", True)])
def test_on_a_nearly_empty_board_it_passes_only_to_accept_a_win(before, passes):
    game = played(Game(7, JAPANESE, 0.5, black=[point_at(3, 3)], first=Color.WHITE), before or "A1")
    search = replace(outlook(game, PASS=100), ownership=np.ones(49))
    assert (best_move(game, search, Objection.UNSURE) == PASS) is passes
