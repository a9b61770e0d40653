import random

import pytest
from sgfmill import sgf as sgfmill

from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.handicap import fixed_handicap
from gobot.go.points import PASS, Color
from gobot.go.rules import RULE_SETS
from gobot.go.sgf import read_game, read_games, write_game
from tests.games import named, scuffle

RECORD = "(;GM[1]SZ[9]KM[6.5]RE[W+2.5]AB[aa:ba];W[ee](;B[tt];W[])(;B[cc]))"


@pytest.mark.parametrize("rules", RULE_SETS.values(), ids=RULE_SETS)
@pytest.mark.parametrize("black", [(), fixed_handicap(9, 2)], ids=["free", "fixed"])
def test_a_game_survives_the_round_trip(rules, black):
    *_, game = scuffle(Game(9, rules, -3.5, handicap=2, black=black), 80, seed=1)
    again = read_game(write_game(game)).replay()
    assert (again.rules, again.komi, again.handicap, again.moves) == (rules, -3.5, 2, game.moves)
    assert again.stones() == game.stones()


@pytest.mark.parametrize(
    "data",
    [
        RECORD.encode(),
        RECORD.encode("utf-8-sig"),
        RECORD.encode("utf-16"),
        RECORD.replace(";", "\r\n;").encode(),
        b"From the club's archive:\n" + RECORD.encode(),
        RECORD.replace("6.5", "6,5").replace("W+2.5", "White wins by 2.5").encode(),
        RECORD.replace("GM[1]", "PB[Jos\xe9]").encode("latin-1"),
        RECORD.replace("GM[1]", "CA[Shift_JIS]PB[表]").encode("shift_jis"),  # it ends in a backslash
        RECORD.replace("GM[1]", "PB[江戸]").replace("W[ee]", "W[ee]C[表]").encode("shift_jis"),
        RECORD.replace("GM[1]", "PB[也許]").encode("big5"),
        RECORD.replace("6.5", "6½").replace("W+2.5", "W + 2½").encode(),
        RECORD.replace("6.5", "6.5 points").encode(),
        RECORD.replace("6.5", "650").encode(),
        RECORD.replace("6.5", "3.25").replace("W+2.5", "W+1.25").encode(),
    ],
)
def test_records_as_they_are_found(data):
    record = read_game(data)
    game = record.replay()
    assert (record.komi, record.winner, record.margin) == (6.5, Color.WHITE, -2.5)
    assert named(game, game.stones()) == {"A9", "B9", "E5"}
    assert game.moves[1:] == [(Color.BLACK, PASS), (Color.WHITE, PASS)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("hello", "not an SGF record"),
        ("(;SZ[9];B[ee]", "not an SGF record"),
        ("(;SZ[21])", r"SZ\[21\]"),
        ("(;SZ[9:13])", "square"),
        ("(;KM[lots])", r"KM\[lots\] is not a number"),
        ("(;GM[3])", "not a game of Go"),
        ("(;SZ[9];B[zz])", "'zz' is not a point"),
        ("(;SZ[9];B[ee];W[ee])", "move 2: White cannot play E5"),
        ("(;SZ[9];B[ee];AW[aa])", "after move 1"),
    ],
)
def test_a_broken_record_names_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_game(text.encode()).replay()


def test_one_bad_game_does_not_spoil_a_collection():
    first, second, third = read_games(b"(;SZ[9])(;SZ[2])(;SZ[13])")
    assert (first.size, type(second), third.size) == (9, InputError, 13)


def test_damage_never_gives_any_other_error():
    dice, refused = random.Random(0), 0
    for _ in range(1000):
        data = bytearray(RECORD.encode())
        for _ in range(2):
            data[dice.randrange(len(data))] = dice.choice(b"[]();:BWAE09az\\\xff-")
        try:
            read_game(bytes(data)).replay()
        except InputError:
            refused += 1
    assert 0 < refused < 1000


def test_a_name_stays_text():
    name = "x];B[aa]C[\\ 碁"
    written = write_game(Game(9), {"PB": name})
    assert sgfmill.Sgf_game.from_bytes(written).get_player_name("b") == name
    assert read_game(written).moves == ()
