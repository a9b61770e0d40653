import json

import pytest

from gobot.errors import InputError
from gobot.go.clock import Absolute, Fischer
from gobot.go.points import Color
from gobot.go.rules import RULE_SETS
from gobot.gtp.commands import Commands
from gobot.gtp.wire import parse_command
from tests.gtp.scripted import ScriptedPlayer

KO = "play b B1; play b A2; play w B2; play w C1; play w A1"
WALLS = "; ".join(f"play b C{row}; play w D{row}" for row in range(1, 6))


async def send(commands, script):
    """Run the commands of a script, separated by semicolons, and return the last reply."""
    return [await commands.answer(parse_command(line.encode())) for line in script.split(";")][-1]


async def started(script, player=None):
    commands = Commands(player or ScriptedPlayer())
    await send(commands, script)
    return commands


async def test_it_knows_the_commands_that_it_lists():
    commands = await started("name")
    names = (await send(commands, "list_commands")).split("\n")
    assert {"protocol_version", "quit", "boardsize", "genmove", "loadsgf"} <= set(names)
    assert {await send(commands, f"known_command {name}") for name in names} == {"true"}
    assert await send(commands, "known_command lz-analyze") == "false"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("PLAY b E5", "unknown command"),
        ("play b", "syntax error: expected play COLOR VERTEX"),
        ("kata-set-rules {", "unsupported rules"),
        ("kata-set-rule hasButton true", "the button is not played"),
        ("kata-set-rule colour red", "syntax error"),
        ("kata-time_settings fischer 60", "syntax error"),
        ("kata-time_settings fischer-capped 60 5 30 -1", "the cap is less"),
        ("loadsgf", r"syntax error: expected loadsgf FILE \[MOVE_NUMBER\]"),
        ("clear_board now", "syntax error"),
        ("play red E5", "not a colour"),
        ("play b I5", "illegal move: 'I5' is not a point"),
        ("play b K9", "illegal move"),
        ("play b resign", "illegal move"),
        ("play b A1", "illegal move"),
        ("play b B1", "illegal move"),
        ("boardsize 25", "unacceptable size"),
        ("boardsize ²", "not a whole number"),
        ("komi nan", "not a number"),
        ("komi 1e9", "komi must be from"),
        ("kgs-rules draughts", "unknown rules"),
        ("fixed_handicap 2", "board not empty"),
        ("fixed_handicap 10", "invalid number of stones"),
        ("place_free_handicap 1", "invalid number of stones"),
        ("set_free_handicap E5 E6", "board not empty"),
        ("time_settings -1 0 0", "not a length of time"),
        ("kgs-time_settings byoyomi 1", "syntax error"),
        ("time_left b soon 0", "not a number"),
        ("final_status_list sleeping", "syntax error"),
        ("loadsgf /no/such.sgf", "cannot load file"),
        (f"loadsgf {'x' * 300}", "cannot load file"),
        (f"loadsgf {pytest.__file__}", "cannot load file"),
    ],
    ids=lambda text: text[:24],
)
async def test_a_failed_command_changes_nothing(line, message):
    commands = await started(f"boardsize 9; time_settings 60 0 0; {KO}")
    before = await send(commands, "showboard")
    with pytest.raises(InputError, match=message):
        await send(commands, line)
    assert await send(commands, "showboard") == before
    assert commands.clocks[Color.BLACK] == Absolute(60)


async def test_the_suicide_of_a_chain_is_left_to_the_controller_and_of_a_stone_is_not():
    commands = await started("play w A2; play w B2; play w C1; play b A1; play b B1")
    assert commands.game.prisoners(Color.WHITE) == 2
    with pytest.raises(InputError, match="illegal move"):
        await send(commands, "play w B1; play b A1")


async def test_genmove_plays_for_either_colour_and_reg_genmove_does_not_play():
    player = ScriptedPlayer("C3 D4 E5 resign")
    commands = await started("boardsize 9", player)
    replies = [await send(commands, f"{name} W") for name in ("genmove", "reg_genmove", "genmove", "genmove")]
    assert replies == ["C3", "D4", "E5", "resign"]
    assert [game.to_play for game in player.games] == [Color.WHITE] * 4
    assert [color for color, _ in commands.game.moves] == [Color.WHITE] * 2


