import pytest

from gobot.go.clock import Absolute, ByoYomi, Canadian, NoClock
from gobot.go.points import Color
from gobot.gtp.clocks import Clocks, read_kgs_time_settings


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
    clocks.charge(Color.BLACK, 11)
    assert clocks[Color.BLACK].time_left == 10
