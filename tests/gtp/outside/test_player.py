import asyncio

import pytest

from gobot.go.clock import NoClock
from gobot.go.game import Game
from gobot.go.points import PASS, from_gtp
from gobot.go.rules import TROMP_TAYLOR
from gobot.gtp.outside.controller import EngineError
from gobot.gtp.outside.player import OutsidePlayer
from tests.gtp.scripted import FINISHED, commands_in, is_running, mock_engine, processes_in
from tests.servers.harness import until


async def test_the_engine_is_told_only_what_is_new_and_never_its_own_move(log):
    game = Game(9)
    async with OutsidePlayer(mock_engine(log, genmove="= c3"), 30) as player:
        game.play((await player.choose(game, NoClock())).move)
        game.play(from_gtp("E5", 9))
        await player.prepare(game)
        game.undo()
        await player.prepare(game)
    set_up = ["boardsize 9", "clear_board", "komi 7.5"]
    assert commands_in(log) == [
        "list_commands",
        "protocol_version",
        *set_up,
        "genmove B",
        "play W E5",
        *set_up,
        "play B C3",
        "quit",
    ]
    assert not any(map(is_running, processes_in(log)))


@pytest.mark.parametrize(
    ("known", "told"),
    [("set_free_handicap", ["set_free_handicap C3 G7"]), ("play", ["play B C3", "play B G7"])],
)
async def test_a_handicap_is_named_as_one_to_an_engine_that_knows_how(log, known, told):
    async with OutsidePlayer(mock_engine(log, list_commands=f"= {known}"), 30) as player:
        await player.prepare(Game(9, handicap=2, black=[from_gtp("C3", 9), from_gtp("G7", 9)]))
    assert commands_in(log)[5:-1] == told


async def test_where_all_stones_count_an_engine_that_can_is_asked_to_clean_up(log):
    replies = {"list_commands": "= kgs-genmove_cleanup", "kgs-genmove_cleanup": "= A1"}
    async with OutsidePlayer(mock_engine(log, **replies), 30) as player:
        assert (await player.choose(Game(9), NoClock())).move == PASS
        assert (await player.choose(Game(9, TROMP_TAYLOR), NoClock())).move == from_gtp("A1", 9)


async def test_a_talkative_engine_does_not_block(log):
    async with OutsidePlayer(mock_engine(log, genmove="chatter"), 30) as player:
        assert (await player.choose(Game(9), NoClock())).move == PASS


@pytest.mark.parametrize(
    ("replies", "message"),
    [
        ({"genmove": "crash"}, "exited with status 1 at `genmove B`: out of stones"),
        ({"genmove": "flood"}, "answered `genmove B` with over 1 MiB"),
        ({"genmove": "blank lines"}, "answered `genmove B` with over 1 MiB"),
        ({"genmove": "= Z99"}, "answered 'Z99', not a point of a 9x9 board"),
        ({"boardsize": "? unacceptable size"}, "refused `boardsize 9`: unacceptable size"),
    ],
)
async def test_a_fault_is_named_and_leaves_no_process(log, replies, message):
    with pytest.raises(EngineError, match=message):
        async with OutsidePlayer(mock_engine(log, **replies), 30) as player:
            await player.choose(Game(9), NoClock())
    assert not any(map(is_running, processes_in(log)))


async def test_an_engine_that_never_answers_times_out():
    with pytest.raises(EngineError, match=r"sleep did not answer `list_commands` in 0\.1 s"):
        async with OutsidePlayer(["sleep", "600"], 0.1) as player:
            await player.prepare(Game(9))


async def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(EngineError, match=r"cannot start .*absent: No such file"):
        await OutsidePlayer([str(tmp_path / "absent")], 30).prepare(Game(9))


async def test_cancelling_ends_the_engine_with_its_children_and_the_next_call_starts_another(log):
    async with OutsidePlayer(mock_engine(log, genmove="hang"), 30) as player:
        thinking = asyncio.create_task(player.choose(Game(9), NoClock()))
        await until(lambda: len(processes_in(log)) == 2)
        thinking.cancel()
        await until(lambda: not any(map(is_running, processes_in(log))))
        assert await player.dead_stones(Game(9)) == frozenset()


async def test_gnu_go_moves_and_names_dead_stones(gnugo):
    game = Game.from_diagram(FINISHED)
    async with OutsidePlayer([gnugo, "--mode", "gtp", "--level", "1", "--never-resign"], 60) as player:
        assert await player.dead_stones(game) == {from_gtp("A2", 7)}
        assert game.why_illegal((await player.choose(game, NoClock())).move) is None
