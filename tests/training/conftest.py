import pytest

from gobot.go.game import Game
from gobot.go.sgf import write_game
from gobot.rollout.quick_moves import sensible_moves
from gobot.training.data.corpus import load_corpus
from tests.games import play_random_fights


@pytest.fixture(scope="session")
def records(tmp_path_factory):
    """Return a folder of games that the tree policy has played, mostly on 7x7."""
    folder = tmp_path_factory.mktemp("games")
    for seed in range(150):
        *_, game = play_random_fights(Game(7 if seed % 10 else 5), 3, seed)
        while len(game.moves) < 30 and (moves := sensible_moves(game)):
            game.play(moves[0])
        (folder / f"{seed}.sgf").write_bytes(write_game(game, {"RE": "B+R" if seed % 2 else "W+1.5"}))
    return folder


@pytest.fixture(scope="session")
def corpus(records, tmp_path_factory):
    return load_corpus([records], tmp_path_factory.mktemp("cache"), shard_games=50)
