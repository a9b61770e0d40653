"""Following a game while the server and the network misbehave."""

import pytest

from gobot.go.clock import Fischer, Simple
from gobot.go.points import RESIGN, Color, point_at
from gobot.go.result import Ending
from gobot.practice import wire
from gobot.practice.faults import Fault
from gobot.servers.events import Counting, Finished, Idle, Joined, Turn, Waiting
from gobot.servers.ogs.game.follower import MAX_FAILED_JOINS
from gobot.servers.ogs.game.session import MAX_ATTEMPTS
from tests.servers.harness import SOON, open_harness, point, reach_stone_removal, until


def moves_sent(harness):
    return [data["move"] for data in harness.heard("game/move")]


async def test_a_game_from_challenge_to_result():
    async with open_harness() as harness:
        await harness.start()
        await harness.play("E5")
        assert (await harness.next(Waiting)).game.moves == [(Color.BLACK, point("E5"))]
        harness.opponent.play(RESIGN)
        record = (await harness.next(Finished)).record
        assert (str(record.result), record.color, record.white.name) == ("B+R", Color.BLACK, "challenger")
        await harness.settle()
        assert (len(harness.heard("game/connect")), len(harness.heard("game/disconnect"))) == (1, 1)
        assert not harness.server.notifications


async def test_we_wait_through_the_opponents_free_handicap():
    async with open_harness() as harness:
        await harness.start(handicap=3, bot_color=Color.WHITE)
        harness.opponent.play("C3", "G7", "C7")
        assert len((await harness.next(Turn)).game.moves) == 3


@pytest.mark.parametrize("drift", [-3600, 3600])
async def test_the_servers_clock_may_be_far_from_ours(drift):
    async with open_harness(drift=drift) as harness:
        await harness.start()
        await harness.next(Turn)
        harness.room.referee.last_move -= 300
        harness.server.drop_links()
        assert (await harness.next(Turn)).clock.time_left == pytest.approx(300, abs=60)


async def test_lag_is_measured_and_comes_off_our_time():
    async with open_harness() as harness:
        await harness.start()
        await harness.next(Turn)
        harness.faults.lag = 0.1
        harness.server.drop_links()
        turn = await harness.next(Turn)
        assert turn.lag >= 0.099
        assert turn.clock.time_left < 599.8


async def test_repeated_gamedata_and_moves_ask_for_no_second_move():
    async with open_harness() as harness:
        harness.faults.events += [("gamedata", Fault.REPEAT), ("move", Fault.REPEAT), ("move", Fault.REPEAT)]
        await harness.start()
        turn = await harness.play("E5")
        harness.client.play(turn, point("F5"))
        harness.opponent.play("C3")
        await harness.next(Turn, moves=2)
        await harness.settle()
        assert (len(harness.events_of(Turn)), moves_sent(harness), len(harness.heard("game/connect"))) == (
            2,
            ["ee"],
            1,
        )


async def test_gamedata_that_crosses_our_move_asks_for_no_second_move():
    async with open_harness() as harness:
        harness.faults.ignored_commands.append("game/move")
        await harness.start()
        await harness.play("E5")
        await until(lambda: moves_sent(harness))
        copy = wire.gamedata(harness.room.referee) | {"auto_score": True}  # no two copies are quite alike
        harness.server.publish("game/1/gamedata", copy | {"clock": copy["clock"] | {"now": 1}})
        await harness.settle()
        assert len(harness.events_of(Turn)) == 1


async def test_gamedata_from_the_past_is_not_believed():
    async with open_harness() as harness:
        await harness.start()
        stale = wire.gamedata(harness.room.referee)
        await harness.play("E5")
        await harness.next(Waiting)
        harness.server.publish("game/1/gamedata", stale)
        await harness.next(Waiting)
        assert len(harness.events_of(Turn)) == 1


