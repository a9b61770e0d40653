import os
import signal
import time
from dataclasses import replace
from unittest.mock import patch

import pytest
import pytest_asyncio

from gobot.engine.engine import Engine
from gobot.go.clock import Absolute, ByoYomi, NoClock, Simple
from gobot.go.game import Game
from gobot.go.handicap import fixed_handicap
from gobot.go.points import PASS, RESIGN, Color
from gobot.go.rules import CHINESE, JAPANESE, TROMP_TAYLOR
from gobot.go.scoring import score
from gobot.play.ending.judging import judge_by_playouts
from gobot.play.levels import make_player
from gobot.play.players.simple import CrawlerPlayer, RandomPlayer
from gobot.play.time.budget import move_budget
from gobot.search.snapshot import Candidate, Snapshot
from gobot.settings.model import EngineSettings, StrengthSettings, TimeSettings
from tests.games import at, named, played

pytestmark = pytest.mark.asyncio(loop_scope="module")

FINISHED = """
    . X . X O . O
    X X X X O O O
    . O . X O . O
    X X X X O O O
    . . X O O . .
    X X X O . O .
    . . X O . O ."""
OPEN_BORDER = FINISHED.replace(". . X O . O .", ". . . O . O .")
THREATENED = """
    . X . X O . O
    X X X X O O O
    X . X X O . O
    X X X X O O O
    O O O O O O .
    X X X X O O O
    . . . X O . ."""


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def engine():
    async with Engine(EngineSettings(network="none", workers=1, memory="64MiB")) as running:
        yield running


@pytest_asyncio.fixture(loop_scope="module")
async def own_engine(engine_settings):
    """An engine whose processes the test may stop."""
    async with Engine(engine_settings) as running:
        yield running


def bot(engine, level="max", seconds=2.0, **strength):
    return make_player(StrengthSettings(level=level, **strength), TimeSettings(max_move_time=seconds), engine)


async def move_of(player, game):
    return (await player.choose(game, NoClock())).move


async def finish(game, black, white):
    while game.passes < 2:
        game.play(await move_of(black if game.to_play is Color.BLACK else white, game))
        assert len(game.moves) < 6 * game.size**2
    return game


@pytest.mark.parametrize("level", ["max", "policy"])
@pytest.mark.parametrize("rules", [CHINESE, JAPANESE], ids=lambda rules: rules.name)
async def test_it_passes_when_the_game_is_over_and_names_the_dead(engine, level, rules):
    game, player = Game.from_diagram(FINISHED, rules=rules, komi=-5.5), bot(engine, level)
    assert await move_of(player, game) == PASS
    assert named(game, await player.dead_stones(played(game, "pass pass"))) == {"B5"}


async def test_it_closes_an_open_border_though_the_opponent_has_passed(engine):
    game = played(Game.from_diagram(OPEN_BORDER, Color.WHITE, komi=-2.5), "pass")
    assert await move_of(bot(engine), game) == at(game, "C1")


async def test_it_makes_two_eyes_rather_than_pass(engine):
    game = Game.from_diagram(THREATENED, komi=-5.5)
    assert await move_of(bot(engine), game) == at(game, "B1")


async def test_it_takes_dead_stones_off_where_every_stone_counts(engine):
    game = Game.from_diagram(FINISHED, rules=TROMP_TAYLOR, komi=-3.5)
    await finish(game, bot(engine), RandomPlayer(0))
    assert at(game, "B5") not in game.stones() or game.stones()[at(game, "B5")] is Color.BLACK
    assert score(game).result.winner is Color.BLACK


@pytest.mark.parametrize("level", ["max", "policy"])
async def test_it_captures_every_dead_stone_first_even_when_it_would_win_without(engine, level):
    game, player = Game.from_diagram(FINISHED, Color.WHITE, TROMP_TAYLOR, komi=-40), bot(engine, level, 0.5)
    while game.passes < 2:
        game.play(await move_of(player, played(game, "pass")))
    assert game.stones().get(at(game, "B5")) is not Color.WHITE


@pytest.mark.parametrize("level", ["max", "policy"])
async def test_it_leaves_its_territory_empty_however_long_the_opponent_plays_inside_its_own(engine, level):
    game, player = Game.from_diagram(FINISHED, Color.WHITE, JAPANESE, -5.5), bot(engine, level, resign=False)
    for move in ("F3", "G3", "pass"):
        assert await move_of(player, played(game, move)) == PASS
        game.play(PASS)


async def test_it_keeps_passing_while_nothing_changes_and_needs_no_engine_for_that(own_engine):
    game, player = Game.from_diagram(FINISHED, komi=-5.5), bot(own_engine)
    assert await move_of(player, game) == PASS
    os.kill(own_engine.pids[0], signal.SIGSTOP)
    decision = await player.choose(played(game, "pass pass"), NoClock())
    assert (decision.move, decision.degraded) == (PASS, None)


@pytest.mark.parametrize("resign", [True, False])
async def test_it_resigns_only_after_three_hopeless_moves(engine, resign):
    game, player = (
        played(Game(5, komi=50), "C3 B2 D4 B4 D2 B3 C4 C2"),
        bot(engine, seconds=0.3, resign=resign),
    )
    moves = []
    for next_moves in ("", "", "E1 A1", "", "E2 A2"):  # a lost link has some moves thought about twice
        moves.append(await move_of(player, played(game, next_moves)))
        player.release()
    assert [move == RESIGN for move in moves] == [False] * 4 + [resign]


@pytest.mark.parametrize("level", ["max", "policy"])
async def test_it_plays_a_hopeless_handicap_game_rather_than_pass_at_once(engine, level):
    game = Game(9, JAPANESE, 0.5, handicap=9, black=fixed_handicap(9, 9))
    assert await move_of(bot(engine, level, 0.3), game) in game.legal_points()


