"""The whole daemon as OGS's players meet it: in the bot picker, and in the results."""

import pytest

from gobot.go.points import Color
from tests.servers.harness import until

DEFAULT = {"ranked": True, "automatic_handicap": True, "bot_color": Color.WHITE}  # in Play > Computer


@pytest.mark.parametrize(
    ("policy", "offered"),
    [
        ({}, True),
        ({"max_ranked_handicap": 4}, True),
        ({"max_handicap": 1}, True),
        ({"max_ranked_handicap": 0}, False),
        ({"automatic_handicap": False}, False),
    ],
)
async def test_the_default_challenge_is_accepted_exactly_when_the_picker_offers_it(scene, policy, offered):
    scene.write(challenges=policy)
    async with scene.daemon():
        accepted = not isinstance(await scene.challenge(**DEFAULT), Exception)
        assert scene.server.bot_config["allow_ranked_handicap"] == accepted == offered


@pytest.mark.parametrize("rules", ["chinese", "japanese"])
async def test_an_automatic_handicap_is_played_up_to_the_limit_and_cancelled_beyond_it(scene, rules):
    scene.write(challenges={"max_ranked_handicap": 4})
    async with scene.daemon():
        within = await scene.challenge(10, handicap=4, rules=rules, **DEFAULT)
        if rules == "chinese":
            scene.opponents[1].play("C3", "G7", "C7", "G3")
        await until(lambda: Color.WHITE in dict(within.referee.game.moves))
        await scene.challenge(11, handicap=5, rules=rules, **DEFAULT)
        beyond = await scene.hosts[1]
        assert (beyond.outcome, beyond.game.moves) == ("Cancellation", [])
        assert "handicap of 0 to 4" in scene.server.rooms[2].chat[0]["line"]["body"]


async def test_a_draining_bot_leaves_the_picker(scene):
    async with scene.daemon():
        await scene.challenge()
        assert not scene.server.bot_config["hidden"]
        await scene.ctl("drain")
        await until(lambda: scene.server.bot_config["hidden"])
