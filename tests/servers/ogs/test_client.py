"""Logging in, staying connected, notifications and challenges."""

import asyncio

import pytest

from gobot.go.points import RESIGN
from gobot.practice import wire
from gobot.practice.faults import Fault
from gobot.practice.rest import DeclinedError
from gobot.practice.server import PracticeServer
from gobot.servers.events import Challenge, DeclineReason, Finished, Joined, Refusal, Turn
from gobot.servers.ogs.client import OgsClient
from gobot.servers.ogs.lobby.terms import write_config
from gobot.servers.ogs.wire.frames import MAX_FRAME_BYTES
from gobot.servers.ogs.wire.payloads import User
from gobot.servers.ogs.wire.rest import ATTEMPTS
from gobot.settings.model import Settings
from gobot.settings.policy import ChallengeSettings, GameLimits
from tests.servers.harness import CHALLENGER, LONG_GAME, LONG_TIMEOUTS, TIMEOUT, open_harness, running, until


async def test_a_key_that_has_worked_is_tried_again():
    async with open_harness() as harness:
        harness.faults.refuse_logins = 2
        harness.server.drop_links()
        await until(lambda: len(harness.heard("bot/config")) == 2)
        assert len(harness.heard("authenticate")) == 4


async def test_an_address_that_is_no_websocket_is_retried(caplog):
    async with PracticeServer() as server:
        account = server.account.model_copy(update={"url": server.account.url + "/elsewhere"})
        async with running(OgsClient(account, Settings(), LONG_TIMEOUTS).run(print)):
            await until(lambda: caplog.messages.count("not connected") >= 3)
    assert {record.levelname for record in caplog.records} == {"WARNING"}


async def test_a_silent_link_is_replaced(caplog):
    async with open_harness(ping=0.05, silence=0.15) as harness:
        logins = len(harness.heard("authenticate"))
        harness.faults.events += [("pong", Fault.LOSE)] * 6
        await until(lambda: len(harness.heard("authenticate")) > logins)
        assert "stopped answering pings" in str([vars(record).get("cause") for record in caplog.records])


async def test_an_oversized_frame_costs_the_link_but_not_the_game():
    async with open_harness() as harness:
        await harness.start()
        await harness.next(Turn)
        harness.server.publish("active-bots", "x" * MAX_FRAME_BYTES)
        await harness.next(Turn)
        assert len(harness.heard("authenticate")) == 2


async def test_config_and_status_are_sent_and_never_hold_the_key():
    async with open_harness() as harness:
        config = harness.server.bot_config
        assert (config["_config_version"], config["allowed_board_sizes"]) == (2, [9, 13, 19])
        assert config["allowed_live_settings"]["concurrent_games"] == 4
        assert config["allowed_correspondence_settings"] is None
        assert harness.server.account.api_key.get_secret_value() not in str(config)
        await harness.start(speed="rapid")
        harness.client.play(await harness.next(Turn), RESIGN)
        await harness.next(Finished)
        await harness.settle()
        assert [status["ongoing_rapid_count"] for status in harness.heard("bot/status")] == [0, 1, 0]


async def test_a_declined_challenger_is_told_why():
    async with open_harness() as harness:
        await harness.client.decline(
            await harness.challenge(), Refusal(DeclineReason.BOARD_SIZE, "Too small.")
        )
        with pytest.raises(DeclinedError, match="Too small"):
            await harness.hosts[0]


async def test_accepting_outlasts_a_busy_server():
    async with open_harness() as harness:
        harness.faults.rest_statuses += [429, 502, 200]  # each with a web page
        await harness.start()
        assert harness.events_of(Joined)[0].opponent.name == CHALLENGER.username
        await harness.next(Turn)


async def test_a_game_starts_though_the_answer_to_our_acceptance_is_lost():
    async with open_harness() as harness:
        harness.faults.lose_rest_replies = 1
        await harness.start()
        await harness.next(Turn)
        assert (len(harness.events_of(Joined)), harness.faults.lose_rest_replies) == (1, 0)


