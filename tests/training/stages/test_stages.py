"""Every stage at a tiny size, through its command."""

import json
import shutil
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from gobot.cli.train.stage import UNFINISHED
from gobot.errors import InputError
from gobot.features.planes import KOMI, RECENT_PASS, SUPERKO_KIND, TERRITORY
from gobot.go.points import move_at
from gobot.go.rules import Ko
from gobot.matches.pool import JobPool
from gobot.network.formats.files import load_network
from gobot.paths import BUNDLED_NETWORK, RANKS_NETWORK, digest_of
from gobot.rollout.tables import Policies
from gobot.training.data import labelling
from gobot.training.data.examples import StoredExamples
from gobot.training.loop.distributed import Distributed
from gobot.training.loop.learning import forward
from gobot.training.loop.optimiser import Optimiser
from gobot.training.stages import gate, reinforce
from tests.network.katago_files import random_network
from tests.training.commands import ONE_CPU_WORKER, train, train_in_steps


def stored(folder, pattern):
    examples = StoredExamples(folder.rglob(pattern), 0)
    return examples.sample(0, len(examples))


def weights(path):
    return load_network(path).state_dict()


def test_patterns_learn_to_predict_moves_and_resume_to_the_same_weights(records, tmp_path):
    report = train("patterns", records, "--output", tmp_path / "whole")
    (accuracy,) = report["validation"]
    assert min(accuracy["rollout_accuracy"], accuracy["tree_accuracy"]) > 0.3  # chance is about 0.03
    assert train_in_steps("patterns", records, "--output", tmp_path / "stepped") == (report, 3)
    whole, stepped = (Policies.load(tmp_path / name) for name in ("whole", "stepped"))
    assert len(whole.responses) and np.array_equal(whole.tree_weights, stepped.tree_weights)


def test_a_model_is_replaced_only_by_its_own_unfinished_run_or_by_force(records, tmp_path):
    output = tmp_path / "patterns"
    command = ("patterns", records, "--games", 6, "--output", output)
    output.write_text("precious")
    train(*command, "--force", "--time-limit=0.001", status=UNFINISHED)
    checkpoint = (tmp_path / "patterns.checkpoint").read_bytes()
    train(*command, "--force")
    with pytest.raises(InputError, match="exists; --force"):
        train(*command)
    (tmp_path / "patterns.checkpoint").write_bytes(checkpoint)  # as if it had been killed before its report
    with pytest.raises(InputError, match="belongs to another run"):
        train(*command, "--seed", 1)
    train(*command)
    assert len(Policies.load(output).shapes)


def test_the_whole_pipeline(records, tmp_path):
    supervised, reinforced, valued = (tmp_path / name for name in ("supervised", "reinforced", "valued"))
    size = ("--blocks", 1, "--channels", 16, "--steps", 120, "--batch", 32, "--device", "cpu")
    report = train("policy", records, "--output", supervised, *size)
    assert report["validation"][0]["moves_predicted"] > 0.12
    assert train("measure", supervised, records)["validation"] == report["validation"]
    assert json.loads((tmp_path / "supervised.curve.json").read_text())["points"] == report["curve"]

    config = ["--size=5", "--iterations=3", "--games=16", "--snapshot-every=2", "--trial-games=4"]
    config += ONE_CPU_WORKER
    report = train("reinforce", supervised, "--output", reinforced, *config)
    assert train_in_steps("reinforce", supervised, "--output", tmp_path / "stepped", *config) == (report, 3)
    torch.testing.assert_close(weights(tmp_path / "stepped"), weights(reinforced))

    games = ("--size", 5, "--games", 96, "--steps", 100, "--batch", 32, "--rate", 0.02, *ONE_CPU_WORKER)
    sparse, whole = train("value", supervised, reinforced, "--output", valued, *games)["validation"]
    assert sparse["positions"] == whole["positions"] == 96
    assert whole["training_error"] < whole["validation_error"]  # a few games' results are learned by heart
    before, after = weights(supervised), weights(valued)
    assert {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])} == {"value"}
    single, control = (stored(tmp_path, f"{name}-*") for name in ("training", "control"))
    ends = [len(np.unique(x.ownership * np.sign(x.globals[:, [KOMI]]), axis=0)) for x in (single, control)]
    assert ends[0] > 2 * ends[1]
    # The margin is the area less komi, all from the mover's side.
    assert np.allclose(single.ownership.sum(1) + 20 * single.globals[:, KOMI], single.lead)
    assert not [*tmp_path.glob("*.checkpoint"), *tmp_path.glob("*.scratch")]


