import math
import random

import pytest

from gobot.records.stats.performance import black_advantage, performance_of, rank_in_words
from gobot.records.stats.summary import WinLossTally, summarise
from tests.records.samples import stored_game


def series(wins, losses, first=1, **values):
    results = ["win"] * wins + ["loss"] * losses
    return [stored_game(number, result, **values) for number, result in enumerate(results, first)]


@pytest.mark.parametrize(
    ("size", "rules", "komi", "handicap", "ranks"),
    [
        (19, "japanese", 6, 0, 0),
        (19, "chinese", 7, 0, 0),
        (19, "japanese", 0, 1, 0.5),
        (19, "japanese", 0, 4, 3.5),
        (19, "chinese", 0, 4, 3.5),
        (13, "japanese", 0, 2, 4.5),
        (9, "japanese", 2, 0, 2),
    ],
)
def test_handicap_and_komi_are_worth_what_the_server_gives_for_them(size, rules, komi, handicap, ranks):
    assert black_advantage(size, rules, komi, handicap) == pytest.approx(ranks)


def test_the_performance_is_the_rank_whose_rating_gives_the_score():
    rating = 525 * math.exp(15.5 / 23.15) + 400 * math.log10(3)
    performance = performance_of(series(75, 25))
    assert performance.rank == pytest.approx(23.15 * math.log(rating / 525) - 0.5, abs=0.05)
    assert performance.low < performance.rank < performance.high < performance.low + 4


@pytest.mark.parametrize(("color", "rank"), [("white", 18.5), ("black", 11.5)])
def test_an_even_score_at_a_handicap_shifts_the_rank_by_it(color, rank):
    assert performance_of(series(5, 5, color=color, handicap=4, komi=0.0)).rank == pytest.approx(
        rank, abs=0.05
    )


def test_the_interval_holds_the_true_rank_nineteen_times_in_twenty():
    rng, held = random.Random(1), 0
    for _ in range(200):
        wins = sum(rng.random() < 0.5 for _ in range(40))
        performance = performance_of(series(wins, 40 - wins))
        held += performance.low <= 15 <= performance.high
    assert 182 <= held <= 198


def test_a_one_sided_score_gives_only_a_bound():
    """Ten wins are within the interval from a winning chance of 82.5%, which is 270 points above a 15k."""
    assert str(performance_of(series(10, 0))) == "at least 9.6k"
    assert str(performance_of(series(0, 10))).startswith("at most 2")


def test_many_games_against_one_person_say_less_than_as_many_against_a_crowd():
    crowd, one = performance_of(series(50, 50)), performance_of(series(50, 50, opponent_id="1"))
    assert (one.opponents, one.high - one.low > 3 * (crowd.high - crowd.low)) == (1, True)


@pytest.mark.parametrize(
    "values",
    [{"result": "void"}, {"moves": 6}, {"opponent_rank": None}, {"opponent_rank": "?"}, {"reason": "time"}],
)
def test_some_games_say_nothing_of_strength(values):
    assert performance_of([stored_game(1, **{"result": "loss"} | values)]) is None


@pytest.mark.parametrize(("rank", "words"), [(17.64, "12.4k"), (29.3, "1k"), (29.8, "1.0d"), (32.5, "3.5d")])
def test_a_rank_is_written_with_a_decimal(rank, words):
    assert rank_in_words(rank) == words


def test_games_are_summed_by_account_level_and_board():
    club, practice = summarise(
        [
            stored_game(9, practice=True, account="a"),
            stored_game(1, our_rating=1000.0, opponent_rank="2d"),
            stored_game(2, "void", annulled=True, our_rating=1.0),
            stored_game(3, "loss", reason="time", opponent_rank="9k", color="white", handicap=3),
            stored_game(4, "loss", reason="score", our_count=0.5, opponent_rank=None, handicap=2),
            stored_game(5, "loss", degraded=1, opponent_rank="9k"),
            stored_game(6, "draw", our_rating=990.0, opponent_rank="10k", rank_offset=0.4),
            stored_game(7, "loss", size=9),
        ]
    )
    assert (club.results, practice.account, practice.results) == (
        WinLossTally(1, 4, 1),
        "a",
        WinLossTally(1, 0, 0),
    )
    assert club.ratings == [("2026-01-01T00:00:00Z", 1000), ("2026-01-01T00:05:00Z", 990)]
    large, small = club.levels
    assert list(large.by_opponent_rank) == ["10k", "9k", "2d", "unknown"]
    assert large.by_opponent_rank["9k"] == WinLossTally(0, 2, 0)
    assert large.by_handicap == {
        -2: WinLossTally(0, 1, 0),
        0: WinLossTally(1, 1, 1),
        3: WinLossTally(0, 1, 0),
    }
    assert large.loss_causes == {"time": 1, "miscount": 1, "degraded": 1}
    assert (large.performance.games, large.rank_offset, small.loss_causes) == (3, 0.4, {"resignation": 1})
    assert large.history[-1] == ("2026-01-01T00:06:00Z", large.performance)