@pytest.mark.parametrize(("rules", "lasts"), [("aga", True), ("japanese", False)])
async def test_a_clean_up_counts_every_stone_as_alive_and_lasts_where_captures_are_free(rules, lasts):
    player = ScriptedPlayer("C3 D4 E5 F6")
    await started(
        f"kgs-rules {rules}; genmove b; kgs-genmove_cleanup w; genmove b; clear_board; genmove b", player
    )
    assert [game.rules.removes_dead for game in player.games] == [True, False, not lasts, True]
    assert len(player.games[2].moves) == 2


@pytest.mark.parametrize("end", ["clear_board", "undo", "kgs-game_over", "quit", "play w pass; play b pass"])
async def test_it_ponders_after_its_move_until_the_game_is_over(end):
    player = ScriptedPlayer("C3")
    commands = await started("genmove b", player)
    assert player.pondering
    await send(commands, end)
    assert not player.pondering


async def test_it_keeps_its_own_clock_until_it_is_told_the_time():
    player = ScriptedPlayer("C3 D4 E5")
    script = "time_settings 0 30 5; genmove b; genmove b; time_left b 7 1; genmove b; clear_board; genmove b"
    await started(script, player)
    first, second, third, fourth = player.clocks
    assert (first.time_left, first.played) == (30, 0)
    assert (second.time_left < 30, second.played) == (True, 1)
    assert (third.time_left, third.played) == (7, 4)
    assert fourth == first


async def test_komi_and_rules_may_change_at_any_time_and_outlast_a_new_board():
    commands = await started(f"boardsize 5; {WALLS}")
    assert await send(commands, "komi 5; final_score") == "0"
    assert await send(commands, "play b A1; kgs-rules japanese; final_score") == "W+1"
    await send(commands, "boardsize 9; clear_board")
    assert (commands.game.komi, commands.game.rules.name, commands.game.moves) == (5, "japanese", [])


async def test_the_lists_and_the_score_come_from_one_judgement():
    player = ScriptedPlayer(dead="A1 A2")
    commands = await started(f"boardsize 5; komi 0.5; {WALLS}; play w A1; play w A2", player)
    assert await send(commands, "final_status_list dead") == "A2 A1"
    alive = await send(commands, "final_status_list alive")
    assert sorted(alive.split("\n")) == ["C5 C4 C3 C2 C1", "D5 D4 D3 D2 D1"]
    assert await send(commands, "final_score") == "B+4.5"
    assert player.judgements == 1
    assert await send(commands, "undo; final_status_list dead") == "A1"
    assert await send(commands, "kgs-rules tromp-taylor; final_status_list dead") == ""


@pytest.mark.parametrize("line", ["fixed_handicap 3", "place_free_handicap 3", "set_free_handicap c3 g7 c7"])
async def test_handicap_stones_give_white_the_move_and_cannot_be_undone(line):
    commands = await started(f"boardsize 9; {line}; play w pass; undo", ScriptedPlayer("C3 G7 C7"))
    expected = await started("boardsize 9; play b C3; play b G7; play b C7")
    assert commands.game.stones() == expected.game.stones()
    assert (commands.game.to_play, commands.game.handicap) == (Color.WHITE, 3)
    with pytest.raises(InputError, match="cannot undo"):
        await send(commands, "undo")


@pytest.mark.parametrize("vertices", ["C3", "C3 C3", "C3 pass"])
async def test_a_bad_free_handicap(vertices):
    with pytest.raises(InputError, match="bad vertex list"):
        await started(f"set_free_handicap {vertices}")


async def test_loadsgf_stops_before_the_numbered_move(tmp_path):
    path = tmp_path / "game.sgf"
    path.write_text("(;SZ[9]KM[5.5];B[ee];W[cc];B[gg])")
    commands = await started(f"loadsgf {path} 2")
    game = commands.game
    assert (game.size, game.komi, len(game.moves), game.to_play) == (9, 5.5, 1, Color.WHITE)
    await send(commands, f"loadsgf {path}")
    assert (len(commands.game.moves), commands.game.rules.name) == (3, "japanese")
    await send(commands, "clear_board")
    assert commands.game.rules.name == "chinese"


