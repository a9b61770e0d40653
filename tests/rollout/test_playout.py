from collections import Counter

import numpy as np
import pytest

from gobot.go.board import is_playable
from gobot.go.game import Game
from gobot.go.points import CELLS, CORNERS, EDGE, NOWHERE, PASS, SIDES, Color, index_of
from gobot.go.rules import JAPANESE
from gobot.rollout.playout import LONGEST, begin, choose_move, mean_ownership, new_playout, play_out
from gobot.rollout.policy import FeatureMatches, match_all, softmax
from gobot.rollout.replies import Replies, as_reply, good_reply, learn, move_of
from gobot.rollout.sampler import Sampler, draw, play_and_reshape, prepare_draw, reweigh, weigh_all
from gobot.rollout.stone_age import ALL, NO_READER, OFF, TACTICS, patterns_apply, tactical_reply
from gobot.rollout.tables import bundled_tables
from tests.games import at, play_random_fights, played

LADDER = """
    . . . . . . . . .
    . . . . . . . ? .
    . . . . . . . . .
    . . . . . . . . .
    . . . . . . . . .
    . . . . . . . . .
    . X O . . . . . .
    . . X X . . . . .
    . . . . . . . . ."""


def started(game, mode=TACTICS):
    playout = new_playout(0, mode)
    begin(playout, bundled_tables(), game.position.board)
    return playout


@pytest.mark.parametrize("size", [5, 9, 19])
def test_incremental_weights_equal_fresh_ones_after_every_move(size):
    tables, playout, replies = bundled_tables(), started(Game(size)), Replies()
    board = playout.board
    for _ in range(2 * size**2):
        play_and_reshape(playout.sampler, board, tables, choose_move(playout, tables, replies))
        sampler = playout.sampler.clone()  # the playout's own keeps what is stale until its next draw
        reweigh(sampler, board, tables)
        fresh = Sampler()
        weigh_all(fresh, board, tables)
        for field in ("weights", "block_totals", "totals"):
            assert np.array_equal(getattr(sampler, field), getattr(fresh, field))
    assert board.lost.sum() > 0


def test_draws_follow_the_softmax_that_was_trained():
    *_, game = play_random_fights(Game(7), 14, seed=3, passes=0)
    tables, playout, matches, board = bundled_tables(), started(game), FeatureMatches(), game.position.board
    expected = np.zeros(CELLS, np.float32)
    softmax(
        board, matches, match_all(board, tables, matches), np.log(tables.rollout_factors + 1e-30), expected
    )
    prepare_draw(playout.sampler, board, tables, matches, True)
    drawn = Counter(draw(playout.sampler, board.to_play, playout.rng) for _ in range(20_000))
    assert [drawn[cell] / 20_000 for cell in range(CELLS)] == pytest.approx(expected, abs=0.012)


def is_true_eye(game, point, color):
    colors = game.position.board.color
    if not all(
        colors[point + s] == EDGE or (colors[point + s] == color and game.liberties(point + s) > 1)
        for s in SIDES
    ):
        return False
    corners = [colors[point + corner] for corner in CORNERS]
    return corners.count(color.opponent) + (EDGE in corners) < 2


@pytest.mark.parametrize("mode", [OFF, TACTICS, ALL, NO_READER])
def test_playouts_are_legal_fill_no_true_eye_and_end(mode):
    playout, replies = new_playout(1, mode), Replies()
    for seed in range(25):
        *_, game = play_random_fights(Game(5 + seed % 5, JAPANESE), 20, seed)
        play_out(playout, bundled_tables(), replies, game.position.board)
        line = playout.line[: playout.length]
        learn(replies, line, int(game.to_play), int(Color.BLACK))
        assert len(line) - 2 <= LONGEST * game.size**2
        for move in map(move_of, line[2:].tolist()):
            assert move == PASS or is_playable(game.position.board, move, int(game.to_play))
            assert move == PASS or not is_true_eye(game, move, game.to_play), game
            game.play(move)
        assert game.passes >= 2 or len(line) - 2 == LONGEST * game.size**2


