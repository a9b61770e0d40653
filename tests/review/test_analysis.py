import asyncio
import math

import pytest
import pytest_asyncio

from gobot.engine.engine import Engine
from gobot.engine.handle import Limits
from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import PASS
from gobot.go.sgf import read_game, write_game
from gobot.review.analysis import analyse
from gobot.review.result import Review
from gobot.search.snapshot import Candidate, Snapshot
from gobot.settings.model import EngineSettings
from tests.games import played

pytestmark = pytest.mark.asyncio(loop_scope="module")

# An ordinary opening, but for Black's move 9 and White's move 14, which are in the corners.
PLANTED = "Q16 D4 Q3 D16 R5 O17 R14 K17 A19 C6 K4 F3 Q10 T19 D10 C13"


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def engine():
    async with Engine(EngineSettings(workers=1, memory="64MiB"), 1) as running:
        yield running


@pytest.mark.parametrize("background", [False, True])
async def test_a_planted_blunder_is_its_sides_worst_move(engine, background):
    record, shares = read_game(write_game(played(Game(19), PLANTED))), []
    review = await analyse(engine, record, visits=8, background=background, progress=shares.append)
    assert [(move.number, move.move) for move in review.moves] == list(enumerate(PLANTED.split(), 1))
    for color, number in (("black", 9), ("white", 14)):
        worst = review.costliest(color)[0]
        assert (worst.number, worst.points_lost > 4, worst.line[0]) == (number, True, worst.best)
        assert (
            played(record.replay(number - 1), " ".join(worst.line)).moves[number - 1]
            != record.moves[number - 1]
        )
    assert review.moves[8].score < review.moves[7].score - 4
    assert review.moves[13].win_rate > review.moves[12].win_rate
    ownership = review.ownership_after(16)
    assert ownership[4 * 19 + 17] > 0.3 > -0.3 > ownership[16 * 19 + 2]
    assert (shares, shares[-1]) == (sorted(shares), 1)
    assert Review.from_bytes(review.to_bytes()) == review


@pytest.mark.parametrize(
    ("terms", "moves"),
    [("KM[6.5]", "W[ee];B[aa];W[cf]"), ("KM[0.5]HA[2]RU[Chinese]AB[cg][gc]", "W[gg];B[aa];W[cc]")],
)
async def test_on_a_small_board_few_visits_are_all_the_networks(engine, terms, moves):
    """Rollouts once took them all, and the first point in reading order was called the best."""
    review = await analyse(engine, read_game(f"(;SZ[9]{terms};{moves})".encode()), visits=4)
    assert [move.number for move in review.costliest("black")] == [2]
    assert review.moves[1].points_lost > 4
    assert all(move.best[0] in "CDEFG" and move.best[1] in "34567" for move in review.moves)


class Misjudging:
    """Black's first move loses 8 points. Below 100 visits each of Black's later ones seems to lose 12."""

    def is_auto(self, name):
        return True

    def strongest_network(self, *_):
        return None

    def review_spec(self, network):
        return None

    def search(self, game, limits, spec):
        points = [move for _, move in game.moves]
        is_misjudged = limits.visits < 100 and len(points) > 1 and len(points) % 2 and points[-1] != PASS
        lead = game.to_play.sign * (-8 * bool(points and points[0] != PASS) - 12 * is_misjudged)
        return Snapshot(limits.visits, 0.5, lead, (Candidate(PASS, limits.visits, 0.5, lead, 1.0, (PASS,)),))

    async def result_of(self, search):
        return search


async def test_checks_go_on_until_no_overestimate_stands_above_a_real_blunder():
    moves = "".join(f";B[{column}a];W[{column}s]" for column in "abcdefghijklmnop")
    review = await analyse(Misjudging(), read_game(f"(;SZ[19]{moves})".encode()))
    assert [(move.number, move.points_lost) for move in review.moves if move.points_lost] == [(1, 8)]


async def test_handicap_stones_set_ups_and_passes_keep_the_moves_numbers(engine):
    sgf = b"(;SZ[7]HA[2]RU[Chinese];B[aa];B[cc];W[ee];W[ec];AB[dd];B[];W[];B[ce];W[];B[])"
    review = await analyse(engine, read_game(sgf), visits=4)
    assert [move.color[0] for move in review.moves] == list("bbwwbwbwb")
    assert [(move.points_lost, move.best) for move in review.moves[:2]] == [(0, "A7"), (0, "C5")]
    assert all(
        move.points_lost >= 0 and (move.points_lost == 0) == (move.best == move.move) for move in review.moves
    )
    assert len(review.ownership) == 10


@pytest.mark.parametrize(
    ("moves", "message"),
    [("", "no moves"), (";B[aa];W[aa]", "move 2: .* occupied"), (";B[];W[]" * 1001, "takes up to 2,000")],
)
async def test_a_game_that_cannot_be_reviewed_is_refused(engine, moves, message):
    with pytest.raises(InputError, match=message):
        await analyse(engine, read_game(f"(;SZ[9]{moves})".encode()))


async def test_it_starts_no_search_while_it_must_wait(engine):
    searches = []

    def must_wait():
        searches.append(engine.load().searches)
        return len(searches) <= 4

    await analyse(engine, read_game(b"(;SZ[19];B[pd])"), visits=2, must_wait=must_wait)
    assert searches[:5] == [0] * 5


async def test_a_cancelled_review_leaves_no_search(engine):
    record, began = read_game(write_game(played(Game(19), PLANTED))), asyncio.Event()
    task = asyncio.create_task(analyse(engine, record, visits=8, progress=lambda _: began.set()))
    await began.wait()
    assert engine.load().searches
    task.cancel()
    await asyncio.wait([task])
    assert (task.cancelled(), engine.load().searches) == (True, 0)


async def test_a_review_that_does_not_give_way_ends_though_the_engine_is_never_idle(engine):
    busy = [engine.search(Game(9), Limits(seconds=10, grace=math.inf)) for _ in range(2)]
    try:
        record = read_game(b"(;SZ[9];B[ee];W[aa])")
        review = await analyse(engine, record, visits=8, background=True, gives_way=False)
        assert [move.number for move in review.moves] == [1, 2]
        assert not any(search.finished for search in busy)
    finally:
        for search in busy:
            search.release()