def test_the_policy_gradient_makes_the_moves_of_wins_likelier():
    network, world, shared_file = (
        load_network(BUNDLED_NETWORK),
        Distributed(torch.device("cpu")),
        JobPool().send(BUNDLED_NETWORK),
    )
    games = reinforce.play_game_batch(reinforce.GameBatch(shared_file, shared_file, "cpu", 7, 16, 1.0, [1]))

    def objective():
        logits = forward(network, games.planes, games.globals, world).policy.detach()
        log_probabilities = (
            logits.masked_fill(~torch.from_numpy(games.sensible), -torch.inf).log_softmax(1).numpy()
        )
        return log_probabilities[np.arange(len(games.moves)), games.moves] @ games.advantages

    optimiser = Optimiser(network, 1e-4, world)
    before = objective()
    reinforce.add_gradient(network, games, 16, world)
    optimiser.step(0.2)
    assert objective() > before


def test_self_play_covers_what_expert_records_lack():
    task = labelling.Labelling(JobPool().send(BUNDLED_NETWORK), "cpu", 7, 1200, [], True, [0])
    examples = labelling.label(task)
    assert len(examples.planes) == 1200
    assert np.allclose(examples.policy.sum(1), 1, atol=1e-4)
    assert examples.globals[:, RECENT_PASS].any() and set(examples.globals[:, TERRITORY]) == {0, 1}
    assert examples.globals[examples.globals[:, TERRITORY] == 1, SUPERKO_KIND].any()
    assert len(np.unique(np.abs(examples.globals[examples.globals[:, TERRITORY] == 0, KOMI]))) > 3
    assert not examples.policy[:, :-1][examples.planes & 0b110 > 0].any()  # never on a stone


def test_self_play_starts_at_a_records_end_within_it_and_away_from_it(corpus):
    (record,) = corpus.game_splits(held_out=False, seed=0)[7].sample(0, 1)
    task = labelling.Labelling(JobPool().send(BUNDLED_NETWORK), "cpu", 7, 1, [record], True, [0])
    rng, whole = np.random.default_rng(0), list(record.before(len(record.moves)).moves)
    starts = [list(labelling._opening(task, rng).moves) for _ in range(200)]
    ends = sum(moves == whole for moves in starts)
    within = sum(0 < len(moves) < len(whole) and moves == whole[: len(moves)] for moves in starts)
    assert (ends, within) == pytest.approx((55, 55), abs=20)


def test_an_experts_move_is_taught_under_every_mix_of_rules_and_only_without_a_detour(corpus):
    games = list(corpus.game_splits(held_out=False, seed=0)[7].sample(0, 60))
    task = labelling.Labelling(
        JobPool().send(BUNDLED_NETWORK), "cpu", 7, 60, games, False, [0], expert_share=1.0
    )
    examples = labelling.label(task)
    assert len(np.unique(examples.globals[:, [TERRITORY, SUPERKO_KIND]], axis=0)) == 2 * len(Ko)
    policy = examples.policy
    assert np.allclose(policy.sum(1), 1, atol=1e-4)
    taught = np.count_nonzero(policy, axis=1) == 1
    assert 15 < taught.sum() < 45
    for row in np.flatnonzero(taught):
        assert move_at(policy[row].argmax(), 7) in games[row].moves[:, 1]


