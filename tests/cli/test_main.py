import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from gobot import __version__
from gobot.cli.main import main

HERE = str(Path(__file__).parent)


@pytest.fixture
def gobot(monkeypatch, capsys):
    """Return a function that runs the command in this process, and returns its status, stdout and stderr."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["gobot", *arguments])
        monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # typer replaces it
        monkeypatch.setattr("gobot.logs.formatting.configure_logging", lambda _: None)  # it would outlast us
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
        (["match", "random", "random", "--plot", "/"], "--plot / is needed for the match's own results"),
        (["match", "random", "random", "--plot", HERE], f"{HERE} is a folder"),
        (
            ["match", "random", "random", "--rules", "koSIMPLEscoreAREAtaxNONEsui0whbN"],
            "a match needs one of",
        ),
        (["train", "patterns", "games", "--output", HERE], f"{HERE} is a folder"),
    ],
)
def test_bad_input_is_one_line_and_status_2(gobot, arguments, message):
    status, out, err = gobot(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert err.startswith(f"gobot: {message}")


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("match random random --output {folder}/games --plot {file}", "mine"),
        ("match random random --output {folder}", "game-0001.sgf"),
        ("train ranks --anchor 5k=true --folder {folder} --output {file}", "mine"),
        ("train ranks --anchor 5k=true --folder {folder} --output {folder}/new --plot {file}", "mine"),
        ("train patterns games --output {file}", "mine"),
        ("train policy games --output {file}", "mine"),
        ("train reinforce net --output {file}", "mine"),
        ("train value net net --output {file}", "mine"),
        ("train distill games --teacher net --output {file}", "mine"),
        ("train patterns games --output {folder}/new", "new.curve.json"),
        ("train patterns games --output {folder}/new", "new.scratch/mine"),
    ],
)
def test_no_command_overwrites_a_file_that_it_did_not_make(gobot, tmp_path, command, name):
    (file := tmp_path / name).parent.mkdir(exist_ok=True)
    file.write_text("precious")
    status, _, err = gobot(*command.format(folder=tmp_path, file=file).split())
    assert (status, err.count("\n"), file.read_text()) == (2, 1, "precious")
    assert "--force" in err and name.partition("/")[0] in err


def test_a_plot_replaces_an_earlier_plot_and_with_force_any_plain_file(gobot, tmp_path):
    (plot := tmp_path / "plot.svg").write_text("<svg/>")
    command = f"match random passer --size 5 --games 1 --output {tmp_path} --plot {plot}".split()
    assert gobot(*command, "--force")[0] == gobot(*command)[0] == 0
    assert "passer" in plot.read_text()
    plot.unlink()
    os.mkfifo(plot)
    assert gobot(*command, "--force")[::2] == (2, f"gobot: {plot} is not a plain file; name a file\n")


@pytest.mark.parametrize("arguments", [["--help"], ["check"]])
def test_output_to_a_full_disk_is_one_line_and_status_2(arguments):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "gobot", *arguments], stdout=full, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr) == (2, b"gobot: cannot write the output: No space left on device\n")


@pytest.mark.parametrize("library", ["typer", "yaml"])
def test_ctrl_c_during_the_imports_ends_a_command_without_a_traceback(library):
    command = [sys.executable, "-X", "importtime", "-m", "gobot", "gtp"]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job has it ignored
    ) as process:
        next(line for line in process.stderr if f" {library}." in line)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode in (-signal.SIGINT, 128 + signal.SIGINT)
