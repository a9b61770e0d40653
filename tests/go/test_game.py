import pytest

from gobot.errors import InputError
from gobot.go.game import Game, Illegal, IllegalMoveError
from gobot.go.handicap import fixed_handicap
from gobot.go.points import PASS, Color, from_gtp, point_at, to_gtp
from gobot.go.rule_names import rules_named
from gobot.go.rules import AGA, CHINESE, ING, JAPANESE, NEW_ZEALAND, TROMP_TAYLOR
from tests.games import at, named, played

KO = """
    . . . . .
    . X O . .
    X O . O .
    . X O . .
    . . . . ."""


def test_a_ko_cannot_be_retaken_until_a_threat_is_answered():
    game = played(Game.from_diagram(KO), "C3")
    assert game.why_illegal(at(game, "B3")) is Illegal.KO
    assert played(game, "E5 E1").why_illegal(at(game, "B3")) is None


@pytest.mark.parametrize(
    ("rules", "reason"), [(JAPANESE, None), (CHINESE, Illegal.SUPERKO), (AGA, Illegal.SUPERKO)]
)
def test_passes_lift_only_a_simple_ko(rules, reason):
    game = played(Game.from_diagram(KO, rules=rules), "C3 pass pass")
    assert game.why_illegal(at(game, "B3")) is reason


@pytest.mark.parametrize(("rules", "reason"), [(CHINESE, Illegal.SUPERKO), (AGA, None), (JAPANESE, None)])
def test_sending_two_and_returning_one_repeats_the_board_but_not_the_situation(rules, reason):
    game = Game.from_diagram(
        """
        . . . . .
        . . . . .
        . . . . .
        O O X X .
        . X . X .""",
        rules=rules,
    )
    assert played(game, "A1 C1").why_illegal(at(game, "B1")) is reason


@pytest.mark.parametrize(
    ("rules", "legal"), [(CHINESE, False), (JAPANESE, False), (NEW_ZEALAND, True), (ING, True)]
)
def test_suicide_of_several_stones_depends_on_the_rules(rules, legal):
    game = Game.from_diagram(
        """
        . O . . .
        O . . . .
        . . . . .
        O O . . .
        X . O . .""",
        rules=rules,
    )
    assert game.why_illegal(at(game, "A5")) is Illegal.SUICIDE
    assert (game.why_illegal(at(game, "B1")) is None) == legal
    game.play(at(game, "B1"), lenient=True)
    assert game.prisoners(Color.WHITE) == 2


def test_an_illegal_move_is_named_and_changes_nothing():
    game = played(Game(9), "E5")
    with pytest.raises(IllegalMoveError, match="White cannot play E5: the point is occupied"):
        game.play(at(game, "E5"), lenient=True)
    assert game.why_illegal(point_at(9, 0)) is Illegal.OFF_BOARD
    assert (len(game.moves), game.to_play) == (1, Color.WHITE)


def test_black_places_a_free_handicap_and_may_not_pass_meanwhile():
    game = played(Game(9, CHINESE, 0.5, handicap=3), "C3 G7")
    assert (game.to_play, game.handicap_left) == (Color.BLACK, 1)
    assert game.why_illegal(PASS) is Illegal.HANDICAP_PASS
    assert played(game, "C7").to_play is Color.WHITE
    game.undo()
    assert (game.to_play, game.handicap_left) == (Color.BLACK, 1)


@pytest.mark.parametrize(
    ("size", "stones", "points"),
    [
        (19, 3, "D4 Q16 D16"),
        (19, 7, "D4 Q16 D16 Q4 D10 Q10 K10"),
        (13, 2, "D4 K10"),
        (9, 5, "C3 G7 C7 G3 E5"),
    ],
)
def test_fixed_handicap_goes_on_the_star_points(size, stones, points):
    game = Game(size, JAPANESE, handicap=stones, black=fixed_handicap(size, stones))
    assert named(game, game.stones()) == set(points.split())
    assert game.to_play is Color.WHITE


def test_pass_alive_needs_two_eyes_and_takes_in_dead_stones():
    game = Game.from_diagram("""
        . X . O X . .
        X X X X X . .
        . . . . . . .
        . . . . . . .
        . . . . . . .
        O O O O . . .
        . . . O . . .""")
    assert named(game, game.pass_alive()) == {f"{column}{row}" for column in "ABCDE" for row in (6, 7)}
    assert set(game.pass_alive().values()) == {Color.BLACK}


def test_a_printed_board_reads_back():
    game = played(Game(19), "A19 T19 T1 K10 A1")
    assert " 1(X)." in str(game)
    assert Game.from_diagram(str(game)).stones() == game.stones()


def test_a_copy_is_independent_and_knows_its_past():
    game = played(Game(9), "E5")
    later = played(game.copy(), "C3 pass")
    assert len(game.stones()) == 1
    assert later.moves_since(game) == [(Color.WHITE, at(game, "C3")), (Color.BLACK, PASS)]
    assert later.moves_since(played(Game(9, komi=0), "E5")) is None


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Game(4), "from 5 to 19"),
        (lambda: Game(9, komi=float("nan")), "komi"),
        (lambda: Game(5, black=[point_at(5, 0)]), "off the board"),
        (lambda: Game(5, black=[point_at(0, 0)], white=[point_at(0, 0)]), "two set-up stones stand on A5"),
        (
            lambda: Game(5, black=[point_at(0, 0)], white=[point_at(1, 0), point_at(0, 1)]),
            "A5 has no liberty",
        ),
        (lambda: from_gtp("I5", 9), "not a point"),
        (lambda: from_gtp("", 9), "not a point"),
        (lambda: fixed_handicap(8, 5), "no fixed handicap of 5"),
        (lambda: rules_named("martian"), "choose from chinese"),
    ],
)
def test_bad_input_names_its_cause(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_spellings():
    assert rules_named("New_Zealand") is rules_named("NZ") is NEW_ZEALAND
    assert rules_named("Tromp Taylor") is TROMP_TAYLOR
    assert to_gtp(from_gtp("q16", 19), 19) == to_gtp(point_at(15, 3), 19) == "Q16"


def test_a_game_that_avoids_repetition_refuses_a_board_that_its_rules_allow():
    game = played(Game.from_diagram(KO, rules=JAPANESE), "C3 pass pass pass")
    game.avoids_repetition = True
    game.undo()
    assert (game.why_illegal(at(game, "B3")), game.rules) == (Illegal.SUPERKO, JAPANESE)
    assert at(game, "B3") not in game.legal_points()
