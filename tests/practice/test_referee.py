import pytest

from gobot.errors import InputError
from gobot.go.clock import ByoYomi, Fischer
from gobot.go.points import PASS, Color
from gobot.practice.offers import Offer
from gobot.practice.referee import PracticeReferee
from tests.servers.harness import CHALLENGER, point

START = 1000.0


def referee(**terms):
    return PracticeReferee(1, Offer(**terms), CHALLENGER, START)


def test_moves_out_of_turn_or_against_the_rules_are_refused():
    judge = referee()
    judge.play(Color.BLACK, point("E5"), START)
    with pytest.raises(InputError, match="not your turn"):
        judge.play(Color.BLACK, point("C3"), START)
    with pytest.raises(InputError, match="occupied"):
        judge.play(Color.WHITE, point("E5"), START)
    assert len(judge.game.moves) == 1


@pytest.mark.parametrize(("latency", "claimed", "left"), [(0.5, 57.25, 57.25), (0, 57.25, 57), (0.5, 59, 57)])
def test_the_bots_own_clock_is_taken_within_its_latency(latency, claimed, left):
    judge = referee(clock=Fischer(60, 0))
    judge.latency = latency
    judge.play(Color.BLACK, point("E5"), START + 3, claimed)
    assert judge.clocks[Color.BLACK].time_left == left


def test_a_late_move_loses_on_time():
    judge = referee(clock=ByoYomi(10, 5, 2))
    judge.play(Color.BLACK, point("E5"), START + 19)
    assert judge.clocks[Color.BLACK] == ByoYomi(0, 5, 1)
    with pytest.raises(InputError, match="finished"):
        judge.play(Color.WHITE, point("C3"), START + 19 + 20)
    assert (judge.winner, judge.outcome) == (Color.BLACK, "Timeout")


def test_a_pause_costs_no_time():
    judge = referee(clock=Fischer(30, 0))
    judge.pause(START + 10)
    judge.check_time(START + 500)
    judge.unpause(START + 500)
    judge.play(Color.BLACK, point("E5"), START + 505)
    assert judge.clocks[Color.BLACK].time_left == 15


def test_two_passes_lead_to_the_count_and_two_more_after_play_resumes():
    judge, phases = referee(black=(point("E5"),), white=(point("A1"),)), []
    for _ in range(2):
        judge.resume_play(START)
        for color in Color:
            judge.play(color, PASS, START)
            phases.append(judge.phase)
    assert phases == ["play", "stone removal"] * 2
    judge.marked = frozenset({point("A1")})
    judge.count()
    assert (judge.winner, judge.outcome) == (Color.BLACK, "73.5 points")


def test_a_fixed_handicap_stands_where_ogs_puts_it():
    game = referee(rules="japanese", handicap=3).game
    assert set(game.stones()) == {point("G7"), point("C3"), point("G3")}
    assert game.to_play is Color.WHITE
    assert referee(rules="japanese", handicap=3, size=7).game.handicap_left == 3
