import pytest

from gobot.go.clock import Fischer
from gobot.go.game import Game
from gobot.go.points import Color
from gobot.go.result import Ending, Result
from gobot.go.rules import CHINESE, JAPANESE, TROMP_TAYLOR
from gobot.gtp.outside.player import OutsidePlayer
from gobot.matches.driver import GameDriver, PlayedGame
from gobot.matches.results import MatchEnding
from tests.gtp.scripted import ScriptedPlayer, mock_engine

# Black leads by 7 points of area once A1 is taken off, and by 4 if it stays.
ENDGAME = """
    . X . X O . .
    X X X X O . .
    . X . X O O O
    X X X X O . .
    X X X X O O O
    . X X X O . .
    O . X X O . ."""


def new_driver(black, white, *, komi=5.5, rules=CHINESE, max_moves=100, can_play_out=True):
    game = Game.from_diagram(ENDGAME, rules=rules, komi=komi)
    return GameDriver(game, {Color.BLACK: black, Color.WHITE: white}, max_moves, can_play_out=can_play_out)


async def test_the_players_agreement_decides_which_stones_are_dead():
    assert await new_driver(ScriptedPlayer(dead="A1"), ScriptedPlayer(dead="A1")).play() == PlayedGame(
        Result.by_count(1.5), MatchEnding.COUNTED
    )
    assert (await new_driver(ScriptedPlayer(), ScriptedPlayer()).play()).result == Result.by_count(-2.5)


async def test_a_dispute_that_changes_no_winner_gives_the_smaller_margin():
    outcome = await new_driver(ScriptedPlayer(dead="A1"), ScriptedPlayer(), komi=0.5).play()
    assert outcome == PlayedGame(Result.by_count(2.5), MatchEnding.SAME_WINNER, "disputed: A1")


@pytest.mark.parametrize(("moves", "result"), [("pass A2 B1", "B+1.5"), ("pass", "W+2.5")])
async def test_a_dispute_over_the_winner_is_played_out(moves, result):
    black = ScriptedPlayer(moves, dead="A1")
    driver = new_driver(black, ScriptedPlayer())
    outcome = await driver.play()
    assert (str(outcome.result), outcome.ending) == (result, MatchEnding.PLAYED_OUT)
    assert [game.rules.removes_dead for game in black.games[:2]] == [True, False]
    assert driver.game.rules == CHINESE
    assert driver.thinking_stats[Color.BLACK].moves == len(black.games)


@pytest.mark.parametrize("terms", [{"can_play_out": False}, {"rules": JAPANESE, "komi": -3.5}])
async def test_where_it_cannot_be_played_out_playouts_judge_the_disputed_stones(terms):
    outcome = await new_driver(ScriptedPlayer(), ScriptedPlayer(dead="A1"), **terms).play()
    assert (outcome.result.winner, outcome.ending) == (Color.BLACK, MatchEnding.REFEREED)


@pytest.mark.parametrize("replies", [{"list_commands": "= genmove"}, {"final_status_list": "crash"}])
async def test_an_engine_that_gives_no_list_is_not_taken_to_claim_nothing(tmp_path, replies):
    async with OutsidePlayer(mock_engine(tmp_path / "log", **replies), 30) as black:
        outcome = await new_driver(black, ScriptedPlayer(dead="A1")).play()
    assert (str(outcome.result), outcome.ending) == ("B+1.5", MatchEnding.REFEREED)
    assert "final_status_list" in outcome.note


async def test_under_tromp_taylor_nobody_is_asked():
    players = ScriptedPlayer(dead="A1"), ScriptedPlayer(dead="A1")
    assert (await new_driver(*players, rules=TROMP_TAYLOR).play()).result == Result.by_count(-2.5)


async def test_the_move_cap_ends_a_game_by_count():
    driver = new_driver(ScriptedPlayer("A2 B1"), ScriptedPlayer("G1"), max_moves=2)
    assert (await driver.play()).ending is MatchEnding.MOVE_CAP
    assert len(driver.game.moves) == 2


async def test_each_side_has_its_own_clock_and_loses_when_it_runs_out():
    ticks = iter([0, 4, 0, 1, 0, 4, 0, 1, 0, 4.5])  # each move's start and end
    players = {Color.BLACK: ScriptedPlayer("A1 A2 A3"), Color.WHITE: ScriptedPlayer("C1 C2")}
    driver = GameDriver(
        Game(5), players, 100, can_play_out=True, clock=Fischer(10, 1), now=lambda: next(ticks)
    )
    assert await driver.play() == PlayedGame(Result(Ending.TIME, Color.WHITE), MatchEnding.OUT_OF_TIME)
    assert [[clock.main for clock in player.clocks] for player in players.values()] == [[10, 7, 4], [10, 10]]
    assert len(driver.game.moves) == 4


async def test_resignation_stops_pondering():
    black = ScriptedPlayer("A2")
    assert await new_driver(black, ScriptedPlayer("resign")).play() == PlayedGame(
        Result(Ending.RESIGNATION, Color.BLACK), MatchEnding.RESIGNED
    )
    assert not black.pondering


@pytest.mark.parametrize(
    ("reply", "ending", "note"),
    [
        ("= A1", MatchEnding.ILLEGAL_MOVE, "the point is occupied"),
        ("crash", MatchEnding.ENGINE_FAILED, "out of stones"),
    ],
)
async def test_an_illegal_move_or_a_crash_forfeits(tmp_path, reply, ending, note):
    async with OutsidePlayer(mock_engine(tmp_path / "log", genmove=reply), 30) as black:
        outcome = await new_driver(black, ScriptedPlayer()).play()
    assert (str(outcome.result), outcome.ending) == ("W+F", ending)
    assert note in outcome.note
