"""Tests that the benchmarks measure what they say. None asserts a speed."""

import json
import re
import shlex
import sys

import pytest
from typer.testing import CliRunner

from gobot.bench.rates import peer_rate
from gobot.bench.stone_age import cases_in, status_accuracy
from gobot.cli.bench.commands import app
from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.sgf import write_game
from gobot.gtp.outside.controller import Controller
from gobot.network.formats.files import load_network
from gobot.network.modules import shape_of
from gobot.paths import BUNDLED_NETWORK
from tests.games import at, play_random_fights, played

# It shows a thousand more visits each second of the clock, spread over two moves.
PEER = """
import select, sys, time
for line in sys.stdin:
    if line.startswith("genmove"):
        print("done (1234 games/s)", file=sys.stderr, flush=True)
    if line.startswith("lz-analyze"):
        print("=", flush=True)
        started = time.monotonic()
        while not select.select([sys.stdin], [], [], 0.05)[0]:
            half = int(500 * (time.monotonic() - started))
            print(f"info move A1 visits {half} pv A1 info move B1 visits {half} pv B1", flush=True)
        print(flush=True)
    else:
        print("= pass\\n", flush=True)
"""
COMMAND = [sys.executable, "-c", PEER]


def bench(*words):
    result = CliRunner().invoke(
        app, [*map(str, words), "--set", "engine.memory=64MiB", "--json"], catch_exceptions=False
    )
    assert result.exit_code == 0
    return json.loads(result.stdout)


async def test_a_peers_rate_comes_from_its_analysis_or_its_own_report():
    peer = await Controller.start(COMMAND, 30)
    try:
        assert await peer_rate(peer, Game(9), 1.5, None) == pytest.approx(1000, rel=0.3)
        assert await peer_rate(peer, Game(9), 1, re.compile(r"(\d+) games/s")) == 1234
        with pytest.raises(InputError, match="nothing to stderr that matches"):
            await peer_rate(peer, Game(9), 1, re.compile(r"(\d+) nodes/s"))
    finally:
        await peer.close()


def test_rollouts_are_compared_on_positions_from_records(tmp_path):
    *_, game = play_random_fights(Game(9), 40, seed=0)
    (tmp_path / "game.sgf").write_bytes(write_game(game))
    peer = ("--peer", shlex.join(COMMAND), "--peer-report", r"(\d+) games/s")
    figures = bench("rollouts", tmp_path, "--size", 9, "--positions", 1, "--seconds", 0.5, *peer)
    assert figures["ratio"] == pytest.approx(figures["rollouts_per_second"] / 1234)
    assert figures["ratio"] > 0
    with pytest.raises(InputError, match="has 1 even 9x9 games of over 32 moves, not 2"):
        bench("rollouts", tmp_path, "--size", 9, "--positions", 2)


def test_each_stone_age_mode_is_costed_at_each_depth(tmp_path):
    *_, game = play_random_fights(Game(9), 60, seed=1)
    (tmp_path / "game.sgf").write_bytes(write_game(game))
    words = ["stone-age", str(tmp_path), "--size", "9", "--games", "1", "--playouts", "20", "--json"]
    costs = json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)["cost"]
    for move in (4, 13, 26, 44):
        reads = {cost["mode"]: cost["reads"] for cost in costs if cost["move"] == move}
        assert 0 == reads["no reader"] <= reads["tactics"] < reads["off"]


def test_every_kind_of_ring_is_counted():
    words = ["races", "--size", "13", "--positions", "6", "--seconds", "0.05", "--json"]
    *kinds, total = json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)["races"]
    assert [row["positions"] for row in kinds] == [1] * 6
    assert (total["positions"], total["solved"]) == (6, sum(row["solved"] for row in kinds))


LADDER = "B3 C3 C2 A9 D2 {} C4"  # White's stone on C3 would run to the upper right


@pytest.mark.parametrize(
    ("vertices", "situations"),
    [
        (LADDER.format("J1"), ["in a ladder"]),
        (LADDER.format("J1") + " J2 D3", ["in a ladder"]),
        (LADDER.format("J1") + " D3 A1 E3", []),  # Black let it out
        (LADDER.format("H8") + " D3 A1 E3", ["in a broken ladder"]),
        (LADDER.format("H8") + " J2 D3", []),  # White gave it up
    ],
)
def test_a_chain_is_a_case_only_if_the_game_confirmed_the_readers_verdict(vertices, situations):
    cases = [case for case in cases_in(played(Game(9), vertices)) if case.stone == at(Game(9), "C3")]
    assert [case.situation for case in cases] == situations


def test_the_reader_keeps_a_stone_in_a_ladder_dead_more_often():
    kept = {row.mode: row.status_kept for row in status_accuracy([played(Game(9), LADDER.format("J1"))], 400)}
    assert kept["no reader"] < min(kept["off"], kept["tactics"], kept["all"])


def test_the_search_benchmark_counts_leaves_and_compares_one_worker_with_two():
    figures = bench("search", "--size", 9, "--positions", 1, "--seconds", 0.5)
    assert min(figures["leaves_per_second"], figures["one_worker_per_second"], figures["ratio"]) > 0


def test_the_games_benchmark_reports_only_the_work_that_is_done():
    figures = bench("games", "--size", 9, "--positions", 2, "--seconds", 0.4, "--set", "engine.network=none")
    assert figures["rollouts_ratio"] > 0 and "evaluations_ratio" not in figures


def test_the_device_check_passes_on_the_cpu():
    figures = bench("device", "--size", 9, "--seconds", 0.5, "--set", "engine.device=cpu")
    assert figures["agrees"]
    assert 0 < figures["policy_error"] < {"full": 1e-4, "int16": 0.002}[figures["precision"]]
    assert figures["eight_games_share"] > 0


def test_the_network_benchmark_sets_the_search_beside_the_bare_network_and_the_processors_limit():
    figures = bench("network", "--size", 9, "--positions", 1, "--seconds", 0.3, "--set", "engine.device=cpu")
    rate = figures["evaluations_per_second"]
    assert figures["share_of_bare"] == pytest.approx(rate / figures["bare_per_second"], rel=0.01) and rate > 0
    # Each block has two 3x3 convolutions, and the other layers are small.
    blocks, channels = shape_of(load_network(BUNDLED_NETWORK))
    assert 1 < figures["gflop"] / (2 * blocks * 2 * 9 * channels**2 * 81 / 1e9) < 1.1
    assert figures["share_of_matmul"] > 0
