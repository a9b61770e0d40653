import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from gobot.go.game import Game
from gobot.go.points import Color, from_gtp
from tests.gtp.scripted import is_running

SMALL_ENGINE = ["engine.network=none", "engine.workers=1", "engine.memory=64MiB", "time.max_move_time=0.2"]
GTP = [sys.executable, "-m", "gobot", "gtp"]
CANDIDATE = r"info move \w+ visits \d+ winrate \d+ prior \d+ lcb \d+ order \d+ pv( ([A-J]\d|pass))+"


def test_a_gui_analyses_interrupts_and_plays():
    command = [*GTP, *(f"--set={setting}" for setting in SMALL_ENGINE)]
    command += ["--name", "KataGo dialect", "--set=log.level=debug"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes, text=True, bufsize=1) as bot:

        def rest_of_reply():
            return list(iter(lambda: bot.stdout.readline().rstrip(), ""))

        def ask(line):
            print(line, file=bot.stdin)
            return rest_of_reply()

        assert ask("1 boardsize 9") == ["=1"]
        for interruption in ("3 name", "\n3 name"):
            print("2 lz-analyze b 5", file=bot.stdin)
            assert bot.stdout.readline() == "=2\n"
            assert re.fullmatch(rf"{CANDIDATE}( {CANDIDATE})*\n", bot.stdout.readline())
            assert all(line.startswith("info ") for line in ask(interruption))
            assert rest_of_reply() == ["=3 KataGo dialect"]
        assert ask("lz-analyze sideways")[0].startswith("? syntax error")
        game = Game(9)
        only_a1 = "w 5 allow w A1,B1 1 avoid w B1 1"
        print(f"lz-analyze {only_a1}", file=bot.stdin)
        assert bot.stdout.readline() == "=\n"
        assert re.findall(r"info move (\w+)", bot.stdout.readline()) == ["A1"]
        ask("")
        assert ask(f"lz-genmove_analyze {only_a1}")[-1] == "play A1"
        game.play(from_gtp("A1", 9), Color.WHITE)
        for color in "bw":
            (reply,) = ask(f"genmove {color}")
            game.play(from_gtp(reply.removeprefix("= "), 9))
        opening, *lines, last = ask("4 lz-genmove_analyze b 5")
        assert opening == "=4"
        assert {bool(re.fullmatch(rf"{CANDIDATE}( {CANDIDATE})*", line)) for line in lines} == {True}
        game.play(from_gtp(last.removeprefix("play "), 9))
        assert ask("showboard")[1:] == str(game).split("\n")
        bot.stdin.close()
        assert (bot.stdout.read(), bot.wait()) == ("", 0)
        log = bot.stderr.read()
        assert log
        assert not re.search(
            r" -> |^(info|play|=|\?)", log, re.MULTILINE
        )  # Lizzie would take it for a reply.


@pytest.mark.parametrize("end", ["quit", signal.SIGINT])
def test_a_handshake_is_answered_while_the_kernels_compile(end, tmp_path):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        GTP,
        **pipes,
        text=True,
        env=os.environ | {"GOBOT_CACHE_DIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job has it ignored
    ) as bot:
        script = "protocol_version; known_command kata-analyze; boardsize 4; boardsize 9; clear_board; komi 6"
        for line in [*script.split(";"), "kata-set-rules aga", "sing"]:
            print(line, file=bot.stdin, flush=True)
        replies = [bot.stdout.readline().strip() for _ in range(16)][::2]
        assert replies == ["= 2", "= true", "? unacceptable size", *["="] * 4, "? unknown command"]
        (compiler,) = Path(f"/proc/{bot.pid}/task/{bot.pid}/children").read_text().split()
        assert not list(tmp_path.rglob("manifest"))
        if end == "quit":
            print(end, file=bot.stdin, flush=True)
        else:
            bot.send_signal(end)
        assert bot.wait() == (0 if end == "quit" else 128 + end)
        assert not is_running(compiler)
        assert {"compiling" in line for line in bot.stderr} == {True}


@pytest.mark.parametrize(("closing", "stream"), [("<&-", "input"), (">&-", "output")])
def test_a_closed_stream_is_one_line(closing, stream):
    ended = subprocess.run(
        ["sh", "-c", f'exec "$@" {closing}', "sh", *GTP], capture_output=True, text=True, check=False
    )
    assert (ended.returncode, ended.stderr) == (2, f"gobot: standard {stream} is closed\n")
