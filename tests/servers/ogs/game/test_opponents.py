"""Chat, undos, pauses, disputes, and opponents who leave or stall."""

import pytest

from gobot.go.clock import Simple
from gobot.go.points import RESIGN, Color
from gobot.go.result import Ending, Result
from gobot.play.player import Decision
from gobot.practice import wire
from gobot.servers.events import Counting, Finished, Idle, SpeedKnown, Turn, Waiting
from gobot.servers.ogs.game.removal import MAX_CORRECTIONS
from tests.servers.harness import SOON, open_harness, point, reach_stone_removal, until


def said(harness):
    return [line["body"] for line in harness.heard("game/chat")]


async def after_two_moves(harness, **terms):
    await harness.start(**terms)
    await harness.play("E5")
    harness.opponent.play("C3")
    return await harness.next(Turn, moves=2)


async def test_one_greeting_and_one_farewell_however_often_we_rejoin():
    async with open_harness(conduct={"greeting": "Hi", "farewell": "Bye"}) as harness:
        await harness.start()
        await harness.next(Turn)
        await harness.settle()
        harness.server.drop_links()
        await harness.play("E5")
        harness.opponent.play(RESIGN)
        await harness.next(Finished)
        await harness.settle()
        assert said(harness) == ["Hi", "Bye"]


@pytest.mark.parametrize(
    ("conduct", "expected"),
    [
        ({}, {"en": "Hello, and have a good game.", "fr": "Bonjour, et bonne partie."}),
        ({"greeting": {"en": "Hi", "zh_cn": "你好"}}, {"en": "Hi", "zh-cn": "你好"}),
    ],
)
async def test_the_greeting_is_sent_in_each_of_its_languages(conduct, expected):
    async with open_harness(conduct=conduct) as harness:
        await harness.start()
        await until(lambda: harness.room.chat)
        assert harness.room.chat[0]["line"]["body"].items() >= (expected | {"type": "translated"}).items()


@pytest.mark.parametrize(
    ("result", "lead", "expected"),
    [
        (Result.by_count(-3.5), 3.14, ["The final score is W+3.5. My own last estimate was W+3.1."]),
        (Result.by_count(0), None, ["The final score is a draw."]),
        (Result(Ending.RESIGNATION, Color.WHITE), 30, []),
    ],
)
async def test_the_farewell_has_the_score_of_a_counted_game(result, lead, expected):
    async with open_harness(conduct={"greeting": "", "farewell": "Bye", "farewell_score": True}) as harness:
        await harness.start(bot_color=Color.WHITE)
        harness.opponent.play("C3")
        harness.client.comment(await harness.next(Turn), Decision(point("E5"), 0.6, lead))
        await harness.settle()
        harness.room.finish(result)
        await harness.next(Finished)
        assert [shown["line"]["body"] for shown in harness.room.chat] == ["Bye", *expected]


@pytest.mark.parametrize(
    ("analysis", "channels"), [("off", []), ("hidden", ["malkovich"]), ("open", ["main"])]
)
async def test_analysis_goes_to_the_chosen_chat(analysis, channels):
    async with open_harness(conduct={"greeting": "", "analysis": analysis}) as harness:
        await harness.start()
        line = tuple(map(point, ("E5", "pass", "C3")))
        harness.client.comment(await harness.next(Turn), Decision(line[0], 0.6123, 2.44, 800, variation=line))
        await harness.settle()
        assert [shown["channel"] for shown in harness.room.chat] == channels
        for body in said(harness):
            assert (body["name"], body["from"], body["moves"]) == (
                "E5: Black wins 61.2%, lead +2.4",
                0,
                "ee..cg",
            )
            assert body["marks"] == {"circle": "ee"}
            assert body["engine_analysis"] == {"win_rate": 61.2, "score": 2.4, "visits": 800}


