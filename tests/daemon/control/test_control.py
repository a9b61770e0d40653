"""`gobot ctl`, over the real socket."""

import asyncio
import json
import socket
import stat

import pytest
from typer.testing import CliRunner

from gobot.cli.main import app
from gobot.daemon.control.client import SOCKET_NAME, NotRunningError, socket_address
from gobot.errors import InputError
from gobot.go.clock import Simple
from gobot.go.points import Color
from tests.servers.harness import until


async def test_status_is_printed_for_people_and_for_programs(scene):
    async def gobot(*words):
        result = await asyncio.to_thread(CliRunner().invoke, app, ["ctl", *words], catch_exceptions=False)
        return result.stdout

    async with scene.daemon():
        room = await scene.challenge(name="[b]x\x1b[2J")
        await until(lambda: room.referee.game.moves and scene.household.games()[0].sight.game.moves)
        status = json.loads(await gobot("status", "--json", "--config", str(scene.config)))
        text = await gobot("--set", f"state_dir={scene.state_dir}", "status")
        assert stat.S_IMODE((scene.state_dir / SOCKET_NAME).stat().st_mode) == 0o600
    (account,), (game,) = status["accounts"], status["games"]
    assert (account["state"], account["username"], account["rating"]) == ("connected", "gobot", 1004)
    assert (game["game"], game["level"], game["moves"], game["our_turn"]) == ("1", "random", 1, False)
    assert "1 game (1 live), 1 of 1 account connected" in text
    assert r"[b]x\x1b[2J" in text
    with pytest.raises(NotRunningError):
        await scene.ctl("status")


async def test_a_drain_turns_challenges_away_until_it_is_undone(scene):
    async with scene.daemon():
        await scene.ctl("drain")
        assert (await scene.challenge()).details["rejection_code"] == "not_accepting_new_challenges"
        assert scene.household.unready() == "draining"
        await until(lambda: scene.server.bot_config["decline_new_challenges"])
        await scene.ctl("undrain")
        assert (await scene.challenge()).referee.phase == "play"
        await until(lambda: not scene.server.bot_config["decline_new_challenges"])


async def test_a_block_outlasts_a_restart(scene):
    async with scene.daemon():
        await scene.ctl("block", player="Pest")
        await scene.ctl("block", player="11")
    async with scene.daemon():
        for who in ({"name": "PEST"}, {"player": 11}):
            assert (await scene.challenge(**who)).details["rejection_code"] == "blacklisted"
        assert await scene.ctl("unblock", player="pest") == {"blocked": ["11"]}
        assert (await scene.challenge(name="Pest")).referee.phase == "play"


async def test_a_block_that_cannot_be_saved_is_refused(scene):
    async with scene.daemon():
        (scene.state_dir / "blocked.json").mkdir()
        with pytest.raises(InputError, match="cannot write"):
            await scene.ctl("block", player="pest")
        assert (await scene.ctl("status"))["blocked"] == []


@pytest.mark.parametrize("color", Color, ids=["while it thinks", "while it waits"])
async def test_a_game_is_resigned_whoever_is_to_move(scene, color):
    scene.new_player = lambda *_: Dreamer()
    async with scene.daemon():
        room = await scene.challenge(bot_color=color, speed="correspondence", clock=Simple(86400))
        await scene.ctl("resign", game="1")
        await until(lambda: room.referee.phase == "finished")
    assert (room.referee.outcome, room.referee.winner) == ("Resignation", color.opponent)


class Dreamer:
    async def choose(self, game, clock, lag=0.0):
        await asyncio.Event().wait()

    def rest(self):
        pass


async def test_a_resync_brings_a_move_of_which_nothing_was_heard(scene):
    async with scene.daemon():
        game = (await scene.challenge(bot_color=Color.WHITE)).referee.game
        game.play(game.legal_points()[0])
        await scene.ctl("resync", game="1", account="ogs")
        await until(lambda: len(game.moves) == 2)


async def test_a_bad_request_is_answered_with_its_cause(scene):
    def send(line):
        with socket.socket(socket.AF_UNIX) as daemon, socket_address(scene.state_dir) as address:
            daemon.connect(address)
            daemon.sendall(line + b"\n")
            return json.loads(daemon.recv(4096))["error"]

    async with scene.daemon():
        for command, details, cause in (
            ("resign", {"game": "7"}, "no game 7 is running"),
            ("resync", {"game": "7", "account": "other"}, "no account other; there is ogs"),
            ("unblock", {"player": "nobody"}, "has not been blocked"),
            ("block", {"player": " "}, "a player is a number, or a name"),
        ):
            with pytest.raises(InputError, match=cause):
                await scene.ctl(command, **details)
        for line in (b"\xff", b'{"version": 2, "command": "status"}'):
            assert "does not understand" in await asyncio.to_thread(send, line)
        assert "4096 bytes" in await asyncio.to_thread(send, b"x" * 5000)
