"""Logging in, staying connected, notifications and challenges."""

import asyncio

import pytest
from pydantic import SecretStr

from gobot.go.points import RESIGN
from gobot.practice import wire
from gobot.practice.faults import Fault
from gobot.practice.server import DeclinedError, PracticeServer
from gobot.servers.events import Challenge, Finished, Joined, LoginError, Objection, Refusal, Turn
from gobot.servers.ogs.client import OgsClient
from gobot.servers.ogs.frames import MAX_FRAME_BYTES
from gobot.settings.model import ChallengeSettings
from tests.servers.harness import CHALLENGER, LONG_GAME, PATIENT, TIMEOUT, running, stage, until


async def test_a_key_that_never_worked_stops_the_client():
    async with PracticeServer() as server:
        account = server.account.model_copy(update={"api_key": SecretStr("mistyped")})
        with pytest.raises(LoginError, match="refuses the api_key of account practice") as refusal:
            await asyncio.wait_for(OgsClient(account, ChallengeSettings(), PATIENT).run(print), TIMEOUT)
    assert "mistyped" not in str(refusal.value)


async def test_a_key_that_has_worked_is_tried_again():
    async with stage() as scene:
        scene.faults.refuse_logins = 2
        scene.server.drop_links()
        await until(lambda: len(scene.heard("bot/config")) == 2)
        assert len(scene.heard("authenticate")) == 4


async def test_an_address_that_is_no_websocket_is_retried(caplog):
    async with PracticeServer() as server:
        account = server.account.model_copy(update={"url": server.account.url + "/elsewhere"})
        async with running(OgsClient(account, ChallengeSettings(), PATIENT).run(print)):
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
        scene.faults.rest_statuses += [429, 502]
        await scene.start()
        assert scene.told_of(Joined)[0].opponent.name == CHALLENGER.username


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
        async with running(OgsClient(scene.server.account, ChallengeSettings(), PATIENT).run(told.append)):
            await until(lambda: len(told) >= 2)
        assert isinstance(told[0], Joined)
        assert told[1].game.moves == scene.room.referee.game.moves
