import subprocess
import sys

import pytest

from gobot import __version__
from gobot.cli.main import main


@pytest.fixture
def gobot(monkeypatch, capsys):
    """Run the command in this process. Returns the exit status, stdout and stderr."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["gobot", *arguments])
        monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # typer replaces it
        monkeypatch.setattr("gobot.daemon.logs.configure_logging", lambda _: None)  # it would outlast us
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_version(gobot):
    assert gobot("--version") == (0, f"gobot {__version__}\n", "")


def test_help_lists_the_commands_without_loading_the_engine():
    command = [sys.executable, "-X", "importtime", "-m", "gobot", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert {"run", "gtp", "match", "check", "train"} <= set(done.stdout.split())
    assert not {"numba", "torch", "aiohttp"} & set(done.stderr.split())


def test_check_prints_the_settings_with_secrets_masked(gobot):
    account = "servers=[{kind: ogs, api_key: hunter2}]"
    status, out, _ = gobot("check", "--set", account, "--set", "engine.network=NONE")
    assert status == 0
    assert "network: none" in out
    assert "api_key: '*****" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "--config", "no\nsuch.yaml"], "cannot read the settings in no such.yaml"),
        (["check", "--set", "engine.network=/no/such.bin"], "engine.network: cannot read /no/such.bin"),
        (["gtp", "--rules", "draughts"], "unknown rules"),
        (["match", "random", "9p"], "'9p' is neither a level (random, crawler, a rank from 25k to"),
        (["match", "random", "strong"], "'strong' is neither a level (random, crawler, a rank from 25k"),
        (["match", "random"], "a match needs from 2 to 32 players"),
        (["match", "random", "passer", "--increment", "1s"], "--increment needs --main-time"),
        (["match", "random", "passer", "--handicap", "1"], "a 19x19 board has no fixed handicap of 1"),
        (["match", "random", "passer", "crawler", "--handicap", "2"], "--handicap is for two players"),
        (["match", "random", "cat", "--main-time", "1m"], "--main-time is for gobot's own players"),
        (
            ["match", "random", "passer", "--until", "9", "0"],
            "--until is for two players, with LOW below HIGH",
        ),
        (["match", "random", "sh 'x"], "cannot read the command"),
        (
            ["match", "random", "sh", "--set-b", "time.ponder=no"],
            "--set-a and --set-b are for gobot's levels",
        ),
        (["match", "random", "random", "--output", __file__], "cannot use"),
    ],
)
def test_bad_input_is_one_line_and_status_2(gobot, arguments, message):
    status, out, err = gobot(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert err.startswith(f"gobot: {message}")
