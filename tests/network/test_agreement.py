"""Our planes and forward pass against KataGo's own, on the same network files."""

import json

import pytest

from gobot.go.game import Game
from gobot.go.handicap import fixed_handicap
from gobot.go.rules import CHINESE, JAPANESE
from gobot.network.backend import INT16_PRECISION, cpu_backend
from gobot.network.formats.files import load_network
from tests.network.katago_files import random_network
from tests.network.katago_peer import RULES, compare, follow, katago
from tests.network.recorded import ANSWERS, CASES, examine

MODELS = "etc/conda/test-files/katago/0/cpp/tests/models"


def test_a_public_network_gives_the_same_answers_under_every_rule_set(katago_prefix, tmp_path):
    model = katago_prefix / MODELS / "g170-b6c96-s175395328-d26788732.bin.gz"
    backend = cpu_backend(load_network(model), integers=False)
    with katago(katago_prefix / "bin/katago", model, tmp_path) as ask:
        for seed, rules in enumerate(RULES):
            follow(ask, backend, Game(5, rules, 40 - 21.5 * seed), 70, 1, seed, passes=0.15)
            follow(ask, backend, Game(9, rules, 0.5, handicap=3, black=fixed_handicap(9, 3)), 140, 5, seed)
        follow(ask, backend, Game(19, CHINESE), 300, 20, 7)


def test_integers_hardly_change_a_public_networks_answers(katago_prefix):
    network = load_network(katago_prefix / MODELS / "g170-b6c96-s175395328-d26788732.bin.gz")
    integers, floats = cpu_backend(network, integers=True), cpu_backend(network, integers=False)
    for size in (9, 19):
        assert integers.errors_against(floats, size, 48).within(INT16_PRECISION)


@pytest.mark.parametrize("version", range(8, 17))
def test_every_file_version_gives_the_same_answers(katago_prefix, tmp_path, version):
    binary = version % 2 == 0
    model = tmp_path / ("net.bin" if binary else "net.txt")
    model.write_bytes(random_network(version, binary=binary))
    backend = cpu_backend(load_network(model), integers=False)
    with katago(katago_prefix / "bin/katago", model, tmp_path) as ask:
        follow(ask, backend, Game(7, JAPANESE), 30, 10, version)


def replay(case):
    """Return an `ask` that gives KataGo 1.17.2's recorded answers, since no package has that version."""
    answers = iter(json.loads(ANSWERS.read_text())[case])
    return lambda line: next(answers).split() if line.startswith("kata-raw") else []


@pytest.mark.parametrize("case", CASES)
def test_version_17_gives_the_recorded_answers(tmp_path, case):
    (tmp_path / "net.bin").write_bytes(random_network(**CASES[case]))
    examine(replay(case), tmp_path / "net.bin", CASES[case])


def test_the_recorded_position_tells_the_two_pass_alive_rules_apart(tmp_path):
    (tmp_path / "net.bin").write_bytes(random_network(**CASES["pass-alive"] | {"pass_alive": False}))
    with pytest.raises(AssertionError, match="to play after 18 moves"):
        examine(replay("pass-alive"), tmp_path / "net.bin", CASES["pass-alive"])


def test_a_human_imitation_network_gives_the_same_answers_at_each_rank(katago_prefix, tmp_path):
    model = tmp_path / "net.bin"
    model.write_bytes(random_network(15, human=True))
    backend = cpu_backend(load_network(model), integers=False)
    with katago(katago_prefix / "bin/katago", model, tmp_path, human=True) as ask:
        for rank in (1, 9, 10, 29):
            follow(ask, backend, game := Game(9, JAPANESE), 4, 1, rank, rank=rank)
        with pytest.raises(AssertionError, match="to play after"):
            compare(ask, backend, game, 0, rank=28)  # KataGo is still at 29
