import pytest

from gobot.go.clock import ByoYomi, Canadian, Fischer, Simple
from gobot.practice.offers import Offer
from gobot.practice.picker import fit_clock
from gobot.servers.ogs.lobby.terms import write_config
from gobot.servers.ogs.wire.payloads import User
from gobot.settings.policy import ChallengeSettings

RANGES = [
    {
        "speeds": "live",
        "clocks": "fischer",
        "main_time": "1m to 1h",
        "overtime": "10 to 30",
        "max_time": "2m to 2h",
    },
    {"speeds": "live", "clocks": "byoyomi", "overtime": "20 to 60", "periods": "1 to 3"},
]


@pytest.mark.parametrize(
    ("speed", "wanted", "offered"),
    [
        ("live", Fischer(30, 99, 60), Fischer(60, 30, 120)),
        ("live", ByoYomi(10, 2, 5), ByoYomi(10, 20, 3)),
        ("live", Simple(3), Fischer(60, 10, 120)),
        ("live", Canadian(20, 30, 20), Fischer(60, 10, 120)),
        ("blitz", Simple(3), Simple(3)),
        ("blitz", Canadian(20, 30, 20), Canadian(20, 30, 20)),
    ],
)
def test_the_picker_keeps_to_the_ranges_that_the_bot_advertises(speed, wanted, offered):
    config = write_config(User(id=1), ChallengeSettings(clock_ranges=RANGES))
    assert fit_clock(Offer(clock=wanted, speed=speed), config).clock == offered


def test_a_hidden_bot_is_off_the_list_and_still_takes_challenges():
    policy = ChallengeSettings(hidden=True, rank="20k to 3d", rank_if_ranked="25k to 1k")
    config = write_config(User(id=1), policy, engine="KataGo b18")
    assert (config["hidden"], config["decline_new_challenges"]) == (True, False)
    assert (config["allowed_rank_range"], config["engine"]) == (["20k", "1k"], "KataGo b18")
