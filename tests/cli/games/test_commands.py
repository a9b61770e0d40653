import asyncio
import csv
import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gobot.cli.games.commands import app
from gobot.errors import InputError
from gobot.go.points import Color, from_gtp
from gobot.go.result import Ending, Result
from gobot.go.sgf import read_game, read_games
from gobot.records.rows import REASONS
from gobot.records.store import Store
from gobot.servers.events import Person
from tests.records.samples import WALLS, begin, game_of, note, record_of, snapshot_of

ODD = Person("9", "=1+1\x1b[2J\n[bold]Ünal")
MOVE_STATS = {
    1: {"win_rate": 0.7},
    3: {"win_rate": 0.8, "score": 4.0},
    5: {"win_rate": None, "score": None, "degraded": "engine_down"},
    7: {"win_rate": 0.3, "score": -2.0},
    9: {"win_rate": 0.2},
}


async def fill(state_dir):
    async with Store(state_dir) as store:
        disputed = begin(store, "701")
        disputed.record_snapshot(snapshot_of("good\x1b[2J luck"))
        note(disputed, WALLS, move_stats=MOVE_STATS)
        disputed.record_count(game_of(f"{WALLS} C3 A3"), frozenset({from_gtp("A3", 5)}))
        counted = record_of(f"{WALLS} C3 A3 pass pass", Result(Ending.SCORE, Color.WHITE, 5.5))
        disputed.finish(counted, datetime(2020, 1, 1, 12, tzinfo=UTC))
        late = begin(store, "702")
        note(late, "B1 D1 B2", move_stats={3: {"win_rate": 0.9}})
        late.finish(
            record_of("B1 D1", Result(Ending.TIME, Color.WHITE)), datetime.now(UTC) - timedelta(days=2)
        )
        won = record_of(result=Result(Ending.RESIGNATION, Color.BLACK), opponent=ODD)
        begin(store, "703", ODD, account="other", level="5k").finish(won)
        note(begin(store, "704"), "C3")


@pytest.fixture(scope="module")
def state_dir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("state")
    asyncio.run(fill(folder))
    return folder


@pytest.fixture
def games(state_dir):
    def run(*arguments, status=0):
        done = CliRunner().invoke(
            app, ["--set", f"state_dir={state_dir}", *map(str, arguments)], catch_exceptions=False
        )
        assert done.exit_code == status, done.output
        return done.output

    return run


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", "703 702 701"),
        ("--limit 1", "703"),
        ("--limit 0 --result LOSS", "702 701"),
        ("--result playing", "704"),
        ("--reason time", "702"),
        ("--account Other", "703"),
        ("--opponent RIVAL", "702 701"),
        ("--opponent 9", "703"),
        ("--game 702", "702"),
        ("--level 5K --size 5", "703"),
        ("--size 9", ""),
        ("--degraded", "701"),
        ("--since 12h", "703"),
        ("--since 7d --until 1d", "702"),
        ("--since 2020-01-01 --until 2020-01-01T14:01+02:00", "701"),
        ("--until 2020-01-01T12:00Z", ""),
    ],
)
def test_filters(games, options, expected):
    assert [
        game["game_id"] for game in json.loads(games("--json", *options.split()))["games"]
    ] == expected.split()


def test_the_list_has_a_line_for_each_game_and_names_stay_text(games):
    _, first, second, _, total = games("--limit", 2).splitlines()
    assert "=1+1?[2J?[bold]Ünal" in first
    assert second.split()[3:] == ["club", "702", "rival", "5", "loss", "W+T", "2", "0"]
    assert total == "2 of 3 shown. In all: win 1, loss 2"


def test_show_gives_the_drops_the_degraded_moves_and_both_counts(games):
    shown = games("show", 1, "--move", 1)
    assert "We counted +0.5 and the server -5.5, which changed the result. We took for dead: A3." in shown
    assert "1 of our 5 moves was degraded: 1 because the engine was down." in shown
    assert "after move 3, B2: from 80% to 30% by move 7, across a degraded move." in shown
    assert "We last thought that we were ahead at move 3, and ended on 20%." in shown
    assert shown.partition("After move 1")[2].count("X") == 1
    drops = json.loads(games("show", "--game", 701, "--json"))["drops"]
    assert [(drop["number"], drop["reply"], drop["points_lost"]) for drop in drops] == [
        (3, "D2", 6),
        (7, "D4", -3),
    ]


def test_show_takes_the_newest_loss_unless_told(games):
    shown = games("show")
    assert "Move 3 was sent with 28.0 s left, and the server never took it." in shown
    assert "We still thought that we were ahead at move 3, with 90%." in shown
    assert "C3" in games("show", "--game", 704, "--moves")
    assert "\x1b" not in games("show", 3)


