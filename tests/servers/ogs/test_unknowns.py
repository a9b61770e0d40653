"""Where nobody knows what the real server does, the client copes with each possibility."""

import asyncio
from dataclasses import replace
from itertools import permutations

import pytest
from pydantic import SecretStr

from gobot.go.clock import Fischer
from gobot.go.points import RESIGN, Color
from gobot.go.result import Ending
from gobot.practice import wire
from gobot.practice.faults import Fault, Rejection
from gobot.practice.rest import DeclinedError
from gobot.practice.server import PracticeServer
from gobot.servers.events import (
    Challenge,
    DeclineReason,
    Finished,
    Joined,
    LoginError,
    Ready,
    Refusal,
    Turn,
    Waiting,
)
from gobot.servers.ogs.client import OgsClient
from gobot.settings.model import Settings
from tests.servers.harness import (
    CHALLENGER,
    LONG_GAME,
    LONG_TIMEOUTS,
    SOON,
    TIMEOUT,
    open_harness,
    point,
    reach_stone_removal,
    running,
    until,
)

LOGIN_REJECTIONS = [
    Rejection.EMPTY_REPLY,
    Rejection.ERROR_REPLY,
    Rejection.ERROR_EVENT,
    Rejection.HANG_UP,
    Rejection.SILENCE,
]


@pytest.mark.parametrize(
    "rejection", [rejection for rejection in Rejection if rejection is not Rejection.FORFEIT]
)
async def test_a_refused_move_leads_to_a_new_turn(rejection):
    async with open_harness(answer=SOON) as harness:
        harness.faults.forbidden, harness.faults.move_rejection = {point("E5")}, rejection
        await harness.start()
        await harness.keep_playing("E5", till=lambda: harness.heard("game/move"))
        await harness.keep_playing("F5", till=lambda: harness.room.referee.game.moves)
        assert harness.room.referee.game.moves == [(Color.BLACK, point("F5"))]


async def test_a_refused_move_that_forfeits_the_game_is_recorded():
    async with open_harness() as harness:
        harness.faults.forbidden, harness.faults.move_rejection = {point("E5")}, Rejection.FORFEIT
        await harness.start()
        await harness.play("E5")
        assert str((await harness.next(Finished)).record.result) == "W+F"


@pytest.mark.parametrize("rejection", LOGIN_REJECTIONS)
async def test_a_key_that_never_worked_stops_the_client(rejection):
    async with PracticeServer() as server:
        server.faults.login_rejection = rejection
        account = server.account.model_copy(update={"api_key": SecretStr("mistyped")})
        client = OgsClient(account, Settings(), replace(LONG_TIMEOUTS, request=SOON, longest_retry=0.01))
        with pytest.raises(LoginError, match="refuses the api_key of account practice") as refusal:
            await asyncio.wait_for(client.run(print), TIMEOUT)
    assert "mistyped" not in str(refusal.value)
    assert {command.name for command in server.heard} == {"net/ping", "authenticate"}


@pytest.mark.parametrize("rejection", [Rejection.EMPTY_REPLY, Rejection.HANG_UP])
async def test_a_key_that_worked_before_a_restart_is_tried_again(rejection):
    async with PracticeServer() as server:
        server.faults.login_rejection, server.faults.refuse_logins = rejection, 6
        async with running(
            OgsClient(server.account, Settings(), LONG_TIMEOUTS, key_has_worked=True).run(print)
        ):
            await until(server.configured.is_set)


async def test_one_failed_login_is_not_held_against_a_new_key():
    async with PracticeServer() as server:
        server.faults.login_rejection, server.faults.refuse_logins = Rejection.ERROR_REPLY, 1
        async with running(OgsClient(server.account, Settings(), LONG_TIMEOUTS).run(print)):
            await until(server.configured.is_set)


@pytest.mark.parametrize("replies_first", [False, True])
async def test_games_under_way_are_told_before_stored_challenges(replies_first):
    async with open_harness() as harness:
        await harness.start()
        await harness.challenge()
        harness.faults.replies_first, events = replies_first, []
        async with running(OgsClient(harness.server.account, Settings(), LONG_TIMEOUTS).run(events.append)):
            await until(lambda: any(isinstance(event, Challenge) for event in events))
        order = [Joined, Ready, Challenge]
        assert [type(event) for event in events if type(event) in order] == order


@pytest.mark.parametrize("one_socket", [False, True])
async def test_a_move_made_through_another_socket_is_taken_as_ours(one_socket):
    async with open_harness(retry=SOON, longest_retry=SOON) as harness:
        await harness.start()
        await harness.next(Turn)
        harness.faults.one_socket = one_socket
        async with running(OgsClient(harness.server.account, Settings(), LONG_TIMEOUTS).run(print)):
            await until(lambda: len(harness.heard("bot/config")) >= 2)
            harness.room.handle_command("move", {"move": "ee"})
        await harness.next(Waiting, moves=1)


