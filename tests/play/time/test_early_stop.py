import pytest

from gobot.play.time.early_stop import is_in_doubt
from gobot.search.snapshot import Candidate, Snapshot


@pytest.mark.parametrize(
    ("visits", "win_rate", "expected", "in_doubt"),
    [
        ((900, 100), 0.5, 0.5, False),
        ((600, 400), 0.5, 0.5, True),
        ((300, 700), 0.5, None, True),  # chosen for its value, before it has the visits
        ((900, 100), 0.5, 0.6, True),
        ((900, 100), 0.6, 0.5, False),
        ((600, 400), 0.97, 0.96, False),
        ((600, 400), 0.02, None, False),
        ((900, 100), 0.02, 0.5, True),  # a game that has only just been lost is worth another look
        ((900, 100), 0.02, 0.97, True),
        ((1000,), 0.5, 0.9, False),
    ],
)
def test_a_win_rate_drop_or_a_close_choice_in_an_open_game_extends_a_search(
    visits, win_rate, expected, in_doubt
):
    candidates = tuple(Candidate(move, count, win_rate, 0.0, 0.5, ()) for move, count in enumerate(visits))
    assert is_in_doubt(Snapshot(candidates=candidates), expected) is in_doubt
