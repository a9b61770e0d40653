import collections
import os
from pathlib import Path

import numpy as np
import pytest
import pytest_asyncio

from gobot.cli.daemon.networks import try_networks
from gobot.daemon.engine_service import EngineService
from gobot.engine.engine import Engine
from gobot.engine.network_set import network_needs
from gobot.engine.processes.group import ProcessOptions
from gobot.errors import InputError
from gobot.features.human import HUMAN_RANK
from gobot.features.ladders import new_ladders
from gobot.features.planes import Inputs, encode
from gobot.go.clock import NoClock, Simple
from gobot.go.game import Game
from gobot.go.points import PASS, index_of
from gobot.network.backend import plain_backend
from gobot.network.formats.katago import parse_katago
from gobot.paths import RANKS_NETWORK
from gobot.play.levels import make_player
from gobot.play.players.human import human_rank, move_weights
from gobot.settings.model import Settings, StrengthSettings, TimeSettings
from gobot.settings.values import read_rank
from tests.games import named, played
from tests.network.katago_files import random_network
from tests.play.players.test_players import FINISHED

in_module_loop = pytest.mark.asyncio(loop_scope="module")

HUMAN = random_network(15, human=True, sharpness=-40)  # With a positive factor, it would only ever pass.
UNHURRIED = TimeSettings(max_move_time=120)


def settings_in(folder):
    engine = {"workers": 1, "memory": "64MiB"}
    return Settings(state_dir=folder, engine=engine, strength={"level": "10k", "style": "human"})


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def engine(tmp_path_factory):
    settings = settings_in(tmp_path_factory.mktemp("state"))
    (settings.state_dir / "models").mkdir()
    (settings.state_dir / "models/human.bin.gz").write_bytes(HUMAN)
    async with Engine(settings.engine, 1, needs=network_needs(settings), seed=0) as running:
        yield running


def bot(engine, level, seed=0):
    return make_player(StrengthSettings(level=level, style="human"), UNHURRIED, engine, seed=seed)


def policies(game, rank):
    """Return the network's policy over the legal points, under each symmetry."""
    encode(game.position, new_ladders(), inputs := Inputs())
    inputs.globals[HUMAN_RANK] = rank
    batch = (np.tile(row, (8, 1)) for row in (inputs.planes, inputs.globals))
    odds = np.exp(plain_backend(parse_katago(HUMAN).eval()).start(game.size, *batch, np.arange(8))().policy)
    odds = odds[:, [index_of(point, game.size) for point in game.legal_points()]]
    return odds / odds.sum(axis=1, keepdims=True)


@in_module_loop
async def test_moves_are_drawn_from_the_policy_for_the_levels_rank(engine):
    game, ranks = played(Game(9), "C3 G6 F3"), {"25k": 34, "10k": 19, "max": 1}
    for level in ranks:
        decisions = [await bot(engine, level, seed).choose(game, NoClock()) for seed in range(60)]
        assert {decision.network.path.name for decision in decisions} == {"human.bin.gz"}
        counts = collections.Counter(decision.move for decision in decisions)
        drawn = np.array([counts[point] for point in game.legal_points()])
        likelihood = {other: (np.log(policies(game, rank)) @ drawn).max() for other, rank in ranks.items()}
        assert max(likelihood, key=likelihood.get) == level and len(counts) > 1


@in_module_loop
async def test_the_ordinary_rank_passes_and_counts(engine):
    game, player = Game.from_diagram(FINISHED, komi=-5.5), bot(engine, "10k")
    assert (await player.choose(game, NoClock())).move == PASS
    assert named(game, await player.dead_stones(played(game, "pass pass"))) == {"B5"}


async def test_a_missing_network_is_reported_with_its_command_and_a_running_game_goes_on(tmp_path, caplog):
    settings = settings_in(tmp_path)
    with pytest.raises(InputError, match="run `gobot models fetch human`"):
        try_networks(settings)
    async with Engine(settings.engine, 1, needs=network_needs(settings), fall_back=True) as engine:
        service = EngineService(engine)
        assert "run `gobot models fetch human`" in service.fault_at(settings.strength)
        assert service.fault_at(StrengthSettings()) is None
        player = bot(engine, "10k")
        for game in (Game(9), played(Game(9), "E5 C3")):
            decision = await player.choose(game, NoClock())
            assert (decision.degraded, decision.network.path) == (None, RANKS_NETWORK)
    assert caplog.text.count("the ordinary rank plays") == 1


async def test_a_slow_network_plays_only_the_moves_that_the_clock_has_time_for(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[3]), os.pathsep)
    settings, slow = settings_in(tmp_path), tmp_path / "models/human.bin.gz"
    slow.parent.mkdir()
    slow.write_text("1")  # evaluation a second
    processes = ProcessOptions(evaluator_module="tests.engine.mock_networks")
    async with Engine(settings.engine, 1, needs=network_needs(settings), processes=processes) as engine:
        player = bot(engine, "10k")
        # The network is asked only if three of its evaluations would fit in the move.
        for clock, network in ((Simple(4), RANKS_NETWORK), (NoClock(), slow), (Simple(4), RANKS_NETWORK)):
            decision = await player.choose(Game(9), clock)
            assert (decision.degraded, decision.network.path) == (None, network)
    assert caplog.text.count("the ordinary rank plays") == 1


def test_ranks_count_down_as_katagos_do():
    names = ["9p", "9d", "1d", "1k", "20k", "25k", "30k"]
    assert [human_rank(read_rank(name)) for name in names] == [1, 1, 9, 10, 29, 34, 34]


def test_only_moves_under_one_percent_are_made_rarer():
    assert move_weights([1.97975, 0.02, 0.00025]) == pytest.approx(
        [0.989875, 0.01, 0.000125 * 0.0125 ** (1 / 3)]
    )