async def test_it_places_any_free_handicap(engine):
    game, player = Game(9, handicap=12), bot(engine)
    while game.handicap_left:
        game.play(await move_of(player, game))
    assert len(game.chains()) == 12
    assert {"C3", "G7", "E5"} <= named(game, game.stones())


@pytest.mark.parametrize("level", ["max", "policy"])
async def test_a_hung_engine_still_yields_a_legal_move_marked_degraded(own_engine, level):
    os.kill(own_engine.pids[0], signal.SIGSTOP)
    game = played(Game(9), "E5")
    decision = await bot(own_engine, level, seconds=0.2).choose(game, Simple(1))
    assert decision.degraded and decision.move in game.legal_points()


async def test_with_time_in_hand_it_waits_for_the_engine_to_come_back(own_engine):
    os.kill(own_engine.pids[0], signal.SIGKILL)
    decision = await bot(own_engine, seconds=0.05).choose(Game(9), Absolute(300))
    assert decision.visits and not decision.degraded


async def test_with_no_time_in_hand_it_moves_at_once(own_engine):
    os.kill(own_engine.pids[0], signal.SIGSTOP)
    with patch.object(own_engine, "search", wraps=own_engine.search) as search:
        decision = await bot(own_engine).choose(Game(19), Absolute(30), lag=0.2)
    assert (decision.degraded, search.call_count) == ("no_time", 1)


async def test_after_a_clean_up_it_admits_its_own_dead_stones_where_those_are_removed(engine):
    cleanup = replace(CHINESE, removes_dead=False)
    game, player = played(Game.from_diagram(FINISHED, rules=cleanup), "pass"), bot(engine)
    assert await move_of(player, game) == PASS
    assert named(game, await player.dead_stones(Game.from_diagram(FINISHED))) == {"B5"}


async def test_fixed_visits_give_every_move_the_same_search_however_won_the_game(engine):
    game, player = Game(7, komi=-30), bot(engine, seconds=30, visits=500)
    for _ in range(3):
        decision = await player.choose(game, NoClock())
        assert decision.visits == 500
        game.play(decision.move)
        player.ponder(game)
        assert engine.load().searches == 0
        game.play(game.legal_points()[-1])


# Two moves stay level for as long as the search runs.
LEVEL = Snapshot(
    200, 0.5, 0.0, tuple(Candidate(at(Game(9), v), 100, 0.5, 0.0, 0.5, ()) for v in ("E5", "D5"))
)


@pytest.mark.parametrize(("clock", "stretch"), [(ByoYomi(6, 1.2, 1), 2.5), (Simple(1), 1)])
async def test_a_move_in_doubt_goes_on_where_main_time_can_pay(clock, stretch):
    await assert_takes(LEVEL, clock, stretch * move_budget(clock, 81, 0, 0.0))


@pytest.mark.parametrize(
    ("clock", "timing", "seconds"),
    [
        (ByoYomi(0, 30, 1), {"usual_move_time": 0.1}, 0.25),
        (Simple(30), {"usual_move_time": 0.1}, 0.25),
        (Simple(30), {"usual_move_time": 0.1, "max_move_time": 0.2}, 0.2),
        (ByoYomi(600, 30, 5), {"max_move_time": 0.1}, 0.1),
        (NoClock(), {"usual_move_time": 0.1}, 0.1),
    ],
)
async def test_a_move_in_doubt_goes_past_the_usual_time_but_never_past_the_limit(clock, timing, seconds):
    await assert_takes(LEVEL, clock, seconds, **timing)


async def test_a_clear_move_keeps_to_its_budget():
    clear = Snapshot(200, 0.5, 0.0, (Candidate(at(Game(9), "E5"), 200, 0.5, 0.0, 1.0, ()),))
    clock = ByoYomi(6, 1.2, 1)
    await assert_takes(clear, clock, move_budget(clock, 81, 0, 0.0))


async def assert_takes(snapshot, clock, seconds, **timing):
    class FixedEngine(Engine):
        """It is never started, and its searches run for their time with one result."""

        def search(self, *arguments, **options):
            search = super().search(*arguments, **options)
            search.snapshot = lambda: snapshot
            return search

    started = time.monotonic()
    engine = FixedEngine(EngineSettings(network="none"))
    decision = await make_player(StrengthSettings(), TimeSettings(**timing), engine).choose(Game(9), clock)
    assert seconds - 0.02 < time.monotonic() - started
    assert decision.budget == pytest.approx(seconds)


async def test_it_beats_the_crawler_and_brings_the_game_to_an_end(engine):
    player = bot(engine, seconds=0.2)
    game = await finish(Game(7, JAPANESE, 0.5), player, CrawlerPlayer(1))
    assert score(game, await player.dead_stones(game)).result.winner is Color.BLACK


@pytest.mark.parametrize("seed", range(4))
async def test_the_simple_players_finish_their_games(seed):
    game = await finish(Game(7), RandomPlayer(seed), CrawlerPlayer(seed))
    assert len((await judge_by_playouts(game, game.to_play)).unclaimed) <= 2


@pytest.mark.parametrize("player", [RandomPlayer, CrawlerPlayer])
async def test_a_simple_player_does_not_accept_a_pass_with_a_chain_in_atari(player):
    diagram = """
        X X X O O . O
        X X O O . O O
        . X O O O O .
        X O O X O O O
        X X X X X X X
        X . X . X X X
        X X X X X X X"""
    game = played(Game.from_diagram(diagram, Color.WHITE), "pass")
    assert await move_of(player(0), game) == at(game, "A5")
