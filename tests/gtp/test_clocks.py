import math

import pytest

from gobot.go.clock import Absolute, ByoYomi, Canadian, Fischer, LimitedFischer, NoClock
from gobot.go.points import Color
from gobot.gtp.clocks import Clocks, read_kata_time_settings, read_kgs_time_settings
from gobot.gtp.lag import Lag


@pytest.mark.parametrize(
    ("words", "clock"),
    [
        ("none", NoClock()),
        ("absolute 300", Absolute(300)),
        ("byoyomi 60 10 3", ByoYomi(60, 10, 3)),
        ("byoyomi 60 10 0", Absolute(60)),
        ("canadian 60 30 5", Canadian(60, 30, 5)),
        ("canadian 60 0 0", Absolute(60)),
        ("canadian 0 1 0", NoClock()),
        ("canadian 0 0 0", NoClock()),
    ],
)
def test_time_settings(words, clock):
    assert read_kgs_time_settings(*words.split()) == clock


@pytest.mark.parametrize(
    ("settings", "seconds", "count", "clock"),
    [
        (Absolute(300), 20, 0, Absolute(20)),
        (Absolute(300), -1, 0, Absolute(0)),
        (Canadian(60, 30, 5), 20, 0, Canadian(20, 30, 5)),
        (Canadian(60, 30, 5), 0, 0, Canadian(0, 30, 5)),
        (Canadian(60, 30, 5), 12, 2, Canadian(0, 30, 5, used=18, played=3)),
        (Canadian(60, 30, 5), 90, 25, Canadian(0, 90, 25)),
        (ByoYomi(60, 10, 3), 10, 2, ByoYomi(0, 10, 2)),
        (None, 20, 0, Absolute(20)),
        (None, 20, 4, Canadian(0, 20, 4)),
        (NoClock(), 0, 0, NoClock()),
    ],
)
def test_time_left_corrects_one_side(settings, seconds, count, clock):
    clocks = Clocks(settings)
    clocks.correct(Color.WHITE, seconds, count)
    assert (clocks[Color.WHITE], clocks[Color.BLACK]) == (clock, settings or NoClock())


def test_an_overrun_that_the_controller_lets_pass_leaves_a_period():
    clocks = Clocks(ByoYomi(0, 10, 1))
    clocks.charge(Color.BLACK, 11, 81)
    assert clocks[Color.BLACK].time_left == 10


@pytest.mark.parametrize(
    ("words", "clock"),
    [
        ("byoyomi 60 2.5 3", ByoYomi(60, 2.5, 3)),
        ("fischer 60 5", Fischer(60, 5)),
        ("fischer 60 0", Absolute(60)),
        ("fischer-capped 60 5 90 -1", Fischer(60, 5, 90)),
        ("fischer-capped 60 5 -1 20", LimitedFischer(60, 5, math.inf, 20)),
    ],
)
def test_katagos_time_settings(words, clock):
    assert read_kata_time_settings(*words.split()) == clock


def play_with_lag(clocks, lags, true_clock):
    """Play half-second moves, each followed by a report in whole seconds. Return the lag then allowed."""
    for lag in lags:
        true_clock = true_clock.moved(0.5 + lag)
        clocks.charge(Color.BLACK, 0.5, 81)
        clocks.correct(Color.BLACK, math.floor(true_clock.main), 0)
    return clocks.lag(Color.BLACK, 81)


@pytest.mark.parametrize("clock", [Absolute(600), Fischer(600, 3), ByoYomi(600, 9, 3), Canadian(600, 60, 5)])
@pytest.mark.parametrize("lag", [0.0, 0.3, 1.7])
def test_the_lag_is_learned_from_whole_seconds(clock, lag):
    assert play_with_lag(Clocks(clock), [lag] * 40, clock) == pytest.approx(lag, abs=0.06)


def test_an_outage_and_added_time_barely_change_the_lag_estimate():
    clock = Absolute(600)
    assert play_with_lag(Clocks(clock), [0.3] * 30 + [90, -300, 0.3], clock) == pytest.approx(0.4, abs=0.06)


def test_the_lag_outlasts_a_game_and_is_never_below_the_least():
    clock, lag = Absolute(600), Lag(least=0.5)
    assert play_with_lag(Clocks(clock, lag), [0.0] * 30, clock) == 0.5
    play_with_lag(Clocks(clock, lag), [2.0] * 30, clock)
    assert Clocks(ByoYomi(0, 30, 3), lag).lag(Color.WHITE, 81) > 1.9


@pytest.mark.parametrize(("lag", "assumed"), [(Lag(), 1.0), (Lag(worst=0.1), 0.1)])
def test_a_controller_that_reports_nothing_is_taken_to_lag_its_worst(lag, assumed):
    clocks = Clocks(Absolute(600), lag)
    clocks.charge(Color.BLACK, 2, 81)
    assert (clocks[Color.BLACK], clocks.lag(Color.BLACK, 81)) == (Absolute(598 - assumed), assumed)


def test_a_lost_period_shows_that_the_lag_is_more_than_was_allowed():
    clocks = Clocks(ByoYomi(0, 10, 3))
    clocks.charge(Color.BLACK, 8.6, 81)
    clocks.correct(Color.BLACK, 10, 2)
    assert clocks.lag(Color.BLACK, 81) > 1.3
