import json

from typer.testing import CliRunner

from gobot.cli.main import app
from gobot.training import corpus


def test_the_messy_endings_of_weak_players_are_counted_as_they_counted_them(gnugo, tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "cache_dir", lambda: tmp_path)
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