@pytest.mark.parametrize(
    "faults",
    [
        [("move", Fault.LOSE)],
        [("move", Fault.LOSE), ("clock", Fault.LOSE)],
        [("move", Fault.LOSE), ("active_game", Fault.LOSE)],
        [("move", Fault.GARBLE)],
        [("move", Fault.TRUNCATE), ("clock", Fault.LOSE), ("active_game", Fault.LOSE)],
        [("move", Fault.GARBLE), ("gamedata", Fault.GARBLE)],
        [("clock", Fault.LOSE)],
        [("clock", Fault.DELAY), ("active_game", Fault.DELAY)],
        [("active_game", Fault.GARBLE)],
    ],
    ids=lambda faults: "+".join(f"{fault.name.lower()}-{event}" for event, fault in faults),
)
async def test_the_opponents_move_is_found_whatever_happens_to_its_events(faults):
    async with open_harness(overdue=SOON) as harness:
        await harness.start()
        await harness.play("E5")
        await harness.next(Waiting)
        harness.faults.events += faults
        harness.opponent.play("C3")
        assert (await harness.next(Turn)).game.moves == harness.room.referee.game.moves
        assert not harness.faults.events


async def test_play_goes_on_though_no_clock_event_can_be_read():
    async with open_harness() as harness:
        harness.faults.events += [("clock", Fault.GARBLE)] * 100
        await harness.start()
        harness.opponent.play("C3")
        await harness.play("E5")
        assert (await harness.next(Turn, moves=2)).clock.time_left == pytest.approx(600, abs=60)


async def test_a_long_silence_is_checked():
    async with open_harness(quiet=SOON) as harness:
        await harness.start(bot_color=Color.WHITE)
        await harness.next(Waiting)
        harness.faults.events += [(event, Fault.LOSE) for event in ("active_game", "clock", "move")]
        harness.opponent.play("C3")
        assert len((await harness.next(Turn)).game.moves) == 1


async def test_silence_is_checked_sooner_when_we_are_short_of_time():
    async with open_harness(overdue=SOON) as harness:
        await harness.start(bot_color=Color.WHITE)
        await harness.next(Waiting)
        harness.room.referee.clocks[Color.WHITE] = Fischer(0.4, 0)
        harness.server.drop_links()
        await until(lambda: len(harness.heard("game/connect")) > 2)


async def test_checking_a_silence_throws_no_pondering_away():
    async with open_harness(quiet=SOON) as harness:
        await harness.start(bot_color=Color.WHITE)
        await until(lambda: len(harness.heard("game/connect")) > 2)
        assert (len(harness.events_of(Waiting)), harness.events_of(Idle)) == (1, [])


async def test_a_correspondence_game_is_checked_too():
    async with open_harness(quiet_correspondence=SOON) as harness:
        await harness.start(speed="correspondence", bot_color=Color.WHITE)
        await harness.next(Idle)
        harness.faults.events += [(event, Fault.LOSE) for event in ("active_game", "clock", "move")]
        harness.opponent.play("C3")
        assert (await harness.next(Turn)).correspondence


async def test_moves_that_overtake_each_other_resynchronise():
    async with open_harness() as harness:
        await harness.start(bot_color=Color.WHITE, handicap=2)
        await harness.next(Waiting)
        moves = [{"move_number": 1, "move": [2, 6]}, {"move_number": 2, "move": [6, 2]}]
        for event in moves:
            harness.room.referee.game.play(point_at(*event["move"]))
        for event in reversed(moves):
            harness.server.publish("game/1/move", event)
        assert (await harness.next(Turn)).game.moves == harness.room.referee.game.moves


async def test_gamedata_that_is_always_slow_is_waited_for_in_the_end():
    async with open_harness(answer=SOON / 4, retry=SOON, longest_retry=SOON) as harness:
        harness.faults.gamedata_delay = SOON / 2
        await harness.start()
        await harness.keep_playing("E5", till=lambda: harness.heard("game/move"))
        await harness.next(Waiting)
        assert moves_sent(harness) == ["ee"]


async def test_a_gap_in_the_move_numbers_resynchronises():
    async with open_harness() as harness:
        harness.faults.events.append(("move", Fault.LOSE))
        await harness.start()
        harness.opponent.play("C3")
        await harness.play("E5")
        assert len((await harness.next(Turn)).game.moves) == 2


async def test_lost_gamedata_is_asked_for_again():
    async with open_harness(answer=SOON) as harness:
        harness.faults.events.append(("gamedata", Fault.LOSE))
        await harness.start()
        await harness.next(Turn)
        assert len(harness.heard("game/connect")) >= 2


async def test_a_move_whose_echo_is_lost_is_not_sent_again():
    async with open_harness(answer=SOON) as harness:
        harness.faults.events.append(("move", Fault.LOSE))
        await harness.start()
        await harness.keep_playing("E5", till=lambda: harness.events_of(Waiting))
        assert moves_sent(harness) == ["ee"]


