import pytest

from gobot.go.clock import Absolute, ByoYomi, Canadian, Fischer, Simple
from gobot.play.time.budget import move_budget, time_to_spare

CLOCKS = [
    Absolute(600),
    Fischer(30, 5, 300),
    Fischer(5, 1),
    Simple(2),
    ByoYomi(30, 10, 5),
    ByoYomi(0, 2, 1),
    Canadian(10, 30, 25),
]


def longest(clock, area, stones, lag, stretch):
    budget = move_budget(clock, area, stones, lag)
    return min(stretch * budget, budget + time_to_spare(clock, lag))


@pytest.mark.parametrize("clock", CLOCKS, ids=str)
@pytest.mark.parametrize("lag", [0.0, 0.1, 0.4])
@pytest.mark.parametrize("stretch", [1, 5])
def test_the_flag_never_falls_in_a_game_of_seven_hundred_moves(clock, lag, stretch):
    for move in range(0, 700, 2):
        spent = longest(clock, 361, min(move, 280), lag, stretch) + lag + 0.02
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


@pytest.mark.parametrize("stretch", [1, 5])
def test_no_byo_yomi_period_is_spent(stretch):
    clock = ByoYomi(20, 5, 3)
    for move in range(200):
        clock = clock.moved(longest(clock, 81, min(move, 60), 0.2, stretch) + 0.2)
    assert clock.periods == 3
