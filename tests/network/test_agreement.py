"""Our planes and forward pass against KataGo's own, on the same network files."""

import subprocess
from contextlib import contextmanager

import numpy as np
import pytest
import torch

from gobot.features.ladders import new_ladders
from gobot.features.planes import Inputs, encode
from gobot.go.game import Game
from gobot.go.handicap import fixed_handicap
from gobot.go.points import PASS, index_of, to_gtp
from gobot.go.rules import AGA, CHINESE, JAPANESE, NEW_ZEALAND, TROMP_TAYLOR
from gobot.network.backend import open_backend
from gobot.network.formats.files import load_network
from tests.games import scuffle
from tests.network.katago_files import random_network

MODELS = "etc/conda/test-files/katago/0/cpp/tests/models"
RULES = {
    CHINESE: "chinese-ogs",
    JAPANESE: "japanese",
    AGA: "aga",
    NEW_ZEALAND: "new-zealand",
    TROMP_TAYLOR: "tromp-taylor",
}
LADDERS = new_ladders()  # one for all games and sizes, as in a worker
CONFIG = """
logAllGTPCommunication = false
logSearchInfo = false
rules = tromp-taylor
numSearchThreads = 1
numEigenThreadsPerModel = 1
nnCacheSizePowerOfTwo = 10
rootPolicyOptimism = 0
assumeMultipleStartingBlackMovesAreHandicap = false
"""


@contextmanager
def katago(prefix, model, folder):
    (folder / "katago.cfg").write_text(CONFIG)
    command = [prefix / "bin/katago", "gtp", "-model", model, "-config", "katago.cfg"]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, cwd=folder, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True
    ) as peer:

        def ask(line):
            print(line, file=peer.stdin, flush=True)
            reply = ""
            while (more := peer.stdout.readline()).strip():
                reply += more
            assert reply.startswith("="), (line, reply)
            return reply[1:].split()

        try:
            yield ask
        finally:
            peer.kill()


def compare(ask, backend, game, symmetry):
    words, area = ask(f"kata-raw-nn {symmetry}"), game.size**2

    def theirs(key, count=1):
        return np.array(words[words.index(key) + 1 :][:count], float)

    inputs = Inputs()
    encode(game.position, LADDERS, inputs)
    ours = backend.start(game.size, inputs.planes[None], inputs.globals[None], np.array([symmetry]))()
    policy = np.append(theirs("policy", area), theirs("policyPass"))
    legal = [index_of(move, game.size) for move in [*game.legal_points(), PASS]]
    context = f"{game.rules.name}, {game.to_play.name} to play after {len(game.moves)} moves\n{game}"
    assert np.flatnonzero(~np.isnan(policy)).tolist() == legal, context
    odds, white = np.exp(ours.policy[0, legal] - ours.policy[0, legal].max()), -game.to_play.sign
    assert odds / odds.sum() == pytest.approx(policy[legal], abs=1e-4), context
    assert white * ours.value == pytest.approx(theirs("whiteWin") - theirs("whiteLoss"), abs=1e-4), context
    assert white * ours.lead == pytest.approx(theirs("whiteLead"), abs=0.002), context
    assert white * ours.ownership[0] == pytest.approx(theirs("whiteOwnership", area), abs=1e-4), context


def follow(ask, backend, game, moves, every, seed, passes=0.02):
    for line in (
        f"boardsize {game.size}",
        "clear_board",
        f"kata-set-rules {RULES[game.rules]}",
        f"komi {game.komi}",
    ):
        ask(line)
    if game.handicap:
        ask(f"fixed_handicap {game.handicap}")
    compare(ask, backend, game, 0)
    for number, _ in enumerate(scuffle(game, moves, seed, passes)):
        color, move = game.moves[-1]
        ask(f"play {color.letter} {to_gtp(move, game.size)}")
        if number % every == 0:
            compare(ask, backend, game, number // every % 8)


def test_a_public_network_gives_the_same_answers_under_every_rule_set(katago_prefix, tmp_path):
    model = katago_prefix / MODELS / "g170-b6c96-s175395328-d26788732.bin.gz"
    backend = open_backend(load_network(model), torch.device("cpu"))
    with katago(katago_prefix, model, tmp_path) as ask:
        for seed, rules in enumerate(RULES):
            follow(ask, backend, Game(5, rules, 40 - 21.5 * seed), 70, 1, seed, passes=0.15)
            follow(ask, backend, Game(9, rules, 0.5, handicap=3, black=fixed_handicap(9, 3)), 140, 5, seed)
        follow(ask, backend, Game(19, CHINESE), 300, 20, 7)


@pytest.mark.parametrize("version", range(8, 17))
def test_every_file_version_gives_the_same_answers(katago_prefix, tmp_path, version):
    binary = version % 2 == 0
    model = tmp_path / ("net.bin" if binary else "net.txt")
    model.write_bytes(random_network(version, binary=binary))
    backend = open_backend(load_network(model), torch.device("cpu"))
    with katago(katago_prefix, model, tmp_path) as ask:
        follow(ask, backend, Game(7, JAPANESE), 30, 10, version)