async def test_a_move_that_the_server_never_heard_is_asked_for_again():
    async with open_harness(answer=SOON) as harness:
        harness.faults.ignored_commands.append("game/move")
        await harness.start()
        await harness.keep_playing("E5", till=lambda: harness.events_of(Waiting))
        assert moves_sent(harness) == ["ee", "ee"]


async def test_a_move_that_is_refused_again_and_again_is_named():
    async with open_harness() as harness:
        await harness.start(white=(point("E5"),))
        turns = [await harness.play("E5") for _ in range(MAX_ATTEMPTS + 1)]
        assert [turn.refused for turn in turns] == [set()] * MAX_ATTEMPTS + [{point("E5")}]


@pytest.mark.parametrize(("event", "data"), [("error", "This is a protected game"), ("undo_accepted", 1)])
async def test_errors_and_undos_resynchronise(event, data):
    async with open_harness() as harness:
        await harness.start()
        await harness.next(Turn)
        harness.server.publish(f"game/1/{event}", data)
        await harness.next(Idle)
        await harness.next(Turn)
        assert len(harness.heard("game/connect")) == 2


async def test_no_move_crosses_a_reconnect():
    async with open_harness() as harness:
        await harness.start()
        stale = await harness.next(Turn)
        harness.server.drop_links()
        await harness.next(Idle)
        harness.client.play(stale, point("A1"))
        fresh = await harness.next(Turn)
        harness.client.play(stale, point("A2"))
        harness.client.play(fresh, point("E5"))
        harness.opponent.play("C3")
        await harness.next(Turn, moves=2)
        assert (moves_sent(harness), len(harness.events_of(Joined))) == (["ee"], 1)


async def test_a_game_that_ended_while_we_were_away_gives_its_result():
    async with open_harness() as harness:
        await harness.start(bot_color=Color.WHITE)
        await harness.next(Waiting)
        harness.server.drop_links()
        harness.opponent.play(RESIGN)
        assert str((await harness.next(Finished)).record.result) == "W+R"


async def test_without_final_gamedata_the_notification_gives_the_result():
    async with open_harness(overdue=SOON) as harness:
        await harness.start(bot_color=Color.WHITE)
        await harness.next(Waiting)
        harness.faults.events += [("gamedata", Fault.LOSE)] * 5
        harness.opponent.play(RESIGN)
        assert str((await harness.next(Finished)).record.result) == "W+R"


async def test_a_game_that_can_never_be_read_is_given_up():
    async with open_harness(retry=0.001, longest_retry=0.001) as harness:
        harness.faults.events += [("gamedata", Fault.GARBLE)] * MAX_FAILED_JOINS
        await harness.start()
        assert (await harness.next(Finished)).record is None


async def test_a_loss_on_time():
    async with open_harness() as harness:
        await harness.start(clock=Simple(0.05))
        result = (await harness.next(Finished)).record.result
        assert (result.ending, result.winner) == (Ending.TIME, Color.WHITE)


async def test_correspondence_games_are_not_pondered():
    async with open_harness() as harness:
        await harness.start(speed="correspondence", bot_color=Color.WHITE)
        await harness.next(Idle)
        assert not harness.events_of(Waiting)


async def test_no_move_is_asked_for_in_stone_removal_but_one_is_when_play_resumes():
    async with open_harness() as harness:
        await reach_stone_removal(harness)
        await harness.settle()
        assert len(harness.events_of(Turn)) == 2
        assert not harness.events_of(Counting)
        harness.room.resume_play()
        assert len((await harness.next(Turn)).game.moves) == 4


async def test_a_server_that_waits_is_given_our_dead_stones():
    async with open_harness(scoring=0) as harness:
        await reach_stone_removal(harness)
        harness.room.mark(frozenset({point("E5")}))
        await harness.settle()
        harness.client.mark_dead(await harness.next(Counting), frozenset({point("A1")}))
        assert str((await harness.next(Finished)).record.result) == "B+73.5"


async def test_other_marks_are_accepted_if_they_cost_us_nothing():
    async with open_harness(scoring=0) as harness:
        await reach_stone_removal(harness)
        harness.room.mark(frozenset({point("A1")}))
        await harness.settle()
        harness.client.mark_dead(await harness.next(Counting), frozenset())
        assert str((await harness.next(Finished)).record.result) == "B+73.5"
        assert not harness.heard("game/removed_stones/set")
