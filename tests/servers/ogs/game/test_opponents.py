"""Chat, undos, pauses, disputes, and opponents who leave or stall."""

import pytest

from gobot.go.clock import Simple
from gobot.go.points import RESIGN, Color
from gobot.play.player import Decision
from gobot.practice import wire
from gobot.servers.events import Classed, Counting, Finished, Idle, Turn, Waiting
from gobot.servers.ogs.game.removal import MAX_CORRECTIONS
from tests.servers.harness import SOON, point, reach_stone_removal, stage, until


def said(scene):
    return [line["body"] for line in scene.heard("game/chat")]


async def after_two_moves(scene, **terms):
    await scene.start(**terms)
    await scene.play("E5")
    scene.opponent.play("C3")
    return await scene.next(Turn, moves=2)


async def test_one_greeting_and_one_farewell_however_often_we_rejoin():
    async with stage(conduct={"greeting": "Hi", "farewell": "Bye"}) as scene:
        await scene.start()
        await scene.next(Turn)
        await scene.settle()
        scene.server.drop_links()
        await scene.play("E5")
        scene.opponent.play(RESIGN)
        await scene.next(Finished)
        await scene.settle()
        assert said(scene) == ["Hi", "Bye"]


@pytest.mark.parametrize(
    ("analysis", "channels"), [("off", []), ("hidden", ["malkovich"]), ("open", ["main"])]
)
async def test_analysis_goes_to_the_chosen_chat(analysis, channels):
    async with stage(conduct={"greeting": "", "analysis": analysis}) as scene:
        await scene.start()
        scene.client.comment(await scene.next(Turn), Decision(point("E5"), 0.6123, 2.44, 800))
        await scene.settle()
        assert [line["type"] for line in scene.heard("game/chat")] == channels
        for body in said(scene):
            assert (body["name"], body["from"], body["moves"]) == ("E5: Black wins 61.2%, lead +2.4", 0, "ee")
            assert body["engine_analysis"] == {"win_rate": 61.2, "score": 2.4, "visits": 800}


@pytest.mark.parametrize(("undo", "ranked"), [("never", False), ("unranked", True)])
async def test_an_undo_is_refused_once_in_words_and_play_goes_on(undo, ranked):
    async with stage(conduct={"greeting": "", "undo": undo}) as scene:
        turn = await after_two_moves(scene, ranked=ranked)
        scene.room.ask_undo()
        scene.room.ask_undo()
        await scene.settle()
        scene.client.play(turn, point("G7"))
        await scene.next(Waiting, moves=3)
        assert said(scene) == ["Sorry, I grant no undos in this game."]


@pytest.mark.parametrize(("undo", "ranked"), [("unranked", False), ("always", True)])
async def test_undos_are_granted_up_to_the_limit_and_the_old_answer_is_dropped(undo, ranked):
    async with stage(conduct={"greeting": "", "undo": undo, "max_undos": 1}) as scene:
        stale = await after_two_moves(scene, ranked=ranked)
        scene.room.ask_undo()
        await scene.next(Idle)
        scene.client.play(stale, point("G7"))
        await scene.next(Waiting, moves=1)
        scene.opponent.play("D3")
        await scene.next(Turn, moves=2)
        scene.room.ask_undo()
        await scene.settle()
        assert (said(scene), len(scene.heard("game/move"))) == (["Sorry, I grant no more undos."], 1)


@pytest.mark.parametrize(("request_", "granted"), [(2, True), ("2", True), (1, False), ([], False)])
async def test_a_bare_undo_request_counts_unless_it_is_stale(request_, granted):
    async with stage(conduct={"undo": "always"}) as scene:
        await after_two_moves(scene)
        scene.server.publish("game/1/undo_requested", request_)
        await scene.settle()
        assert bool(scene.heard("game/undo/accept")) is granted


async def test_we_move_after_all_if_a_granted_undo_never_happens():
    async with stage(conduct={"undo": "always"}, answer=SOON) as scene:
        scene.faults.deaf_to.append("game/undo/accept")
        await scene.start(bot_color=Color.WHITE)
        scene.opponent.play("C3")
        await scene.next(Turn)
        scene.room.ask_undo()
        await scene.next(Turn, moves=1)
        assert scene.heard("game/undo/accept")


async def test_an_undo_that_the_server_grants_by_itself_is_followed():
    async with stage() as scene:
        await after_two_moves(scene)
        scene.room.take_back(2)
        await scene.next(Turn, moves=0)


async def test_a_long_pause_is_ended_once_though_a_clock_event_omits_it():
    async with stage(conduct={"max_pause": SOON}) as scene:
        await scene.start()
        await scene.next(Turn)
        scene.room.set_paused(True)
        scene.server.publish("game/1/clock", wire.clock(scene.room.referee))
        await until(lambda: scene.room.referee.paused_since is None)
        await scene.settle()
        assert len(scene.heard("game/resume")) == 1


