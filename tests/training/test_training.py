"""Both stages at a tiny size, on games that the playouts make."""

import io
import json
import tarfile
import zipfile

import pytest
import torch
from typer.testing import CliRunner

from gobot.cli.train import app
from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.sgf import write_game
from gobot.network.files import load_network
from gobot.rollout.instinct import sensible_moves
from gobot.rollout.tables import Policies
from gobot.training import policy
from gobot.training.records import load_corpus
from tests.games import scuffle


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("games")
    for seed in range(150):
        *_, game = scuffle(Game(7 if seed % 10 else 5), 3, seed)
        while len(game.moves) < 30 and (moves := sensible_moves(game)):
            game.play(moves[0])
        (folder / f"{seed}.sgf").write_bytes(write_game(game, {"RE": "B+R" if seed % 2 else "W+1.5"}))
    return folder


def train(*words):
    result = CliRunner().invoke(app, [*map(str, words), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


def test_games_are_found_in_folders_and_archives_and_broken_ones_named(folder, tmp_path, caplog):
    records = {f"{n}.sgf": (folder / f"{n}.sgf").read_bytes() for n in range(3)} | {
        "bad.sgf": b"(;SZ[9];B[aa];W[aa])"
    }
    with (
        zipfile.ZipFile(tmp_path / "a.zip", "w") as zipped,
        tarfile.open(tmp_path / "b.tar.xz", "w:xz") as tar,
    ):
        for name, content in records.items():
            zipped.writestr(name, content)
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    corpus = load_corpus([tmp_path, folder / "5.sgf"])
    assert (len(corpus.training) + len(corpus.validation), corpus.skipped) == (7, 2)
    assert "a.zip:bad.sgf': move 2 is on an occupied point" in caplog.text
    with pytest.raises(InputError, match=r"cannot read .*absent"):
        load_corpus([tmp_path / "absent"])


def test_patterns_learn_to_predict_moves(folder, tmp_path):
    report = train("patterns", folder, "--output", tmp_path / "patterns")
    assert min(report["rollout_accuracy"], report["tree_accuracy"]) > 0.3  # chance is about 0.03
    assert len(Policies.load(tmp_path / "patterns").responses) > 0


def test_a_network_learns_to_predict_moves(folder, tmp_path):
    size = ("--blocks", 1, "--channels", 16, "--steps", 120, "--batch", 32)
    report = train("policy", folder, "--output", tmp_path / "net", *size)
    assert report["validation"][0]["moves_predicted"] > 0.12
    load_network(tmp_path / "net")


def test_a_killed_run_resumes_to_the_same_network(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(policy, "CHECKPOINT_STEPS", 2)
    corpus, taken = load_corpus([folder]), []

    def run(name, seed=0, dies_at=None):
        def track(steps, description):
            for step in steps if description == "Training" else [0]:
                if step == dies_at:
                    raise KeyboardInterrupt
                taken.append(step)
                yield step

        taken.clear()
        policy.train_policy(
            corpus, policy.Recipe(3, 8, 6, 4, seed, 4), tmp_path / name, torch.device("cpu"), track
        )
        return load_network(tmp_path / name).state_dict()

    with pytest.raises(KeyboardInterrupt):
        run("killed", dies_at=5)
    with pytest.raises(InputError, match="belongs to another run"):
        run("killed", seed=1)
    resumed = run("killed")
    assert taken[:2] == [4, 5]
    torch.testing.assert_close(resumed, run("whole"))
