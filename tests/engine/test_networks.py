"""The engine plays with the bytes that it read, and names them."""

import os
import signal

import pytest

from gobot.engine.engine import Engine
from gobot.engine.networks import NetworkCopy, NetworkId
from gobot.errors import InputError
from gobot.go.game import Game
from gobot.paths import BUNDLED_NETWORK, RANKS_NETWORK, digest_of
from gobot.settings.model import EngineSettings
from tests.engine.test_engine import until


async def test_a_restart_loads_the_same_network_though_its_file_is_damaged(tmp_path):
    (path := tmp_path / "net.safetensors").write_bytes(BUNDLED_NETWORK.read_bytes())
    async with Engine(EngineSettings(network=str(path), memory="64MiB"), cores=1) as engine:
        before = await engine.evaluate(Game(7))
        path.write_bytes(b"half of a download")
        os.kill(engine.pids[-1], signal.SIGKILL)
        await until(lambda: not engine.healthy)
        after = await engine.evaluate(Game(7), 120)
        assert after.from_network and after.priors == pytest.approx(before.priors, abs=1e-5)
        assert engine.stats().restarts == 1
        assert engine.network == NetworkId(path, digest_of(BUNDLED_NETWORK))
        assert engine.ranks_network == NetworkId(RANKS_NETWORK, digest_of(RANKS_NETWORK))


def test_what_is_not_a_file_is_refused_without_reading_it(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in (("pipe", "not a file"), ("", "not a file"), ("absent", "No such file")):
        with pytest.raises(InputError, match=cause):
            NetworkCopy(tmp_path / name)
