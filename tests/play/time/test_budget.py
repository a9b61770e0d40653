import math

import pytest

from gobot.go.clock import Absolute, ByoYomi, Canadian, Fischer, Simple
from gobot.play.time.budget import hard_move_limit, move_budget, time_to_spare
from gobot.settings.model import TimeSettings

CLOCKS = [
    Absolute(600),
    Fischer(30, 5, 300),
    Fischer(5, 1),
    Simple(2),
    ByoYomi(30, 10, 5),
    ByoYomi(0, 2, 1),
    Canadian(10, 30, 25),
    Absolute(7200),
    Fischer(600, 10, 3600),
    Simple(20),
    ByoYomi(300, 30, 5),
    Canadian(0, 600, 25),
]


USUAL = TimeSettings().move_time


def longest(clock, area, stones, lag, stretch, usual=math.inf):
    affordable = move_budget(clock, area, stones, lag)
    budget = min(affordable, usual)
    return min(stretch * budget, hard_move_limit(clock, budget, affordable, lag))


@pytest.mark.parametrize("clock", CLOCKS, ids=str)
@pytest.mark.parametrize("lag", [0.0, 0.1, 0.4])
@pytest.mark.parametrize("stretch", [1, 5])
@pytest.mark.parametrize("usual", [USUAL, math.inf])
def test_the_flag_never_falls_in_a_game_of_seven_hundred_moves(clock, lag, stretch, usual):
    for move in range(0, 700, 2):
        spent = longest(clock, 361, min(move, 280), lag, stretch, usual) + lag + 0.02
        assert spent < clock.time_left, move
        clock = clock.moved(spent)


@pytest.mark.parametrize(
    ("clock", "least", "most"),
    [
        (Absolute(600), 2.5, 5),
        (Fischer(600, 10), 12, 18),
        (Simple(10), 8.5, 9.5),
        (ByoYomi(0, 30, 3), 28, 29.5),
        (Canadian(0, 300, 25), 11, 12),
    ],
)
def test_the_time_on_offer_is_used(clock, least, most):
    assert least < move_budget(clock, 361, 50, 0.1) < most


@pytest.mark.parametrize(
    ("clock", "spares"),
    [
        (Absolute(600), False),
        (Fischer(60, 10), True),
        (Fischer(20, 10), False),
        (ByoYomi(60, 10, 3), True),
        (ByoYomi(0, 30, 3), False),
        (Simple(10), False),
    ],
)
def test_a_hard_move_borrows_only_from_main_time_that_overtime_backs(clock, spares):
    assert (time_to_spare(clock, 0.1) > 0) is spares


@pytest.mark.parametrize(
    ("clock", "seconds"),
    [(ByoYomi(1200, 30, 5), 37.5), (ByoYomi(0, 30, 1), 25.9), (Simple(30), 25.9), (Simple(10), 8.8)],
)
def test_by_default_a_hard_move_uses_the_period_and_stays_clear_of_its_end(clock, seconds):
    assert longest(clock, 361, 50, 0.1, TimeSettings().stretch, USUAL) == pytest.approx(seconds, abs=0.05)


@pytest.mark.parametrize("stretch", [1, 5])
@pytest.mark.parametrize("usual", [2, math.inf])
def test_no_byo_yomi_period_is_spent(stretch, usual):
    clock = ByoYomi(20, 5, 3)
    for move in range(200):
        clock = clock.moved(longest(clock, 81, min(move, 60), 0.2, stretch, usual) + 0.2)
    assert clock.periods == 3
