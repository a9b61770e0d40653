from dataclasses import replace

import numpy as np
import pytest

from gobot.errors import InputError
from gobot.features.symmetry import apply_symmetry
from gobot.go.game import Game
from gobot.go.points import CELLS, all_points
from gobot.rollout.policy import FeatureMatches, tree_policy
from gobot.rollout.tables import Policies, bundled_tables
from tests.games import play_random_fights


def priors(game):
    probabilities = np.zeros(CELLS, np.float32)
    tree_policy(game.position.board, bundled_tables(), FeatureMatches(), probabilities)
    return probabilities[all_points(game.size)]


def test_exchanging_the_colours_changes_no_prior():
    *_, game = play_random_fights(Game(9), 40, seed=2, passes=0)
    twin = Game(9, first=game.first.opponent)
    for color, move in game.moves:
        twin.play(move, color.opponent)
    assert priors(twin) == pytest.approx(priors(game))
    assert priors(game).sum() == pytest.approx(1)


@pytest.mark.parametrize("symmetry", range(1, 8))
def test_a_pattern_has_one_weight_under_every_symmetry(symmetry):
    *_, game = play_random_fights(Game(9), 40, seed=2, passes=0)
    points, symmetries = all_points(9), np.array([symmetry])
    image = dict(zip(apply_symmetry(np.array([points]), 9, symmetries)[0].tolist(), points, strict=True))
    twin = Game(9)
    for _, move in game.moves:
        twin.play(image[move])
    for each in (game, twin):
        each.position.board.last = 1  # the eight neighbours of the last move each have their own weight
    assert priors(twin) == pytest.approx(apply_symmetry(priors(game)[None], 9, symmetries)[0], rel=1e-4)


@pytest.mark.parametrize(
    ("field", "damage", "cause"),
    [
        ("shapes", lambda codes: codes + (1 << 20), "out of range"),
        ("tree_weights", lambda weights: weights[1:], "do not match"),
        ("rollout_weights", lambda weights: weights * np.nan, "out of range"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, field, damage, cause):
    policies = Policies.load()
    replace(policies, **{field: damage(getattr(policies, field))}).save(tmp_path / "bad")
    with pytest.raises(InputError, match=cause):
        Policies.load(tmp_path / "bad")
