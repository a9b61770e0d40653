import math

import pytest

from gobot.go.clock import Absolute, ByoYomi, Canadian, Fischer, NoClock, Simple


@pytest.mark.parametrize(
    ("clock", "moves", "left"),
    [
        (NoClock(), [1e9], math.inf),
        (Absolute(60), [10, 20], 30),
        (Fischer(30, 5), [10], 25),
        (Fischer(30, 5, cap=32), [1, 1], 32),
        (Simple(10), [9, 9], 10),
        (ByoYomi(10, 5, 3), [14], 15),
        (ByoYomi(10, 5, 3), [16, 4.9], 10),
        (ByoYomi(0, 5, 3), [11], 5),
        (Canadian(10, 30, 3), [4], 36),
        (Canadian(10, 30, 3), [15, 5], 20),
        (Canadian(10, 30, 3), [15, 5, 19], 30),
    ],
)
def test_time_left_after_moves(clock, moves, left):
    for seconds in moves:
        clock = clock.moved(seconds)
    assert clock.time_left == pytest.approx(left)


@pytest.mark.parametrize(
    "clock", [Absolute(20), Fischer(20, 5), Simple(20), ByoYomi(5, 5, 3), Canadian(5, 15, 2)]
)
def test_thinking_uses_the_time_second_for_second_until_the_flag_falls(clock):
    for elapsed in range(1, 30):
        clock = clock.running(1)
        assert clock.time_left == 20 - elapsed
