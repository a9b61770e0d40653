"""Games of three moves for each point, with a controller that lags and reports whole seconds or nothing."""

import math
import random

import pytest

from gobot.go.clock import Absolute, ByoYomi, Canadian, Fischer, LimitedFischer, Simple
from gobot.go.points import Color
from gobot.gtp.clocks import Clocks
from gobot.play.time.budget import move_budget, time_at_risk, time_to_spare

US = Color.BLACK
LAGS = {
    "none": lambda rng: 0.0,
    "steady": lambda rng: 0.25,
    "worst": lambda rng: 1.0,
    "uneven": lambda rng: rng.random(),
    "spikes": lambda rng: float(rng.random() < 0.2),
}


def report(clock):
    match clock:
        case ByoYomi(main=0):
            return math.floor(clock.period - clock.used), clock.periods
        case Canadian(main=0):
            return math.floor(clock.period - clock.used), clock.stones - clock.played
    return math.floor(clock.main), 0


def play(true, size, lag, *, reports, hard=True):
    """Return the budgets, or fail on a loss on time.

    If `hard`, most moves take all the time that they may.
    """
    area, rng, clocks, budgets = size * size, random.Random(size), Clocks(true), []
    for number in range(math.ceil(1.5 * area)):
        stones, allowed = min(2 * number, int(area * rng.uniform(0.6, 0.9))), clocks.lag(US, area)
        budgets.append(budget := move_budget(clocks[US], area, stones, allowed))
        if hard:
            budget = min(5 * budget, budget + time_to_spare(clocks[US], allowed)) * rng.choice((1, 1, 1, 0.1))
        taken = budget + rng.uniform(0, 0.04)
        cost = taken + lag(rng)
        assert cost < true.time_left, f"lost on time at its move {number + 1}"
        after = true.moved(cost)
        assert not isinstance(true, ByoYomi) or after.periods == true.periods
        true = after
        clocks.charge(US, taken, area)
        if reports:
            clocks.correct(US, *report(true))
    return budgets


@pytest.mark.parametrize("reports", [True, False], ids=["reported", "unreported"])
@pytest.mark.parametrize(
    ("size", "clock"),
    [
        (9, Absolute(140)),  # instant moves at the worst lag need 124 s
        (9, Absolute(600)),
        (13, Absolute(300)),
        (19, Absolute(620)),  # and here 553 s
        (9, Fischer(30, 5, 300)),
        (9, Fischer(10, 2, 10)),
        (9, Fischer(80, 0.5)),
        (19, Fischer(5, 1.2)),
        (9, LimitedFischer(60, 5, 100, 3)),
        (9, ByoYomi(30, 10, 5)),
        (19, ByoYomi(60, 3, 1)),
        (9, ByoYomi(0, 1.5, 1)),
        (9, Canadian(0, 5, 1)),
        (9, Canadian(30, 4, 2)),
        (13, Canadian(60, 60, 10)),
        (19, Canadian(10, 30, 25)),
        (9, Canadian(200, 20, 25)),  # the worst lag is more than this overtime gives a move
    ],
    ids=str,
)
def test_no_loss_on_time(size, clock, reports):
    for lag in LAGS.values():
        play(clock, size, lag, reports=reports)


@pytest.mark.parametrize("reports", [True, False])
def test_two_minutes_last_at_a_quarter_of_a_second_of_lag(reports):
    play(Absolute(120), 9, LAGS["steady"], reports=reports)


@pytest.mark.parametrize("clock", [Simple(2), Absolute(140), Fischer(5, 1.2), Canadian(0, 30, 25)], ids=str)
def test_no_loss_on_time_where_the_server_measures_the_lag(clock):
    for number in range(122):
        cost = move_budget(clock, 81, min(2 * number, 70), 1.0) + 1.03
        assert cost < clock.time_left
        clock = clock.moved(cost)


@pytest.mark.parametrize(
    ("size", "clock", "reports", "least"),
    [
        (9, Absolute(120), True, 1.3),
        (19, Absolute(600), True, 2.0),
        (19, Absolute(1800), False, 5.0),
        (19, Fischer(30, 5, 300), True, 4.5),
        (19, ByoYomi(0, 10, 3), True, 8.5),
        (19, Canadian(0, 5, 1), False, 3.5),
        (19, Canadian(0, 300, 25), True, 11.0),
    ],
    ids=str,
)
def test_an_ordinary_game_is_not_rushed(size, clock, reports, least):
    budgets = play(clock, size, LAGS["steady"], reports=reports, hard=False)[: size * size // 3]
    assert sum(budgets) / len(budgets) > least


def test_waiting_for_the_engine_never_spends_what_is_kept_for_lag():
    clock = Absolute(120)
    for number in range(122):
        cost = time_at_risk(clock, 81, min(2 * number, 70), 0.25) / 5 + 0.28
        assert cost < clock.time_left
        clock = clock.moved(cost)
