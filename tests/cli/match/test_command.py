import json
import shlex
import signal
import subprocess
import sys
import time

from tests.gtp.scripted import is_running, mock_engine

MATCH = [sys.executable, "-m", "gobot", "match"]


def summary_of(*arguments):
    return json.loads(
        subprocess.run([*MATCH, *arguments, "--json"], stdout=subprocess.PIPE, check=True).stdout
    )


def test_a_killed_match_resumes(tmp_path):
    arguments = ["crawler", "random", "--size", "5", "--output", tmp_path]
    with subprocess.Popen(
        [*MATCH, *arguments, "--games", "10000"], stderr=subprocess.PIPE, text=True
    ) as match:
        next(line for line in match.stderr if line.startswith("Game 2:"))
        match.kill()
    kept = json.loads((tmp_path / "results.json").read_text())["games"]
    assert summary_of(*arguments, "--games", str(len(kept) + 1))["games"] == len(kept) + 1 >= 3
    assert json.loads((tmp_path / "results.json").read_text())["games"][:-1] == kept


def test_a_stopped_match_leaves_no_engine_and_records_no_forfeit(tmp_path):
    log = tmp_path / "log"
    log.touch()
    engine = shlex.join(mock_engine(log, genmove="hang"))
    with subprocess.Popen([*MATCH, engine, "random", "--output", tmp_path]) as match:
        while len(processes := [word for word in log.read_text().splitlines() if word.isdigit()]) < 2:
            assert match.poll() is None
            time.sleep(0.02)
        match.terminate()
    assert match.returncode == 128 + signal.SIGTERM
    assert not any(map(is_running, processes))
    assert not (tmp_path / "results.json").exists()


def test_each_side_has_its_own_settings(tmp_path):
    summary = summary_of(
        *shlex.split("max max --size 5 --games 2 --parallel 2 --max-moves 6 --move-time 100ms"),
        *shlex.split("--set engine.network=none --set engine.workers=1 --set engine.memory=64MiB"),
        *("--set-b", "engine.stone_age=off", "--set", f"state_dir={tmp_path}"),
    )
    a, b = summary["terms"]["a"], summary["terms"]["b"]
    assert (a["engine"]["stone_age"], b["engine"]["stone_age"]) == ("tactics", "off")
    assert (
        a["time"]
        == b["time"]
        == {
            "min_move_time": "0s",
            "max_move_time": "0.1s",
            "usual_move_time": "0.1s",
            "stretch": 2.5,
            "ponder": False,
        }
    )
    assert (summary["a"]["name"], summary["b"]["name"]) == ("max", "max engine.stone_age=off")
    assert len(list(tmp_path.glob("matches/*/game-*.sgf"))) == summary["games"] == 2


def test_three_players_make_a_round_robin_with_ratings_and_a_plot(tmp_path):
    players, options = (
        ["random", "crawler strength.group_penalty=2.5", "passer"],
        ["--size", "7", "--games", "4"],
    )
    summary = summary_of(*players, *options, "--output", tmp_path, "--plot", tmp_path / "plot.svg")
    assert [(pair["a"], pair["b"], pair["games"]) for pair in summary["pairs"]] == [
        (players[a], players[b], 4) for a, b in ((0, 1), (0, 2), (1, 2))
    ]
    assert summary["ratings"][-1]["name"] == "passer"
    assert {rating["name"]: rating["elo"] for rating in summary["ratings"]}["random"] == 0
    assert players[1] in (tmp_path / "plot.svg").read_text()
