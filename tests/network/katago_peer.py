"""Asking KataGo for a network's raw answers, and comparing ours with them."""

import subprocess
from contextlib import contextmanager

import numpy as np

from gobot.features.human import HUMAN_RANK
from gobot.features.ladders import new_ladders
from gobot.features.planes import Inputs, encode
from gobot.go.points import PASS, index_of, to_gtp
from gobot.go.rules import AGA, CHINESE, JAPANESE, NEW_ZEALAND, TROMP_TAYLOR
from gobot.network.backend import Errors
from tests.games import play_random_fights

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
def katago(program, model, folder, human=False):
    (folder / "katago.cfg").write_text(CONFIG + "humanSLProfile = rank_9d\n" * human)
    command = [program, "gtp", "-model", model, "-config", "katago.cfg", *["-human-model", model] * human]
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


def compare(ask, backend, game, symmetry, rank=0):
    """Assert that the answers agree, and return the errors in the policy, value, lead and ownership."""
    words, area = ask(f"kata-raw-{'human-' * bool(rank)}nn {symmetry}"), game.size**2

    def theirs(key, count=1):
        return np.array(words[words.index(key) + 1 :][:count], float)

    inputs = Inputs()
    encode(game.position, LADDERS, inputs)
    inputs.globals[HUMAN_RANK] = rank
    ours = backend.start(game.size, inputs.planes[None], inputs.globals[None], np.array([symmetry]))()
    policy = np.append(theirs("policy", area), theirs("policyPass"))
    legal = [index_of(move, game.size) for move in [*game.legal_points(), PASS]]
    context = f"{game.rules.name}, {game.to_play.name} to play after {len(game.moves)} moves\n{game}"
    assert np.flatnonzero(~np.isnan(policy)).tolist() == legal, context
    odds, white = np.exp(ours.policy[0, legal] - ours.policy[0, legal].max()), -game.to_play.sign
    differences = (
        odds / odds.sum() - policy[legal],
        white * ours.value - theirs("whiteWin") + theirs("whiteLoss"),
        np.zeros(1) if rank else white * ours.lead - theirs("whiteLead"),  # A human network's is not printed.
        white * ours.ownership[0] - theirs("whiteOwnership", area),
    )
    errors = Errors(*(np.abs(difference).max() for difference in differences))
    assert errors.within(Errors(1e-4, 1e-4, 0.002, 1e-4)), f"{errors}: {context}"
    return errors


def set_up(ask, game):
    for line in (
        f"boardsize {game.size}",
        "clear_board",
        f"kata-set-rules {RULES[game.rules]}",
        f"komi {game.komi}",
    ):
        ask(line)
    if game.handicap:
        ask(f"fixed_handicap {game.handicap}")


def tell_last_move(ask, game):
    color, move = game.moves[-1]
    ask(f"play {color.letter} {to_gtp(move, game.size)}")


def follow(ask, backend, game, moves, every, seed, passes=0.02, rank=0):
    """Compare the answers through a random game, and return the errors of each comparison."""
    set_up(ask, game)
    if rank:
        ask(f"kata-set-param humanSLProfile rank_{f'{10 - rank}d' if rank < 10 else f'{rank - 9}k'}")
    errors = [compare(ask, backend, game, 0, rank)]
    for number, _ in enumerate(play_random_fights(game, moves, seed, passes)):
        tell_last_move(ask, game)
        if number % every == 0:
            errors.append(compare(ask, backend, game, number // every % 8, rank))
    return errors
