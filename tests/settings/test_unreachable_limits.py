from pathlib import Path

import pytest

from gobot.settings.load import load_settings
from gobot.settings.model import Settings
from gobot.settings.unreachable_limits import unreachable_limits

SLOW = {"speeds": "live, correspondence"}
OGS = {"kind": "ogs", "api_key": "key"}


@pytest.mark.parametrize(
    ("own", "shared", "limit", "cause"),
    [
        (
            SLOW | {"max_games": 4, "max_correspondence_games": 500},
            {},
            "max_correspondence_games",
            "max_games is 4",
        ),
        ({"max_correspondence_games": 500}, {}, "max_correspondence_games", "speeds has no such speed"),
        ({"max_live_games": 5}, {}, "max_live_games", "max_realtime_games is 4"),
        ({"max_games_per_player": 5}, {}, "max_games_per_player", "max_realtime_games is 4"),
        ({"max_games": 9}, {"max_games": 8}, "max_games", "all_accounts.max_games is 8"),
        (
            SLOW | {"max_games": 6, "max_live_games": 2, "max_correspondence_games": 3},
            {},
            "max_games",
            "max_live_games is 2 and challenges.max_correspondence_games is 3",
        ),
        (
            {"daily_games_per_player": 3},
            {"daily_games_per_player": 2},
            "daily_games_per_player",
            "player is 2",
        ),
        ({"max_handicap": 2, "max_ranked_handicap": 4}, {}, "max_ranked_handicap", "max_handicap is 2"),
        ({}, {"max_games": 5}, "all_accounts.max_games", "own settings allow 4"),
        ({}, {"max_games_per_player": 2}, "all_accounts.max_games_per_player", "own settings allow 1"),
        ({}, {"max_games": 2, "max_live_games": 3}, "all_accounts.max_live_games", "max_games is 2"),
    ],
)
def test_the_limit_and_its_cause_are_named(own, shared, limit, cause):
    (found,) = unreachable_limits(Settings(servers=[OGS | {"challenges": own}], all_accounts=shared))
    assert found.removeprefix("challenges.").startswith(f"{limit} is ") and found.endswith(cause)
    assert ("account ogs" in found) == found.startswith("challenges.")


@pytest.mark.parametrize(
    "settings",
    [
        {"challenges": SLOW | {"max_correspondence_games": 500}},
        {"challenges": SLOW, "all_accounts": {"max_games": 8, "max_games_per_player": 2}},
        {"servers": [OGS, OGS | {"api_key": "other"}], "all_accounts": {"max_games": 8}},
        {"servers": [OGS, {"kind": "kgs"}], "all_accounts": {"max_games": 6}},
        {"all_accounts": {"max_games": 1}},
    ],
)
def test_limits_that_can_be_reached_pass(settings):
    assert unreachable_limits(Settings(**settings)) == []


@pytest.mark.parametrize("name", ["gobot", "ogs", "two-accounts", "five-ranks", "three-servers"])
def test_the_examples_pass(name, monkeypatch):
    path = Path(__file__).parents[2] / f"config/{name}.yaml"
    for part in path.read_text().split("${")[1:]:
        monkeypatch.setenv(variable := part.partition("}")[0], variable)
    assert unreachable_limits(load_settings(path)) == []
