import json

import pytest
from typer.testing import CliRunner

from gobot.bench.half_point import half_point_ahead
from gobot.cli.main import app
from gobot.go import sgf
from gobot.go.rules import CHINESE, JAPANESE
from gobot.paths import BUNDLED_NETWORK
from tests.games import at


def test_the_messy_endings_of_weak_players_are_counted_as_they_counted_them(gnugo, tmp_path):
    player, games = (
        f"{gnugo} --mode gtp --level 0 --never-resign --japanese-rules --seed 1",
        tmp_path / "games",
    )
    terms = ["--size=7", "--rules=japanese", "--games=8", "--opening-moves=8", f"--output={games}"]
    assert CliRunner().invoke(app, ["match", player, player, *terms]).exit_code == 0
    engine = ["--set=engine.workers=1", "--set=engine.memory=64MiB"]
    result = CliRunner().invoke(app, ["bench", "endings", str(games), "--peer", player, *engine, "--json"])
    figures = json.loads(result.stdout)
    assert figures["games"] == figures["peer_by_its_dead_stones_within_a_point"] == 8
    assert figures["gobot_within_a_point"] >= 6


# Black has 14 points and a prisoner, White has 14, and the middle column is dame.
RECORD = "(;SZ[7]KM[0]RU[Japanese]RE[B+1]{moves}TB[aa:bg]TW[fa:gg])"


def marked_record():
    moves = "".join(f";B[c{row}];W[e{row}]" for row in "abcdefg") + ";B[];W[bd]"
    return RECORD.format(moves=moves).encode()


def test_a_record_that_marks_its_territory_is_played_on_from_half_a_point_ahead(tmp_path):
    (tmp_path / "game.sgf").write_bytes(marked_record())
    engine = ["--set=engine.workers=1", "--set=engine.memory=64MiB", "--set=engine.network=none"]
    result = CliRunner().invoke(app, ["bench", "endings", str(tmp_path), *engine, "--json"])
    figures = json.loads(result.stdout)
    assert figures["games"] == figures["gobot_within_3_points"] == figures["half_point_leads"] == 1
    assert figures["wins_kept_by_territory"] == figures["wins_kept_by_area"] == 1
    assert figures["leads_with_dame_left"] == figures["wins_kept_by_area_with_dame_left"] == 1


@pytest.mark.parametrize("last_move", ["", ";B[]"])
def test_a_judge_marks_the_territory_and_leaves_out_a_game_that_counts_to_another_margin(tmp_path, last_move):
    unmarked = marked_record().decode().replace("TB[aa:bg]TW[fa:gg]", last_move)
    (tmp_path / "right.sgf").write_text(unmarked)
    (tmp_path / "wrong.sgf").write_text(unmarked.replace("B+1", "B+3"))
    engine = ["--set=engine.workers=1", "--set=engine.memory=64MiB", "--set=engine.network=none"]
    judge = f"--judge={BUNDLED_NETWORK}"
    result = CliRunner().invoke(app, ["bench", "endings", str(tmp_path), judge, *engine, "--json"])
    figures = json.loads(result.stdout)
    assert figures["games"] == figures["gobot_within_a_point"] == figures["half_point_leads"] == 1


@pytest.mark.parametrize(
    ("rules", "first_move", "lead"),
    [
        (JAPANESE, "D1", 0.5),
        (JAPANESE, "A1", -0.5),
        (JAPANESE, "G1", -0.5),
        (CHINESE, "D1", 0.5),
        (CHINESE, "A1", -1.5),
    ],
)
async def test_a_wasted_stone_costs_the_half_point(rules, first_move, lead):
    game = sgf.read_game(marked_record()).replay()
    ending = await half_point_ahead(game, {at(game, "B4")}, rules)
    ending.play(at(game, first_move))
    assert -await ending.finish() == lead
