import json
import subprocess
import sys

import pytest

from gobot.bench.rig.outcomes import TrialOutcome, left_dead_stones, trial_outcome
from gobot.bench.trial.plan import SIZES, plan
from gobot.go.game import Game
from gobot.go.points import PASS, Color
from gobot.go.result import Ending, Forfeit, Result
from gobot.go.rule_names import rules_named
from gobot.go.rules import RULE_SETS, TROMP_TAYLOR
from gobot.practice.offers import Offer
from gobot.practice.referee import Member, PracticeReferee


def test_a_hundred_games_cover_every_rule_set_clock_handicap_and_fault():
    trial_games = plan(100, SIZES, seed=1)
    offers = [trial_game.offer for trial_game in trial_games]
    assert trial_games == plan(100, SIZES, seed=1)
    assert {rules_named(offer.rules).name for offer in offers} == set(RULE_SETS)
    assert len({type(offer.clock) for offer in offers}) == 6
    assert {offer.handicap for offer in offers} == {0, *range(2, 10)}
    assert len({(f.route, f.offer.size) for f in trial_games}) == 9
    assert len({(f.offer.ranked, f.offer.bot_color) for f in trial_games if f.route == "ogs"}) == 4
    assert len({(f.route, m if m == "drop" else m[1]) for f in trial_games for m in f.faults.values()}) == 6


def referee_for(color):
    return PracticeReferee(1, Offer(bot_color=color), Member(2, "sparring"), now=0)


@pytest.mark.parametrize(
    ("result", "expected_outcome"),
    [
        (Result(Ending.TIME, Color.WHITE), TrialOutcome.TIME),
        (Result.by_forfeit(Color.BLACK, Forfeit.ILLEGAL_MOVE), TrialOutcome.ILLEGAL_MOVE),
        (Result(Ending.RESIGNATION, Color.WHITE), TrialOutcome.OUTPLAYED),
    ],
)
def test_losses_are_told_apart(result, expected_outcome):
    for color, expected in ((Color.BLACK, expected_outcome), (Color.WHITE, TrialOutcome.WON)):
        referee = referee_for(color)
        referee.finish(result)
        assert trial_outcome(referee) is expected


@pytest.mark.parametrize(
    ("komi", "expected_outcome"), [(0.5, TrialOutcome.WRONG_PASS), (20.5, TrialOutcome.OUTPLAYED)]
)
def test_a_pass_is_wrong_if_playing_on_would_have_won(komi, expected_outcome):
    referee = referee_for(Color.BLACK)
    rows = [". . . X X O .", ". . . X X O O", ". . . X X O .", ". O . X X O O", *[". . . X X O O"] * 2]
    referee.game = Game.from_diagram("\n".join([*rows, ". . . X X O ."]), rules=TROMP_TAYLOR, komi=komi + 5)
    for color in Color:
        referee.play(color, PASS, now=0)
    referee.count()
    assert (referee.result.winner, trial_outcome(referee)) == (Color.WHITE, expected_outcome)
    assert left_dead_stones(referee)


def test_one_daemon_plays_on_all_three_routes_at_once(tmp_path):
    options = [
        "--games=3",
        "--size=7",
        "--seed=4",
        "--set=strength.level=crawler",
        f"--keep={tmp_path}",
        "--json",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "gobot", "bench", "servers", *options],
        capture_output=True,
        text=True,
        timeout=600,
    )
    figures = json.loads(done.stdout)
    assert [figures[f"games_on_{route}"] for route in ("ogs", "cgos", "kgs")] == [1, 1, 1]
    assert min(figures["links_dropped"], figures["events_spoilt"]) > 0
    assert (figures["passed"], figures["errors_logged"], done.returncode) == (True, 0, 0), done.stderr
    password = json.loads((tmp_path / "gobot.yaml").read_text())["servers"][-1]["password"]
    assert password not in (tmp_path / "daemon.log").read_text()
