import pytest

from gobot.errors import InputError
from gobot.go.clock import ByoYomi, Fischer
from gobot.go.points import PASS, Color
from gobot.go.result import Ending, Result
from gobot.practice.offers import Offer
from gobot.practice.referee import PracticeReferee
from tests.servers.harness import CHALLENGER, point

START = 1000.0


def new_referee(**terms):
    return PracticeReferee(1, Offer(**terms), CHALLENGER, START)


def test_moves_out_of_turn_or_against_the_rules_are_refused():
    referee = new_referee()
    referee.play(Color.BLACK, point("E5"), START)
    with pytest.raises(InputError, match="not your turn"):
        referee.play(Color.BLACK, point("C3"), START)
    with pytest.raises(InputError, match="occupied"):
        referee.play(Color.WHITE, point("E5"), START)
    assert len(referee.game.moves) == 1


@pytest.mark.parametrize(("latency", "claimed", "left"), [(0.5, 57.25, 57.25), (0, 57.25, 57), (0.5, 59, 57)])
def test_the_bots_own_clock_is_taken_within_its_latency(latency, claimed, left):
    referee = new_referee(clock=Fischer(60, 0))
    referee.latency = latency
    referee.play(Color.BLACK, point("E5"), START + 3, 60 - claimed)
    assert referee.clocks[Color.BLACK].time_left == left


def test_a_late_move_loses_on_time():
    referee = new_referee(clock=ByoYomi(10, 5, 2))
    referee.play(Color.BLACK, point("E5"), START + 19)
    assert referee.clocks[Color.BLACK] == ByoYomi(0, 5, 1)
    with pytest.raises(InputError, match="finished"):
        referee.play(Color.WHITE, point("C3"), START + 19 + 20)
    assert referee.result == Result(Ending.TIME, Color.BLACK)


def test_a_pause_costs_no_time():
    referee = new_referee(clock=Fischer(30, 0))
    referee.pause(START + 10)
    referee.check_time(START + 500)
    referee.unpause(START + 500)
    referee.play(Color.BLACK, point("E5"), START + 505)
    assert referee.clocks[Color.BLACK].time_left == 15


def test_two_passes_lead_to_the_count_and_two_more_after_play_resumes():
    referee, phases = new_referee(black=(point("E5"),), white=(point("A1"),)), []
    for _ in range(2):
        referee.resume_play(START)
        for color in Color:
            referee.play(color, PASS, START)
            phases.append(referee.phase)
    assert phases == ["play", "stone removal"] * 2
    referee.marked = frozenset({point("A1")})
    referee.count()
    assert referee.result == Result.by_count(73.5)


def test_a_fixed_handicap_stands_where_ogs_puts_it():
    game = new_referee(rules="japanese", handicap=3).game
    assert set(game.stones()) == {point("G7"), point("C3"), point("G3")}
    assert game.to_play is Color.WHITE
    assert new_referee(rules="japanese", handicap=3, size=7).game.handicap_left == 3
