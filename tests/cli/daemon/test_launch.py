"""Start-up errors, which come before anything slow."""

import json
import os
import signal
import socket
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gobot.cli.daemon.launch import run_daemon
from gobot.cli.main import app
from gobot.daemon.state_dir import locked
from gobot.errors import InputError
from gobot.settings.model import Settings


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        with pytest.raises(InputError, match=rf"cannot listen on {address} \(web.listen\): .* in use"):
            run_daemon(Settings(state_dir=tmp_path, web={"listen": address}), Settings)


def test_an_unwritable_state_folder_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=r"cannot write to .*file/state \(state_dir\): Not a directory"):
        run_daemon(Settings(state_dir=tmp_path / "file/state"), Settings)


def test_a_second_daemon_on_one_state_folder_is_refused(tmp_path):
    with locked(tmp_path), pytest.raises(InputError, match=f"another gobot is running .* {os.getpid()}"):
        run_daemon(Settings(state_dir=tmp_path, web={"listen": "127.0.0.1:0"}), Settings)


def test_compile_names_the_cache_that_it_has_filled():
    handler = signal.getsignal(signal.SIGINT)
    try:
        result = CliRunner().invoke(app, ["compile", "--json"])
    finally:
        signal.signal(signal.SIGINT, handler)
    assert list(Path(json.loads(result.stdout)["cache"]).glob("kernels/gobot.engine.warmup-*/manifest"))
