from dataclasses import replace

import pytest
from sgfmill.sgf import Sgf_game

from gobot.go.points import Color
from gobot.go.sgf import read_game
from gobot.review.comments import annotated_sgf, chat_lines
from gobot.review.result import MoveReview, Review

MOVES = (
    MoveReview(1, "black", "A9", 9.4, "E5", ("E5", "pass", "C3", "C4", "D3"), -9.0, 0.1),
    MoveReview(2, "white", "E5", 0.0, "E5", ("E5",), -9.0, 0.1),
    MoveReview(3, "black", "pass", 1.2, "G7", ("G7",), -10.2, 0.05),
)
REVIEW = Review(9, "default", MOVES, ())


@pytest.mark.parametrize(
    "source",
    [
        "(;SZ[9]CA[GBK]PB[吴\\]清源];B[aa]C[mine];W[ee](;B[])(;B[bb]))".encode("gbk"),
        "\ufeff(;SZ[9]PB[吴\\]清源]B[aa];W[ee]\r\n;B[tt])".encode(),
    ],
)
def test_the_sgf_is_the_same_game_with_comments_and_the_better_lines(source):
    written = annotated_sgf(source, REVIEW)
    assert read_game(written) == read_game(source)
    root = Sgf_game.from_bytes(written).get_root()
    (played, better), (reply,) = root, root[0]
    assert (root.get("PB"), root.get("C").endswith("Turning points: 1, 3.")) == ("吴]清源", True)
    assert played.get("C").endswith("A9 loses 9.4 points. Better is E5.\nW+9.0, and Black wins 10%.")
    assert played.get("C").startswith("mine") == (b"mine" in source)
    assert (played.get("BM"), reply.has_property("BM"), len(reply)) == (2, False, 2)
    line = [node.get_move() for node in (better, better[0], better[0][0])]
    assert line == [("b", (4, 4)), ("w", None), ("b", (2, 2))]


def test_the_chat_has_only_the_players_own_mistakes():
    assert chat_lines(REVIEW, Color.BLACK)[1:] == [
        "Move 1, A9, lost about 9 points. Better was E5, followed by pass C3 C4.",
        "Move 3, pass, lost about 1 point. Better was G7.",
    ]
    (line,) = chat_lines(REVIEW, Color.WHITE)
    assert "found no move of yours" in line


def test_a_point_that_is_overlooked_again_and_again_is_listed_where_it_first_cost_much():
    moves = [replace(MOVES[0], number=number, points_lost=lost) for number, lost in ((1, 2), (3, 9), (5, 12))]
    review = replace(REVIEW, moves=(*moves, replace(MOVES[2], number=7)))
    assert [move.number for move in review.costliest("black")] == [3, 7]
