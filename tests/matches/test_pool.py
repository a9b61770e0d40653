import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from gobot.cli.main import app
from gobot.errors import InputError
from gobot.matches.pool import JobPool, SharedFile, open_pool
from gobot.paths import BUNDLED_NETWORK, cache_dir, digest_of
from gobot.training.data.labelling import Labelling, label
from tests.gtp.scripted import is_running


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_processes_give_results_in_order_pass_errors_on_and_name_a_death(tmp_path):
    with open_pool(2) as pool:
        assert list(pool.map(abs, range(0, -20, -1))) == list(range(20))
        with pytest.raises(InputError, match="cannot read"):
            list(pool.map(digest_of, [tmp_path / "absent"]))
        with pytest.raises(InputError, match="a worker process died"):
            list(pool.map(os._exit, [1]))


def test_workers_do_not_outlive_a_killed_parent():
    script = """
import os, time
from gobot.matches.pool import open_pool
with open_pool(2) as pool:
    print(*pool.map(os.readlink, ["/proc/self"]), flush=True)
    time.sleep(600)"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        worker = int(parent.stdout.readline())
        parent.kill()
    deadline = time.monotonic() + 30
    while is_running(worker):
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("address", "cause"), [("127.0.0.1:{}", "no Ray cluster answers"), ("head", "HOST:PORT")]
)
def test_a_wrong_ray_address_is_named(address, cause):
    with pytest.raises(InputError, match=cause):
        open_pool(ray=address.format(free_port()))


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """Start a real Ray head node that listens only on loopback, and yield its address."""
    assert "ray" not in sys.modules, "Ray reads these variables when it is imported"
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # or it takes the machine's outer address
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
    pytest.importorskip("ray")
    # Even with statistics off, a head reports that, and asks which cloud it is in unless this file says.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    quiet = {"HOME": str(tmp_path), "RAY_USAGE_STATS_REPORT_URL": "", "GOBOT_CACHE_DIR": str(cache_dir())}
    port = free_port()
    options = [
        "--head",
        f"--port={port}",
        "--node-ip-address=127.0.0.1",
        "--num-cpus=2",
        "--num-gpus=0",
        "--block",
    ]
    options += ["--disable-usage-stats", "--include-dashboard=false", "--object-store-memory=100000000"]
    with subprocess.Popen(
        [Path(sys.executable).with_name("ray"), "start", *options],
        env=os.environ | quiet | {"PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as head:
        try:
            assert any("Ray runtime started" in line for line in head.stdout)
            yield f"127.0.0.1:{port}"
        finally:
            os.killpg(head.pid, signal.SIGKILL)


def test_ray_labels_and_plays_matches_with_files_that_it_is_sent(cluster, tmp_path):
    def task(teacher):
        return Labelling(teacher, "cpu", 5, 30, [], True, [0])

    with open_pool(ray=cluster) as pool:
        sent = pool.send(BUNDLED_NETWORK)
        (remote,) = pool.map(label, [task(SharedFile(sent.digest, tmp_path / "elsewhere", sent.on_ray))])
        with pytest.raises(InputError, match=r"^cannot read"):
            list(pool.map(digest_of, [tmp_path / "absent"]))
    assert all(map(np.allclose, remote, label(task(JobPool().send(BUNDLED_NETWORK)))))

    match = "match policy random --size=5 --games=1 --move-time=0.1 --set=engine.memory=64MiB --json"
    played = CliRunner().invoke(app, [*match.split(), f"--output={tmp_path}/match", f"--ray={cluster}"])
    assert json.loads(played.stdout)["a"]["moves"] > 0
    assert (tmp_path / "match/game-0001.sgf").exists()
