"""Seeded random games, in which the compiled board must agree with a naive one after every move."""

import random
from collections import Counter

import pytest

from gobot.go.board import both_liberties, hash_after, liberties_after, only_liberty
from gobot.go.game import Game, Illegal
from gobot.go.points import PASS, Color
from gobot.go.rules import AGA, CHINESE, JAPANESE, NEW_ZEALAND, TROMP_TAYLOR
from gobot.go.scoring import score
from gobot.rollout.quick_moves import sensible_moves
from tests.games import play_random_fights
from tests.go.naive import NaiveGame


def both_games(size, rules, moves, seed):
    game, naive = Game(size, rules, 0), NaiveGame(size, rules)
    for _ in play_random_fights(game, moves, seed, passes=0.08):
        color, move = game.moves[-1]
        naive.play(move, color)
        yield game, naive


@pytest.mark.parametrize(("size", "moves"), [(5, 200), (6, 150), (9, 200), (13, 250), (19, 500)])
def test_stones_liberties_and_ages_match(size, moves):
    for game, naive in both_games(size, TROMP_TAYLOR, moves, seed=size):
        board = game.position.board
        assert game.stones() == naive.stones
        for chain in game.chains():
            stone = min(chain)
            free = sorted(naive.liberties(naive.stones, stone))
            assert chain == naive.chain(naive.stones, stone)
            assert (game.liberties(stone), game.chain_size(stone)) == (len(free), len(chain))
            assert board.born[board.chain[stone]] == min(naive.placed_at[point] for point in chain)
            if len(free) <= 2:
                assert free == (
                    [only_liberty(board, stone)] if len(free) == 1 else [*both_liberties(board, stone)]
                )
    assert score(game).margin == naive.area_margin()


@pytest.mark.parametrize(
    "rules", [CHINESE, JAPANESE, AGA, NEW_ZEALAND, TROMP_TAYLOR], ids=lambda rules: rules.name
)
def test_legality_matches(rules):
    seen = Counter()
    for seed in range(3):
        for game, naive in both_games(5, rules, 250, seed):
            for point in naive.points:
                reason = naive.why_illegal(point, game.to_play)
                assert game.why_illegal(point) is reason, game
                seen[reason] += 1
    assert seen[Illegal.KO] and seen[Illegal.SUICIDE]
    if rules is TROMP_TAYLOR:
        assert seen[Illegal.SUPERKO]


def test_looking_ahead_matches_playing():
    for game, naive in both_games(7, NEW_ZEALAND, 150, seed=1):
        board, color = game.position.board, game.to_play
        for point in game.legal_points():
            after, stones = game.copy(), naive.after(point, color)
            after.play(point)
            assert hash_after(board, point, int(color)) == after.position.board.hash
            free = len(naive.liberties(stones, point)) if point in stones else 0
            assert liberties_after(board, point, int(color), 4) == min(free, 4)


@pytest.mark.parametrize("rules", [CHINESE, TROMP_TAYLOR], ids=lambda rules: rules.name)
def test_pass_alive_stones_survive_any_attack(rules):
    proofs = 0
    for seed in range(12):
        game, rng = Game(6, rules), random.Random(seed)
        while len(game.moves) < 100 and not game.pass_alive():
            game.play(rng.choice(sensible_moves(game) or [PASS]))
        for color in Color:
            safe = {
                point
                for point, owner in game.pass_alive().items()
                if owner is color is game.stones().get(point)
            }
            proofs += bool(safe)
            attacked = game.copy()
            for _ in range(60):
                attacked.set_to_play(color.opponent)
                attacked.play(rng.choice(attacked.legal_points() or [PASS]))
                assert safe <= attacked.stones().keys(), game
    assert proofs >= 8