@pytest.mark.parametrize(("undo", "ranked"), [("never", False), ("unranked", True)])
async def test_an_undo_is_refused_once_in_words_and_play_goes_on(undo, ranked):
    async with open_harness(conduct={"greeting": "", "undo": undo}) as harness:
        turn = await after_two_moves(harness, ranked=ranked)
        harness.room.ask_undo()
        harness.room.ask_undo()
        await harness.settle()
        harness.client.play(turn, point("G7"))
        await harness.next(Waiting, moves=3)
        assert said(harness) == ["Sorry, I grant no undos in this game."]


@pytest.mark.parametrize(("undo", "ranked"), [("unranked", False), ("always", True)])
async def test_undos_are_granted_up_to_the_limit_and_the_old_answer_is_dropped(undo, ranked):
    async with open_harness(conduct={"greeting": "", "undo": undo, "max_undos": 1}) as harness:
        stale = await after_two_moves(harness, ranked=ranked)
        harness.room.ask_undo()
        await harness.next(Idle)
        harness.client.play(stale, point("G7"))
        await harness.next(Waiting, moves=1)
        harness.opponent.play("D3")
        await harness.next(Turn, moves=2)
        harness.room.ask_undo()
        await harness.settle()
        assert (said(harness), len(harness.heard("game/move"))) == (["Sorry, I grant no more undos."], 1)


@pytest.mark.parametrize(("request_", "granted"), [(2, True), ("2", True), (1, False), ([], False)])
async def test_a_bare_undo_request_counts_unless_it_is_stale(request_, granted):
    async with open_harness(conduct={"undo": "always"}) as harness:
        await after_two_moves(harness)
        harness.server.publish("game/1/undo_requested", request_)
        await harness.settle()
        assert bool(harness.heard("game/undo/accept")) is granted


async def test_we_move_after_all_if_a_granted_undo_never_happens():
    async with open_harness(conduct={"undo": "always"}, answer=SOON) as harness:
        harness.faults.ignored_commands.append("game/undo/accept")
        await harness.start(bot_color=Color.WHITE)
        harness.opponent.play("C3")
        await harness.next(Turn)
        harness.room.ask_undo()
        await harness.next(Turn, moves=1)
        assert harness.heard("game/undo/accept")


async def test_an_undo_that_the_server_grants_by_itself_is_followed():
    async with open_harness() as harness:
        await after_two_moves(harness)
        harness.room.take_back(2)
        await harness.next(Turn, moves=0)


async def test_a_long_pause_is_ended_once_though_a_clock_event_omits_it():
    async with open_harness(conduct={"max_pause": SOON}) as harness:
        await harness.start()
        await harness.next(Turn)
        harness.room.set_paused(True)
        harness.server.publish("game/1/clock", wire.clock(harness.room.referee))
        await until(lambda: harness.room.referee.paused_since is None)
        await harness.settle()
        assert len(harness.heard("game/resume")) == 1


async def test_a_pause_is_timed_from_its_start_and_an_ignored_resume_is_not_repeated_at_once():
    async with open_harness(conduct={"max_pause": "1h"}) as harness:
        await harness.start(bot_color=Color.WHITE)
        await harness.next(Waiting)
        harness.faults.ignored_commands.append("game/resume")
        harness.room.referee.last_move = harness.room.referee.paused_since = harness.server.now() - 7200
        harness.server.drop_links()
        await until(lambda: harness.heard("game/resume"))
        await harness.next(Waiting)
        harness.server.drop_links()
        await harness.next(Waiting)
        await harness.settle()
        assert len(harness.heard("game/resume")) == 1


async def test_a_stale_paused_since_is_no_pause():
    async with open_harness(conduct={"max_pause": 0}) as harness:
        await harness.start()
        await harness.next(Turn)
        harness.server.publish("game/1/gamedata", wire.gamedata(harness.room.referee) | {"paused_since": 1e9})
        await harness.settle()
        assert not harness.heard("game/resume")


async def test_a_paused_game_is_left_out_of_the_status():
    async with open_harness() as harness:
        await harness.start()
        for paused in (True, False):
            await harness.next(SpeedKnown)
            harness.room.set_paused(paused)
        await harness.settle()
        assert [status["ongoing_blitz_count"] for status in harness.heard("bot/status")] == [0, 1, 0, 1]


