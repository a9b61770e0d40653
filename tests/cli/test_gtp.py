import re
import subprocess
import sys

from gobot.go.game import Game
from gobot.go.points import from_gtp

SMALL_ENGINE = ["engine.network=none", "engine.workers=1", "engine.memory=64MiB", "time.max_move_time=0.2"]
CANDIDATE = r"info move \w+ visits \d+ winrate \d+ prior \d+ lcb \d+ order \d+ pv( ([A-J]\d|pass))+"


def test_a_gui_analyses_interrupts_and_plays():
    command = [sys.executable, "-m", "gobot", "gtp", *(f"--set={setting}" for setting in SMALL_ENGINE)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
    ) as bot:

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
            assert rest_of_reply() == ["=3 gobot"]
        assert ask("lz-analyze sideways")[0].startswith("? syntax error")
        game = Game(9)
        for color in "bw":
            (reply,) = ask(f"genmove {color}")
            game.play(from_gtp(reply.removeprefix("= "), 9))
        assert ask("showboard")[1:] == str(game).split("\n")
        bot.stdin.close()
        assert (bot.stdout.read(), bot.wait()) == ("", 0)
