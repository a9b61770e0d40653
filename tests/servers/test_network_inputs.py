"""One game gives the network the same inputs by every route, at each of the bot's turns."""

import asyncio
from contextlib import closing, nullcontext
from dataclasses import replace

import pytest

from gobot.features.ladders import new_ladders
from gobot.features.planes import KO_BAN, Inputs, encode
from gobot.go.game import Game
from gobot.go.handicap import fixed_handicap
from gobot.go.points import Color, to_gtp
from gobot.go.rule_names import rules_named
from gobot.go.rules import JAPANESE, RULE_SETS, TROMP_TAYLOR
from gobot.gtp.commands import Commands
from gobot.gtp.kata_rules import write_rules
from gobot.gtp.wire import parse_command
from gobot.practice.person.player import RULES, HumanOpponent, HumanTerms
from gobot.servers.cgos import state, wire
from gobot.servers.events import Challenge, Turn
from tests.games import played
from tests.gtp.scripted import ScriptedPlayer
from tests.servers.harness import open_harness, point, until
from tests.servers.kgs.daemon import Conversation, Daemon

# The bot moves first after any handicap. Each side passes once, and each takes a ko.
OURS = ["A8", "B9", "pass", "E5", "B9", "D4"]
THEIRS = ["B8", "C9", "A9", "pass", "E4"]
HANDICAPS = [0, 3]


def stones_of(handicap):
    return fixed_handicap(9, handicap, third_lower_right=True) if handicap else []


def color_of(handicap):
    return Color.WHITE if handicap else Color.BLACK


def komi_of(rules, handicap):
    return 0.5 if handicap else rules.komi


def inputs_of(game):
    inputs = Inputs()
    encode(game.position, new_ladders(), inputs)
    return inputs.planes.tolist(), inputs.globals.tolist()


def expected(rules, handicap):
    game = Game(9, rules, komi_of(rules, handicap), handicap=handicap, black=stones_of(handicap))
    turns = [inputs_of(game)]
    turns += [inputs_of(played(game, " ".join(pair))) for pair in zip(OURS, THEIRS, strict=False)]
    assert any(bits >> KO_BAN & 1 for planes, _ in turns for bits in planes)
    return turns


def script(rules_command, rules, handicap, *, by_play=False):
    us, them = color_of(handicap).letter, color_of(handicap).opponent.letter
    vertices = [to_gtp(stone, 9) for stone in stones_of(handicap)]
    lines = [rules_command, "boardsize 9", "clear_board", f"komi {komi_of(rules, handicap)}"]
    if handicap:
        lines += [f"play b {v}" for v in vertices] if by_play else [f"set_free_handicap {' '.join(vertices)}"]
    for move in THEIRS:
        lines += [f"genmove {us}", f"play {them} {move}"]
    return [*lines, f"genmove {us}"]


@pytest.mark.parametrize("handicap", HANDICAPS)
@pytest.mark.parametrize("rules", RULE_SETS.values(), ids=RULE_SETS)
async def test_gtp(rules, handicap):
    for lines in (
        script(f"kgs-rules {rules.name}", rules, handicap),
        script(f"kata-set-rules {write_rules(rules)}", rules, handicap, by_play=True),
    ):
        commands = Commands(player := ScriptedPlayer(" ".join(OURS)))
        for line in lines:
            await commands.answer(parse_command(line.encode()))
        assert [*map(inputs_of, player.games)] == expected(rules, handicap)


async def test_kgs(tmp_path_factory):
    player, daemon = ScriptedPlayer(), Daemon(tmp_path_factory.mktemp("kgs"))
    async with daemon.up(player):
        bridge = Conversation(*await asyncio.open_unix_connection(daemon.path))
        with closing(bridge.writer):
            for name in ("chinese", "japanese", "aga", "new_zealand"):
                for handicap in HANDICAPS:
                    player.moves, player.games, rules = list(OURS), [], rules_named(name)
                    await bridge.ask(
                        ";".join([*script(f"kgs-rules {name}", rules, handicap), "kgs-game_over"])
                    )
                    assert [*map(inputs_of, player.games)] == expected(rules, handicap), (name, handicap)


async def turns_on_ogs(harness, rules, handicap, answer):
    """`answer` plays a move for the opponent."""
    known = 0
    for stone in stones_of(handicap) if rules.free_handicap else ():
        await answer(stone, known)
        known += 1
    turns = []
    for ours, theirs in zip(OURS, THEIRS, strict=False):
        turns.append(await harness.play(ours, moves=known))
        await answer(point(theirs), known + 1)
        known += 2
    turns.append(await harness.next(Turn, known))
    return [inputs_of(turn.game) for turn in turns]


@pytest.mark.parametrize("handicap", HANDICAPS)
@pytest.mark.parametrize("name", ["chinese", "japanese", "korean", "aga", "nz", "ing"])
async def test_ogs(name, handicap):
    async with open_harness() as harness:

        async def answer(move, _):
            harness.opponent.play(move)

        await harness.start(rules=name, handicap=handicap, bot_color=color_of(handicap))
        rules = rules_named(name)
        assert await turns_on_ogs(harness, rules, handicap, answer) == expected(rules, handicap)


@pytest.mark.parametrize("handicap", HANDICAPS)
@pytest.mark.parametrize("name", RULES)
async def test_the_page(name, handicap):
    async with open_harness() as harness:
        person = HumanOpponent(harness.server, lambda *_: nullcontext())

        async def accept():
            await harness.client.accept(await harness.next(Challenge))

        async def answer(move, known):
            await until(lambda: len(person.room.referee.game.moves) == known)
            person.play(move)

        terms, rules = (
            HumanTerms("max", 9, color_of(handicap).opponent, handicap, name),
            rules_named(name),
        )
        try:
            await asyncio.gather(person.start(terms), accept())
            assert await turns_on_ogs(harness, rules, handicap, answer) == expected(rules, handicap)
        finally:
            await person.aclose()


@pytest.mark.parametrize(
    ("scoring", "rules"), [("area", replace(TROMP_TAYLOR, suicide=False)), ("territory", JAPANESE)]
)
def test_cgos(scoring, rules):
    """It has no handicaps, and forbids suicide."""
    game = state.CgosGameState(
        wire.Setup("1", 9, rules.komi, "them", "us", ()), "us", state.RULES[scoring], 0
    )
    turns = []
    for ours, theirs in zip(OURS, [*THEIRS, "A1"], strict=True):
        turns.append(inputs_of(game.open_turn(wire.Genmove(Color.BLACK, 300), 0).game))
        game.answer(point(ours), 0)
        game.apply_opponent_move(wire.Play(Color.WHITE, theirs))
    assert turns == expected(rules, 0)
