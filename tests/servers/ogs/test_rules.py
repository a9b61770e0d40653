"""A game on OGS reaches the player as the same game over GTP does."""

import pytest

from gobot.features.ladders import new_ladders
from gobot.features.planes import Inputs, encode
from gobot.go.points import Color, to_gtp
from gobot.gtp.commands import Commands
from gobot.gtp.wire import parse_command
from gobot.servers.events import Turn
from tests.gtp.scripted import ScriptedPlayer
from tests.servers.harness import open_harness
from tests.servers.ogs.wire.test_parsing import state

# The flags that goban gives each rule set: suicide, superko, area, free handicap, compensation, AGA's.
FLAGS = {
    "chinese": (False, "csk", True, True, True, False),
    "aga": (False, "ssk", True, False, True, True),
    "japanese": (False, "noresult", False, False, False, False),
    "korean": (False, "noresult", False, False, False, False),
    "ing": (True, "ing", True, True, True, False),
    "nz": (True, "ssk", True, True, False, False),
}
NAMES = (
    "allow_self_capture",
    "superko_algorithm",
    "score_stones",
    "free_handicap_placement",
    "score_handicap",
    "aga_handicap_scoring",
)


def inputs(game):
    encode(game.position, new_ladders(), encoded := Inputs())
    return encoded.planes.tolist(), encoded.globals.tolist()


@pytest.mark.parametrize("rules", FLAGS)
def test_the_sites_flags_are_those_of_the_named_rules(rules):
    flags = dict(zip(NAMES, FLAGS[rules], strict=True)) | {"allow_superko": FLAGS[rules][1] == "noresult"}
    assert state(rules=rules, **flags).game.rules == state(rules=rules).game.rules


@pytest.mark.parametrize(("rules", "komi"), [("chinese", 0.5), ("japanese", 0.5), ("nz", 0)])
def test_a_handicap_game_that_names_no_komi_has_the_sites(rules, komi):
    assert state(rules=rules, handicap=1, komi=None).game.komi == komi


@pytest.mark.parametrize("handicap", [0, 3])
@pytest.mark.parametrize("rules", FLAGS)
async def test_the_network_is_told_what_it_is_told_over_gtp(rules, handicap):
    async with open_harness() as harness:
        await harness.start(rules=rules, handicap=handicap, komi=5.5, bot_color=Color.WHITE)
        harness.opponent.play("C3", "G7", "G3")
        game = (await harness.next(Turn)).game
    stones = " ".join(to_gtp(stone, 9) for stone in game.stones())
    commands = Commands(ScriptedPlayer())
    opening = f"set_free_handicap {stones}" if handicap else f"play b {stones}"
    for line in ("boardsize 9", f"kgs-rules {rules}", "komi 5.5", opening):
        await commands.answer(parse_command(line.encode()))
    same = commands.game
    assert (game.rules, game.komi, game.compensation) == (same.rules, same.komi, same.compensation)
    assert inputs(game) == inputs(same)
    assert game.avoids_repetition
