import signal
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("library", "cause"), [("typer", signal.SIGTERM), ("typer", signal.SIGINT), ("llvmlite", signal.SIGINT)]
)
def test_a_signal_during_the_imports_ends_the_daemon_with_status_0(tmp_path, library, cause):
    settings = ["--set", f"state_dir={tmp_path}", "--set", "web.listen=127.0.0.1:0"]
    command = [sys.executable, "-X", "importtime", "-m", "gobot", "run", *settings]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if f" {library}." in line)
        process.send_signal(signal.SIGHUP)  # which must wait for the daemon, and not end it
        process.send_signal(cause)
        said = [line for line in process.stderr if not line.startswith("import time:")]
    assert (process.returncode, said) == (0, [])
