"""The policy, from challenges as OGS words them to the refusals that it is sent."""

from dataclasses import replace
from typing import get_args

import pytest

from gobot.daemon.admission.challenges import judge_load, judge_terms
from gobot.daemon.admission.quotas import DAY, Reservation
from gobot.go.rules import RULE_SETS
from gobot.servers.events import DeclineReason
from gobot.servers.ogs.lobby.terms import read_challenge, write_refusal
from gobot.servers.ogs.wire.payloads import ChallengeData, parse
from gobot.settings.policy import ChallengeSettings, GameLimits, RuleSet

USER = {"id": 77, "username": "Ann Lee", "ranking": 24.3}  # 6 kyu
WANTED = Reservation("site", "bot", "9", "77", "live", began=10 * DAY)
RANGES = {
    "speeds": "live, rapid, correspondence",
    "clock_ranges": [
        {"speeds": "live", "clocks": "fischer", "overtime": "10 to 60", "max_time": "1m to 1h"},
        {"speeds": "live", "clocks": "byoyomi", "periods": "1 to 5"},
        {"speeds": "correspondence", "overtime": "1d to 14d"},
    ],
}
STRICT = {"allow": "5", "rank": "1d", "ranked": False, "max_handicap": 0, "rules": "aga", "clocks": "simple"}


def clock(system, speed="live", **fields):
    return {"time_control": {"system": system, "speed": speed, **fields}}


def challenge(lag=0.0, **terms):
    usual = {"challenge_id": 1, "game_id": 9, "user": USER, "width": 19, "height": 19, "ranked": True}
    usual |= clock("byoyomi", main_time=600, period_time=30, periods=5) | {"rules": "japanese", "komi": None}
    return read_challenge(parse(ChallengeData, usual | terms), lag)


def code(asked, refusal):
    body = write_refusal(asked, refusal)
    assert body["message"] == refusal.message
    return body.get("rejection_details", {}).get("rejection_code")


@pytest.mark.parametrize(
    ("settings", "terms"),
    [
        ({}, {"handicap": -1}),
        (RANGES, {}),
        (RANGES, clock("fischer", "rapid", initial_time=60, time_increment=5, max_time=7200)),
        (RANGES, clock("simple", "correspondence", per_move=86400)),
        ({"rank_if_ranked": "1d to 9d"}, {"ranked": False}),
        ({"max_unranked_handicap": 0}, {"handicap": -1}),
        (
            STRICT | {"trusted": "77"},
            {"handicap": 9, "width": 7, "height": 7} | clock("none", "correspondence"),
        ),
        ({"max_handicap": 4}, {"handicap": -1}),
        ({"max_ranked_handicap": 0}, {"handicap": 4, "ranked": False}),
        ({"komi": "6.5"}, {}),
        ({"komi": "6.5"}, {"komi": 6.5}),
        ({"rank": "6k to 6k"}, {}),
        ({"rank": "1p to 9p"}, {"user": USER | {"ranking": 37, "professional": True}}),
        ({"rank": "9d"}, {"user": USER | {"ranking": 41.5}}),
        ({"allow": "ann lee, bob"}, {}),
        ({"allow": ["77"], "block": ["ann"]}, {}),
        ({"rules": "nz"}, {"rules": "nz"}),
        ({"main_time": "10m", "overtime": "30s", "periods": "5"}, {}),
        ({"overtime": "10s"}, clock("canadian", main_time=0, period_time=250, stones_per_period=25)),
        ({"speeds": "correspondence", "overtime": "5s"}, clock("simple", "correspondence", per_move=86400)),
        ({"speeds": "correspondence"}, clock("none", "correspondence")),
        ({}, clock("fischer", "blitz", initial_time=30, time_increment=5, max_time=300)),
        ({}, clock("simple", per_move=30, pause_on_weekends=True)),  # the flag means nothing in a live game
        ({}, clock("absolute", total_time=60) | {"width": 9, "height": 9}),
    ],
)
def test_accepted(settings, terms):
    assert judge_terms(challenge(**terms), ChallengeSettings(**settings)) is None