async def test_the_game_of_an_opponent_who_left_is_claimed_across_resynchronisations():
    async with open_harness(absence=2 * SOON) as harness:
        await harness.start(bot_color=Color.WHITE)
        await harness.next(Waiting)
        harness.room.set_away(True)
        harness.server.publish("game/1/error", "something")
        record = (await harness.next(Finished)).record
        assert (str(record.result), record.annulled) == ("W+F", True)


@pytest.mark.parametrize("sign", ["notice", "move"])
async def test_an_opponent_who_comes_back_is_not_claimed_against(sign):
    async with open_harness(absence=0) as harness:
        await harness.start(bot_color=Color.WHITE)
        await harness.next(Waiting)
        harness.server.publish(
            "game/1/auto_resign", {"player_id": 77, "expiration": 1000 * harness.server.now() + 6e5}
        )
        harness.opponent.play("C3") if sign == "move" else harness.room.set_away(False)
        await until(lambda: sign == "notice" or harness.events_of(Turn))
        await harness.settle()
        harness.faults.drift += 3600  # the server's time jumps past the deadline
        harness.server.publish("game/1/error", "something")
        await until(lambda: len(harness.heard("game/connect")) == 2)
        await harness.settle()
        assert not harness.heard("game/prevent_escaping")


async def test_our_own_absence_is_no_ground_for_a_claim():
    async with open_harness(absence=0) as harness:
        await harness.start()
        await harness.next(Turn)
        harness.server.publish("game/1/auto_resign", {"player_id": 1, "expiration": 0})
        await harness.settle()
        assert not harness.heard("game/prevent_escaping")


async def test_an_opponent_who_never_moves_loses_on_time():
    async with open_harness() as harness:
        await harness.start(bot_color=Color.WHITE, clock=Simple(SOON))
        assert str((await harness.next(Finished)).record.result) == "W+T"


async def test_a_dragged_out_game_is_ended_only_in_our_favour():
    async with open_harness() as harness:
        await after_two_moves(harness)
        harness.server.publish("game/1/stalling_score_estimate", None)
        harness.room.offer_to_end_stalling(Color.WHITE)
        await harness.settle()
        assert not harness.heard("game/prevent_stalling")
        harness.room.offer_to_end_stalling(Color.BLACK)
        assert (await harness.next(Finished)).record.result.winner is Color.BLACK


@pytest.mark.parametrize(("rules", "disputes"), [("chinese", MAX_CORRECTIONS - 1), ("japanese", 5)])
async def test_false_marks_are_corrected(rules, disputes):
    async with open_harness(scoring=0) as harness:
        harness.faults.disputes = disputes
        await reach_stone_removal(harness, rules=rules, komi=7.5)
        harness.client.mark_dead(await harness.next(Counting), frozenset({point("A1")}))
        assert str((await harness.next(Finished)).record.result) == "B+73.5"
        assert (harness.faults.disputes, harness.heard("game/removed_stones/reject")) == (0, [])


async def test_a_dispute_that_goes_on_is_played_out_by_capturing():
    async with open_harness(scoring=0) as harness:
        harness.faults.disputes = 100
        await reach_stone_removal(harness)
        assert harness.events_of(Turn)[-1].game.rules.removes_dead
        harness.client.mark_dead(await harness.next(Counting), frozenset({point("A1")}))
        game = (await harness.next(Turn, moves=4)).game
        assert not game.rules.removes_dead
        assert not game.position.removes_dead


async def test_a_server_that_ignores_our_marks_still_gives_the_result():
    async with open_harness(scoring=0, annulment=0) as harness:
        harness.faults.ignored_commands += ["game/removed_stones/set", "game/removed_stones/accept"]
        await reach_stone_removal(harness)
        harness.client.mark_dead(await harness.next(Counting), frozenset({point("A1")}))
        await until(lambda: not harness.faults.ignored_commands)
        end = {"player_id": 0, "phase": "finished", "winner": 1, "outcome": "73.5 points"}
        harness.server.publish("game/1/removed_stones_accepted", end)
        assert str((await harness.next(Finished)).record.result) == "B+73.5"
