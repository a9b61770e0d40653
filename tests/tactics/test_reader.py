import pytest

from gobot.features.ladders import new_ladders
from gobot.go.game import Game
from gobot.go.points import NOWHERE, Color, to_gtp
from gobot.tactics.nakade import NO_SHAPE, is_wasteful_self_atari, nakade_after_capture
from gobot.tactics.reader import capturing_move, saving_move
from tests.games import at, played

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


def ask(question, diagram, stone):
    game = Game.from_diagram(diagram)
    move = question(new_ladders().reader, game.position.board, at(game, stone))
    return None if move == NOWHERE else to_gtp(move, game.size)


def test_a_ladder_works_unless_it_is_broken():
    assert ask(capturing_move, LADDER.replace("?", "."), "C3") == "C4"
    assert ask(capturing_move, LADDER.replace("?", "O"), "C3") is None


def test_a_stone_in_a_working_ladder_cannot_run():
    atari = LADDER.replace(". . . . . . . . .\n    . X O", ". . X . . . . . .\n    . X O")
    assert ask(saving_move, atari.replace("?", "."), "C3") is None
    assert ask(saving_move, atari.replace("?", "O"), "C3") == "D3"


def test_a_chain_is_saved_by_taking_its_attacker():
    diagram = """
        . . . . . . .
        . . . . . . .
        . . . . . . .
        . . . . . . .
        . O . . . . .
        . O X X X X .
        . X O O . X ."""
    assert ask(saving_move, diagram, "C1") == "A1"


def test_a_throw_in_that_is_taken_snaps_back():
    diagram = """
        . . . . . . .
        . . . . . . .
        . . . . . . .
        . . . . . . .
        X X X . . . .
        O O X X . . .
        X . O X . . ."""
    assert ask(capturing_move, diagram, "A2") == "B1"
    assert ask(saving_move, diagram, "A2") is None
    assert ask(capturing_move, diagram, "A1") is None


@pytest.mark.parametrize(
    ("edge", "capture", "vital"),
    [("O O O . X . .", "D1", "B1"), ("O O O O . X .", "E1", None)],
)
def test_three_captured_stones_have_a_vital_point_and_four_in_a_row_have_none(edge, capture, vital):
    game = played(Game.from_diagram(". . . . . . .\n" * 5 + "X X X X X X .\n" + edge), capture)
    shape, point = nakade_after_capture(game.position.board)
    assert (None if shape == NO_SHAPE else to_gtp(point, 7)) == vital


@pytest.mark.parametrize(("move", "wasteful"), [("B2", False), ("D1", True)])
def test_a_sacrifice_is_allowed_only_in_a_killing_shape(move, wasteful):
    game = Game.from_diagram("""
        . . . . . . .
        . . . . . . .
        . . . . . . .
        . . . . . . .
        X X X X X . .
        X . X X X . .
        O O O . X . .""")
    assert is_wasteful_self_atari(game.position.board, at(game, move), int(Color.WHITE)) == wasteful
