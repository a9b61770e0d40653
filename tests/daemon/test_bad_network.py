"""A network that cannot be loaded stops only what needs it, until a reload finds it mended."""

import asyncio
from contextlib import asynccontextmanager
from functools import partial

import pytest

from gobot.engine.engine import Engine
from gobot.errors import InputError
from gobot.go.points import Color
from gobot.paths import BUNDLED_NETWORK, RANKS_NETWORK, digest_of
from gobot.play.levels import make_player
from gobot.settings.load import load_settings
from tests.servers.harness import until


@asynccontextmanager
async def daemon_with_engine(scene):
    async with Engine(load_settings(scene.config).engine, 1, wait=False, stand_in=True) as engine:
        scene.new_player = partial(make_player, engine=engine)
        async with scene.daemon(engine):
            yield engine


async def test_games_go_on_and_a_reload_takes_up_the_mended_file(scene):
    path = scene.state_dir / "net.safetensors"
    write = partial(scene.write, engine={"network": str(path), "memory": "64MiB"})
    async with scene.daemon():
        left = await scene.challenge(bot_color=Color.WHITE)
    write(strength={"level": "policy"})
    async with daemon_with_engine(scene) as engine:
        await scene.steward.announce_ready()
        (trouble,) = scene.steward.troubles()
        assert trouble.startswith("no new games for ogs") and f"cannot load the network {path}" in trouble
        assert "cannot play just now" in str(await scene.challenge(player=11))
        await until(lambda: scene.server.bot_config["decline_new_challenges"])
        scene.opponents[1].play("E5")
        await until(lambda: len(left.referee.game.moves) == 2)
        assert scene.household.games()[0].thoughts[0].degraded is None
        assert (engine.network.path, scene.household.unwell()) == (BUNDLED_NETWORK, None)

        write(strength={"level": "10k", "match_opponent": True})
        assert str(path) in (await scene.ctl("reload"))["warnings"][0]
        assert "cannot play just now" in str(await scene.challenge(player=11, ranking=38.0, ranked=False))
        assert not isinstance(await scene.challenge(player=12, ranking=38.0, ranked=True), Exception)

        path.write_bytes(RANKS_NETWORK.read_bytes())
        write(strength={"level": "policy"})
        assert (await scene.ctl("reload"))["needs_restart"] == []
        assert (engine.network.path, engine.network.digest) == (path, digest_of(RANKS_NETWORK))
        assert scene.steward.troubles() == []
        assert not isinstance(await scene.challenge(player=13), Exception)

        path.unlink()
        with pytest.raises(InputError, match="cannot load the network"):
            await scene.ctl("reload")
        assert engine.healthy


async def test_with_nothing_to_play_the_start_fails(scene):
    scene.write(strength={"level": "max"}, engine={"network": "absent", "memory": "64MiB"})
    async with daemon_with_engine(scene):
        with pytest.raises(InputError, match=r"cannot load the network .*absent"):
            await asyncio.wait_for(scene.steward.announce_ready(), 180)
