import pytest

from gobot.go.game import Game
from gobot.go.sgf import write_game
from gobot.rollout.quick_moves import sensible_moves
from gobot.training.data import corpus
from gobot.training.loop import learning, run
from tests.games import scuffle


@pytest.fixture(scope="session")
def records(tmp_path_factory):
    """Return a folder of games that the tree policy has played, mostly on 7x7."""
    folder = tmp_path_factory.mktemp("games")
    for seed in range(150):
        *_, game = scuffle(Game(7 if seed % 10 else 5), 3, seed)
        while len(game.moves) < 30 and (moves := sensible_moves(game)):
            game.play(moves[0])
        (folder / f"{seed}.sgf").write_bytes(write_game(game, {"RE": "B+R" if seed % 2 else "W+1.5"}))
    return folder


@pytest.fixture(autouse=True)
def tiny(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(corpus, "cache_dir", tmp_path_factory.getbasetemp)
    monkeypatch.setattr(corpus, "SHARD_GAMES", 50)
    monkeypatch.setattr(run, "CURVE_POINTS", 3)
    monkeypatch.setattr(learning, "CURVE_EXAMPLES", 16)
