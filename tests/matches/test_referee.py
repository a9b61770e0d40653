from types import SimpleNamespace

import pytest

from gobot.go.clock import Fischer
from gobot.go.game import Game
from gobot.go.points import Color
from gobot.go.rules import CHINESE, JAPANESE, TROMP_TAYLOR
from gobot.gtp.outside.player import OutsidePlayer
from gobot.matches.referee import MatchReferee, PlayedGame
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


def referee(black, white, *, komi=5.5, rules=CHINESE, max_moves=100, can_play_out=True):
    game = Game.from_diagram(ENDGAME, rules=rules, komi=komi)
    return MatchReferee(game, {Color.BLACK: black, Color.WHITE: white}, max_moves, can_play_out=can_play_out)


async def test_the_players_agreement_decides_which_stones_are_dead():
    assert await referee(ScriptedPlayer(dead="A1"), ScriptedPlayer(dead="A1")).play() == PlayedGame(
        Color.BLACK, "B+1.5", MatchEnding.COUNTED
    )
    assert (await referee(ScriptedPlayer(), ScriptedPlayer()).play()).result == "W+2.5"


async def test_a_dispute_that_changes_no_winner_gives_the_smaller_margin():
    outcome = await referee(ScriptedPlayer(dead="A1"), ScriptedPlayer(), komi=0.5).play()
    assert outcome == PlayedGame(Color.BLACK, "B+2.5", MatchEnding.SAME_WINNER, "disputed: A1")


@pytest.mark.parametrize(("moves", "result"), [("pass A2 B1", "B+1.5"), ("pass", "W+2.5")])
async def test_a_dispute_over_the_winner_is_played_out(moves, result):
    black = ScriptedPlayer(moves, dead="A1")
    match_referee = referee(black, ScriptedPlayer())
    outcome = await match_referee.play()
    assert (outcome.result, outcome.ending) == (result, MatchEnding.PLAYED_OUT)
    assert [game.rules.removes_dead for game in black.games[:2]] == [True, False]
    assert match_referee.game.rules == CHINESE
    assert match_referee.thinking_stats[Color.BLACK].moves == len(black.games)


@pytest.mark.parametrize("terms", [{"can_play_out": False}, {"rules": JAPANESE, "komi": -3.5}])
async def test_where_it_cannot_be_played_out_playouts_judge_the_disputed_stones(terms):
    outcome = await referee(ScriptedPlayer(), ScriptedPlayer(dead="A1"), **terms).play()
    assert (outcome.winner, outcome.ending) == (Color.BLACK, MatchEnding.REFEREED)


@pytest.mark.parametrize("replies", [{"list_commands": "= genmove"}, {"final_status_list": "crash"}])
async def test_an_engine_that_gives_no_list_is_not_taken_to_claim_nothing(tmp_path, replies):
    async with OutsidePlayer(mock_engine(tmp_path / "log", **replies), 30) as black:
        outcome = await referee(black, ScriptedPlayer(dead="A1")).play()
    assert (outcome.result, outcome.ending) == ("B+1.5", MatchEnding.REFEREED)
    assert "final_status_list" in outcome.note


async def test_under_tromp_taylor_nobody_is_asked():
    players = ScriptedPlayer(dead="A1"), ScriptedPlayer(dead="A1")
    assert (await referee(*players, rules=TROMP_TAYLOR).play()).result == "W+2.5"


async def test_the_move_cap_ends_a_game_by_count():
    match_referee = referee(ScriptedPlayer("A2 B1"), ScriptedPlayer("G1"), max_moves=2)
    assert (await match_referee.play()).ending is MatchEnding.MOVE_CAP
    assert len(match_referee.game.moves) == 2


async def test_each_side_has_its_own_clock_and_loses_when_it_runs_out(monkeypatch):
    ticks = iter([0, 4, 0, 1, 0, 4, 0, 1, 0, 4.5])  # each move's start and end
    monkeypatch.setattr("gobot.matches.referee.time", SimpleNamespace(monotonic=lambda: next(ticks)))
    players = {Color.BLACK: ScriptedPlayer("A1 A2 A3"), Color.WHITE: ScriptedPlayer("C1 C2")}
    match_referee = MatchReferee(Game(5), players, 100, can_play_out=True, clock=Fischer(10, 1))
    assert await match_referee.play() == PlayedGame(Color.WHITE, "W+T", MatchEnding.OUT_OF_TIME)
    assert [[clock.main for clock in player.clocks] for player in players.values()] == [[10, 7, 4], [10, 10]]
    assert len(match_referee.game.moves) == 4


async def test_resignation_stops_pondering():
    black = ScriptedPlayer("A2")
    assert await referee(black, ScriptedPlayer("resign")).play() == PlayedGame(
        Color.BLACK, "B+R", MatchEnding.RESIGNED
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
        outcome = await referee(black, ScriptedPlayer()).play()
    assert (outcome.result, outcome.ending) == ("W+F", ending)
    assert note in outcome.note
