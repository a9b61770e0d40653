"""A network that cannot be loaded stops only what needs it, until a reload finds it fixed."""

import asyncio
from functools import partial

import pytest

from gobot.engine.engine import Engine
from gobot.errors import InputError
from gobot.go.points import Color
from gobot.paths import BUNDLED_NETWORK, RANKS_NETWORK, digest_of
from gobot.settings.load import load_settings
from tests.network.katago_files import random_network
from tests.servers.harness import until


def new_engine(harness):
    return Engine(load_settings(harness.config).engine, 1, wait=False, fall_back=True)


async def test_games_go_on_and_a_reload_loads_the_fixed_file(harness):
    path = harness.state_dir / "net.safetensors"
    write = partial(harness.write, engine={"network": str(path), "memory": "64MiB"})
    async with harness.daemon():
        left = await harness.challenge(bot_color=Color.WHITE)
    write(strength={"level": "policy"})
    async with harness.daemon(engine := new_engine(harness)):
        await harness.lifecycle.announce_ready()
        (problem,) = harness.problems()
        assert problem.startswith("no new games for ogs") and f"cannot load the network {path}" in problem
        assert "cannot play just now" in str(await harness.challenge(player=11))
        await until(lambda: harness.server.bot_config["decline_new_challenges"])
        harness.opponents[1].play("E5")
        await until(lambda: len(left.referee.game.moves) == 2)
        assert harness.registry.games()[0].move_stats[0].degraded is None
        assert (engine.network.path, harness.health.why_unhealthy()) == (BUNDLED_NETWORK, None)

        write(strength={"level": "10k", "match_opponent": True})
        assert str(path) in (await harness.ctl("reload"))["warnings"][0]
        assert "cannot play just now" in str(await harness.challenge(player=11, ranking=38.0, ranked=False))
        assert not isinstance(await harness.challenge(player=12, ranking=38.0, ranked=True), Exception)

        path.write_bytes(RANKS_NETWORK.read_bytes())
        write(strength={"level": "policy"})
        assert (await harness.ctl("reload"))["needs_restart"] == []
        assert (engine.network.path, engine.network.digest) == (path, digest_of(RANKS_NETWORK))
        assert harness.problems() == []
        harness.opponents[1].play(left.referee.game.legal_points()[0])
        await until(lambda: harness.registry.games()[0].network == "net")
        await harness.services.store.flush()
        assert [version.network for version in harness.services.store.archive.player_versions(1)] == [
            f"default@{digest_of(BUNDLED_NETWORK)}",
            f"net.safetensors@{digest_of(RANKS_NETWORK)}",
        ]
        assert not isinstance(await harness.challenge(player=13), Exception)

        path.write_bytes(random_network(17, transformer=True)[:-100])
        with pytest.raises(InputError, match="ends too soon"):
            await harness.ctl("reload")
        assert engine.healthy and engine.network.digest == digest_of(RANKS_NETWORK)

        path.unlink()
        with pytest.raises(InputError, match="cannot load the network"):
            await harness.ctl("reload")
        assert engine.healthy


async def test_with_nothing_to_play_the_start_fails(harness):
    harness.write(strength={"level": "max"}, engine={"network": "absent", "memory": "64MiB"})
    async with harness.daemon(new_engine(harness)):
        with pytest.raises(InputError, match=r"cannot load the network .*absent"):
            await asyncio.wait_for(harness.lifecycle.announce_ready(), 180)
