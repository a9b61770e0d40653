"""`hold_rank` against a simulated crowd, whose results follow OGS's ratings."""

import math
import random
from collections import Counter
from itertools import pairwise

import pytest

from gobot.records.stats.rank_offset import GAMES_PER_OPPONENT, MAX_GAMES, MAX_STEP, next_offset
from gobot.settings.ranks import MAX_RANK_OFFSET, work_at
from gobot.settings.values import write_rank
from tests.records.samples import stored_game


def rating(rank):
    return 525 * math.exp((rank + 0.5) / 23.15)


def newest_by_opponent(games):
    seen = Counter()
    return [
        game
        for game in reversed(games)
        if seen.update([game.opponent_id]) or seen[game.opponent_id] <= GAMES_PER_OPPONENT
    ][:MAX_GAMES]


def simulate(seed, level, error, games=150, *, at_once=1, thrown=0.0, slope=1.0):
    """Return the offsets of a bot that starts `error` ranks too strong, and gains `slope` for each added.

    Its sixty opponents are within four ranks of its level, with their own ranks wrong by one or so. Some
    come far more often than others. The share `thrown` of all games is lost on purpose by one 3 dan.
    """
    rng, played, offsets = random.Random(seed), [], [0.0]
    crowd = [(str(number), rank := level + rng.randint(-4, 4), rng.gauss(rank, 1)) for number in range(60)]
    keenness = [rng.expovariate(1) for _ in crowd]
    while len(played) < games:
        began = stored_game(len(played) + 1).began
        for name, rank, true_rank in rng.choices(crowd, keenness, k=at_once):
            lead = rating(level + error + slope * offsets[-1]) - rating(true_rank)
            wins = rng.random() < 1 / (1 + 10 ** (-lead / 400))
            if rng.random() < thrown:
                name, rank, wins = "thrower", 32, True
            terms = {"opponent_id": name, "opponent_rank": write_rank(rank), "rank_offset": offsets[-1]}
            played.append(stored_game(len(played) + 1, "win" if wins else "loss", began=began, **terms))
        offsets.append(next_offset(level, newest_by_opponent(played)))
    return offsets


@pytest.mark.parametrize("error", [-5, 5])
def test_from_five_ranks_out_it_comes_within_one_in_150_games(error):
    """So few games fix a rank only to about half a rank either way, so about one run in ten misses."""
    misses = [abs(error + simulate(seed, 25, error, at_once=5)[-1]) for seed in range(10)]
    assert sum(miss <= 1 for miss in misses) >= 8
    assert max(misses) < 2


def test_it_moves_slowly_and_is_bounded():
    offsets = simulate(0, 15, 30, games=80)
    assert max(abs(before - after) for before, after in pairwise(offsets)) == pytest.approx(MAX_STEP)
    assert offsets[-1] == min(offsets) == -MAX_RANK_OFFSET


@pytest.mark.parametrize(("level", "result", "end"), [(5, "win", -5), (32, "loss", 5)])
def test_it_stops_where_the_work_stops_changing(level, result, end):
    """An offset beyond that would be recorded but not played, and would mislead every later estimate."""
    name = write_rank(level)
    games = [stored_game(number, result, opponent_rank=name, rank_offset=end) for number in range(1, 41)]
    assert next_offset(level, games) == end
    assert work_at(name, 0.9 * end) != work_at(name, end) == work_at(name, 1.1 * end)


def test_a_game_without_an_offset_does_not_take_it_back_to_zero():
    wins = [stored_game(number, rank_offset=-4.0) for number in range(1, 21)]
    assert next_offset(15, [*wins, stored_game(21, "void")]) == -4 - MAX_STEP


def test_one_player_who_throws_games_does_not_move_it():
    assert set(simulate(0, 15, 0, games=40, thrown=1.0)) == {0}
    honest = [stored_game(number, ("win", "loss")[number % 2], rank_offset=0.0) for number in range(1, 41)]
    thrown = [
        stored_game(number, opponent_id="x", opponent_rank="3d", rank_offset=0.0) for number in range(41, 500)
    ]
    assert abs(next_offset(15, newest_by_opponent(honest + thrown))) <= MAX_STEP
    offsets = simulate(1, 25, 0, games=300, at_once=10, thrown=0.5)
    assert abs(offsets[-1]) < 1
