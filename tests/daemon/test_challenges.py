from dataclasses import replace

import pytest

from gobot.daemon.challenges import judge
from gobot.servers.events import Challenge, Objection, Person
from gobot.servers.ogs.translate import write_refusal
from gobot.settings.model import ChallengeSettings

CHALLENGER = Person("77", "challenger")
USUAL = Challenge("1", "1", CHALLENGER, 9, 9, "live", "japanese", handicap=None, komi=None)
OTHERS = [Person(str(number), "other") for number in range(4)]


def test_a_usual_challenge_is_accepted_while_there_is_room():
    assert judge(USUAL, ChallengeSettings(), OTHERS[:3], healthy=True) is None


@pytest.mark.parametrize(
    ("terms", "opponents", "code"),
    [
        ({"height": 13}, [], "board_size_not_square"),
        ({"width": 25, "height": 25}, [], "board_size_not_allowed"),
        ({"speed": "correspondence"}, [], "correspondence_not_allowed"),
        ({"handicap": 36}, [], "handicap_not_allowed"),
        ({"komi": -150}, [], "komi_out_of_range"),
        ({"rengo": True}, [], None),
        ({"rules": "ancient"}, [], None),
        ({}, [CHALLENGER], "too_many_games_for_player"),
        ({}, OTHERS, "too_many_live_games"),
    ],
)
def test_each_refusal_tells_the_challenger_why(terms, opponents, code):
    challenge = replace(USUAL, **terms)
    body = write_refusal(challenge, judge(challenge, ChallengeSettings(), opponents, healthy=True))
    assert body["message"].startswith("I ")
    assert body.get("rejection_details", {}).get("rejection_code") == code


def test_nothing_is_accepted_while_the_engine_is_unwell():
    assert judge(USUAL, ChallengeSettings(), [], healthy=False).objection is Objection.UNAVAILABLE
