import pytest

from gobot.go.game import Game
from gobot.go.points import Color
from gobot.servers.kgs.lobby import KgsGame
from tests.games import played


@pytest.mark.parametrize(
    ("left", "replayed", "same"),
    [
        ("C3 D4 pass pass", "C3 D4", True),
        ("pass pass", "", True),
        ("C3 D4", "", False),
        ("C3 D4", "D4", False),
    ],
)
def test_a_replay_without_the_last_passes_is_the_same_game(left, replayed, same):
    assert KgsGame("1", Color.BLACK, played(Game(5), left)).leads_to(played(Game(5), replayed)) is same