def status_answer(game, mode=TACTICS, start_move=None):
    playout = started(game, mode)
    if start_move is not None:
        playout.age.start_move = start_move
    return tactical_reply(playout.age, playout.reader, playout.board), playout.age


def test_brief_reading_still_follows_a_ladder_and_skips_a_lone_stone():
    def brief_answer(game):
        playout = started(game, TACTICS)
        playout.age.is_brief = True
        return tactical_reply(playout.age, playout.reader, playout.board)

    ladder = played(Game.from_diagram(LADDER.replace("?", ".")), "C4 D3")
    assert brief_answer(ladder) == (at(ladder, "E3"), NOWHERE)
    lone = played(Game(9), "E4 E5 D5 A1 F5")
    assert (status_answer(lone)[0], brief_answer(lone)) == ((at(lone, "E6"), NOWHERE), (NOWHERE, NOWHERE))


def test_a_hopeless_escape_is_not_tried_and_if_tried_is_answered():
    game = played(Game.from_diagram(LADDER.replace("?", ".")), "C4")
    assert status_answer(game)[0] == (NOWHERE, at(game, "D3"))
    assert status_answer(played(game, "D3"))[0] == (at(game, "E3"), NOWHERE)


def test_what_can_be_saved_is_saved():
    game = played(Game.from_diagram(LADDER.replace("?", "O")), "C4")
    assert status_answer(game)[0] == (at(game, "D3"), NOWHERE)


def test_only_prehistoric_chains_are_read_and_added_stones_inherit_the_age():
    game = played(Game(9), "B3 C3 C2 pass D2 pass C4 D3")  # White's chain was born at move 2
    (answer, _), age = status_answer(game, start_move=2)
    assert (answer, age.reads, age.skipped) == (at(game, "E3"), 1, 0)
    (answer, _), age = status_answer(game, start_move=1)
    assert (answer, age.reads, age.skipped) == (NOWHERE, 0, 1)
    assert status_answer(game, OFF, start_move=1)[0][0] == at(game, "E3")
    assert status_answer(game, NO_READER, start_move=2)[0][0] == NOWHERE


@pytest.mark.parametrize(
    ("mode", "move", "applies"), [(ALL, "E6", True), (ALL, "B2", False), (TACTICS, "B2", True)]
)
def test_the_filter_can_cover_patterns_too(mode, move, applies):
    game = played(Game(9), "E5")
    playout = started(game, mode)
    assert patterns_apply(playout.age, played(game, move).position.board) == applies


def test_the_winners_reply_is_kept_until_it_loses():
    game = played(Game(9), "E5 C3")
    sampler, replies, black = started(game).sampler, Replies(), int(Color.BLACK)
    before = at(game, "E5"), at(game, "C3")
    line = np.array([*before, as_reply(sampler, at(game, "G7"))], np.int32)
    learn(replies, line, black, black)
    assert good_reply(replies, sampler, game.position.board) == at(game, "G7")
    crowded = played(Game(9, white=[at(game, "G6")]), "E5 C3")
    assert good_reply(replies, started(crowded).sampler, crowded.position.board) == NOWHERE
    learn(replies, line, black, int(Color.WHITE))
    assert good_reply(replies, sampler, game.position.board) == NOWHERE


def test_playouts_leave_a_seki_standing():
    game = Game.from_diagram("""
        . X . O . O X . .
        X X X O O O X . .
        O O O X X X X . .
        . . O X . . . . .
        O O O X X X X X X
        . . O X . . . . .
        O O O X . . . . .
        . . O X . . . . .
        . . O X . . . . .""")
    ownership = mean_ownership(new_playout(0), bundled_tables(), game.position.board, 100)
    assert ownership[index_of(at(game, "B9"), 9)] > 0.8
    assert ownership[index_of(at(game, "D9"), 9)] < -0.8
