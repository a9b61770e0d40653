import json

import numpy as np
import pytest

from gobot.go.game import Game
from gobot.go.points import PASS, RESIGN, Color, from_gtp
from gobot.go.rules import JAPANESE
from gobot.search.snapshot import Candidate, Snapshot
from gobot.servers.cgos import wire
from gobot.servers.cgos.state import RULES, CgosGameState

B, W = Color.BLACK, Color.WHITE


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("protocol\r\n", wire.Prompt.PROTOCOL),
        ("protocol genmove_analyze", wire.Prompt.PROTOCOL_WITH_ANALYSIS),
        ("setup 1 9 7.0 8000 alpha(1800?) beta(-12) \n", wire.Setup("1", 9, 7.0, "alpha", "beta", ())),
        ("setup 2 13 6.5 8 a() b(1)  E5 8000 c3 7600", wire.Setup("2", 13, 6.5, "a", "b", ("E5", "c3"))),
        ("play w c3 7600", wire.Play(W, "c3")),
        ("play b pass and more words 7600", wire.Play(B, "pass")),
        ("genmove b -250", wire.Genmove(B, -0.25)),
        ("info Games in progress: 1 Players:2", wire.Info("Games in progress: 1 Players:2")),
        ("Sorry, password doesn't match", wire.Error("Sorry, password doesn't match")),
        ("<html>", None),
        ("", None),
    ],
)
def test_lines(line, message):
    assert wire.read_line(line.encode()) == message


@pytest.mark.parametrize(
    "line",
    [
        "genmove b nan",
        "genmove red 1",
        "play b E5",
        "gameover",
        "setup ../x 9 7 8 a b",
        "setup 1 9 7 8 a b E5",
    ],
)
def test_malformed_lines(line):
    with pytest.raises(wire.MalformedLineError):
        wire.read_line(line.encode())


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("B+22.0 ", "B+22"),
        ("Draw ", "0"),
        ("B+0.0", "0"),
        ("W+Resign Resignation", "W+R"),
        ("W+Time ", "W+T"),
        ("B+Illegal Illegal move error:KO attempted move:e5", "B+F"),
        ("Abort ", "Void"),
    ],
)
def test_results(text, result):
    assert str(wire.read_line(f"gameover 2026-12-25 {text}\n".encode()).result) == result


@pytest.mark.parametrize(
    ("text", "refuses"),
    [
        ("Error: User name must be 3 characters or more.", True),
        ("Error: Password limited to 16 characters.", True),
        ("Error: Sorry, password doesn't match", True),
        ("Error: Not removing dead stones, many timeout", True),
        ("Error: You are already logged on!  Closing connection.", False),
    ],
)
def test_which_errors_no_retry_would_cure(text, refuses):
    assert wire.read_line(text.encode()).refuses_login is refuses


def test_an_opponents_move_is_read_as_loosely_as_the_server_reads_it():
    assert {wire.read_move(word, 9) for word in ("E5", "e5", "e005")} == {from_gtp("E5", 9)}
    assert {wire.read_move(word, 9) for word in ("PASS", "pa", "Passe")} == {PASS}
    with pytest.raises(wire.MalformedLineError):
        wire.read_move("e5x", 9)


def test_analysis_is_one_line_of_json_from_the_movers_side():
    game, centre = Game(5, first=W), from_gtp("C3", 5)
    candidate = Candidate(
        centre, visits=80, win_rate=0.6, score=1.5, prior=0.25, pv=(centre, centre + 1, PASS)
    )
    snapshot = Snapshot(99, 0.55, 1.0, (candidate,), ownership=np.array([1.0, -1.0, 0.0] + [0.5] * 22))
    vertex, analysis = wire.write_move(centre, game, snapshot).split(" ", 1)
    assert vertex == "C3"
    assert json.loads(analysis) == {
        "visits": 99,
        "winrate": 0.55,
        "score": 1.0,
        "moves": [{"move": "C3", "visits": 80, "winrate": 0.6, "score": 1.5, "prior": 0.25, "pv": "D3 pass"}],
        "ownership": "A+f" + "Q" * 22,
    }
    assert wire.write_move(RESIGN, game, Snapshot()) == "resign"


def game_state(moves="", scoring="area"):
    return CgosGameState(
        wire.Setup("1", 9, 7.0, "them", "us", tuple(moves.split())), "us", RULES[scoring], lag=0.2
    )


def test_the_lag_is_what_the_server_charges_beyond_our_own_thinking():
    def lag_after(charged):
        game = game_state()
        game.open_turn(wire.Genmove(B, 100), now=0)
        game.answer(from_gtp("E5", 9), now=2)
        game.apply_opponent_move(wire.Play(W, "C3"))
        return game.open_turn(wire.Genmove(B, 100 - charged), now=50).lag

    assert lag_after(1.75) < 0.2 < lag_after(3)


def test_the_record_has_the_ratings_and_the_clock_of_the_setup():
    setup = wire.read_line(b"setup 1 9 7.0 300000 them(1800?) us(-12)")
    record = CgosGameState(setup, "us", RULES["area"], lag=0).finish().record
    assert (record.white.rating, record.black.rating) == (1800, -12)
    assert (record.ranked, record.time_control.time_left) == (True, 300)


def test_no_board_is_repeated_under_territory_counting_though_the_rules_stay_japanese():
    game = game_state(scoring="territory").waiting().game
    assert game.rules == JAPANESE
    assert game.avoids_repetition


def test_stones_count_as_alive_unless_people_settle_the_score():
    assert not game_state().game.rules.removes_dead
    assert str(game_state("E5 pass pass").finish().record.result) == "B+74"
    assert str(game_state("E5 pass pass", "territory").finish().record.result) == "?"
