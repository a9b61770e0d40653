import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gobot.paths import cache_dir
from tests.systemd.container import Container, wait_for

CHECKOUT = Path(__file__).parents[2]

# The manual's installs run offline: each new environment sees the dependencies that are bound in.
PROFILE = """
export PIP_QUIET=1 PIP_NO_INDEX=1 PIP_FIND_LINKS=/root/wheels PATH=/opt/gobot/bin:$PATH
python3() {
    /usr/bin/python3 "$@" || return
    [ "$2" != venv ] || echo /opt/dependencies >"$(echo "$3"/lib/python*/site-packages)/dependencies.pth"
}
export -f python3
"""

SETTINGS = """
servers:
  - {kind: ogs, url: "%s", api_key: "${OGS_API_KEY}"}
engine: {workers: 1, memory: 64MiB}
time: {max_move_time: 0.1, ponder: false}
"""


@pytest.fixture(scope="session")
def supplies(tmp_path_factory):
    """The sources of this version and of the last release, and the wheels that build them."""
    if os.geteuid() or not shutil.which("systemd-nspawn"):
        pytest.exit("this needs root, and the packages systemd, dbus, systemd-container and python3-venv", 2)
    tag = ["/usr/bin/python3", "-c", "import ensurepip, sys; print(sys.implementation.cache_tag)"]
    if subprocess.check_output(tag, text=True).strip() != sys.implementation.cache_tag:
        pytest.exit("the container runs /usr/bin/python3, so .venv must be of the same version", 2)
    folder = tmp_path_factory.mktemp("supplies")
    sources = {
        "current": "git ls-files -zco --exclude-standard | tar -c --null --ignore-failed-read -T -",
        "released": 'git archive "$RELEASED"',
    }
    for name, command in sources.items():
        (source := folder / name).mkdir()
        archive = subprocess.check_output(command, shell=True, cwd=CHECKOUT)
        subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
        # The host's cache outlasts the container, so only the first run waits for the compiler.
        subprocess.run([sys.executable, "-m", "gobot", "compile"], cwd=source, check=True)
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", folder / "wheels"]
    subprocess.run([*download, "hatchling", "setuptools"], check=True)  # torch wants a recent setuptools
    return folder


class Operator:
    """Root, who types the manual's commands, beside a practice server that stands in for OGS."""

    def __init__(self, machine):
        self.machine, self.run, self.attempt = machine, machine.run, machine.attempt
        self.run(
            "systemd-run --unit site --working-directory /root/current -E PYTHONPATH=/opt/dependencies"
            " -E GOBOT_CACHE_DIR=/root/cache /usr/bin/python3 -m tests.systemd.practice_site /root/site.json"
        )
        wait_for(machine.path("/root/site.json").exists, "the practice server")
        site = json.loads(machine.path("/root/site.json").read_text())
        self.key, self.settings = site["key"], SETTINGS % site["url"]
        for version in ("current", "released"):
            machine.write(f"/root/{version}/config/ogs.yaml", self.settings)

    def follow(self, heading, version="current"):
        """Run the first block of commands under a heading of that version's docs/operations.md."""
        manual = self.machine.path(f"/root/{version}/docs/operations.md").read_text()
        commands = re.search(rf"^#+ {heading}\n.*?^```sh\n(.*?)^```", manual, re.MULTILINE | re.DOTALL)[1]
        return self.run(f"cd /root/{version}\n{commands}", typed=self.key + "\n")

    def configure(self, text):
        self.machine.write("/etc/gobot/gobot.yaml", text)

    def show(self, name):
        return self.run(f"systemctl show --value --property {name} gobot")

    def await_status(self, text):
        wait_for(lambda: text in self.show("StatusText"), f"the status {text!r}")

    def await_error(self, text):
        wait_for(lambda: text in self.errors(), f"the error {text!r}")

    def errors(self):
        return self.run("journalctl --quiet --unit gobot --priority err --output cat")

    def begin_game(self):
        self.await_status("0 games (0 live), 1 of 1 account connected")
        self.run("systemctl kill --signal USR1 site")
        self.await_status("1 game (1 live)")

    def change_key(self):
        """Have the site replace the key, and keep the new one to be typed."""
        self.run("systemctl kill --signal HUP site")
        site = self.machine.path("/root/site.json")
        self.key = wait_for(lambda: {json.loads(site.read_text())["key"]} - {self.key}, "the new key").pop()

    def end_game(self):
        self.run("systemctl kill --signal USR2 site")

    def play_game(self):
        self.begin_game()
        self.end_game()
        self.await_status("0 games")

    def await_records(self, count):
        command = "STATE_DIRECTORY=/var/lib/gobot gobot games --json"  # as every version understands it
        wait_for(lambda: len(json.loads(self.run(command))["games"]) == count, f"{count} records")


@pytest.fixture(scope="class")
def operator(supplies, tmp_path_factory):
    machine = Container(tmp_path_factory.mktemp("container") / "root")
    shutil.copytree(supplies, machine.path("/root"), dirs_exist_ok=True)
    machine.path("/var/cache/private").mkdir(mode=0o700)
    for cache in ("/var/cache/private/gobot", "/root/cache"):
        shutil.copytree(cache_dir() / "kernels", machine.path(cache) / "kernels")
    machine.write("/root/.bash_profile", PROFILE)
    try:
        with machine:
            yield Operator(machine)
    finally:
        print(machine.journal())
        shutil.rmtree(machine.root)
