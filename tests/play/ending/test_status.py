"""Endings that a glance at the ownership gets wrong."""

import pytest
import pytest_asyncio

from gobot.engine.engine import Engine
from gobot.go.clock import NoClock
from gobot.go.game import Game
from gobot.go.points import PASS, Color
from gobot.go.rules import CHINESE, JAPANESE
from gobot.go.scoring import score
from gobot.play.levels import make_player
from gobot.settings.model import EngineSettings, StrengthSettings, TimeSettings
from tests.games import named, played

pytestmark = pytest.mark.asyncio(loop_scope="module")

BENT_FOUR = """
    X X X . O X . . .
    . O O O O X . . .
    O O X X X X . X .
    X X X . . . . . .
    . . . . . . X . .
    X X X X X X X X X
    O O O O O O O O O
    . . O . . . O . .
    . . . . . . . . ."""
# Whoever takes a liberty at the top is captured. To a playout, Black's three stones look dead.
SEKI = """
    . X X X . O X . .
    O O O O O O X . .
    X X X X X X X . .
    . . . . . . . . .
    . . X . . . X . .
    X X X X X X X X X
    O O O O O O O O O
    . . O . . . O . .
    . . . . . . . . ."""
# White's large group has only the corner, where Black has taken the vital point.
BULKY_FIVE = """
    . . . O O O O O O O O X .
    . X O O X X X X X X O X .
    O O O X X . . . . X X X .
    X X X X . . . . . . . . .
    . . X . . . X . . . X . .
    X X X X X X X X X X X X X
    O O O O O O O O O O O O O
    . . . . . . . . . . . . .
    . . O . . . O . . . O . .
    . . . . . . . . . . . . .
    . . O . . . O . . . O . .
    . . . . . . . . . . . . .
    . . . . . . . . . . . . ."""
WALLS = """
    . . . X O . . . .
    . . . X O . . . .
    . X . X O . . O .
    . . . X O . . . .
    . . X X O O . . .
    . . X O O . . . .
    . X X O . . O . .
    . X O O . . . . .
    . X O . . . . . ."""


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def engine():
    async with Engine(EngineSettings(workers=1, memory="64MiB"), 2) as running:
        yield running


def bot(engine, level="max", seconds=30.0):
    """It stops at a number of visits, so that a busy machine changes nothing."""
    strength = StrengthSettings(level=level, visits=300)
    return make_player(strength, TimeSettings(max_move_time=seconds), engine)


@pytest.mark.parametrize(
    ("diagram", "dead"),
    [(BENT_FOUR, {"E9", "B8", "C8", "D8", "E8", "A7", "B7"}), (SEKI, set())],
    ids=["bent four", "seki"],
)
async def test_a_groups_status_is_settled_by_playing_it_out(engine, diagram, dead):
    game = Game.from_diagram(diagram, rules=JAPANESE)
    assert named(game, await bot(engine).dead_stones(game)) == dead


async def test_a_large_group_with_one_eye_is_dead(engine):
    game = Game.from_diagram(BULKY_FIVE, rules=JAPANESE)
    dead = named(game, await bot(engine).dead_stones(game))
    assert {"A11", "L13"} <= dead and "B12" not in dead


@pytest.mark.parametrize("level", ["max", "policy"])
@pytest.mark.parametrize("rules", [JAPANESE, CHINESE], ids=lambda rules: rules.name)
@pytest.mark.parametrize("color", Color)
async def test_half_a_point_ahead_it_passes(engine, level, rules, color):
    margin = score(Game.from_diagram(WALLS, rules=rules, komi=0)).margin
    game = Game.from_diagram(WALLS, color, rules, komi=margin - color.sign * 0.5)
    assert (await bot(engine, level).choose(game, NoClock())).move == PASS


async def test_it_leaves_a_seki_alone(engine):
    margin = score(Game.from_diagram(SEKI, rules=JAPANESE, komi=0)).margin
    game = Game.from_diagram(SEKI, rules=JAPANESE, komi=margin - 0.5)
    assert (await bot(engine).choose(game, NoClock())).move == PASS


@pytest.mark.parametrize("level", ["max", "policy", "25k"])
async def test_a_move_made_in_no_time_claims_no_estimate_that_it_lacks(engine, level):
    game = played(Game.from_diagram(WALLS, rules=JAPANESE), "pass")
    for seconds in (0.011, 0.013, 0.016, 0.02, 0.03):
        decision = await bot(engine, level, seconds).choose(game, NoClock())
        assert decision.visits or (decision.win_rate, decision.score) == (None, None)
