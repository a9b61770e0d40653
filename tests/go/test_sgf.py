import random
import tracemalloc

import pytest
from sgfmill import sgf as sgfmill

from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.handicap import fixed_handicap
from gobot.go.points import PASS, Color
from gobot.go.rules import CHINESE, RULE_SETS
from gobot.go.sgf import read_game, read_games, write_game
from tests.games import named, play_random_fights

RECORD = "(;GM[1]SZ[9]KM[6.5]RE[W+2.5]AB[aa:ba];W[ee](;B[tt];W[])(;B[cc]))"


@pytest.mark.parametrize("rules", RULE_SETS.values(), ids=RULE_SETS)
@pytest.mark.parametrize("black", [(), fixed_handicap(9, 2)], ids=["free", "fixed"])
def test_a_game_survives_the_round_trip(rules, black):
    *_, game = play_random_fights(Game(9, rules, -3.5, handicap=2, black=black), 80, seed=1)
    again = read_game(write_game(game)).replay()
    assert (again.rules, again.komi, again.handicap, again.moves) == (rules, -3.5, 2, game.moves)
    assert again.stones() == game.stones()


@pytest.mark.parametrize(
    "data",
    [
        RECORD.encode(),
        RECORD.encode("utf-8-sig"),
        RECORD.replace(";", "\r\n;").encode(),
        b"From the club's archive:\n" + RECORD.encode(),
        RECORD.replace("6.5", "6,5").replace("W+2.5", "White wins by 2.5").encode(),
        RECORD.replace("GM[1]", "PB[Jos\xe9]").encode("latin-1"),
        RECORD.replace("GM[1]", "CA[Shift_JIS]PB[表]").encode("shift_jis"),  # it ends in a backslash
        RECORD.replace("GM[1]", "PB[江戸]CA[SJIS]").replace("W[ee]", "W[ee]C[表]").encode("shift_jis"),
        RECORD.replace("GM[1]", "CA[Big5]PB[也許]").encode("big5"),
        RECORD.replace("6.5", "6½").replace("W+2.5", "W + 2½").encode(),
        RECORD.replace("6.5", "6.5 points").encode(),
        RECORD.replace("6.5", "650").encode(),
        RECORD.replace("(;GM[1]", "(GM[1]").encode(),
        RECORD.replace("GM[1]", "GM[1];").encode(),
        RECORD.replace("RE[W+2.5]", "").replace("W[]", "W[]RE[W+2.5]").encode(),
        RECORD.replace("GM[1]", r"C[:-) (; [1d\] \\]").encode(),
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
        ("", "the file is empty"),
        ("hello", "not an SGF record"),
        ("(;SZ[9];B[ee]", "not an SGF record"),
        ("(;SZ[21])", r"SZ\[21\]"),
        ("(;SZ[9:13])", "square"),
        ("(;KM[lots])", r"KM\[lots\] is not a number"),
        ("(;GM[3])", "not a game of Go"),
        ("(;SZ[9];B[zz])", "'zz' is not a point"),
        ("(;SZ[9];B[ee];W[ee])", "move 2: White cannot play E5"),
        ("(;SZ[9];B[aa];AW[ab][ba])", "move 1: the set-up stone on A9 has no liberty"),
        ("(;RU[Martian])", "unknown rules 'Martian'"),
        ("(;CA[klingon])", r"CA\[klingon\] is not an encoding"),
        ("(;CA[punycode])", r"CA\[punycode\] is not an encoding"),
    ],
)
def test_a_broken_record_names_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_game(text.encode()).replay()


def test_one_bad_game_does_not_spoil_a_collection():
    first, *bad, last, cut = read_games(b"(;SZ[9](;B[aa])(;B[bb]))(;SZ[2])(;SZ)(;SZ[13])(;SZ[")
    assert (first.size, last.size) == (9, 13)
    assert [type(game) for game in (*bad, cut)] == [InputError] * 3


