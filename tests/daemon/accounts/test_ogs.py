"""The whole daemon as OGS's players meet it: in the bot picker, and in the results."""

import asyncio

import pytest

from gobot.daemon.accounts.annulments import AnnulmentSchedule
from gobot.daemon.services import DaemonTimeouts
from gobot.go.clock import Simple
from gobot.go.points import Color
from gobot.go.result import Ending, Forfeit, Result
from gobot.practice.offers import Offer
from gobot.practice.picker import fit_clock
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
async def test_the_default_challenge_is_accepted_exactly_when_the_picker_offers_it(harness, policy, offered):
    harness.write(challenges=policy)
    async with harness.daemon():
        accepted = not isinstance(await harness.challenge(**DEFAULT), Exception)
        assert harness.server.bot_config["allow_ranked_handicap"] == accepted == offered


@pytest.mark.parametrize("rules", ["chinese", "japanese"])
async def test_an_automatic_handicap_is_played_up_to_the_limit_and_cancelled_beyond_it(harness, rules):
    harness.write(challenges={"max_ranked_handicap": 4})
    async with harness.daemon():
        within = await harness.challenge(10, handicap=4, rules=rules, **DEFAULT)
        if rules == "chinese":
            harness.opponents[1].play("C3", "G7", "C7", "G3")
        await until(lambda: Color.WHITE in dict(within.referee.game.moves))
        await harness.challenge(11, handicap=5, rules=rules, **DEFAULT)
        beyond = await harness.hosts[1]
        assert (beyond.result.ending, beyond.game.moves) == (Ending.CANCELLED, [])
        assert "handicap of 0 to 4" in harness.server.rooms[2].chat[0]["line"]["body"]


async def test_a_trusted_player_passes_the_limits_and_keeps_a_large_automatic_handicap(harness):
    harness.write(challenges={"max_games": 1, "max_handicap": 2, "trusted": "Friend", "hidden": True})
    async with harness.daemon():
        await until(lambda: harness.server.bot_config.get("hidden"))
        await harness.challenge(10)
        assert "at most one game" in str(await harness.challenge(11))
        room = await harness.challenge(12, "friend", handicap=5, rules="japanese", **DEFAULT)
        await until(lambda: room.referee.game.moves)


async def test_a_clock_outside_its_speeds_ranges_is_declined_and_the_pickers_is_accepted(harness):
    harness.write(challenges={"clock_ranges": [{"speeds": "blitz", "overtime": "5s to 9s"}]})
    async with harness.daemon():
        refusal = await harness.challenge(clock=Simple(3))
        assert refusal.details["rejection_code"] == "per_move_time_out_of_range"
        picked = fit_clock(Offer(clock=Simple(3)), harness.server.bot_config)
        assert (await harness.challenge(clock=picked.clock)).referee.offer.clock == Simple(5)


async def test_a_draining_bot_leaves_the_picker(harness):
    async with harness.daemon():
        await harness.challenge()
        assert not harness.server.bot_config["hidden"]
        await harness.ctl("drain")
        await until(lambda: harness.server.bot_config["hidden"])


@pytest.mark.parametrize("when", ["running", "stopped", "stopped, with the notification gone"])
async def test_an_abandoned_game_is_no_win(harness, when, caplog):
    caplog.set_level("INFO")

    def abandon():
        room.finish(Result.by_forfeit(Color.WHITE, Forfeit.ABANDONMENT))
        return asyncio.gather(*harness.hosts)

    async with harness.daemon():
        room = await harness.challenge()
        await until(lambda: room.referee.game.moves)
        if when == "running":
            harness.server.faults.notice_delay = 0.05
            await abandon()
            await until(lambda: not harness.registry.live_games())
    if when != "running":
        await abandon()
        if when == "stopped":
            harness.server.faults.rest_statuses += [403]  # a private game
        else:
            harness.server.notifications.clear()
        async with harness.daemon():
            await until(lambda: harness.stored() and not harness.registry.live_games())
    stored = harness.stored()["1"]
    assert (stored.result, stored.annulled) == ("void", True)
    (line,) = (line for line in caplog.records if line.msg == "game finished")
    assert (line.result, str(line.score)) == ("void", "Void")
    counted = next(iter(harness.services.metrics.games_finished.collect())).samples
    assert {
        sample.labels["result"] for sample in counted if sample.name.endswith("_total") and sample.value
    } == {"void"}


async def test_a_moderators_later_annulment_reaches_the_record_and_its_file(harness):
    ages = tuple(tenths / 10 for tenths in range(1, 600, 5))  # One will come after the annulment.
    harness.timeouts = DaemonTimeouts(annulments=AnnulmentSchedule(ages, interval=0.05, pace=0))

    def wins_in_the_metrics():
        samples = (sample for family in harness.services.ranks.collect() for sample in family.samples)
        return sum(sample.value for sample in samples if sample.name == "gobot_recent_games_by_rank")

    async with harness.daemon():
        for player in (10, 11):
            room = await harness.challenge(player, ranked=True)
            room.finish(Result(Ending.RESIGNATION, Color.BLACK))
        await until(lambda: wins_in_the_metrics() == 2)
        room.referee.annulled_by_moderator = True
        await until(lambda: wins_in_the_metrics() == 1)
        kept, annulled = harness.stored()["1"], harness.stored()["2"]
        assert [(game.result, game.score) for game in (kept, annulled)] == [("win", "B+R"), ("void", "Void")]
        await until(lambda: "RE[Void]" in (harness.state_dir / annulled.file).read_text())
