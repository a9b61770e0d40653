"""The bundled network in the fights that decide games."""

import pytest

from gobot.engine.engine import Engine
from gobot.engine.handle import Limits
from gobot.go.game import Game
from gobot.go.points import Color
from gobot.settings.model import EngineSettings
from tests.games import named

NAKADE = """
    . . . . . . . . .
    . . . . . . . . .
    O O O O O O O O O
    X X X X X X X X X
    . . . . . . . . .
    X X X X X X . . .
    O O O O O X . . .
    . . O O O X . . .
    . . . O X X . . ."""
RACE = """
    . . . . . . . . .
    O O O O O O O O O
    O X X X X X X X X
    O X . . . . . . .
    O X X X . . . . .
    O O O X X . . . .
    . X X O X X X X .
    . X X O O O O X .
    . X X O . . . X ."""
SEKI = """
    . . . . . . . . .
    . . . . . . . . .
    O O O O O O O O O
    X X X X X X X X X
    . . . . . . . . .
    . . . . . . . . .
    X X X X X X X X .
    O O O O O O O X .
    O . X . X . O X ."""
KO = """
    . . . . . . . . .
    . . . . . . . . .
    O O O O O O O O O
    O X X X X X X X X
    . O X . . . . . .
    O X X . . . . . .
    O O X . . . . . .
    O O X X . . . . .
    . O O X . . . . ."""


def small_engine(**settings):
    return Engine(EngineSettings(workers=1, memory="64MiB", **settings), cores=2)


@pytest.mark.parametrize(("weight", "visits"), [(0.0, 300), ("auto", 4000)])
async def test_it_finds_the_move_that_decides_a_fight(weight, visits):
    async with small_engine(rollout_weight=weight) as engine:
        for diagram, color, komi, answers in [
            (NAKADE, Color.BLACK, 7.5, {"B1"}),
            (NAKADE, Color.WHITE, 7.5, {"B1"}),
            (RACE, Color.BLACK, 7.5, {"E1", "F1", "G1"}),
            (SEKI, Color.BLACK, 3.5, {"D1"}),
            (KO, Color.WHITE, 7.5, {"A5"}),
        ]:
            game = Game.from_diagram(diagram, color, komi=komi)
            snapshot = await engine.result_of(engine.search(game, Limits(visits=visits)))
            assert named(game, [snapshot.candidates[0].move]) <= answers, game