def test_export(games, tmp_path):
    games("export", tmp_path / "lost.sgf", "--result", "loss")
    assert [len(game.moves) for game in read_games((tmp_path / "lost.sgf").read_bytes())] == [14, 2]
    games("--result", "win", "export", tmp_path / "won")
    assert [read_game(file.read_bytes()).winner for file in (tmp_path / "won").iterdir()] == [Color.BLACK]
    games("export", tmp_path / "all.CSV")
    with (tmp_path / "all.CSV").open(encoding="utf-8-sig", newline="") as file:
        first, _, last = csv.DictReader(file)
    assert (first["server_count"], last["opponent"]) == ("-5.5", "'=1+1?[2J?[bold]Ünal")
    games("export", tmp_path / "all.json")
    first, *_ = json.loads((tmp_path / "all.json").read_text())["games"]
    assert (first["line"][:2], first["our_moves"][2]["degraded"]) == (["B:B1", "W:D1"], "engine_down")


def test_the_conditions_and_the_chat_are_shown_and_exported(games, tmp_path):
    shown = games("show", 1)
    assert "komi 0.5, ranked\nClock   600 s + 5x30 byo-yomi\n" in shown
    assert "Ranks   ours 5k, rated 1612; theirs 1d, rated 2105\n" in shown
    assert shown.endswith("Chat\n  0  rival: good?[2J luck\n")
    games("export", tmp_path / "all.json")
    exported = json.loads((tmp_path / "all.json").read_text())
    first = exported["games"][0]
    assert (exported["version"], first["ranked"], first["clock"]["periods"]) == (2, True, 5)
    assert first["chat"] == [{"move_number": 0, "speaker": "rival", "text": "good\x1b[2J luck"}]


def games_in(folder, *arguments):
    arguments = ["--set", f"state_dir={folder}", *map(str, arguments)]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


def test_practice_games_are_counted_apart(tmp_path):
    async def play():
        async with Store(tmp_path) as store:
            begin(store, "1").finish(record_of())
            won = record_of(result=Result(Ending.RESIGNATION, Color.BLACK))
            begin(store, "2", site=Store.new_practice_site()).finish(won)

    asyncio.run(play())
    assert games_in(tmp_path).endswith("2 of 2 shown. In all: loss 1. In practice: win 1\n")
    assert games_in(tmp_path, "--real").endswith("1 of 1 shown. In all: loss 1\n")
    assert games_in(tmp_path, "--practice").endswith("1 of 1 shown. In practice: win 1\n")
    listed = json.loads(games_in(tmp_path, "--json"))
    assert (listed["results"], listed["practice_results"]) == ({"loss": 1}, {"win": 1})
    assert games_in(tmp_path, "--real", "export", tmp_path / "real.csv").startswith("Wrote 1 game to")


def test_damaged_records_are_read_with_a_warning_and_left_alone(games, state_dir, tmp_path):
    damaged = bytes(4096) + (state_dir / "games.db").read_bytes()[4096:]
    (tmp_path / "games.db").write_bytes(damaged)
    warning, listing = games_in(tmp_path).split("\n", 1)
    assert "is damaged: file is not a database; 4 games kept; 1 page could not be read" in warning
    assert listing == games()
    games_in(tmp_path, "export", tmp_path / "saved.json")
    games("export", tmp_path / "sound.json")
    assert (tmp_path / "saved.json").read_bytes() == (tmp_path / "sound.json").read_bytes()
    assert (tmp_path / "games.db").read_bytes() == damaged


def test_output_to_a_full_disk_is_one_line(state_dir):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "gobot", "games", "--set", f"state_dir={state_dir}"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "No space left on device" in line) == (2, True)


def test_export_replaces_nothing_unless_told(games, tmp_path):
    (target := tmp_path / "mine.sgf").write_text("mine")
    with pytest.raises(InputError, match="exists; --force"):
        games("export", target)
    assert target.read_text() == "mine"
    games("export", target, "--force")
    assert target.read_text().startswith("(;")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("show 701", "give the server's id with --game"),
        (f"show {10**30}", "no game in"),
        ("show 1 --move 15", "the game has 14 moves"),
        ("export games.xlsx", "must be a folder, or end in"),
        ("export games.sgf --size 19", "no game in"),
    ],
)
def test_bad_input_is_named(games, arguments, message):
    with pytest.raises(InputError, match=message):
        games(*arguments.split())


def test_bad_filters_are_refused(games):
    assert "must be a date" in games("--since", "01/02/2026", status=2)
    assert "must be win" in games("--result", "lost", status=2)
    assert set(REASONS) == set(Ending)


def test_it_needs_no_secrets_and_makes_no_folder(tmp_path):
    (tmp_path / "bot.yaml").write_text("state_dir: state\nservers:\n- kind: ogs\n  api_key: ${GOBOT_UNSET}")
    done = CliRunner().invoke(app, ["--config", str(tmp_path / "bot.yaml")], catch_exceptions=False)
    assert done.output.startswith(f"there are no records in {tmp_path / 'state'}")
    assert not (tmp_path / "state").exists()


def test_stats_are_given_for_each_account_level_and_board(games):
    club, other = json.loads(games("stats", "--json"))["accounts"]
    assert (club["results"], other["levels"][0]["level"]) == ({"wins": 0, "losses": 2, "draws": 0}, "5k")
    assert club["levels"][0]["by_opponent_rank"]["1d"]["losses"] == 1
    printed = games("stats", "--account", "club")
    for text in (
        "club at level max on 5x5: 2 games",
        "Rating       1612 on",
        "miscount 1, time 1",
        "at most",
    ):
        assert text in printed
    assert "other" not in printed