@pytest.mark.parametrize("charset", ["UTF-8", "GB2312", "gbk"])
def test_text_is_in_the_encoding_that_ca_names(charset):
    assert read_game(f"(;CA[{charset}]RU[中国规则])".encode(charset)).rules == CHINESE


def test_without_ca_other_encodings_than_utf_8_are_never_misread():
    assert read_game("(;RU[中国规则])".encode()).rules == CHINESE
    with pytest.raises(InputError, match="name its encoding in CA"):
        read_game("(;PB[表]SZ[9])".encode("shift_jis"))
    with pytest.raises(InputError, match="UTF-16 must be saved again as UTF-8"):
        read_game(RECORD.encode("utf-16"))


@pytest.mark.parametrize("text", ["(;SZ[9];AB[ee][ff]AW[cc]PL[W])", "(;SZ[9];W[cc];PL[W])"])
def test_the_turn_may_be_given_in_any_node(text):
    assert read_game(text.encode()).replay().to_play is Color.WHITE


def test_stones_may_be_added_and_removed_between_moves():
    record = read_game(b"(;SZ[9];B[ee];W[cc];AB[gg];W[gc];AE[ee]AW[gg];B[ee])")

    def stones_after(moves):
        game = record.replay(moves)
        return [named(game, [p for p, held in game.stones().items() if held is color]) for color in Color]

    assert stones_after(1) == [{"E5"}, set()]
    assert stones_after(2) == [{"E5", "G3"}, {"C7"}]
    assert record.replay(2).to_play is Color.WHITE
    assert stones_after(3) == [set(), {"C7", "G3", "G7"}]
    assert stones_after(None) == [{"E5"}, {"C7", "G3", "G7"}]


@pytest.mark.parametrize(("rules", "komi"), [("Japanese", 0.5 - 1), ("Chinese", 0.5 + 2)])
def test_added_stones_lose_neither_prisoners_nor_the_handicaps_points(rules, komi):
    text = f"(;SZ[9]RU[{rules}]KM[0.5]HA[2]AB[ba][ee];W[aa];B[ab];AW[gg])"
    game = read_game(text.encode()).replay()
    assert (game.komi + game.compensation, game.prisoners(Color.BLACK)) == (komi, 0)


@pytest.mark.parametrize(
    ("start", "filling", "end", "cause"),
    [
        (b"(", b";", b")", "more than 100,000 nodes"),
        (b"(;", b"A ", b")", "more than 100,000 nodes"),
        (b"(;AB", b"[]", b")", "more than 100,000 nodes"),
        (b"(;C[", b"\\\\", b"])", "more than 100,000 nodes"),
        (b"", b"(;)", b"", "more than 500,000 games"),
        (b"(;", b"[", b")", "never closed"),
        (b"(;AB" + b"[aa:ss]" * 20, b" ", b")", "more than 5,000 points"),
    ],
    ids=lambda _: "",
)
def test_a_huge_record_is_refused_in_a_few_times_its_own_memory(start, filling, end, cause):
    data = start + filling * (1 << 20) + end
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            read_game(data)
        assert tracemalloc.get_traced_memory()[1] < 5 * len(data)
    finally:
        tracemalloc.stop()


def test_damage_never_gives_any_other_error():
    rng, refused = random.Random(0), 0
    for _ in range(1000):
        data = bytearray(RECORD.encode())
        for _ in range(2):
            data[rng.randrange(len(data))] = rng.choice(b"[]();:BWAE09az\\\xff-")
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


def test_control_characters_are_never_written():
    written = write_game(Game(9), {"PB": "a\x1b[2J\0\r\nb\x9b\ud800", "GC": "one\x07\ntwo"})
    root = sgfmill.Sgf_game.from_bytes(written).get_root()
    assert (root.get_raw("PB"), root.get_raw("GC")) == (b"a [2J   b  ", b"one \ntwo")
