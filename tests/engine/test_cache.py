from concurrent.futures import ThreadPoolExecutor

import numpy as np

from gobot.engine.cache import CacheEntry, find_answer, key_of, store_answer
from gobot.features.ladders import new_ladders
from gobot.features.planes import encode
from gobot.go.game import Game
from gobot.go.rules import AGA, JAPANESE
from gobot.jit import kernel
from gobot.search.simulation import Answer, EvalRequest
from tests.games import played


def key(game, in_any_order=False):
    request = EvalRequest()
    request.board_size = game.size
    encode(game.position, new_ladders(), request.inputs)
    return key_of(request, in_any_order)


def test_the_key_covers_all_that_the_network_sees():
    terms = [Game(9), Game(9, komi=6.5), Game(9, AGA), Game(9, JAPANESE, 7.5), Game(10)]
    orders = [played(Game(9), moves) for moves in ("C3 G7 C7 G3", "C7 G7 C3 G3")]
    assert len({key(game) for game in terms + orders}) == 7
    assert key(Game(9)) == key(Game(9))


def test_a_search_shares_an_answer_among_transpositions_but_not_across_a_pass_or_a_ko():
    def keys(*lines):
        return {key(played(Game(9), moves), in_any_order=True) for moves in lines}

    assert len(keys("C3 G7 C7 G3", "C7 G7 C3 G3", "C7 G3 C3 G7")) == 1
    assert len(keys("C3 G7 C7 pass", "C3 pass C7 G7", "C3 G7 G3 C7", "C3 G7 C7 G3")) == 4
    assert len(keys("A2 B2 B1 C1 J9 A1", "A2 B2 J9 C1 B1 A1")) == 1
    assert len(keys("A2 B2 B1 C1 J9 A1 J8 H8", "A2 B2 B1 C1 J9 H8 J8 A1")) == 2
    assert keys("") != {key(Game(9))}  # An exact request never gets another move order's answer.


@kernel
def write_and_read(cache, own_key, written, read):
    hits = torn = 0
    for _ in range(100_000):
        store_answer(cache, own_key, written)
        for wanted in (1, 2):
            if find_answer(cache, wanted, read):
                hits += 1
                torn += read.value != wanted or read.policy[100] != wanted or read.ownership[360] != wanted
    return hits, torn


def test_two_writers_of_one_entry_never_give_a_reader_a_mixture():
    cache = np.zeros(CacheEntry.dtype.itemsize, np.uint8)

    def run(number):
        answer = Answer()
        answer.value = answer.policy[:] = answer.ownership[:] = number
        return write_and_read(cache, number, answer, Answer())

    assert not find_answer(cache, 0, Answer())
    with ThreadPoolExecutor(2) as threads:
        hits, torn = np.sum(list(threads.map(run, (1, 2))), axis=0)
    assert hits > 0 and torn == 0
