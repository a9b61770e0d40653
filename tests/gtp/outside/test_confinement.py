import os
import signal
import subprocess
import sys

import pytest

from gobot.engine.processes import launcher
from gobot.errors import InputError
from gobot.gtp.outside.confinement import Confinement, EngineCommand
from gobot.settings.load import load_settings
from tests.gtp.scripted import is_running
from tests.servers.harness import until

KEY = "0123456789abcdef-the-key"

# It answers each command, which is a Python expression, with its value or its error.
INSPECTOR = """
import os, sys
for line in sys.stdin:
    try:
        print("=", repr(eval(line)), end="\\n\\n", flush=True)
    except Exception as error:
        print("=", type(error).__name__, end="\\n\\n", flush=True)
"""

needs_landlock = pytest.mark.skipif(not launcher.has_landlock(), reason="this kernel has no Landlock")


@pytest.fixture
async def inspector(tmp_path, monkeypatch):
    """The controller of an engine whose daemon has a key in a variable, a credential and its settings."""
    credentials, file = tmp_path / "credentials", tmp_path / "gobot.yaml"
    credentials.mkdir()
    (credentials / "KEY").write_text(KEY)
    (tmp_path / "secrets.env").write_text(KEY)
    (tmp_path / "link").symlink_to(credentials)
    (tmp_path / "engine.cfg").write_text("visible")
    file.write_text(f"servers: [{{kind: ogs, api_key: {KEY}}}]\nstate_dir: state", "utf-16")
    variables = {
        "ANOTHER_BOT": KEY,
        "CREDENTIALS_DIRECTORY": credentials,
        "CUDA_VISIBLE_DEVICES": 1,
        "HOME": "/absent",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    with file.open() as opened:
        os.set_inheritable(opened.fileno(), True)
        command = EngineCommand((sys.executable, "-S", "-c", INSPECTOR), tmp_path)
        controller = await Confinement.of(load_settings(file), file).start(command, 30)
    yield controller
    await controller.close()


async def test_an_engine_inherits_no_key_and_gets_a_home_that_it_can_write(inspector, tmp_path):
    environment = await inspector.ask("dict(os.environ)")
    assert KEY not in environment
    assert "CREDENTIALS_DIRECTORY" not in environment
    assert "'CUDA_VISIBLE_DEVICES': '1'" in environment
    assert f"'HOME': '{tmp_path}/state/engines'" in environment
    assert (
        await inspector.ask("[n for n in range(999) if os.path.exists(f'/proc/self/fd/{n}')]") == "[0, 1, 2]"
    )


async def test_an_appimage_is_told_to_unpack_itself_since_it_could_not_mount(inspector):
    assert (
        await inspector.ask("os.environ['APPIMAGE_EXTRACT_AND_RUN'], os.environ['NO_CLEANUP']")
        == "('1', '1')"
    )


@needs_landlock
async def test_an_engine_reads_its_own_files_and_none_that_holds_a_key(inspector):
    assert await inspector.ask("open('engine.cfg').read()") == "'visible'"
    assert await inspector.ask("open('engine.log', 'w').write('a line')") == "6"
    for path in ("credentials/KEY", "link/KEY", "secrets.env", "gobot.yaml", f"/proc/{os.getpid()}/environ"):
        assert await inspector.ask(f"open('{path}', 'rb').read()") == "PermissionError", path


@pytest.mark.parametrize(
    ("line", "hidden"), [('api_key: "${KEY}"', False), ("# API-key: old", True), ('"password": "word"', True)]
)
def test_the_settings_are_hidden_only_if_a_key_is_written_in_them(tmp_path, line, hidden):
    (file := tmp_path / "gobot.yaml").write_text(line)
    assert (file in Confinement.of(load_settings(None), file).hidden) == hidden


def test_the_settings_are_hidden_if_a_notifications_url_is_written_in_them(tmp_path):
    file, start = tmp_path / "gobot.yaml", "notify:\n  urls:\n    - ${FIRST}\n"
    for rest, hidden in (("", False), ("    - discord://id/token\n", True)):
        file.write_text(start + rest)
        assert (file in Confinement.of(load_settings(None), file).hidden) == hidden


async def test_an_engine_does_not_outlive_a_daemon_that_is_killed():
    engine = "'sh', '-c', 'echo $$; exec sleep 600'"
    launch = f"[sys.executable, '-P', {launcher.__file__!r}, str(os.getpid()), '--', {engine}]"
    script = f"import os, subprocess, sys; subprocess.run({launch})"
    with subprocess.Popen([sys.executable, "-S", "-c", script], stdout=subprocess.PIPE) as daemon:  # noqa: ASYNC220
        pid = int(daemon.stdout.readline())
        assert is_running(pid)
        daemon.send_signal(signal.SIGKILL)
    await until(lambda: not is_running(pid))


@pytest.mark.parametrize(
    ("program", "folder", "message"),
    [
        ("absent", "", "absent is not on the PATH; give its full path"),
        ("./absent", "", "./absent is not a program"),
        ("NAME=value", "", "start with `env`"),
        ("sh", "absent", "absent is not a folder"),
    ],
)
def test_a_missing_program_or_folder_is_named(tmp_path, program, folder, message):
    with pytest.raises(InputError, match=message):
        EngineCommand((program,), tmp_path / folder).require_program()
