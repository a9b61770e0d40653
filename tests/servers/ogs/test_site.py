"""What the site shows the opponent, and what it says of a game besides its moves."""

import math
from itertools import permutations

import pytest

from gobot.go.clock import ByoYomi, Canadian, Fischer
from gobot.go.points import RESIGN, Color
from gobot.go.result import Ending, Forfeit, Result
from gobot.practice.faults import Fault
from gobot.practice.referee import Member
from gobot.servers.events import Challenge, Counting, Finished, SpeedKnown, Turn, Waiting
from gobot.servers.ogs.game.chat import MAX_LINES
from gobot.servers.ogs.game.conduct import MAX_CANCELLATIONS
from gobot.servers.ogs.game.deadlines import Deadline
from gobot.settings.values import write_rank
from tests.servers.harness import CHALLENGER, LONG_GAME, SOON, open_harness, point, reach_stone_removal, until

ABANDONED = Result.by_forfeit(Color.BLACK, Forfeit.ABANDONMENT)


async def waiting_game(harness, **terms):
    await harness.start(bot_color=Color.WHITE, **terms)
    await harness.next(Waiting)


@pytest.mark.parametrize("ignores_rejoining", [False, True])
async def test_an_opponent_who_thinks_long_is_shown_no_countdown(ignores_rejoining):
    async with open_harness(quiet=SOON / 4) as harness:
        harness.faults.ignores_rejoining = ignores_rejoining
        await waiting_game(harness)
        await until(lambda: len(harness.heard("game/connect")) > 3)
        harness.opponent.play("C3")
        await harness.next(Turn)
        assert (harness.room.countdowns, harness.heard("game/disconnect")) == (0, [])


async def test_a_lost_move_is_found_in_time_on_a_server_that_ignores_a_second_join():
    async with open_harness(quiet=SOON / 4, rejoin=SOON) as harness:
        harness.faults.ignores_rejoining = True
        await waiting_game(harness)
        harness.faults.events += [(event, Fault.LOSE) for event in ("active_game", "clock", "move")]
        harness.opponent.play("C3")
        await harness.next(Turn, moves=1)
        assert harness.heard("game/disconnect")
        assert harness.room.referee.forfeit_at == math.inf


async def test_a_counted_game_has_its_dead_stones_and_may_be_spoken_of_afterwards():
    async with open_harness(conduct={"greeting": "", "farewell": ""}) as harness:
        await reach_stone_removal(harness)
        harness.room.mark(frozenset({point("A1"), point("B1")}))  # An empty point may be marked as dame.
        harness.room.agree()
        assert (await harness.next(Finished)).record.dead == {point("A1")}
        assert harness.client.say("1", "Well played.", 2)
        await until(lambda: harness.room.chat)
        assert harness.room.chat[0]["line"]["body"] == "Well played."


@pytest.mark.parametrize("event", ["error", "undo_accepted", "move", "gamedata"])
async def test_a_resynchronisation_shows_no_countdown(event):
    async with open_harness() as harness:
        await waiting_game(harness)
        harness.faults.events.append(("gamedata", Fault.GARBLE))
        harness.server.publish(f"game/1/{event}", 1)
        await harness.next(Waiting)
        assert (harness.room.countdowns, harness.heard("game/disconnect")) == (0, [])


async def test_a_server_that_ignores_a_second_join_is_left_for_an_instant():
    async with open_harness(answer=SOON) as harness:
        await waiting_game(harness)
        harness.faults.ignores_rejoining = True
        harness.server.publish("game/1/error", "something")
        await harness.next(Waiting)
        commands = [command.name for command in harness.server.heard]
        assert commands[commands.index("game/disconnect") + 1] == "game/connect"


async def test_a_bot_that_leaves_a_live_game_forfeits_it():
    async with open_harness() as harness:
        await waiting_game(harness)
        harness.faults.grace = 0.01
        harness.room.bot_leaves()
        record = (await harness.next(Finished)).record
        assert (harness.room.countdowns, str(record.result), record.annulled) == (1, "B+F", True)


async def test_marks_that_were_lost_are_given_again_after_a_silence():
    async with open_harness(scoring=0, quiet=SOON) as harness:
        harness.faults.ignored_commands.append("game/removed_stones/accept")
        await reach_stone_removal(harness)
        while not harness.events_of(Finished):
            if isinstance(event := await harness.next(Counting | Finished), Counting):
                harness.client.mark_dead(event, frozenset({point("A1")}))
        assert (harness.room.referee.result.margin, harness.room.countdowns) == (73.5, 0)


@pytest.mark.parametrize(
    ("result", "annulled"), [(ABANDONED, True), (Result(Ending.RESIGNATION, Color.WHITE), False)]
)
@pytest.mark.parametrize("source", ["late notification", "record", "neither"])
async def test_the_flag_of_an_annulled_game_comes_after_its_gamedata(source, result, annulled, caplog):
    timeouts = {"late notification": {}, "record": {"overdue": SOON / 2}, "neither": {"annulment": 0}}[source]
    async with open_harness(**timeouts) as harness:
        await waiting_game(harness)
        harness.faults.notice_delay = SOON if source == "late notification" else 600
        harness.faults.rest_statuses += [502]
        harness.room.finish(result)
        record = (await harness.next(Finished)).record
        assert (record.result.winner, record.annulled) == (Color.WHITE, annulled)
        assert any("has not said" in line for line in caplog.messages) is (source == "neither")


