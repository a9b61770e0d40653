import numpy as np
import pytest

from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import PASS, Color, from_gtp, to_gtp
from gobot.gtp.analysis import SHORTEST_INTERVAL, AnalysisRequest, info_line, read_request
from gobot.search.snapshot import Candidate, Snapshot


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("", AnalysisRequest()),
        ("50", AnalysisRequest(interval=0.5)),
        ("W 1", AnalysisRequest(Color.WHITE, SHORTEST_INTERVAL)),
        ("b interval 20 minmoves 2 maxmoves 5", AnalysisRequest(Color.BLACK, 0.2, 2, 5)),
        (
            "50 ownership true rootInfo false",
            AnalysisRequest(interval=0.5, switches=frozenset({"ownership"})),
        ),
    ],
)
def test_requests(words, expected):
    assert read_request("kata-analyze", words.split(), 9) == expected


@pytest.mark.parametrize(
    "words",
    [
        "b -5",
        "interval",
        "maxmoves many",
        "avoid b D4",
        "allow red D4 1",
        "avoid b A1:pass 1",
        "shout true",
        "ownership 1",
    ],
)
def test_bad_requests(words):
    with pytest.raises(InputError, match="syntax error"):
        read_request("kata-analyze", words.split(), 9)


def test_a_line_has_the_visited_moves_unless_more_or_fewer_are_asked_for():
    centre = from_gtp("E5", 9)
    candidates = (
        Candidate(move=centre, visits=100, win_rate=0.563, score=1.0, prior=0.41, pv=(centre, PASS)),
        Candidate(move=PASS, visits=1, win_rate=0.0, score=-9.0, prior=0.0, pv=(PASS,)),
    )
    priors = {centre: 0.41, centre - 1: 0.2, centre + 1: 0.39, PASS: 0.0}
    snapshot = Snapshot(visits=101, win_rate=0.56, score=0.9, candidates=candidates, priors=priors)
    assert info_line(snapshot, Game(9), AnalysisRequest(leela=True)) == (
        "info move E5 visits 100 winrate 5630 prior 4100 lcb 4650 order 0 pv E5 pass "
        "info move pass visits 1 winrate 0 prior 0 lcb 0 order 1 pv pass"
    )
    assert info_line(snapshot, Game(9), AnalysisRequest(min_moves=3)).endswith("order 2 pv F5")
    assert info_line(snapshot, Game(9), AnalysisRequest(max_moves=1)).count("info") == 1


def test_katagos_form_has_a_point_in_every_fraction_and_speaks_for_the_side_to_move():
    candidate = Candidate(move=PASS, visits=100, win_rate=1.0, score=3.0, prior=1.0, pv=(PASS,))
    snapshot = Snapshot(101, 0.75, -2.0, (candidate,), ownership=np.array([1.0] + [0.0] * 24))
    request = read_request("analyze", ["ownership", "true", "rootInfo", "true"], 5)
    assert info_line(snapshot, Game(5, first=Color.WHITE), request) == (
        "info move pass visits 100 winrate 1.0000 utility 1.0000 scoreMean 3.00 scoreLead 3.00 prior 1.0000"
        " lcb 0.9020 order 0 pv pass"
        " rootInfo visits 101 winrate 0.7500 utility 0.5000 scoreMean -2.00 scoreLead -2.00"
        " ownership -1.00" + " 0.00" * 24
    )
    assert info_line(Snapshot(), Game(5), request) == ""


def test_no_line_is_printed_without_a_win_rate():
    snapshot = Snapshot(priors={PASS: 1.0})
    assert info_line(snapshot, Game(5), AnalysisRequest(min_moves=1, switches=frozenset({"rootInfo"}))) == ""


def test_an_optional_key_is_printed_only_if_the_search_has_its_figures():
    snapshot = Snapshot(9, 0.5, 0.0, (Candidate(PASS, 8, 0.5, 0.0, 1.0, (PASS, PASS), (8, 3)),))
    keys = "pvVisits pvEdgeVisits ownershipStdev movesOwnership movesOwnershipStdev noResultValue ownership"
    request = read_request("kata-analyze", [word for key in keys.split() for word in (key, "true")], 5)
    plain = info_line(snapshot, Game(5), AnalysisRequest())
    assert info_line(snapshot, Game(5), request) == f"{plain} pvVisits 8 3 pvEdgeVisits 8 3"


def banned(words):
    avoid = read_request("lz-analyze", words.split(), 5).avoid
    return {f"{color.letter} {to_gtp(move, 5)}": plies for (color, move), plies in avoid.items()}


def test_avoided_moves_add_up():
    assert banned("b 10 avoid b c3,pass,resign 1 avoid w B2:A1 3 avoid black C3 2 avoid w E5 0") == {
        **{"B C3": 2, "B pass": 1, "B resign": 1},
        **dict.fromkeys(("W A1", "W A2", "W B1", "W B2"), 3),
    }


def test_allowing_moves_avoids_all_others_of_that_colour():
    avoided = banned("allow w A1:E4 2 allow w A5,B5,C5,D5 2")
    assert avoided == {"W E5": 2, "W pass": 2}