@pytest.mark.parametrize(
    ("settings", "terms", "words", "expected"),
    [
        ({}, {"height": 13}, "square", "board_size_not_square"),
        ({"trusted": "77"}, {"width": 25, "height": 25}, "18x18 or 19x19", "board_size_not_allowed"),
        ({"trusted": "77", "block": "77"}, {}, "not to play you", "blacklisted"),
        ({"rank_if_ranked": "1d to 9d"}, {}, "ranked games with", "player_rank_out_of_range"),
        (
            {"max_unranked_handicap": 0},
            {"handicap": -1, "ranked": False},
            "automatic",
            "handicap_not_allowed",
        ),
        (RANGES, clock("simple", per_move=30), "only: fischer, byoyomi.", "time_control_system_not_allowed"),
        (
            RANGES,
            clock("fischer", initial_time=60, time_increment=10, max_time=7200),
            "60 to 3600",
            "max_time_out_of_range",
        ),
        (
            RANGES,
            clock("simple", "correspondence", per_move=7200),
            "86400 to 1209600",
            "per_move_time_out_of_range",
        ),
        ({}, {"width": 25, "height": 25}, "9x9, 13x13 or 19x19", "board_size_not_allowed"),
        ({}, clock("none", "correspondence"), "blitz, rapid, live", "correspondence_not_allowed"),
        ({}, clock("simple", "<b>", per_move=30), "blitz, rapid, live", None),
        ({}, {"rengo": True}, "rengo", None),
        ({}, {"rules": "ancient"}, "chinese", None),
        ({"rules": "chinese"}, {}, "only: chinese.", None),
        ({"ranked": False}, {}, "not play ranked", "ranked_not_allowed"),
        ({"unranked": False}, {"ranked": False}, "not play unranked", "unranked_not_allowed"),
        ({}, {"handicap": 36, "width": 9, "height": 9}, "at most 27", None),
        ({"max_handicap": 0}, {"handicap": 2}, "at most 0", "handicap_not_allowed"),
        ({"max_handicap": 9, "max_ranked_handicap": 3}, {"handicap": 4}, "at most 3", None),
        ({"max_handicap": 0}, {"handicap": -1}, "automatic", "handicap_not_allowed"),
        ({"automatic_handicap": False}, {"handicap": -1}, "automatic", None),
        ({}, {"komi": -150}, "-99 to 99", "komi_out_of_range"),
        ({"komi": "5.5 to 7.5"}, {"komi": 0}, "5.5 to 7.5", "komi_out_of_range"),
        ({"rank": "3d to 5k"}, {"min_ranking": 28}, "5k to 3d", "player_rank_out_of_range"),
        ({"rank": "30k to 9d"}, {"user": {"id": 77}}, "30k to 9d", "player_rank_out_of_range"),
        ({"block": "ANN LEE", "allow": "77"}, {}, "not to play you", "blacklisted"),
        ({"allow": "5"}, {"user": USER | {"username": "5"}}, "invited", None),
        ({"clocks": "fischer"}, {}, "only: fischer", "time_control_system_not_allowed"),
        ({"main_time": "1m to 5m"}, {}, "60 to 300 seconds", "main_time_out_of_range"),
        ({"overtime": "5 to 20"}, {}, "5 to 20 seconds", "period_time_out_of_range"),
        ({"overtime": "5 to 20"}, clock("simple", per_move=60), "5 to 20", "per_move_time_out_of_range"),
        (
            {"overtime": "5 to 20"},
            clock("fischer", initial_time=60),
            "5 to 20",
            "time_increment_out_of_range",
        ),
        ({"periods": "1 to 3"}, {}, "1 to 3 periods", "periods_out_of_range"),
        ({}, clock("absolute", total_time=60), "too fast", None),
        ({}, clock("byoyomi", main_time=60, period_time=30, periods=0), "too fast", None),
        ({}, clock("fischer", initial_time=0.1, time_increment=10), "too fast", None),
        ({}, clock("simple", per_move=1) | {"lag": 0.8}, "1.3 seconds", None),
        ({"min_time_per_move": "40s"}, {}, "40.0 seconds", None),
    ],
)
def test_each_refusal_tells_the_challenger_why(settings, terms, words, expected):
    asked = challenge(**terms)
    refusal = judge_terms(asked, ChallengeSettings(**settings))
    assert words in refusal.message
    assert code(asked, refusal) == expected


def test_a_server_that_names_no_clock_is_judged_on_the_rest():
    assert judge_terms(replace(challenge(), clock=None), ChallengeSettings(clocks="fischer")) is None


def test_the_settings_offer_every_rule_set():
    assert set(get_args(RuleSet)) == set(RULE_SETS)


@pytest.mark.parametrize(
    ("limit", "counted", "not_counted", "expected"),
    [
        ("max_games", {"player": "5", "speed": "blitz"}, {"running": False}, "too_many_live_games"),
        ("max_games", {"player": "5", "speed": "correspondence"}, {"running": False}, "too_many_live_games"),
        (
            "max_realtime_games",
            {"player": "5", "speed": ""},
            {"speed": "correspondence"},
            "too_many_live_games",
        ),
        ("max_live_games", {"player": "5"}, {"speed": "blitz"}, "too_many_live_games"),
        ("max_games_per_player", {"account": "other"}, {"site": "other"}, "too_many_games_for_player"),
        ("daily_games_per_player", {"running": False, "began": 9.01 * DAY}, {"began": 8.99 * DAY}, None),
    ],
)
def test_what_each_limit_counts(limit, counted, not_counted, expected):
    limits, one = GameLimits(**{limit: 2}), replace(WANTED, **counted)
    assert judge_load(WANTED, limits, [one, replace(WANTED, **not_counted)]) is None
    refusal = judge_load(WANTED, limits, [one, one])
    assert "at most 2 games" in refusal.message
    assert code(challenge(), refusal) == expected
    assert expected or refusal.reason is DeclineReason.DAILY_QUOTA


@pytest.mark.parametrize(
    ("settings", "slow", "live"),
    [
        ({}, 4, 4),
        ({"max_correspondence_games": 500}, 500, 4),
        ({"max_realtime_games": 2}, 4, 2),
        ({"max_games": 6, "max_correspondence_games": 5}, 5, 1),
        ({"max_games": 9}, 9, 0),
    ],
)
def test_correspondence_counts_against_live_play_only_under_a_max_games_that_is_set(settings, slow, live):
    policy, reserved = ChallengeSettings(**settings), []
    for speed in ("correspondence", "live"):
        while not judge_load(
            wanted := replace(WANTED, speed=speed, player=str(len(reserved))), policy, reserved
        ):
            reserved.append(wanted)
    assert [reservation.speed for reservation in reserved] == ["correspondence"] * slow + ["live"] * live
    assert policy.tightened_by(GameLimits(max_games=1000)).most_at("correspondence") == slow


def test_by_default_a_player_may_have_one_live_game_beside_one_by_correspondence():
    slow = replace(WANTED, speed="correspondence")
    assert judge_load(WANTED, ChallengeSettings(), [slow]) is None
    for wanted, policy, reserved in (
        (slow, {}, slow),
        (WANTED, {}, WANTED),
        (WANTED, {"max_games_per_player": 1}, slow),
    ):
        assert (
            judge_load(wanted, ChallengeSettings(**policy), [reserved]).reason
            is DeclineReason.TOO_MANY_WITH_PLAYER
        )