@pytest.mark.parametrize("order", list(permutations(["phase", "gamedata", "active_game"])), ids="-".join)
async def test_the_events_that_end_a_game_come_in_any_order_and_only_then_we_leave(order):
    async with open_harness() as harness:
        harness.faults.closing_events = order
        await harness.start(bot_color=Color.WHITE)
        await harness.next(Waiting)
        harness.opponent.play(RESIGN)
        assert str((await harness.next(Finished)).record.result) == "W+R"
        await harness.settle()
        assert (len(harness.heard("game/connect")), len(harness.heard("game/disconnect"))) == (1, 1)


async def test_a_refusal_is_sent_again_without_a_code_that_the_server_rejects():
    async with open_harness() as harness:
        harness.faults.knows_no_codes = True
        await harness.client.decline(await harness.challenge(), Refusal(DeclineReason.SPEED, "Too quick."))
        with pytest.raises(DeclinedError, match="Too quick"):
            await harness.hosts[0]


async def test_a_key_that_the_rest_calls_refuse_costs_only_the_challenge():
    async with open_harness() as harness:
        harness.faults.rest_statuses += [403, 401]
        await harness.start()
        await harness.start()
        assert [joined.game_id for joined in harness.events_of(Joined)] == ["2"]


async def test_automatic_handicap_and_komi_are_taken_from_gamedata():
    async with open_harness() as harness:
        challenge = await harness.challenge(
            rules="aga", handicap=4, automatic_handicap=True, bot_color=Color.WHITE
        )
        await harness.client.accept(challenge)
        game = (await harness.next(Turn)).game
        assert (challenge.handicap, challenge.komi) == (None, None)
        assert (len(game.stones()), game.komi, game.compensation) == (4, 0.5, 3)


@pytest.mark.parametrize("surprise", [{"rengo": True}, {"width": 25, "height": 25}])
async def test_a_game_that_turns_out_unplayable_is_cancelled(surprise):
    async with open_harness() as harness:
        harness.faults.changed_fields["gamedata"] = surprise
        await harness.start()
        assert (await harness.next(Finished)).record is None
        assert (await harness.hosts[0]).result.ending is Ending.CANCELLED


async def test_a_short_start_clock_is_the_first_moves_deadline():
    async with open_harness() as harness:
        await harness.start(clock=Fischer(6000, 10, 9000), start_clock=300)
        harness.opponent.play("C3")
        assert (await harness.play("E5")).clock.time_left <= 300
        assert (await harness.next(Turn, moves=2)).clock.time_left > 5000


async def test_a_game_that_the_opponent_never_starts_is_void():
    async with open_harness() as harness:
        await harness.start(start_clock=SOON, bot_color=Color.WHITE)
        assert (await harness.next(Finished)).record.result.ending is Ending.CANCELLED


async def test_a_third_pass_is_given_where_two_do_not_end_the_game():
    async with open_harness(overdue=SOON) as harness:
        await harness.start(rules="aga", passes_to_end=3)
        harness.opponent.play("pass")
        await harness.keep_playing("pass", till=lambda: harness.events_of(Finished))
        assert len(harness.room.referee.game.moves) == 3


@pytest.mark.parametrize("passes", [1, 2])
async def test_a_resumed_game_may_end_after_one_pass_or_two(passes):
    async with open_harness() as harness:
        await reach_stone_removal(harness)
        harness.room.referee.passes_to_end = passes
        harness.room.resume_play()
        harness.opponent.play("pass")
        await harness.play("pass", moves=4)
        await until(lambda: harness.room.referee.phase == "stone removal")
        await harness.settle()
        assert (len(harness.room.referee.game.moves), len(harness.events_of(Turn))) == (4 + passes, 3)


async def test_resumed_play_is_noticed_without_its_phase_event():
    async with open_harness() as harness:
        await reach_stone_removal(harness)
        await harness.settle()
        harness.faults.events.append(("phase", Fault.LOSE))
        harness.room.resume_play()
        harness.room.handle_command("move", {"move": "fe"})
        await harness.next(Waiting, moves=5)


async def test_events_and_fields_that_we_do_not_know_change_nothing():
    async with open_harness() as harness:
        await harness.start()
        await harness.next(Turn)
        for event in ("HUP", "user/jwt", "game/1/chat", "game/1/latency", "game/2/move", "ERROR"):
            harness.server.publish(event, {"body": "x" * 10_000})
        harness.server.notify(wire.challenge(9, LONG_GAME, CHALLENGER) | {"private": True, "fork": {}})
        await harness.next(Challenge)
        await harness.settle()
        assert (len(harness.heard("authenticate")), len(harness.heard("game/connect"))) == (1, 1)
