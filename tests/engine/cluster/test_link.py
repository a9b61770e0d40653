"""An engine with a real Ray cluster, which is in network namespaces of its own."""

import signal
import sys
import tempfile
from contextlib import AsyncExitStack

import numpy as np
import psutil
import pytest
from pydantic import ValidationError

from gobot.bench.cluster.measure import until_serving
from gobot.bench.cluster.rig import ClusterRig
from gobot.daemon.cluster_metrics import cluster_metrics
from gobot.engine.cluster.joining import own_address
from gobot.engine.cluster.link import DRIVER, ClusterOptions, new_folder
from gobot.engine.engine import Engine
from gobot.engine.handle import Limits
from gobot.engine.processes.group import ProcessOptions
from gobot.errors import InputError
from gobot.go.game import Game
from gobot.paths import BUNDLED_NETWORK
from gobot.settings.model import EngineSettings
from tests.engine.test_engine import until

KEY = "an-account-key"


@pytest.mark.parametrize("address", ["6379", "head", "head:0", "ray://head:10001", "head:port"])
def test_an_address_needs_a_host_and_a_port(address):
    with pytest.raises(ValidationError, match="must be the host:port of a Ray head"):
        EngineSettings(cluster=address)


def test_only_a_dead_daemons_folder_is_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "gobot-ray-99999999-left/logs").mkdir(parents=True)
    assert {new_folder(), new_folder()} == set(tmp_path.iterdir())


@pytest.fixture
async def rig(monkeypatch):
    monkeypatch.setenv("ANY_NAME", KEY)
    async with AsyncExitStack() as stack:
        try:
            yield await stack.enter_async_context(ClusterRig([1]))
        except InputError as error:
            if not any(cause in str(error) for cause in ("network namespace", "is missing", "needs Ray")):
                raise
            pytest.skip(str(error))


async def test_a_search_outlives_its_node_and_its_driver(rig, tmp_path):
    # The bundled network's own roots would stay here.
    (network := tmp_path / "copy.safetensors").write_bytes(BUNDLED_NETWORK.read_bytes())
    settings = EngineSettings(network=str(network), cluster=rig.address, rollout_weight=0, memory="64MiB")
    had_ray = "ray" in sys.modules
    async with Engine(
        settings, 1, processes=ProcessOptions(cluster=ClusterOptions(offload_ratio=0))
    ) as engine:
        local_rate = engine.rate(network, 9)
        (node,) = (await until_serving(engine, 1)).nodes
        assert engine.rate(network, 9) > local_rate and "round trip" in str(node)
        assert ("ray" in sys.modules) == had_ray
        (driver,) = (each for each in map(psutil.Process, engine.pids) if DRIVER in each.cmdline())
        ours = [driver, *driver.children(recursive=True)]
        assert KEY not in str(driver.environ()) and driver.environ()["RAY_USAGE_STATS_ENABLED"] == "0"

        game = Game.from_diagram("X . . . .\n. . O . .\n. . . X .\n. . . . .\n. . . . .")
        remote = await engine.evaluate(game)
        local = await engine.evaluate(game, like=engine.move_spec(5, BUNDLED_NETWORK))
        await until(lambda: engine.cluster.nodes[0].evaluations)
        assert remote.win_rate == pytest.approx(local.win_rate, abs=1e-3)
        assert remote.priors == pytest.approx(local.priors, abs=5e-3)
        assert np.allclose(remote.ownership, local.ownership, atol=5e-3)
        samples = {each.name: each for family in cluster_metrics(engine.cluster) for each in family.samples}
        assert samples["gobot_cluster_round_trip_seconds"].labels == {"node": node.name}
        assert samples["gobot_cluster_rate"].value > 0

        search = engine.search(Game(9), Limits())

        async def until_searched_on():
            visits = search.snapshot().visits + 200
            await until(lambda: search.snapshot().visits > visits)

        await until_searched_on()
        rig.nodes[0].send(signal.SIGSTOP)
        await until(lambda: engine.cluster.nodes[0].state == "late" and engine.cluster.nodes[0].requeued)
        assert engine.cluster.rates == {} and "does not answer in time" in engine.cluster.problems()[0]
        await until_searched_on()
        rig.nodes[0].send(signal.SIGCONT)
        evaluations = engine.cluster.nodes[0].evaluations
        await until(lambda: engine.cluster.nodes[0].evaluations > evaluations + 100)

        driver.kill()
        await rig.kill_all()
        await until_searched_on()
        await until(lambda: not any(each.is_running() and each.status() != "zombie" for each in ours))
        assert not engine.cluster.connected and engine.stats().restarts == 0
        with pytest.raises(InputError, match=f"no Ray cluster answers at {rig.address}"):
            own_address(rig.address)
        search.release()
        await until(lambda: engine.load().queue_depth == 0)
