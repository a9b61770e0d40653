import pytest

from gobot.go.game import Game
from gobot.go.rules import AGA, CHINESE, JAPANESE, NEW_ZEALAND
from gobot.go.scoring import score
from tests.games import at, played

WALLS = """
    . . X . O . .
    . . X . O . .
    . O X . O . .
    . . X X O . .
    . . X O O . .
    . . X O . . .
    . . X O . . ."""


@pytest.mark.parametrize(("rules", "result"), [(CHINESE, "W+2.5"), (JAPANESE, "W+1.5")])
def test_dead_stones_are_removed_and_dame_count_for_nobody(rules, result):
    game = Game.from_diagram(WALLS, rules=rules, komi=0.5)
    assert str(score(game, {at(game, "B5")}).result) == result


def test_a_stone_left_on_the_board_spoils_the_territory_round_it():
    assert score(Game.from_diagram(WALLS, komi=0)).black.total == 8


def test_prisoners_count_only_for_territory():
    moves = "A2 A1 B1"
    assert score(played(Game(5, JAPANESE), moves)).black.prisoners == 1
    assert score(played(Game(5, CHINESE), moves)).black.prisoners == 0


@pytest.mark.parametrize(("rules", "points"), [(CHINESE, 3), (AGA, 2), (JAPANESE, 0), (NEW_ZEALAND, 0)])
def test_white_is_compensated_for_a_handicap(rules, points):
    assert score(played(Game(9, rules, 0.5, handicap=3), "C3 G7 C7")).white.total == 0.5 + points


def test_eyes_in_seki_are_area_but_not_territory():
    seki = """
        . X . O . O X . .
        X X X O O O X . .
        O O O X X X X . .
        . . O X . . . . .
        . . O X . . . . .
        . . O X . . . . .
        . . O X . . . . .
        . . O X . . . . .
        . . O X . . . . ."""
    by_area, by_territory = (score(Game.from_diagram(seki, rules=rules)) for rules in (CHINESE, JAPANESE))
    assert (by_area.black.territory, by_area.white.territory) == (37, 13)
    assert (by_territory.black.territory, by_territory.white.territory) == (36, 12)


def test_a_draw():
    assert (str(score(Game(5, komi=0)).result), score(Game(5, komi=0)).result.winner) == ("0", None)


def test_a_connection_that_the_dame_would_force_is_area_but_not_territory():
    diagram = """
        . . X . X . O
        . . X X O O O
        . . X O O . .
        . . X O . . .
        . . X O . . .
        . . X O . . .
        . . X O . . ."""
    games = [Game.from_diagram(diagram, rules=rules) for rules in (CHINESE, JAPANESE)]
    assert [at(game, "D7") in score(game).owners for game in games] == [True, False]
    assert [score(game).black.territory for game in games] == [15, 14]


def test_a_group_with_two_eyes_is_not_in_seki_whatever_dame_lie_beside_it():
    diagram = """
        . . O X X . .
        . X O O X . .
        O O . O X . .
        . . . O X . .
        O O O O X . .
        . . O O X . .
        . . O X X . ."""
    assert score(Game.from_diagram(diagram, rules=JAPANESE)).white.territory == 8
