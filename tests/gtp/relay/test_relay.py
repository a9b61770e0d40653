"""`gobot gtp --connect` as a real process, while the daemon's side comes and goes."""

import asyncio
import re
import sys
from contextlib import asynccontextmanager

import pytest

from gobot.engine.engine import Engine
from gobot.go.points import Color
from gobot.gtp.relay.journal import Journal
from gobot.gtp.wire import parse_command
from tests.gtp.scripted import ScriptedPlayer
from tests.servers.harness import until
from tests.servers.kgs.daemon import Conversation, Daemon

PIPE = asyncio.subprocess.PIPE


@pytest.fixture
def daemon(tmp_path_factory):
    return Daemon(tmp_path_factory.mktemp("kgs"))  # a socket's path must be short


@asynccontextmanager
async def relay(*command):
    process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=PIPE)
    bridge = Conversation(process.stdout, process.stdin)
    bridge.process = process
    try:
        yield bridge
    finally:
        if process.returncode is None:
            process.kill()
        await process.communicate()


class HangingPlayer(ScriptedPlayer):
    """Thinks for ever once its moves have run out."""

    async def choose(self, game, clock, lag=0.0):
        out_of_moves, decision = not self.moves, await super().choose(game, clock, lag)
        return await asyncio.Event().wait() if out_of_moves else decision


async def test_a_game_goes_on_across_restarts_with_its_clock_charged(daemon):
    first, second = HangingPlayer("C3 G7 D4 F6"), ScriptedPlayer("G3")
    async with relay(*daemon.relay) as bridge:
        bridge.send("1 name")  # before there is a daemon
        async with daemon.up(first):
            assert await bridge.reply() == "=1 gobot"
            await bridge.ask("kgs-rules new_zealand; komi 0.5; kgs-time_settings absolute 900; boardsize 9")
            await bridge.ask("clear_board; place_free_handicap 2; play w E5; genmove b; play w A1; undo")
            assert await bridge.ask("play w E5") == "? illegal move"
            await bridge.ask("play w B2; kgs-genmove_cleanup b; time_left b 500 0; play w H8")
            bridge.send("2 genmove b")
            await until(lambda: len(first.games) == 5)
        await asyncio.sleep(0.2)  # The outage must be charged to the clock.
        async with daemon.up(second):
            assert await bridge.reply() == "=2 G3"
        assert second.games[0].moves_since(first.games[-1]) == []
        assert not second.games[0].rules.removes_dead
        assert 400 < second.clocks[0].time_left < 499.8
        async with daemon.up(ScriptedPlayer()):
            await until(daemon.games_running)  # with no word from the bridge
            await bridge.ask("kgs-game_over")
            assert await daemon.records(1) == [("?", 6)]
        async with daemon.up(ScriptedPlayer()):
            assert "new-zealand rules, komi 0.5" in await bridge.ask("kgs-game_over; showboard")
            assert await daemon.records(1) == [("?", 6)]
        assert await bridge.ask("quit") == "="  # which needs no daemon
        assert await bridge.process.wait() == 0


async def test_an_analysis_flows_through_and_outlives_a_restart(daemon, engine_settings):
    async with relay(*daemon.relay) as bridge, Engine(engine_settings) as engine:
        async with daemon.up(ScriptedPlayer(), engine=engine):
            await bridge.ask("boardsize 5")
            bridge.send("7 kata-analyze 5")
            assert await bridge.line() == "=7"
            assert (await bridge.line()).startswith("info move")
        bridge.send("")
        async with daemon.up(ScriptedPlayer("C3"), engine=engine):
            assert not re.search(r"^(?!info|$)", await bridge.reply(), re.MULTILINE)
            assert re.fullmatch(r"=8\n(info .*\n)*play C3", await bridge.ask("8 genmove_analyze"))
        player = ScriptedPlayer()
        async with daemon.up(player):
            await bridge.ask("genmove w")
        assert [color for color, _ in player.games[0].moves] == [Color.BLACK]


async def test_it_imports_nothing_heavy_and_answers_a_whole_script(daemon):
    command = [sys.executable, "-X", "importtime", *daemon.relay[1:]]
    async with daemon.up(ScriptedPlayer()), relay(*command) as bridge:
        output, imports = await bridge.process.communicate(b"name\r\n\n# nothing\n" * 200 + b"\xff")
    assert output == b"= gobot\n\n" * 200 + b"? unknown command\n\n"
    assert b"gobot.gtp.relay.relay" in imports
    assert not re.search(rb"\b(numba|torch|numpy)\b", imports)


async def test_it_gives_up_on_a_daemon_that_stays_away(daemon):
    settings = ["--set", "servers.0.kind=kgs", "--set", f"servers.0.socket={daemon.path}"]
    async with relay(*daemon.relay[:-1], *settings, "--wait", "0") as bridge:
        output, stderr = await bridge.process.communicate(b"name\n")
    assert (output, bridge.process.returncode) == (b"", 2)
    assert f"no daemon has answered at {daemon.path}" in stderr.decode()


def test_the_journal_forgets_earlier_games_but_not_their_terms():
    journal = Journal()
    for line in ["komi 1", "time_settings 9 0 0", "play b A1", "komi 2", "boardsize 9", "clear_board"] * 3:
        journal.note(parse_command(line.encode()), "", 0)
    assert journal.replay() == ["komi 2", "time_settings 9 0 0", "gobot-boardsize 9"]


async def test_a_game_is_replayed_with_its_rules_to_a_daemon_that_is_draining(daemon):
    async with relay(*daemon.relay) as bridge:
        async with daemon.up(ScriptedPlayer("C3")):
            await bridge.ask(
                "kata-set-rules aga; kata-set-rule suicide true; kata-time_settings fischer 60 5"
            )
            rules = await bridge.ask("boardsize 5; clear_board; genmove b; kata-get-rules")
        player = ScriptedPlayer("D4")
        async with daemon.up(player, draining=True):
            assert await bridge.ask("play w B2; genmove b; kata-get-rules") == rules
        assert (player.games[0].size, player.clocks[0].increment) == (5, 5)
