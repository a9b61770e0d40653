import math

import pytest

from gobot.matches.elo import elo_lead


def share(lead):
    return 1 / (1 + 10 ** (-lead / 400))


def test_the_interval_is_wilsons():
    elo = elo_lead(14, 20)
    assert elo.estimate == pytest.approx(147.2, abs=0.1)
    assert (share(elo.low), share(elo.high)) == pytest.approx((0.481, 0.855), abs=0.001)


def test_a_clean_sweep_has_one_finite_bound():
    won, lost = elo_lead(20, 20), elo_lead(0, 20)
    assert (won.estimate, won.high, lost.low) == (math.inf, math.inf, -math.inf)
    assert won.low == pytest.approx(-lost.high) == pytest.approx(286.6, abs=0.1)