async def test_the_flag_is_awaited_across_a_lost_link_with_one_farewell():
    async with open_harness(conduct={"greeting": ""}) as harness:
        await waiting_game(harness)
        harness.faults.events.append(("notification", Fault.LOSE))
        harness.room.finish(ABANDONED)
        await until(lambda: harness.heard("game/chat"))
        harness.server.drop_links()
        assert (await harness.next(Finished)).record.annulled
        assert len(harness.heard("game/chat")) == 1


async def test_a_rematch_is_told_only_after_the_game_that_awaits_its_flag():
    async with open_harness() as harness:
        await waiting_game(harness)
        harness.faults.notice_delay = SOON
        harness.opponent.play(RESIGN)
        await until(lambda: len(harness.heard("game/chat")) == 2)
        await harness.challenge()
        order = [type(event) for event in harness.events if isinstance(event, Challenge | Finished)]
        assert order == [Challenge, Finished, Challenge]


async def test_a_three_day_game_with_no_speed_is_correspondence():
    async with open_harness() as harness:
        challenge = await harness.challenge(speed="", clock=Fischer(3 * 86400, 86400, 7 * 86400))
        await harness.client.accept(challenge)
        assert challenge.speed == (await harness.next(SpeedKnown)).speed == "correspondence"
        assert (await harness.next(Turn)).correspondence


async def test_a_professionals_rank():
    async with open_harness() as harness:
        challenge = await harness.challenge(Member(78, "professional", 1037))
        await harness.client.accept(challenge)
        await harness.next(Turn)
        opponent = harness.client.snapshot_of("1").opponent
        assert (write_rank(challenge.rank), write_rank(opponent.rank), opponent.rating) == ("1p", "1p", None)


@pytest.mark.parametrize("clock", [Fischer(600, 0, 600), ByoYomi(0, 200, 3), Canadian(0, 600, 5)], ids=repr)
async def test_the_server_is_told_our_lag_and_our_clock(clock):
    async with open_harness() as harness:
        await harness.start(clock=clock)
        await harness.next(Turn)
        harness.faults.lag = 0.02
        harness.server.drop_links()
        turn = await harness.next(Turn)
        await until(lambda: harness.room.referee.latency >= 0.019)
        referee = harness.room.referee
        referee.latency, referee.last_move = (
            600,
            referee.last_move - 250,
        )  # as if the move took that to arrive
        harness.client.play(turn, point("E5"))
        await harness.next(Waiting)
        assert referee.clocks[Color.BLACK].time_left == pytest.approx(600, abs=60)


async def test_the_lag_is_reported_again_and_again_but_not_in_correspondence():
    async with open_harness(ping=SOON / 2) as harness:
        await harness.start(speed="correspondence")
        await harness.start()
        await until(lambda: len(harness.heard("game/latency")) > 2)
        assert {report["game_id"] for report in harness.heard("game/latency")} == {2}


@pytest.mark.parametrize("order", list(permutations(["active_game", "clock", "move"])), ids="-".join)
async def test_the_events_of_a_move_come_in_any_order(order, caplog):
    async with open_harness(overdue=SOON) as harness:
        harness.faults.move_events = order
        await harness.start()
        harness.opponent.play("C3")
        await harness.play("E5")
        turn = await harness.next(Turn, moves=2)
        await harness.settle()
        harness.faults.closing_events = ()
        # A wait that this starts runs out after any that the move started, and only the first is logged.
        harness.room.referee.finish(Result(Ending.TIME, Color.BLACK))
        harness.server.publish("game/1/phase", "finished")
        await harness.next(Finished)
        assert [line.cause for line in caplog.records if line.msg == "resynchronising"] == [
            Deadline.RESULT.value
        ]
        assert turn.clock.time_left == pytest.approx(610, abs=9)


async def test_a_handicap_that_cannot_be_cancelled_is_played_rather_than_lost_on_time():
    async with open_harness(challenges={"max_handicap": 4}, answer=SOON / 2) as harness:
        harness.faults.ignored_commands += ["game/cancel"] * MAX_CANCELLATIONS
        await harness.start(handicap=5, automatic_handicap=True)
        await harness.next(Turn)
        assert len(harness.heard("game/cancel")) == MAX_CANCELLATIONS


async def test_the_record_has_the_terms_the_first_ranks_and_the_whole_chat():
    async with open_harness(conduct={"greeting": "Hi", "farewell": "Bye"}) as harness:
        await waiting_game(harness, ranked=True)
        await harness.settle()
        for text in ["ok"] * 60:
            harness.room.say(Color.BLACK, {"type": "main", "body": text})
        harness.room.say(Color.BLACK, {"type": "malkovich", "body": "secret"})
        harness.server.drop_links()
        await harness.next(Waiting)
        harness.room.referee.players[Color.BLACK] = Member(CHALLENGER.id, CHALLENGER.username, 14.0)
        harness.opponent.play(RESIGN)
        record = (await harness.next(Finished)).record
        assert (record.ranked, record.annulled, record.time_control) == (True, False, LONG_GAME.clock)
        assert (write_rank(record.black.rank), record.black.rating) == ("15k", 1004)
        assert [line.text for line in record.chat] == ["Hi", *["ok"] * 60, "Bye"]


async def test_only_the_end_of_an_endless_chat_is_kept():
    async with open_harness(conduct={"greeting": "", "farewell": ""}) as harness:
        await waiting_game(harness)
        for number in range(MAX_LINES + 1):
            harness.room.say(Color.BLACK, {"type": "main", "body": str(number)})
        harness.opponent.play(RESIGN)
        chat = (await harness.next(Finished)).record.chat
        assert (len(chat), chat[0].text) == (MAX_LINES, "1")
