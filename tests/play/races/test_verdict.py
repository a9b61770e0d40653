"""Races that fool the bundled network, read by the real engine."""

from itertools import islice

import pytest

from gobot.bench.races import is_solved
from gobot.bench.rings import KINDS, ring_positions
from gobot.engine.engine import Engine
from gobot.engine.handle import Limits
from gobot.go.clock import NoClock
from gobot.go.game import Game
from gobot.go.points import PASS, Color
from gobot.gtp.analyzer import Analyzer
from gobot.play.levels import make_player
from gobot.play.races.chains import large_chains
from gobot.play.races.verdict import Verdict, read_races
from gobot.settings.model import EngineSettings, StrengthSettings, TimeSettings
from tests.games import at, named

# Black's eyes at both ends of its loop look false, and are real.
TWO_HEADED = """
    . . . . . . . . . . . . .
    . . . . . . . . . . . . .
    . . O O O O O O O O O . .
    . O O X X X X X X X O O .
    . O X . X O O O X . X O .
    . O X X O O . O O X X O .
    . O X O O O O O O O X O .
    . O X O O O . O O O X O .
    . O X X O O O O O X X O .
    . O O X X X X X X X O O .
    . . O O O O O O O O O . .
    . . . . . . . . . . . . .
    . . . . . . . . . . . . ."""
TWO_EYES = """
    . . . . . . . . .
    . . . . . . . . .
    . . . . . . . . .
    . . . . . . . . .
    . . . . . . . . .
    O O O O O O O . .
    X X X X X X O . .
    X X X X X X O . .
    X . X . X X O . ."""
AMPLE = 600.0  # seconds, so that only playouts limit a reading


def seeded_engine(**settings):
    return Engine(EngineSettings(memory="64MiB", rollout_weight=0, **settings), cores=2, seed=1)


def player_on(engine):
    return make_player(StrengthSettings(visits=30), TimeSettings(max_move_time=AMPLE), engine, seed=0)


async def verdict_on(engine, game):
    return await read_races(engine, game, engine.move_spec(game.size, engine.bundled_network), AMPLE)


async def unsolved(engine, positions):
    failed = []
    for position in positions:
        player = player_on(engine)
        if not is_solved(position, await player.choose(position.game, NoClock())):
            failed.append(position.kind)
        player.release()
    return failed


async def test_every_kind_of_ring_is_solved_and_the_network_alone_is_fooled():
    positions = list(islice(ring_positions(13, seed=3), len(KINDS)))
    async with seeded_engine() as engine:
        assert await unsolved(engine, positions) == []
    async with seeded_engine(races=False) as engine:
        assert len(await unsolved(engine, positions)) >= 2


async def test_only_a_race_that_the_network_has_wrong_changes_the_search():
    alive = Game.from_diagram(TWO_HEADED, Color.WHITE)
    async with seeded_engine() as engine:
        assert await verdict_on(engine, Game(19)) == Verdict()
        assert engine.stats().evaluations == 0
        assert await verdict_on(engine, Game.from_diagram(TWO_EYES)) == Verdict()
        assert engine.stats().evaluations > 0

        alone = await engine.result_of(engine.search(alive, Limits(visits=30)))
        assert (await verdict_on(engine, alive)).known[at(alive, "C7")] > 0.9
        assert (await player_on(engine).choose(alive, NoClock())).score < alone.score - 20


async def test_a_ring_that_has_lost_its_race_is_named_dead_and_a_two_headed_one_is_not():
    position = next(position for position in ring_positions(13, seed=3) if position.kind == "dead")
    alive = Game.from_diagram(TWO_HEADED, Color.WHITE)
    async with seeded_engine() as engine:
        assert position.ring <= await player_on(engine).dead_stones(position.game)
        assert at(alive, "C7") not in await player_on(engine).dead_stones(alive)


async def test_an_analysis_is_overruled_too_and_still_searches_the_moves_that_it_is_asked_for():
    position = next(position for position in ring_positions(13, seed=3) if position.kind == "race")
    game, asked = position.game, min(set(position.game.legal_points()) - position.right)
    others = {(game.to_play, move): 1 for move in (*game.legal_points(), PASS) if move != asked}
    async with seeded_engine() as engine:
        analyzer = Analyzer(engine, AMPLE)
        for avoid, allowed in (({}, position.right), (others, {asked})):
            search = await analyzer.start(game, avoid, AMPLE)
            while not search.snapshot().candidates:
                await search.wait(0.01)
            assert search.limits.known and search.snapshot().candidates[0].move in allowed
            search.stop()


@pytest.mark.parametrize(("gap", "is_ring"), [("X", True), (".", False)])
def test_a_ring_is_a_closed_loop_round_an_enemy_chain(gap, is_ring):
    rows = TWO_HEADED.split("\n")
    rows[10] = rows[10].replace("X X X X X X X", f"X X X X X X {gap}")
    rows[9] = rows[9].replace("O X X O .", f"O {gap} X O .")
    game = Game.from_diagram("\n".join(rows))
    black = [chain for chain in large_chains(game) if chain.owner is Color.BLACK]
    assert [chain.is_ring for chain in black] == [is_ring]
    assert "C7" in named(game, black[0].stones)
