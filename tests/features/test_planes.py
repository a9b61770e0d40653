import numpy as np
import pytest

from gobot.features.ladders import new_ladders
from gobot.features.planes import PLANES, Inputs, encode
from gobot.features.symmetry import apply_symmetry
from gobot.go.game import Game
from gobot.go.points import all_points
from gobot.go.rules import TROMP_TAYLOR
from tests.games import named, played


def test_a_position_with_a_ladder_a_ko_and_a_pass():
    game, inputs = played(Game(9, TROMP_TAYLOR), "C5 D5 D6 G1 E4 H2 J2 pass H1 J1"), Inputs()
    encode(game.position, new_ladders(), inputs)
    set_points = {
        plane: named(game, np.array(all_points(9))[inputs.planes[:81] >> plane & 1 == 1].tolist())
        for plane in range(1, PLANES)
    }
    assert {plane: " ".join(sorted(points)) for plane, points in set_points.items() if points} == {
        1: "C5 D6 E4 J2",
        2: "D5 G1 H2 J1",
        3: "J1 J2",
        4: "D5",
        5: "C5 D6 G1 H2",
        6: "H1",
        9: "J1",
        10: "H1",
        12: "J2",
        13: "H2",
        14: "D5",
        15: "D5 G1 H1 J2",
        16: "D5 J2",
        17: "D4 E5",
        18: "C5 D6 E4 J2",
        19: "D5 G1 H1 H2 J1",
    }
    numbers = {index: number for index, number in enumerate(inputs.globals) if number}
    assert numbers == pytest.approx({2: 1, 5: -0.375, 6: 1, 7: 0.5, 8: 1, 18: -0.5})


def test_the_eight_symmetries_differ_and_keep_every_point_and_the_pass_last():
    rows, symmetries = np.tile(np.arange(26), (8, 1)), np.arange(8)
    transformed = apply_symmetry(rows, 5, symmetries)
    assert len(np.unique(transformed, axis=0)) == 8
    assert (transformed[:, 25] == 25).all()
    assert (np.sort(transformed) == rows).all()
