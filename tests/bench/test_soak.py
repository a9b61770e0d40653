import json
import subprocess
import sys
from collections import Counter, defaultdict
from itertools import islice
from types import SimpleNamespace

import pytest

from gobot.bench.soak import thresholds
from gobot.bench.soak.plan import (
    PRESETS,
    SIZES,
    Scale,
    SoakFault,
    correspondence_games,
    fault_schedule,
    live_games,
)
from gobot.bench.soak.run import gnu_go
from gobot.bench.soak.sampling import ResourceSample
from gobot.go.points import Color
from gobot.go.result import Ending, Result
from gobot.practice.offers import Offer
from gobot.practice.referee import Member, PracticeReferee

FULL = Scale(games=300, concurrency=50, correspondence=500, burst=100, rounds=3, sizes=SIZES, seed=1)
SPEEDS = {"slowest_recovery_seconds", "loop_lag_p99_under_ms", "degraded_moves"}


def test_the_full_plan_has_every_preset_size_and_fault():
    offers = [soak_game.offer for soak_game in islice(live_games(FULL), FULL.games)]
    assert Counter((offer.speed, offer.clock) for offer in offers) == dict.fromkeys(PRESETS, 50)
    assert {offer.size for offer in offers} == {9, 13, 19}
    assert {
        fault for _, fault in fault_schedule(FULL.rounds, evaluators=True, outside=True, cluster=True)
    } == set(SoakFault)
    games = list(correspondence_games(FULL))
    assert len(games) == 500
    assert all((offer.bot_color is Color.BLACK) == len(moves) % 2 for offer, moves in games)


def test_the_audit_finds_games_that_are_missing_doubled_wrong_or_invented():
    finished = [PracticeReferee(number, Offer(), Member(2, "sparring"), now=0) for number in range(5)]
    for referee in finished:
        referee.finish(Result(Ending.RESIGNATION, Color.BLACK))
    rows = [
        ("0", "win", 0),
        ("2", "win", 0),
        ("2", "win", 0),
        ("3", "unknown", 0),
        ("4", "win", 1),
        ("9", "win", 0),
    ]
    stored = [
        SimpleNamespace(account="ogs", game_id=game, result=result, moves=moves)
        for game, result, moves in rows
    ]
    assert thresholds.audit([("ogs", referee) for referee in finished], stored) == {
        "games_stored": 6,
        "missing_from_store": 1,
        "stored_twice": 1,
        "stored_wrongly": 3,
    }


@pytest.mark.parametrize(("quick", "edge"), [(990, 50), (989, 100)])
def test_the_lag_is_the_edge_of_its_bucket(quick, edge):
    name = "gobot_event_loop_lag_seconds"
    buckets = {"0.01": 500, "0.05": quick, "0.1": 999, "+Inf": 1000}
    totals = Counter(
        {f"{name}_bucket:{le}": count for le, count in buckets.items()} | {f"{name}_count": 1000}
    )
    assert list(thresholds.loop_lag(totals).values()) == [10, edge, None]


def test_growth_leaves_out_the_warm_up_and_what_comes_and_goes():
    rounds = {
        n: [ResourceSample(files, files * thresholds.MIB, 0)] for n, files in enumerate((10, 50, 55, 60))
    }
    rounds[3].append(ResourceSample(99, 999 * thresholds.MIB, 0))
    assert list(thresholds.growth(rounds).values()) == [10, 10, 0]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(
            (name, 1)
            for name in ("lost_on_time", "lost_to_illegal_move", "left_hanging", "missing_from_store")
        ),
        *((name, 1) for name in ("stored_twice", "stored_wrongly", "processes_left", "blows_not_got_over")),
        ("outside_engine_moves", 0),
        ("live_games", 299),
        ("most_at_once", 49),
        ("correspondence_games", 499),
        ("ended_while_down", 0),
        ("degraded_moves", 10),
        ("slowest_recovery_seconds", 10.1),
        ("loop_lag_p99_under_ms", 100),
        ("loop_lag_p99_under_ms", None),
        ("peak_pss_mib", 2561),
        ("open_files_gained", 3),
        ("pss_gained_mib", 33),
        ("heap_gained_mib", 17),
    ],
)
def test_each_threshold_can_be_missed(name, value):
    figures = defaultdict(int, live_games=300, most_at_once=50, correspondence_games=500, ended_while_down=1)
    figures |= {
        "outside_engine": "gnugo",
        "outside_engine_moves": 1,
        "moves": 1000,
        "peak_pss_mib": 2560,
        name: value,
    }
    assert thresholds.missed(figures, FULL, memory=1 << 30) == [name]


def test_the_short_soak(tmp_path):
    scale = {"games": 6, "at-once": 3, "correspondence": 20, "burst": 10, "rounds": 1, "size": 5}
    options = [f"--{name}={value}" for name, value in scale.items()]
    settings = ("engine.network=none", "engine.workers=1", "engine.memory=64MiB", "time.max_move_time=0.1")
    done = subprocess.run(
        [sys.executable, "-m", "gobot", "bench", "soak", "--json", f"--keep={tmp_path}", *options]
        + [f"--set={setting}" for setting in settings],
        capture_output=True,
        text=True,
        timeout=550,
    )
    assert done.stdout, done.stderr
    figures = json.loads(done.stdout)
    assert set(figures["missed"]) <= SPEEDS, figures
    assert done.returncode == bool(figures["missed"])
    faults = ("workers_killed", "workers_frozen", "links_cut", "links_delayed", "reloads", "daemons_killed")
    assert [figures[name] for name in faults] == [1] * 6 and figures["engine_restarts"] >= 2
    assert figures["burst_accepted"] + figures["burst_declined"] == 10
    assert figures["outside_engines_killed"] == figures["outside_engines_frozen"] == bool(gnu_go())
    played = sum(figures[name] for name in ("live_games", "burst_accepted", "outside_engine_games"))
    assert figures["games_stored"] == played + 20
