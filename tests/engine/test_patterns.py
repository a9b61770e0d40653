from dataclasses import replace

import pytest

from gobot.engine.engine import Engine
from gobot.engine.handle import Limits
from gobot.errors import InputError
from gobot.go.game import Game
from gobot.rollout.tables import Policies
from gobot.settings.load import load_settings
from tests.games import played


async def likeliest_move(engine):
    snapshot = await engine.result_of(engine.search(played(Game(9), "E5 E4 D4"), Limits(visits=5)))
    return max(snapshot.priors, key=snapshot.priors.get)


async def test_the_search_uses_the_named_patterns_and_a_reload_takes_only_a_sound_file(tmp_path):
    bundled, path = Policies.load(), tmp_path / "mine.safetensors"
    (config := tmp_path / "gobot.yaml").write_text(
        "engine: {patterns: mine.safetensors, network: none, workers: 1, memory: 64MiB}"
    )
    settings = load_settings(config).engine
    with pytest.raises(InputError, match=f"cannot load the patterns in {path}: No such file"):
        await Engine(settings, fall_back=True).__aenter__()

    bundled.save(path)
    async with Engine(settings) as engine:
        usual, pids = await likeliest_move(engine), engine.pids
        await engine.reconfigure(settings)
        path.write_text("damaged")
        with pytest.raises(InputError, match=f"cannot load the patterns in {path}: "):
            await engine.reconfigure(settings)
        assert engine.pids == pids

        replace(bundled, tree_weights=-bundled.tree_weights).save(path)
        await engine.reconfigure(settings)
        assert await likeliest_move(engine) != usual