async def test_a_pause_is_timed_from_its_start_and_a_deaf_server_is_not_pestered():
    async with stage(conduct={"max_pause": "1h"}) as scene:
        await scene.start(bot_color=Color.WHITE)
        await scene.next(Waiting)
        scene.faults.deaf_to.append("game/resume")
        scene.room.referee.last_move = scene.room.referee.paused_since = scene.server.now() - 7200
        scene.server.drop_links()
        await until(lambda: scene.heard("game/resume"))
        await scene.next(Waiting)
        scene.server.drop_links()
        await scene.next(Waiting)
        await scene.settle()
        assert len(scene.heard("game/resume")) == 1


async def test_a_stale_paused_since_is_no_pause():
    async with stage(conduct={"max_pause": 0}) as scene:
        await scene.start()
        await scene.next(Turn)
        scene.server.publish("game/1/gamedata", wire.gamedata(scene.room.referee) | {"paused_since": 1e9})
        await scene.settle()
        assert not scene.heard("game/resume")


async def test_a_paused_game_is_left_out_of_the_status():
    async with stage() as scene:
        await scene.start()
        for paused in (True, False):
            await scene.next(Classed)
            scene.room.set_paused(paused)
        await scene.settle()
        assert [status["ongoing_blitz_count"] for status in scene.heard("bot/status")] == [0, 1, 0, 1]


async def test_the_game_of_an_opponent_who_left_is_claimed_across_resynchronisations():
    async with stage(absence=2 * SOON) as scene:
        await scene.start(bot_color=Color.WHITE)
        await scene.next(Waiting)
        scene.room.set_away(True)
        scene.server.publish("game/1/error", "something")
        record = (await scene.next(Finished)).record
        assert (str(record.result), record.annulled) == ("W+F", True)


@pytest.mark.parametrize("sign", ["notice", "move"])
async def test_an_opponent_who_comes_back_is_not_claimed_against(sign):
    async with stage(absence=0) as scene:
        await scene.start(bot_color=Color.WHITE)
        await scene.next(Waiting)
        scene.server.publish(
            "game/1/auto_resign", {"player_id": 77, "expiration": 1000 * scene.server.now() + 6e5}
        )
        scene.opponent.play("C3") if sign == "move" else scene.room.set_away(False)
        await until(lambda: sign == "notice" or scene.told_of(Turn))
        await scene.settle()
        scene.faults.drift += 3600  # the server's time jumps past the deadline
        scene.server.publish("game/1/error", "something")
        await until(lambda: len(scene.heard("game/connect")) == 2)
        await scene.settle()
        assert not scene.heard("game/prevent_escaping")


async def test_our_own_absence_is_no_ground_for_a_claim():
    async with stage(absence=0) as scene:
        await scene.start()
        await scene.next(Turn)
        scene.server.publish("game/1/auto_resign", {"player_id": 1, "expiration": 0})
        await scene.settle()
        assert not scene.heard("game/prevent_escaping")


async def test_an_opponent_who_never_moves_loses_on_time():
    async with stage() as scene:
        await scene.start(bot_color=Color.WHITE, clock=Simple(SOON))
        assert str((await scene.next(Finished)).record.result) == "W+T"


async def test_a_dragged_out_game_is_ended_only_in_our_favour():
    async with stage() as scene:
        await after_two_moves(scene)
        scene.server.publish("game/1/stalling_score_estimate", None)
        scene.room.offer_to_end_stalling(Color.WHITE)
        await scene.settle()
        assert not scene.heard("game/prevent_stalling")
        scene.room.offer_to_end_stalling(Color.BLACK)
        assert (await scene.next(Finished)).record.result.winner is Color.BLACK


@pytest.mark.parametrize(("rules", "disputes"), [("chinese", MAX_CORRECTIONS - 1), ("japanese", 5)])
async def test_false_marks_are_corrected(rules, disputes):
    async with stage(scoring=0) as scene:
        scene.faults.disputes = disputes
        await reach_stone_removal(scene, rules=rules, komi=7.5)
        scene.client.mark_dead(await scene.next(Counting), frozenset({point("A1")}))
        assert str((await scene.next(Finished)).record.result) == "B+73.5"
        assert (scene.faults.disputes, scene.heard("game/removed_stones/reject")) == (0, [])


async def test_a_dispute_that_goes_on_is_played_out_by_capturing():
    async with stage(scoring=0) as scene:
        scene.faults.disputes = 100
        await reach_stone_removal(scene)
        assert scene.told_of(Turn)[-1].game.rules.removes_dead
        scene.client.mark_dead(await scene.next(Counting), frozenset({point("A1")}))
        game = (await scene.next(Turn, moves=4)).game
        assert not game.rules.removes_dead
        assert not game.position.removes_dead


async def test_a_server_that_ignores_our_marks_still_gives_the_result():
    async with stage(scoring=0, annulment=0) as scene:
        scene.faults.deaf_to += ["game/removed_stones/set", "game/removed_stones/accept"]
        await reach_stone_removal(scene)
        scene.client.mark_dead(await scene.next(Counting), frozenset({point("A1")}))
        await until(lambda: not scene.faults.deaf_to)
        end = {"player_id": 0, "phase": "finished", "winner": 1, "outcome": "73.5 points"}
        scene.server.publish("game/1/removed_stones_accepted", end)
        assert str((await scene.next(Finished)).record.result) == "B+73.5"
