"""The pool and its player, with real processes."""

import asyncio
import os
import signal

import pytest

from gobot.go.clock import ByoYomi, Fischer, NoClock, Simple
from gobot.go.game import Game
from gobot.go.points import PASS, RESIGN, from_gtp
from gobot.go.rules import JAPANESE, TROMP_TAYLOR
from gobot.gtp.outside.pooled_player import DEGRADED, PooledPlayer
from tests.gtp.scripted import FINISHED, ScriptedPlayer, commands_in, is_running, mock_engine, processes_in
from tests.servers.harness import until

C3, E5, G7 = (from_gtp(vertex, 9) for vertex in ("C3", "E5", "G7"))


def player_on(pool, own_moves="", dead="", **options):
    return PooledPlayer(pool, ScriptedPlayer(own_moves, dead), 10, **options)


def game_after(*moves):
    game = Game(9)
    for move in moves:
        game.play(move)
    return game


@pytest.mark.parametrize("fault", ["crash", "hang", "flood", "= E5", "= nonsense"])
async def test_a_faulty_engine_is_replaced_and_gobot_makes_that_move(start_pool, log, fault):
    pool = await start_pool(mock_engine(log, genmove=[fault, "= A1"], name="= Mock"), grace=0)
    own, game = ScriptedPlayer("C3"), game_after(E5)
    player = PooledPlayer(pool, own, 10)
    decision = await player.choose(game, Simple(2 if fault == "hang" else 60))
    assert (decision.move, decision.degraded, decision.outside_engine) == (C3, DEGRADED, None)
    assert 0 < own.clocks[0].used < own.clocks[0].per_move

    await until(lambda: pool.failures and pool.running)
    decision = await player.choose(game_after(E5, C3, G7), NoClock())
    assert (decision.move, decision.degraded) == (from_gtp("A1", 9), None)
    assert commands_in(log)[-4:] == ["play B E5", "play W C3", "play B G7", "genmove W"]
    assert [pid for pid in processes_in(log) if is_running(pid)] == processes_in(log)[-1:]
    assert pool.failures == 1


async def test_an_engine_that_dies_between_moves_costs_no_move(start_pool, log):
    pool = await start_pool(mock_engine(log))
    os.kill(pool.pids[0], signal.SIGKILL)
    await until(lambda: pool.failures)
    assert (await player_on(pool).choose(Game(9), NoClock())).degraded is None


async def test_an_engine_that_cannot_start_is_tried_again_and_no_move_waits_for_it(start_pool, log):
    pool = await start_pool(mock_engine(log, list_commands=["crash", "="]), first_retry=0.01)
    await until(lambda: pool.running)
    assert (pool.failures, pool.start_failure) == (1, None)

    pool = await start_pool(mock_engine(log, list_commands="crash"), first_retry=600)
    assert pool.start_failure.endswith("exited with status 1 at `list_commands`: out of stones")
    assert (await player_on(pool, "C3").choose(Game(9), NoClock())).move == C3


async def test_a_second_process_that_cannot_start_is_a_fault_only_while_it_is_wanted(start_pool, log):
    pool = await start_pool(
        mock_engine(log, list_commands=["=", "crash"]), size=2, first_retry=600, last_retry=600
    )
    first, second = player_on(pool), player_on(pool)
    for player in (first, second):
        player.ponder(Game(9))
    await until(lambda: pool.failures == 2)  # The first retry comes at once.
    assert (await second.choose(Game(9), NoClock())).degraded is None
    assert pool.start_failure
    second.release()
    assert (pool.start_failure, pool.running) == (None, 1)


async def test_a_cancelled_move_and_a_refusal_leave_the_engine_running(start_pool, log):
    pool = await start_pool(mock_engine(log, genmove="wait", play="? illegal move"))
    player = player_on(pool, "C3")
    thinking = asyncio.create_task(player.choose(Game(9), NoClock()))
    await until(lambda: "genmove B" in commands_in(log))
    thinking.cancel()
    log.with_suffix(".go").touch()
    assert (await player.choose(game_after(E5), NoClock())).degraded == DEGRADED
    assert (await player.choose(Game(9), NoClock())).move == PASS
    assert (len(processes_in(log)), pool.failures) == (1, 0)


