"""Logging in, staying connected, notifications and challenges."""

import asyncio

import pytest

from gobot.go.points import RESIGN
from gobot.practice import wire
from gobot.practice.faults import Fault
from gobot.practice.rest import DeclinedError
from gobot.practice.server import PracticeServer
from gobot.servers.events import Challenge, Finished, Joined, Objection, Refusal, Turn
from gobot.servers.ogs.client import OgsClient
from gobot.servers.ogs.lobby.terms import write_config
from gobot.servers.ogs.wire.frames import MAX_FRAME_BYTES
from gobot.servers.ogs.wire.payloads import User
from gobot.servers.ogs.wire.rest import ATTEMPTS
from gobot.settings.model import Settings
from gobot.settings.policy import ChallengeSettings, GameLimits
from tests.servers.harness import CHALLENGER, LONG_GAME, PATIENT, TIMEOUT, running, stage, until


async def test_a_key_that_has_worked_is_tried_again():
    async with stage() as scene:
        scene.faults.refuse_logins = 2
        scene.server.drop_links()
        await until(lambda: len(scene.heard("bot/config")) == 2)
        assert len(scene.heard("authenticate")) == 4


async def test_an_address_that_is_no_websocket_is_retried(caplog):
    async with PracticeServer() as server:
        account = server.account.model_copy(update={"url": server.account.url + "/elsewhere"})
        async with running(OgsClient(account, Settings(), PATIENT).run(print)):
            await until(lambda: caplog.messages.count("not connected") >= 3)
    assert {record.levelname for record in caplog.records} == {"WARNING"}


async def test_a_silent_link_is_replaced(caplog):
    async with stage(ping=0.05, silence=0.15) as scene:
        logins = len(scene.heard("authenticate"))
        scene.faults.events += [("pong", Fault.LOSE)] * 6
        await until(lambda: len(scene.heard("authenticate")) > logins)
        assert "stopped answering pings" in str([vars(record).get("cause") for record in caplog.records])


async def test_an_oversized_frame_costs_the_link_but_not_the_game():
    async with stage() as scene:
        await scene.start()
        await scene.next(Turn)
        scene.server.publish("active-bots", "x" * MAX_FRAME_BYTES)
        await scene.next(Turn)
        assert len(scene.heard("authenticate")) == 2


async def test_config_and_status_are_sent_and_never_hold_the_key():
    async with stage() as scene:
        config = scene.server.bot_config
        assert (config["_config_version"], config["allowed_board_sizes"]) == (2, [9, 13, 19])
        assert config["allowed_live_settings"]["concurrent_games"] == 4
        assert config["allowed_correspondence_settings"] is None
        assert scene.server.account.api_key.get_secret_value() not in str(config)
        await scene.start(speed="rapid")
        scene.client.play(await scene.next(Turn), RESIGN)
        await scene.next(Finished)
        await scene.settle()
        assert [status["ongoing_rapid_count"] for status in scene.heard("bot/status")] == [0, 1, 0]


async def test_a_declined_challenger_is_told_why():
    async with stage() as scene:
        await scene.client.decline(await scene.challenge(), Refusal(Objection.BOARD_SIZE, "Too small."))
        with pytest.raises(DeclinedError, match="Too small"):
            await scene.hosts[0]


async def test_accepting_outlasts_a_busy_server():
    async with stage() as scene:
        scene.faults.rest_statuses += [429, 502, 200]  # each with a web page
        await scene.start()
        assert scene.told_of(Joined)[0].opponent.name == CHALLENGER.username
        await scene.next(Turn)


async def test_a_game_starts_though_the_answer_to_our_acceptance_is_lost():
    async with stage() as scene:
        scene.faults.lose_rest_replies = 1
        await scene.start()
        await scene.next(Turn)
        assert (len(scene.told_of(Joined)), scene.faults.lose_rest_replies) == (1, 0)


async def test_a_challenge_that_an_outage_left_unanswered_is_answered_at_the_next_login():
    async with stage() as scene:
        scene.faults.rest_statuses += [502] * ATTEMPTS
        await scene.client.decline(await scene.challenge(), Refusal(Objection.SPEED, "No."))
        scene.server.drop_links()
        assert (await scene.next(Challenge)).id == "1"


async def test_an_outage_is_waited_out_with_growing_delays(caplog):
    async with stage(longest_retry=0.16) as scene:
        scene.faults.handshake_statuses += [502, 429, 200, 503]
        scene.server.drop_links()
        await until(lambda: len(scene.heard("bot/config")) == 2)
    lines = [record for record in caplog.records if record.msg == "not connected"]
    assert [line.cause.split()[2] for line in lines[1:]] == ["502", "429", "200", "503"]
    assert lines[-1].retry_in > lines[0].retry_in


async def test_retry_after_is_obeyed_up_to_a_limit(caplog):
    async with stage(relogin=100) as scene:
        scene.faults.handshake_statuses, scene.faults.retry_after = [429], 10**9
        scene.server.drop_links()
        await until(lambda: caplog.messages.count("not connected") == 2)
    assert 100 <= caplog.records[-1].retry_in <= 125


def test_the_policy_is_advertised():
    policy = {"clocks": "byoyomi, absolute", "overtime": "10 to 60", "rank": "20k to 2d", "ranked": False}
    settings = ChallengeSettings(**policy, max_handicap=0, max_blitz_games=1, speeds="blitz, correspondence")
    config = write_config(User(id=1), settings.and_also(GameLimits(max_games=3)))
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
    async with stage() as scene:
        scene.server.notify(wire.challenge(99, LONG_GAME, CHALLENGER))
        await scene.client.accept(await scene.next(Challenge))
        await until(lambda: not scene.server.notifications)
        assert not scene.told_of(Joined)


async def test_a_challenge_that_comes_again_is_answered_once():
    async with stage() as scene:
        await scene.challenge()
        scene.server.drop_links()
        await until(lambda: len(scene.heard("bot/config")) == 2)
        assert (await scene.challenge()).id == "2"


async def test_an_unreadable_challenge_is_declined(monkeypatch):
    monkeypatch.setattr(wire, "time_control", lambda offer: {"system": "hourglass"})
    async with stage() as scene:
        with pytest.raises(DeclinedError, match="cannot read"):
            await asyncio.wait_for(scene.server.host(LONG_GAME, CHALLENGER, scene.opponent), TIMEOUT)


async def test_notifications_are_deleted_but_a_delete_is_not():
    async with stage() as scene:
        scene.server.publish("notification", {"id": "gone", "type": "delete"})
        scene.server.notify({"id": "news", "type": "timecop"})
        await until(lambda: not scene.server.notifications)
        assert scene.heard("notification/delete") == [{"notification_id": "news"}]


async def test_a_new_client_finds_the_game_under_way():
    async with stage() as scene:
        await scene.start()
        await scene.play("E5")
        scene.opponent.play("C3")
        await scene.next(Turn, moves=2)
        told = []
        async with running(OgsClient(scene.server.account, Settings(), PATIENT).run(told.append)):
            await until(lambda: any(isinstance(event, Turn) for event in told))
        assert isinstance(told[0], Joined)
        assert (
            next(event for event in told if isinstance(event, Turn)).game.moves
            == scene.room.referee.game.moves
        )