@pytest.mark.parametrize(
    ("arguments", "moves"),
    [("{}", 3), ("{} 2", 1), ('"{}"', 3), ("'{}' 3", 2), ("{} 9", 0)],
)
async def test_loadsgf_takes_a_name_with_spaces(arguments, moves, tmp_path):
    path = tmp_path / "my  game 1.sgf"
    path.write_text("(;SZ[9];B[ee];W[cc];B[gg])")
    path.with_name(f"{path.name} 9").write_text("(;SZ[9])")
    commands = await started(f"7 loadsgf {arguments.format(path)}")
    assert (commands.game.size, len(commands.game.moves)) == (9, moves)


async def test_katagos_rule_commands():
    commands = await started(f"boardsize 5; komi 5; {WALLS}; play b A1; kata-set-rules Japanese")
    assert await send(commands, "final_score") == "W+1"
    assert json.loads(await send(commands, "kata-get-rules")) == {
        **{"ko": "SIMPLE", "scoring": "TERRITORY", "tax": "SEKI", "whiteHandicapBonus": "0"},
        **{"suicide": False, "hasButton": False, "friendlyPassOk": False},
    }
    assert await send(commands, "kata-set-rule scoring AREA; final_score") == "0"
    await send(commands, "kata-set-rule ko situational; kata-set-rule whiteHandicapBonus N-1; clear_board")
    assert commands.game.rules == RULE_SETS["aga"]


@pytest.mark.parametrize(
    "name", sorted(RULE_SETS.keys() - {"korean"})
)  # which KataGo cannot tell from Japanese
async def test_rules_come_back_from_their_json(name):
    fields = json.loads(await send(await started(f"kgs-rules {name}"), "kata-get-rules"))
    assert (await started(f"kata-set-rules {json.dumps(fields)}")).game.rules == RULE_SETS[name]


async def test_fischer_time_reaches_the_player():
    player = ScriptedPlayer("C3 D4")
    commands = await started("kata-time_settings fischer 60 5; genmove b; time_left b 9 0; genmove b", player)
    assert player.clocks == [Fischer(60, 5), Fischer(9, 5)]
    assert "fischer-capped" in (await send(commands, "kata-list_time_settings")).split()


def plays(moves):
    return "; ".join(f"play {move[0]} {move[1:]}" for move in moves.split())


@pytest.mark.parametrize(("rules", "result"), [("chinese", "B+1.5"), ("aga", "B+2.5"), ("nz", "B+4.5")])
@pytest.mark.parametrize("stones", ["bA1 bA3 bA5", "bA1 wpass bA3 wpass bA5"])
async def test_a_handicap_sent_as_moves_is_the_same_game(stones, rules, result):
    terms = f"kgs-rules {rules}; boardsize 5; komi 0.5"
    walls = "; ".join(f"play w D{row}; play b C{row}" for row in range(1, 6))
    by_moves = await started(f"{terms}; {plays(stones)}; {walls}")
    by_command = await started(f"{terms}; set_free_handicap A1 A3 A5; {walls}")
    assert by_moves.game.moves_since(by_command.game) == []
    assert await send(by_moves, "final_score") == result


@pytest.mark.parametrize(
    ("script", "handicap"),
    [
        (plays("bA1 bA3 bA5") + "; undo", 2),
        (plays("bA1 bA3 wC3") + "; undo; undo", 0),
        (plays("bA1 bA3 wC3") + "; undo; play b A5; genmove w; komi 0", 3),
        ("genmove b; genmove b", 2),
        (plays("bA1 wpass bA3") + "; genmove w", 2),
        ("genmove b; play w pass; genmove b", 0),  # White has passed in an even game
        ("play b A1; genmove w; undo; play w pass; play b A3", 2),
        (plays("bA1 bpass bA3"), 0),
        (plays("bA1 bA3 wC3 wC4"), 0),  # a position is being set up
        (plays("bA1 bA3 wC3 bC4 bC5"), 0),
        ("set_free_handicap A1 A3; play b A5; play b C3", 2),
    ],
)
async def test_what_counts_as_a_handicap(script, handicap):
    commands = await started(f"boardsize 5; {script}", ScriptedPlayer("E1 E3"))
    assert commands.game.handicap == handicap
