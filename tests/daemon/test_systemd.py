"""The units, and the daemon as they run it: unprivileged and read-only, with a real notify socket."""

import asyncio
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import gobot
from gobot.daemon.state_dir import locked
from gobot.errors import InputError
from gobot.go.points import RESIGN
from gobot.jit.cache import cache_folder
from gobot.paths import MODELS, cache_dir
from gobot.practice.server import PracticeServer
from tests.servers.harness import CHALLENGER, LONG_GAME, TIMEOUT, ScriptedOpponent, running, until

UNITS = Path(__file__).parents[2] / "systemd"
NOBODY = 65534


def analyze(*arguments):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd is not installed")
    done = subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("drop_ins", [[], ["gpu.conf"]])
def test_the_unit_is_sound_and_hardened(tmp_path, drop_ins):
    unit, folder = tmp_path / "gobot.service", tmp_path / "gobot.service.d"
    unit.write_text((UNITS / unit.name).read_text().replace("/opt/gobot/bin/gobot", sys.executable))
    folder.mkdir()
    for name in drop_ins:
        shutil.copy(UNITS / name, folder)
    analyze("verify", str(unit))
    report = analyze("security", "--offline=true", str(unit))
    assert float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1]) <= 2.0
    assert ("Service has no access to hardware devices" in report) == (not drop_ins)
    assert "Service may create writable executable memory mappings" in report


@pytest.fixture
def read_only_install():
    """Yield a folder with a read-only copy of gobot, and a prefix that runs a command unprivileged."""
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        shutil.copytree(Path(gobot.__file__).parent, root / "install/gobot")
        shutil.copytree(MODELS, root / "install/gobot/models", dirs_exist_ok=True)
        for kernels in (cache_dir() / "kernels").iterdir():
            module = kernels.name.partition("-")[0]
            if module in sys.modules and kernels == cache_folder(module):
                shutil.copytree(kernels, root / "cache/kernels" / kernels.name)
        for folder in ("state", "credentials"):
            (root / folder).mkdir()
        subprocess.run(["chmod", "-R", "a-w", root / "install"], check=True)
        prefix = []
        if os.getuid() == 0:
            subprocess.run(["chown", "-R", str(NOBODY), root / "cache", root / "state"], check=True)
            root.chmod(0o755)
            # It may read anything, since root's Python may be in root's home. That lets it write nothing.
            reading = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
            prefix = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", *reading]
            if subprocess.run([*prefix, "true"], check=False).returncode:
                pytest.skip("root may not become another user here")
        yield root, prefix


async def test_start_reload_and_stop_under_systemd(manager, read_only_install):
    root, unprivileged = read_only_install
    config, opponent = root / "gobot.yaml", ScriptedOpponent()
    environment = {
        **{
            name: os.environ[name] for name in ("PATH", "NOTIFY_SOCKET", "WATCHDOG_USEC", "NUMBA_BOUNDSCHECK")
        },
        "HOME": "/nonexistent",
        "PYTHONPATH": str(root / "install"),
        **{f"{name.upper()}_DIRECTORY": str(root / name) for name in ("state", "cache", "credentials")},
    }
    async with PracticeServer(pace=0) as server:
        (root / "credentials/OGS_API_KEY").write_text(server.account.api_key.get_secret_value() + "\n")
        settings = {
            "servers": [{"kind": "ogs", "url": server.account.url, "api_key": "${OGS_API_KEY}"}],
            "engine": {"network": "none", "workers": 1, "memory": "64MiB"},
            "time": {"max_move_time": 0.1, "ponder": False},
            "web": {"listen": "127.0.0.1:0"},
        }
        config.write_text(json.dumps(settings))
        daemon = await asyncio.create_subprocess_exec(
            *(*unprivileged, sys.executable, "-m", "gobot", "run", "--config", config),
            env=environment,
            cwd="/",
            stderr=asyncio.subprocess.PIPE,
        )
        log = asyncio.create_task(daemon.stderr.read())
        try:
            await manager.receive("EXTEND_TIMEOUT_USEC=")
            await manager.receive("READY=1")
            await manager.receive("WATCHDOG=1")
            with (
                pytest.raises(InputError, match=f"another gobot .* process {daemon.pid}"),
                locked(root / "state"),
            ):
                pass
            config.write_text(json.dumps(settings | {"service": {"drain_time": "2h"}}))
            daemon.send_signal(signal.SIGHUP)
            for notice in ("RELOADING=1", "MONOTONIC_USEC=", "READY=1"):
                await manager.receive(notice)
            async with running(server.host(LONG_GAME, CHALLENGER, opponent)):
                await until(lambda: server.rooms and server.rooms[1].referee.game.moves)
                daemon.send_signal(signal.SIGTERM)
                await manager.receive("STOPPING=1")
                assert await manager.receive("EXTEND_TIMEOUT_USEC=") == "EXTEND_TIMEOUT_USEC=7230000000"
                assert (await manager.receive("STATUS=Stopping")).startswith(
                    "STATUS=Stopping: 1 game (1 live)"
                )
                opponent.play(RESIGN)
                assert await asyncio.wait_for(daemon.wait(), TIMEOUT) == 0
        finally:
            if daemon.returncode is None:
                daemon.kill()
            print(text := (await log).decode())
    assert text.index("logged in") < text.index(" ready ")  # Logging in did not wait for the engine.
    assert not re.search("WARNING|ERROR|compiling", text)
    (record,) = (root / "state/games/ogs").iterdir()
    assert record.stat().st_uid != 0
    with locked(root / "state"):
        pass