async def test_the_pool_grows_to_its_bound_serves_every_game_and_shrinks(start_pool, log):
    pool = await start_pool(mock_engine(log, genmove="wait"), size=2, idle=0)
    players = [player_on(pool) for _ in range(5)]
    moves = asyncio.gather(*(player.choose(Game(9), NoClock()) for player in players))
    await until(lambda: commands_in(log).count("genmove B") == 2)
    log.with_suffix(".go").touch()
    assert [decision.degraded for decision in await moves] == [None] * 5
    assert len(processes_in(log)) == 2

    for player in players:
        player.release()
    await until(lambda: sum(map(is_running, processes_in(log))) == 1)
    pool.retire()
    await until(lambda: not any(map(is_running, processes_in(log))))
    assert (await players[0].choose(Game(9), NoClock())).degraded is None  # A running game keeps its engine.
    assert pool.failures == 0


async def test_each_game_returns_to_the_process_that_has_its_board(start_pool, log):
    pool = await start_pool(mock_engine(log), size=2)
    games = {player_on(pool): game_after(move) for move in (C3, G7)}
    for player, game in games.items():
        player.ponder(game)
    await until(lambda: pool.running == 2)
    for player in [*games, *reversed(games), *games]:
        games[player].play((await player.choose(games[player], NoClock())).move)
    assert commands_in(log).count("clear_board") == 2


async def test_a_dialect_that_is_refused_gives_way_to_the_next(start_pool, log):
    refused = dict.fromkeys(("kata-set-rules", "kata-time_settings", "kata-genmove_analyze"), "? no")
    known = f"= kgs-rules kgs-time_settings time_settings time_left lz-genmove_analyze {' '.join(refused)}"
    analysis = {"lz-genmove_analyze": "=\ninfo move E5 visits 9 winrate 2500 pv E5\nplay E5"}
    pool = await start_pool(mock_engine(log, list_commands=known, **refused, **analysis))
    decision = await player_on(pool).choose(Game(9, JAPANESE), ByoYomi(0, 60, 3))
    assert (decision.move, decision.win_rate, decision.visits) == (E5, 0.25, 9)
    assert {"kgs-rules japanese", "kgs-time_settings byoyomi 0 10 1", "time_left B 10 1"} < set(
        commands_in(log)
    )


async def test_a_refused_handicap_or_cleanup_gives_way_to_the_plain_command(start_pool, log):
    refused = dict.fromkeys(("set_free_handicap", "kgs-genmove_cleanup"), "? no")
    pool = await start_pool(mock_engine(log, list_commands=f"= {' '.join(refused)}", **refused))
    game = Game(9, TROMP_TAYLOR, handicap=2)
    game.play(C3), game.play(G7)
    assert (await player_on(pool).choose(game, NoClock())).degraded is None
    assert commands_in(log)[-5:] == [
        "set_free_handicap C3 G7",
        "play B C3",
        "play B G7",
        "kgs-genmove_cleanup W",
        "genmove W",
    ]


async def test_an_engine_that_hung_while_idle_is_not_given_the_time_to_load_a_network(start_pool, log):
    pool = await start_pool(mock_engine(log), reply=1)
    os.kill(pool.pids[0], signal.SIGSTOP)
    assert (await player_on(pool, "C3").choose(Game(9), Simple(3))).degraded == DEGRADED
    await until(lambda: pool.failures and pool.running)


@pytest.mark.parametrize("report", ["info ownership 0.5", "info rootInfo visits 1"])
async def test_a_report_without_any_move_costs_only_the_analysis(start_pool, log, report):
    analysis = {"kata-genmove_analyze": f"=\n{report}\nplay E5"}
    pool = await start_pool(mock_engine(log, list_commands="= kata-genmove_analyze", **analysis))
    decision = await player_on(pool).choose(Game(9), NoClock())
    assert (decision.move, decision.win_rate, decision.degraded) == (E5, None, None)


