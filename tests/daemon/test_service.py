"""Start-up errors, which come before anything slow."""

import socket

import pytest

from gobot.daemon.service import run_daemon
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