def test_distillation_labels_and_learns_in_steps(records, tmp_path):
    (teacher := tmp_path / "teacher.bin").write_bytes(random_network(15))
    tiny = [
        "--blocks",
        "1",
        "--channels",
        "8",
        "--positions",
        "40",
        "--self-play",
        "24",
        "--steps",
        "110",
        "--batch",
        "4",
    ]
    files = "--teacher", teacher, "--output", tmp_path / "student"
    report, calls = train_in_steps("distill", records, *files, *tiny, *ONE_CPU_WORKER)
    assert calls > len(labelling.SELF_PLAY_PARTS) and report["curve"][-1]["step"] == 110
    assert report["curve"][-1]["training_policy_loss"] < report["curve"][0]["training_policy_loss"]
    assert [stored(tmp_path, f"training-self-play-{size}-*").size for size in (9, 13, 19)] == [9, 13, 19]
    with pytest.raises(InputError, match="KataGo network, which can teach"):
        train("policy", records, "--from", teacher, "--output", tmp_path / "copy")


@pytest.mark.parametrize(
    ("options", "rate"),
    [((), 0.006), (("--from", BUNDLED_NETWORK), 0.003), (("--from", BUNDLED_NETWORK, "--rate=0.01"), 0.01)],
)
def test_going_on_from_a_network_halves_the_default_rate(records, tmp_path, options, rate):
    tiny = [
        "--blocks=1",
        "--channels=8",
        "--steps=1",
        "--batch=2",
        "--validation-positions=1",
        "--device=cpu",
    ]
    train("policy", records, "--output", tmp_path / "net", *tiny, *options)
    assert json.loads((tmp_path / "net.curve.json").read_text())["recipe"]["rate"] == rate


def test_the_gate_copies_only_a_clear_winner_and_only_to_where_it_is_told(tmp_path):
    candidate, incumbent = (
        shutil.copy(RANKS_NETWORK, tmp_path / "new"),
        shutil.copy(BUNDLED_NETWORK, tmp_path / "old"),
    )
    match = "--size=5", "--move-time=0.02", "--set=engine.memory=64MiB", "--set=engine.workers=1"
    gate = partial(train, "gate", candidate, "--folder", tmp_path / "games", *match)
    bundled, winner = digest_of(BUNDLED_NETWORK), digest_of(RANKS_NETWORK)
    report = gate("--incumbent", incumbent, "--games=2", status=1)
    assert len(list(tmp_path.glob("games/*/*.sgf"))) == 2
    assert (report["promoted"], report["standings"][-1]["games"], digest_of(incumbent)) == (False, 2, bundled)

    (results,) = tmp_path.glob("games/*/results.json")
    played = json.loads(results.read_text())
    wins = [played["games"][0] | {"number": number, "winner": "a"} for number in range(1, 9)]
    results.write_text(json.dumps(played | {"games": wins}))
    (notes := tmp_path / "notes").write_text("mine")
    with pytest.raises(InputError, match="exists; --force"):
        gate("--games=8", "--output", notes)
    gate("--games=8", "--incumbent", incumbent, "--output", tmp_path / "best")
    assert (digest_of(tmp_path / "best"), digest_of(incumbent)) == (winner, bundled)
    gate("--games=8", "--incumbent", incumbent)
    assert digest_of(incumbent) == winner
    won = json.loads(results.read_text())
    won["terms"]["b"]["engine"]["network"] = "default"
    results.write_text(json.dumps(won))
    assert gate("--games=8")["promoted"] and digest_of(BUNDLED_NETWORK) == bundled


@pytest.mark.parametrize(
    ("small", "large", "verdict"), [(15, 15, True), (12, 12, False), (20, 9, False), (10, 20, True)]
)
def test_the_gate_wants_a_win_beyond_luck_and_no_board_lost(small, large, verdict):
    boards = [[SimpleNamespace(winner="ab"[game >= wins]) for game in range(20)] for wins in (small, large)]
    standings = [gate.standing("", games) for games in (*boards, boards[0] + boards[1])]
    assert gate.passes(standings[:2], standings[2]) is verdict