async def test_the_clock_can_be_withheld(start_pool, log):
    pool = await start_pool(mock_engine(log, list_commands="= time_settings time_left"), send_clock=False)
    await player_on(pool).choose(Game(9), Simple(30))
    assert commands_in(log)[2:] == ["boardsize 9", "clear_board", "komi 7.5", "genmove B"]


async def test_gobot_plays_on_for_an_engine_that_may_not_resign(start_pool, log):
    pool = await start_pool(mock_engine(log, genmove="= resign"))
    assert (await player_on(pool).choose(Game(9), NoClock())).move == RESIGN
    decision = await player_on(pool, "C3", resign=False).choose(Game(9), NoClock())
    assert (decision.move, decision.degraded) == (C3, None)


async def test_the_engine_places_its_handicap_and_gobot_adds_what_it_leaves_out(start_pool, log):
    pool = await start_pool(
        mock_engine(log, list_commands="= place_free_handicap", place_free_handicap="= G7 C3")
    )
    player, game = player_on(pool, "E5"), Game(9, handicap=3)
    while game.handicap_left:
        game.play((await player.choose(game, NoClock())).move)
    assert [move for _, move in game.moves] == [G7, C3, E5]


@pytest.mark.parametrize(("reply", "dead"), [("= E7", 11), ("=", 1), ("? cannot", 1), ("crash", 1)])
async def test_gobot_counts_for_an_engine_that_names_no_dead_stones(start_pool, log, reply, dead):
    pool = await start_pool(mock_engine(log, final_status_list=reply))
    assert len(await player_on(pool, dead="A2").dead_stones(Game.from_diagram(FINISHED))) == dead


async def play_and_count(pool):
    """Return the moves of a short handicap game, having checked that the engine made them and can count."""
    player, game, decisions = player_on(pool), Game(9, komi=0.5, handicap=2), []
    for clock in (NoClock(), NoClock(), Fischer(90, 3, 600), ByoYomi(0, 30, 5), ByoYomi(60, 8, 5)):
        decisions.append(await player.choose(game, clock))
        game.play(decisions[-1].move)
    assert [(each.degraded, each.outside_engine) for each in decisions] == [(None, pool.name)] * 5
    assert await player.dead_stones(Game.from_diagram(FINISHED)) == {from_gtp("A2", 7)}
    assert pool.failures == 0
    return decisions


async def test_gnu_go(start_pool, gnugo):
    pool = await start_pool([gnugo, "--mode", "gtp", "--level", "1", "--max-level", "1", "--never-resign"])
    await play_and_count(pool)
    assert pool.name.startswith("GNU Go 3.")


async def test_katago(start_pool, katago_prefix, tmp_path):
    network = next(katago_prefix.rglob("g170-b6c96-*.bin.gz"))
    (tmp_path / "gtp.cfg").write_text(
        "logFile = gtp.log\nlogAllGTPCommunication = true\nlogSearchInfo = false\nlogToStderr = false\n"
        "rules = tromp-taylor\nmaxVisits = 8\nnumSearchThreads = 1\nnnCacheSizePowerOfTwo = 12\n"
    )
    pool = await start_pool([katago_prefix / "bin/katago", "gtp", "-model", network, "-config", "gtp.cfg"])
    *_, white, black, _ = await play_and_count(pool)
    assert white.win_rate < 0.5 < black.win_rate
    assert white.score < 0 < black.score
    assert white.ownership.mean() > 0
    assert black.visits > 0
    assert black.variation[0] == black.move
    conversation = (tmp_path / "gtp.log").read_text()
    for command in ("kata-set-rules", "set_free_handicap", "fischer-capped", "kata-time_settings byoyomi"):
        assert f" {command} " in conversation
    assert ": ? " not in conversation
