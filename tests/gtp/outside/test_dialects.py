import json
import math
import random

import pytest

from gobot.go.clock import Absolute, ByoYomi, Canadian, Fischer, NoClock, Simple
from gobot.go.game import Game
from gobot.go.points import Color, from_gtp
from gobot.go.rules import JAPANESE, KOREAN
from gobot.gtp.outside import dialects
from gobot.gtp.outside.analysis import move_word, read_analysis
from gobot.gtp.outside.timing import FALLBACK_TIME, plan_move

KATA, KGS, PLAIN = dialects.TIME_DIALECTS
E5, C3 = from_gtp("E5", 9), from_gtp("C3", 9)


@pytest.mark.parametrize(
    ("clock", "dialect", "settings", "left"),
    [
        (NoClock(), KGS, "none", None),
        (NoClock(), PLAIN, "0 1 0", None),
        (Absolute(59.9), PLAIN, "59 0 0", "59 0"),
        (Absolute(59.9), KATA, "absolute 59.9", "59.9 0"),
        (Absolute(0.4), PLAIN, "1 0 0", "1 0"),
        (Fischer(100, 5), KATA, "fischer 100 5", "100 0"),
        (Fischer(100, 5, 300), KATA, "fischer-capped 100 5 300 -1", "100 0"),
        (Fischer(100, 5), KGS, "byoyomi 95 5 1", "95 0"),
        (Fischer(3, 5), PLAIN, "0 3 1", "3 1"),
        (Fischer(100, 0.5), PLAIN, "100 0 0", "100 0"),
        (ByoYomi(60, 30, 3), KGS, "byoyomi 60 30 3", "60 0"),
        (ByoYomi(0, 30, 3, used=4), KGS, "byoyomi 0 30 3", "26 3"),
        (ByoYomi(0, 30, 3, used=4), PLAIN, "0 30 1", "26 1"),
        (Canadian(0, 300, 25, used=100, played=5), KGS, "canadian 0 300 25", "200 20"),
        (Canadian(60, 300, 25), PLAIN, "60 300 25", "60 0"),
        (Simple(2.5), KATA, "byoyomi 0 2.5 1", "2.5 1"),
        (Fischer(1209600, 86400), KATA, "fischer 1209600 86400", "1209600 0"),
    ],
)
def test_a_clock_in_each_dialect(clock, dialect, settings, left):
    assert dialects.time_settings(clock, dialect) == f"{dialect} {settings}"
    assert dialects.time_left(clock, dialect, Color.WHITE) == (left and f"time_left W {left}")


def test_rules_come_in_the_most_exact_dialect_first_and_forbid_what_the_server_may():
    game = Game(9, JAPANESE)
    game.avoids_repetition = True
    kata, kgs = dialects.rules_commands(game, {"kgs-rules", "kata-set-rules"})
    rules = json.loads(kata.removeprefix("kata-set-rules "))
    assert (rules["scoring"], rules["ko"], kgs) == ("TERRITORY", "POSITIONAL", "kgs-rules japanese")
    assert list(dialects.rules_commands(Game(9, KOREAN), {"kgs-rules"})) == ["kgs-rules japanese"]
    assert not list(dialects.rules_commands(game, set()))


def test_a_free_handicap_is_named_as_one_once_it_is_complete():
    game, known = Game(9, handicap=2), {"set_free_handicap"}
    game.play(C3)
    assert dialects.position_commands(game, known) == ["play B C3"]
    game.play(E5)
    game.play(from_gtp("G7", 9))
    assert dialects.position_commands(game, known) == ["set_free_handicap C3 E5", "play W G7"]


def test_analysis_is_that_of_the_move_played_in_the_last_report():
    reply = (
        "info move C3 visits 1 winrate 0.1 pv C3\n"
        "info move C3 visits 30 winrate 0.7 scoreLead 4 pv C3 "
        "info move G7 visits 30 isSymmetryOf C3 winrate 0.7 pv G7 "
        "info move E5 visits 12 winrate 0.6 scoreLead -1.5 pv E5 C3 pvVisits 12 4 "
        f"ownership {'0.5 ' * 81}\nplay E5"
    )
    assert move_word(reply) == "E5"
    decision = read_analysis(reply, E5, Game(9, first=Color.WHITE), "kata-genmove_analyze")
    assert (decision.win_rate, decision.score, decision.visits, decision.variation) == (
        0.6,
        -1.5,
        42,
        (E5, C3),
    )
    assert decision.ownership.tolist() == [-0.5] * 81


@pytest.mark.parametrize(
    ("dialect", "report", "win_rate"),
    [
        ("lz-genmove_analyze", "winrate 5630", 0.563),
        ("genmove_analyze", "winrate 0.25", 0.25),
        ("kata-genmove_analyze", "winrate 1", 1),
        ("kata-genmove_analyze", "winrate 7e-05", 0.00007),
        ("kata-genmove_analyze", "winrate nan scoreLead inf visits -3 pv Z99 ownership 1 2", None),
        ("kata-genmove_analyze", "winrate", None),
    ],
)
def test_win_rates_are_scaled_and_nonsense_is_left_out(dialect, report, win_rate):
    decision = read_analysis(f"info move E5 {report}\nplay E5", E5, Game(9), dialect)
    assert (decision.win_rate, decision.score, decision.visits, decision.ownership) == (
        win_rate,
        None,
        0,
        None,
    )


def test_an_engine_is_told_the_real_clock_less_a_margin_unless_another_limit_is_tighter():
    game = Game(19)
    assert plan_move(Fischer(300, 5), game, 0.25, 60).clock == Fischer(297.75, 4.75)
    assert plan_move(ByoYomi(0, 30, 5), game, 0.25, 60).clock == ByoYomi(0, 27.75, 1)
    assert plan_move(ByoYomi(0, 30, 5), game, 0.25, 10).clock == Simple(10)
    assert plan_move(ByoYomi(0, 30, 5), game, 0.25, 60, sharing=3).clock == Simple(9.25)
    assert plan_move(NoClock(), game, 0.25, 10).clock == Simple(10)


def test_whatever_the_clock_time_remains_for_gobots_own_move_and_no_period_is_lost():
    rng, game = random.Random(1), Game(13)
    for _ in range(2000):
        main, period, lag = (
            rng.choice([0, 10 ** rng.uniform(0, 4)]),
            10 ** rng.uniform(0, 2.5),
            rng.random() / 2,
        )
        clock = rng.choice(
            [
                Absolute(main + 1),
                Fischer(main + 1, period),
                Simple(period),
                ByoYomi(main, period, rng.randint(1, 5)),
                Canadian(main, period, rng.randint(1, 25)),
            ]
        )
        plan = plan_move(clock, game, lag, rng.choice([0.5, 10, 3600]), rng.randint(1, 3))
        left = (main + period if isinstance(clock, ByoYomi) else clock.time_left) - lag
        assert 0 <= plan.budget <= plan.timeout <= left - min(FALLBACK_TIME, left / 2) + 1e-9, clock
        assert 0 <= plan.clock.time_left < left
        assert math.isfinite(plan.timeout)
