from dataclasses import replace

import numpy as np
import pytest

from gobot.go.game import Game
from gobot.go.points import PASS, Color, all_points, point_at, xy
from gobot.go.rules import CHINESE, JAPANESE
from gobot.gtp.replay import replayed
from gobot.play.ending.endgame import endgame_of
from gobot.play.ending.examination import looks_finished
from gobot.play.ending.judging import Judge
from gobot.play.ending.status import Status
from gobot.play.move_selection import best_move, closing_move, unsearched_move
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


def snapshot(game, **visits):
    tried = tuple(Candidate(at(game, move), count, 0.9, 5.0, 0.1, ()) for move, count in visits.items())
    return Snapshot(sum(visits.values()), 0.9, 5.0, tried, ownership=OWNERSHIP)


def closing(game, search, urgent=False, complete=True):
    """Where it is `urgent`, the opponent would answer a pass at the same point and gain ten points."""
    status = Status(OWNERSHIP, dict.fromkeys(Color, frozenset()), frozenset(), complete)
    return closing_move(
        game, search, endgame_of(Judge(game), search, status, search if urgent else Snapshot())
    )


@pytest.mark.parametrize(
    ("rules", "komi", "urgent", "move"),
    [
        (JAPANESE, 0.5, False, "pass"),
        (JAPANESE, 0.5, True, "B5"),
        (JAPANESE, 5.5, True, "B5"),
        (JAPANESE, 6.5, True, "pass"),
        (CHINESE, 6.5, False, "pass"),
        (CHINESE, 6.5, True, "B5"),
    ],
)
def test_territory_is_filled_only_where_that_is_needed_and_keeps_the_win(rules, komi, urgent, move):
    game = Game.from_diagram(HALVES, rules=rules, komi=komi)
    assert closing(game, snapshot(game, B5=100, PASS=5), urgent=urgent) == at(game, move)


@pytest.mark.parametrize(("komi", "move"), [(0.5, "pass"), (20.5, "F4")])
def test_only_the_loser_tries_something_in_the_opponents_territory(komi, move):
    game = Game.from_diagram(HALVES, rules=JAPANESE, komi=komi)
    assert closing(game, snapshot(game, F4=100, PASS=5), urgent=True) == at(game, move)


@pytest.mark.parametrize(("rules", "passes"), [(CHINESE, False), (JAPANESE, True)])
def test_where_it_is_free_it_plays_on_until_the_count_agrees_with_the_search(rules, passes):
    game = played(Game.from_diagram(HALVES, Color.WHITE, rules, komi=20.5), "pass")
    assert (closing(game, snapshot(game, PASS=100)) == PASS) is passes


@pytest.mark.parametrize(("last", "move"), [("G7", "pass"), ("D7", "F4")], ids=["no ko", "ko"])
def test_a_ko_threat_may_be_played_in_settled_territory(last, move):
    diagram = HALVES.replace(". . . X O . .", ". . X . X O .", 1).replace(". . . X O . .", ". . . X O O .", 1)
    game = Game.from_diagram(diagram if last == "D7" else HALVES, Color.WHITE, JAPANESE, komi=20.5)
    played(game, last)
    assert closing(game, snapshot(game, F4=100, PASS=5)) == at(game, move)


def test_a_board_that_is_divided_is_finished_however_few_its_stones():
    walls = [[point_at(x, y) for y in range(13)] for x in (6, 7)]
    game = Game(13, JAPANESE, black=walls[0], white=walls[1])
    ownership = np.array([1.0 if xy(point)[0] < 7 else -1.0 for point in all_points(13)])
    assert looks_finished(Judge(game), replace(snapshot(game, PASS=100), ownership=ownership))


@pytest.mark.parametrize("komi", [0.5, 5.5])
@pytest.mark.parametrize("complete", [True, False])
def test_a_living_chain_is_always_free_to_get_out_of_atari(komi, complete):
    diagram = """
        . . X . X . O
        . . X X O O O
        . . X X O . .
        . . . X O . .
        . . . X O . .
        . . . X O . .
        . . . X O . ."""
    game = played(Game.from_diagram(diagram, Color.WHITE, JAPANESE, komi), "F7")
    ownership = OWNERSHIP.copy()
    ownership[4] = 1.0
    search, status = (
        snapshot(game, D7=100),
        Status(ownership, {Color.BLACK: frozenset()}, frozenset(), complete),
    )
    assert closing_move(game, search, endgame_of(Judge(game), search, status, Snapshot())) == at(game, "D7")


@pytest.mark.parametrize(("complete", "move"), [(True, "pass"), (False, "C4")])
def test_with_no_time_to_check_the_last_move_the_search_may_answer_it(complete, move):
    game = played(
        Game.from_diagram(HALVES.replace("X O", "X .", 4).replace("X .", "X O", 3), Color.WHITE), "E4"
    )
    game = replayed(game, rules=JAPANESE, komi=0.5)
    assert closing(game, snapshot(game, C4=100, PASS=5), complete=complete) == at(game, move)


def test_a_position_is_divided_once_for_all_the_ownerships_that_agree_on_the_dead():
    game = played(Game.from_diagram(HALVES, Color.WHITE), "B4")
    judge = Judge(game)
    areas = judge.areas(OWNERSHIP)
    assert areas.dead == {at(game, "B4")} and judge.areas(0.9 * OWNERSHIP, 0) is areas
    assert judge.judge(OWNERSHIP).unclaimed is areas.unclaimed
    assert not judge.areas(0.1 * OWNERSHIP).dead


def test_it_fills_no_eye_to_make_the_count_agree_with_the_search():
    diagram = """
        . X X X O . O
        X X X X O O O
        X X X X O . O
        X X X X O O O
        X X X X O O O
        X X X X O O O
        . X X X O O O"""
    game = Game.from_diagram(diagram, komi=20.5)
    assert closing(game, snapshot(game, PASS=100, A7=20)) == PASS


def test_a_dame_comes_before_a_pass_and_before_a_stone_in_territory():
    game = Game.from_diagram(HALVES.replace("X O . .\n", "X . O .\n", 1), rules=CHINESE, komi=7.5)
    for search in (snapshot(game, PASS=100), snapshot(game, B5=100)):
        assert closing(game, search) == at(game, "E7")


def test_a_useful_move_is_preferred_to_an_idle_one_that_is_no_better():
    game = Game.from_diagram(HALVES.replace("X O . .\n", "X . O .\n", 1))
    assert best_move(game, snapshot(game, A5=100, E7=20)) == at(game, "E7")
    assert best_move(game, snapshot(game, A5=100, E7=5)) == at(game, "A5")


@pytest.mark.parametrize(("last", "passes"), [("G4", True), ("B4", False)])
def test_without_a_search_it_answers_an_invasion_and_otherwise_keeps_out_of_settled_areas(last, passes):
    game = played(Game.from_diagram(HALVES, Color.WHITE, JAPANESE), last)
    assert (unsearched_move(game, OWNERSHIP) == PASS) is passes
    assert unsearched_move(game, None) != PASS


@pytest.mark.parametrize(("before", "passes"), [("", False), ("pass", True)])
def test_on_a_nearly_empty_board_it_passes_only_to_accept_a_win(before, passes):
    game = played(Game(7, JAPANESE, 0.5, black=[point_at(3, 3)], first=Color.WHITE), before or "A1")
    search = replace(snapshot(game, PASS=100), ownership=np.ones(49))
    assert looks_finished(Judge(game), search) is passes
    assert best_move(game, search) != PASS