async def test_a_challenge_that_an_outage_left_unanswered_is_answered_at_the_next_login():
    async with open_harness() as harness:
        harness.faults.rest_statuses += [502] * ATTEMPTS
        await harness.client.decline(await harness.challenge(), Refusal(DeclineReason.SPEED, "No."))
        harness.server.drop_links()
        assert (await harness.next(Challenge)).id == "1"


async def test_an_outage_is_waited_out_with_growing_delays(caplog):
    async with open_harness(longest_retry=0.16) as harness:
        harness.faults.handshake_statuses += [502, 429, 200, 503]
        harness.server.drop_links()
        await until(lambda: len(harness.heard("bot/config")) == 2)
    lines = [record for record in caplog.records if record.msg == "not connected"]
    assert [line.cause.split()[2] for line in lines[1:]] == ["502", "429", "200", "503"]
    assert lines[-1].retry_in > lines[0].retry_in


async def test_retry_after_is_obeyed_up_to_a_limit(caplog):
    async with open_harness(relogin=100) as harness:
        harness.faults.handshake_statuses, harness.faults.retry_after = [429], 10**9
        harness.server.drop_links()
        await until(lambda: caplog.messages.count("not connected") == 2)
    assert 100 <= caplog.records[-1].retry_in <= 125


def test_the_policy_is_advertised():
    policy = {"clocks": "byoyomi, absolute", "overtime": "10 to 60", "rank": "20k to 2d", "ranked": False}
    settings = ChallengeSettings(**policy, max_handicap=0, max_blitz_games=1, speeds="blitz, correspondence")
    config = write_config(User(id=1), settings.tightened_by(GameLimits(max_games=3)))
    blitz, slow = config["allowed_blitz_settings"], config["allowed_correspondence_settings"]
    assert (config["allowed_time_control_systems"], config["allowed_rank_range"]) == (
        ["byoyomi"],
        ["20k", "2d"],
    )
    assert (config["allow_ranked"], config["allow_unranked"], config["allow_unranked_handicap"]) == (0, 1, 0)
    assert (list(blitz), blitz["byoyomi"]["period_time_range"]) == (["concurrent_games", "byoyomi"], (10, 60))
    assert (blitz["concurrent_games"], slow["concurrent_games"]) == (1, 3)
    assert slow["byoyomi"]["period_time_range"][1] > 86400


async def test_a_vanished_challenge_is_forgotten_and_its_notification_deleted():
    async with open_harness() as harness:
        harness.server.notify(wire.challenge(99, LONG_GAME, CHALLENGER))
        await harness.client.accept(await harness.next(Challenge))
        await until(lambda: not harness.server.notifications)
        assert not harness.events_of(Joined)


async def test_a_challenge_that_comes_again_is_answered_once():
    async with open_harness() as harness:
        await harness.challenge()
        harness.server.drop_links()
        await until(lambda: len(harness.heard("bot/config")) == 2)
        assert (await harness.challenge()).id == "2"


async def test_an_unreadable_challenge_is_declined():
    async with open_harness() as harness:
        harness.faults.changed_fields["notification"] = {"time_control": {"system": "hourglass"}}
        with pytest.raises(DeclinedError, match="cannot read"):
            await asyncio.wait_for(harness.server.host(LONG_GAME, CHALLENGER, harness.opponent), TIMEOUT)


async def test_notifications_are_deleted_but_a_delete_is_not():
    async with open_harness() as harness:
        harness.server.publish("notification", {"id": "gone", "type": "delete"})
        harness.server.notify({"id": "news", "type": "timecop"})
        await until(lambda: not harness.server.notifications)
        assert harness.heard("notification/delete") == [{"notification_id": "news"}]


async def test_a_new_client_finds_the_game_under_way():
    async with open_harness() as harness:
        await harness.start()
        await harness.play("E5")
        harness.opponent.play("C3")
        await harness.next(Turn, moves=2)
        events = []
        async with running(OgsClient(harness.server.account, Settings(), LONG_TIMEOUTS).run(events.append)):
            await until(lambda: any(isinstance(event, Turn) for event in events))
        assert isinstance(events[0], Joined)
        assert (
            next(event for event in events if isinstance(event, Turn)).game.moves
            == harness.room.referee.game.moves
        )
