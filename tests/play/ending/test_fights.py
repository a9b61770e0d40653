"""The bundled network in the fights that decide games."""

import numpy as np
import pytest

from gobot.engine.engine import Engine
from gobot.engine.handle import Limits
from gobot.go.clock import NoClock
from gobot.go.game import Game
from gobot.go.points import Color, index_of
from gobot.paths import BUNDLED_NETWORK
from gobot.play.ending.disputes import disputed_stones, is_disputed
from gobot.play.levels import make_player
from gobot.settings.model import EngineSettings, StrengthSettings, TimeSettings
from tests.games import at, named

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
# White's group in the centre has one eye, and the network thinks that it lives.
LARGE_RACE = """
    . O X X X . . . X X O . . . . . . . .
    . O X O X X . X . X O . . . . . . . .
    . X O O O X . . X O O O O O . . . . .
    . X X O X X O X . X X O X O . O . . .
    . X O O X O X X . X X X X O O . . . .
    . X X O O O O O X X X O X X X O O . .
    . . O X O . . O O X . O X O O O . . .
    . . X X O O O O O X . O O O X X O O .
    . . X O O O X X O X . X . O O X X X O
    . . X X O O X . O X . X O O X X . . .
    . . X . O X X . O X X X X O O . O . .
    . . . . . X X O O X O X X O . . . . .
    . X X X . X . O . O O O O X O . X X .
    . X O . X . . O O X O . O X O . X O .
    . X O O O X X X X X X X O X O O X O .
    O O O . . O . X X O O X . X O . O . .
    . . . . . . O X O O X X . X O . O . .
    . . . . . . O O O X . X . X X O O . .
    . . . . . . . . O X X . . . X . . . ."""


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


async def test_playouts_dispute_a_large_race_and_then_have_a_say():
    game = Game.from_diagram(LARGE_RACE, Color.WHITE)
    async with small_engine() as engine:
        spec, disputed = engine.move_spec(19, BUNDLED_NETWORK), engine.dispute_spec(19, BUNDLED_NETWORK)
        assert not await is_disputed(engine, Game(19), spec, 60)
        assert await is_disputed(engine, game, spec, 60)
        alone = engine.search(game, Limits(visits=50))
        await alone.wait()
        assert alone.snapshot().win_rate > 0.9

        before = engine.stats().rollouts
        mixed = await engine.result_of(engine.search(game, Limits(visits=50), disputed, reuse=alone))
        assert mixed.win_rate < 0.7 and engine.stats().rollouts > before

        player = make_player(StrengthSettings(), TimeSettings(max_move_time=3.0), engine)
        assert (await player.choose(game, NoClock())).win_rate < 0.7


@pytest.mark.parametrize(("by_playouts", "stones"), [(-0.6, {"B5"}), (0.0, set())])
def test_a_chain_is_disputed_when_it_is_given_to_the_other_side_and_not_when_doubted(by_playouts, stones):
    game, judged = Game.from_diagram(KO), np.full(81, 0.9)
    played = judged.copy()
    played[index_of(at(game, "B5"), 9)] = by_playouts
    assert named(game, disputed_stones(game, played, judged)) == stones
