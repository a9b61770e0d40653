import asyncio
import json

import pytest
from typer.testing import CliRunner

from gobot.cli.main import app
from gobot.errors import InputError
from gobot.go.sgf import read_game
from gobot.records.store import Store
from tests.records.samples import WALLS, begin, note, record_of


async def fill(state_dir):
    async with Store(state_dir) as store:
        begin(store, "701").finish(record_of())
        note(begin(store, "702"), "C3")


@pytest.fixture
def review(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    asyncio.run(fill(tmp_path))
    settings = ("state_dir=.", "engine.network=none", "engine.workers=1", "engine.memory=64MiB")
    options = [word for setting in settings for word in ("--set", setting)]
    return lambda arguments: CliRunner().invoke(
        app, ["review", *options, *arguments.split()], catch_exceptions=False
    )


def test_a_stored_game_is_written_as_sgf_and_that_file_as_json(review, tmp_path):
    printed = review("--game 701 --visits 10 -o out.sgf")
    assert ("Turning points" in printed.stdout, "Reviewing: 100%" in printed.stderr) == (True, True)
    assert len(read_game((tmp_path / "out.sgf").read_bytes()).moves) == 10
    document = json.loads(review("out.sgf --visits 10 --json -o out.json").stdout)
    assert document == json.loads((tmp_path / "out.json").read_text())
    assert [move["move"] for move in document["moves"]] == WALLS.split()
    assert document["moves"][0].keys() >= {"number", "color", "move", "points_lost", "best"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "either an SGF file or --game"),
        ("games.db --game 701", "either an SGF file or --game"),
        ("--game 702", "still being played"),
        ("--game 1", "takes the server's id"),
        ("mine.sgf", "mine.sgf: the game has no moves"),
        ("--game 701 -o mine.sgf", "--force replaces it"),
        ("mine.sgf -o ./mine.sgf --force", "is the input"),
        ("--game 701 -o out.txt", "must end in .sgf or .json"),
    ],
)
def test_a_mistake_is_named_before_any_work(review, tmp_path, arguments, message):
    (tmp_path / "mine.sgf").write_text("(;SZ[9])")
    with pytest.raises(InputError, match=message):
        review(arguments)
    assert (tmp_path / "mine.sgf").read_text() == "(;SZ[9])"
