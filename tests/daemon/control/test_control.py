"""`gobot ctl`, over the real socket."""

import asyncio
import json
import os
import socket
import stat

import pytest
from typer.testing import CliRunner

from gobot.cli.main import app
from gobot.daemon.control.client import SOCKET_NAME, ControlRequest, NotRunningError, ask, socket_address
from gobot.daemon.systemd import main_pid
from gobot.errors import InputError
from gobot.go.clock import Simple
from gobot.go.points import Color
from gobot.go.result import Ending, Result
from tests.servers.harness import until


async def test_status_is_printed_for_people_and_for_programs(harness):
    async def gobot(*words):
        result = await asyncio.to_thread(CliRunner().invoke, app, ["ctl", *words], catch_exceptions=False)
        return result.stdout

    async with harness.daemon():
        room = await harness.challenge(name="[b]x\x1b[2J")
        await until(lambda: room.referee.game.moves and harness.registry.games()[0].game_snapshot.game.moves)
        status = json.loads(await gobot("status", "--json", "--config", str(harness.config)))
        text = await gobot("--set", f"state_dir={harness.state_dir}", "status")
        assert stat.S_IMODE((harness.state_dir / SOCKET_NAME).stat().st_mode) == 0o600
    (account,), (game,) = status["accounts"], status["games"]
    assert (account["state"], account["username"], account["rating"]) == ("connected", "gobot", 1004)
    assert (game["game"], game["level"], game["moves"], game["our_turn"]) == ("1", "random", 1, False)
    assert "1 game (1 live), 1 of 1 account connected" in text
    assert game["opponent_id"] == "10" and "number" in text
    assert r"[b]x\x1b[2J" in text
    with pytest.raises(NotRunningError):
        await harness.ctl("status")


def test_a_daemon_that_is_silent_is_named_while_ctl_waits(tmp_path):
    def answer_at_last():
        with listener.accept()[0] as client:
            client.recv(4096)
            client.sendall(b'{"result": "late"}\n')

    with socket.socket(socket.AF_UNIX) as listener, socket_address(tmp_path) as address:
        listener.bind(address)
        listener.listen()
        assert ask(tmp_path, ControlRequest(command="status"), answer_at_last) == "late"


async def test_keys_go_only_to_the_process_that_systemd_names(harness, monkeypatch):
    request = ControlRequest(command="reload", variables={"KEY": "secret"})
    monkeypatch.setenv("MAINPID", str(os.getpid()))
    assert main_pid("gobot.service") == os.getpid()
    async with harness.daemon():
        with pytest.raises(InputError, match=f"process {os.getpid()} listens on .* nothing was sent"):
            await asyncio.to_thread(ask, harness.state_dir, request, pid=os.getppid())
        await asyncio.to_thread(ask, harness.state_dir, request, pid=os.getpid())
        assert harness.metric("reloads_total", outcome="applied") == 1


async def test_a_drain_turns_challenges_away_until_it_is_undone(harness):
    async with harness.daemon():
        await harness.ctl("drain")
        assert (await harness.challenge()).details["rejection_code"] == "not_accepting_new_challenges"
        assert harness.health.why_unready() == "draining"
        await until(lambda: harness.server.bot_config["decline_new_challenges"])
        await harness.ctl("undrain")
        assert (await harness.challenge()).referee.phase == "play"
        await until(lambda: not harness.server.bot_config["decline_new_challenges"])


async def test_a_block_outlasts_a_restart(harness):
    async with harness.daemon():
        await harness.ctl("block", player="Pest")
        await harness.ctl("block", player="https://online-go.com/player/11/some%20one")
    async with harness.daemon():
        for who in ({"name": "PEST"}, {"player": 11}):
            assert (await harness.challenge(**who)).details["rejection_code"] == "blacklisted"
        assert await harness.ctl("unblock", player="pest") == {"blocked": ["11"]}
        assert (await harness.challenge(name="Pest")).referee.phase == "play"


async def test_a_block_that_cannot_be_saved_is_refused(harness):
    async with harness.daemon():
        (harness.state_dir / "blocked.json").mkdir()
        with pytest.raises(InputError, match="cannot write"):
            await harness.ctl("block", player="pest")
        assert (await harness.ctl("status"))["blocked"] == []


@pytest.mark.parametrize("color", Color, ids=["while it thinks", "while it waits"])
async def test_a_game_is_resigned_whoever_is_to_move(harness, color):
    harness.new_player = lambda *_: Dreamer()
    async with harness.daemon():
        room = await harness.challenge(bot_color=color, speed="correspondence", clock=Simple(86400))
        await harness.ctl("resign", game="1")
        await until(lambda: room.referee.phase == "finished")
    assert room.referee.result == Result(Ending.RESIGNATION, color.opponent)


class Dreamer:
    async def choose(self, game, clock, lag=0.0):
        await asyncio.Event().wait()

    def release(self):
        pass


async def test_a_resync_brings_a_move_of_which_nothing_was_heard(harness):
    async with harness.daemon():
        game = (await harness.challenge(bot_color=Color.WHITE)).referee.game
        game.play(game.legal_points()[0])
        await harness.ctl("resync", game="1", account="ogs")
        await until(lambda: len(game.moves) == 2)


async def test_a_bad_request_is_answered_with_its_cause(harness):
    def send(line):
        with socket.socket(socket.AF_UNIX) as daemon, socket_address(harness.state_dir) as address:
            daemon.connect(address)
            daemon.sendall(line + b"\n")
            return json.loads(daemon.recv(4096))["error"]

    async with harness.daemon():
        for command, details, cause in (
            ("resign", {"game": "7"}, "no game 7 is running"),
            ("resync", {"game": "7", "account": "other"}, "no account other; there is ogs"),
            ("unblock", {"player": "nobody"}, "has not been blocked"),
            ("block", {"player": "online-go.com/game/5"}, "a profile's address"),
            ("drain", {"account": "other"}, "no account other"),
            ("block", {"player": " "}, "a player is a number, or a name"),
        ):
            with pytest.raises(InputError, match=cause):
                await harness.ctl(command, **details)
        for line in (b"\xff", b'{"version": 2, "command": "status"}'):
            assert "does not understand" in await asyncio.to_thread(send, line)
        assert "65536 bytes" in await asyncio.to_thread(send, b"x" * 70_000)
