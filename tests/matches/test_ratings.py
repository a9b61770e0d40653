import random
from xml.etree import ElementTree

import pytest

from gobot.errors import InputError
from gobot.matches.plot import plot_ratings
from gobot.matches.ratings import PairScore, anchored, rate
from gobot.matches.sequential import SequentialTest
from gobot.settings.ranks import Rating


def chance(lead):
    return 1 / (1 + 10 ** (-lead / 400))


def test_two_players_are_rated_by_the_elo_formula():
    weak, strong = anchored(rate([PairScore("a", "b", 10_000, 7597)]), "b")
    assert (weak.name, weak.elo, strong.elo) == ("b", 0, 200)


def test_the_intervals_cover_the_truth_about_95_times_in_100():
    rng, truth, covered = random.Random(0), {"a": -300, "b": -50, "c": 100, "d": 250}, 0
    for _ in range(200):
        pair_scores = [
            PairScore(a, b, 60, sum(rng.random() < chance(truth[a] - truth[b]) for _ in range(60)))
            for a, b in ("ab", "bc", "cd", "ac")
        ]
        covered += sum(rating.low <= truth[rating.name] <= rating.high for rating in rate(pair_scores))
    assert 0.92 < covered / 800 < 0.98


def test_a_chain_of_clean_sweeps_has_finite_ratings_in_order():
    ratings = rate([PairScore(str(n + 1), str(n), 1000, 1000) for n in range(20)])
    assert [rating.name for rating in ratings] == [str(n) for n in range(21)]
    assert ratings[1].elo - ratings[0].elo == pytest.approx(1441, abs=2)  # 1000.25 points to 0.25


def test_players_who_never_met_cannot_be_rated():
    with pytest.raises(InputError, match="no chain of games"):
        rate([PairScore("a", "b", 2, 1), PairScore("c", "d", 2, 1)])


def test_the_plot_puts_the_strongest_at_the_top_right_and_names_stay_text():
    names = ["<script>&\x01", "b"]
    ratings = [
        Rating(name=name, elo=elo, low=elo - 30, high=elo + 30)
        for name, elo in zip(names, (0, 90), strict=True)
    ]
    picture = ElementTree.fromstring(plot_ratings(ratings))
    top, bottom = picture.findall("{*}circle")
    assert int(top.get("cx")) > int(bottom.get("cx")) and int(top.get("cy")) < int(bottom.get("cy"))
    assert [text.text for text in picture.findall("{*}text")][-2:] == ["b", "<script>&"]


@pytest.mark.parametrize(("lead", "right"), [(0, False), (100, True)])
def test_the_sequential_test_errs_about_once_in_twenty(lead, right):
    rng = random.Random(lead)
    decisions = [
        SequentialTest(0, 100).decide(rng.random() < chance(lead) for _ in range(2000)) for _ in range(1000)
    ]
    assert 930 < decisions.count(right) < 980
