"""Reloads, stops and the watchdog."""

import asyncio
import signal
import socket
from unittest.mock import ANY

import pytest

from gobot.daemon.services import DaemonTimeouts
from gobot.errors import InputError
from gobot.go.clock import Simple
from gobot.go.points import RESIGN, Color
from tests.daemon.harness import StubEngine
from tests.servers.harness import TIMEOUT, running, until


async def test_a_reload_reaches_new_games_and_the_server_but_no_running_game(harness):
    async with harness.daemon():
        await harness.challenge(bot_color=Color.WHITE, speed="correspondence", clock=Simple(86400))
        harness.write(strength={"level": "crawler"}, challenges={"board_sizes": [7]}, practice={"games": 3})
        assert await harness.ctl("reload") == {"needs_restart": ["practice.games"], "warnings": ANY}
        await until(lambda: harness.server.bot_config["allowed_board_sizes"] == [7])
        await harness.challenge(player=11, size=7)
        harness.opponents[1].play("E5")
        await until(lambda: all(game.move_stats for game in harness.registry.games()))
        assert [game.level for game in harness.registry.games()] == ["random", "crawler"]
        assert "a restart is needed for practice.games" in harness.lifecycle.status().summary


async def test_a_bad_file_changes_nothing(harness):
    async with harness.daemon():
        before = harness.services.settings
        harness.write(strength={"level": "crawler"}, time={"pondr": True})
        with pytest.raises(InputError, match="pondr"):
            await harness.ctl("reload")
        assert harness.services.settings is before
        assert "the last reload was refused" in harness.lifecycle.status().summary
        harness.write()
        await harness.ctl("reload")
        assert harness.problems() == []


async def test_a_file_that_would_not_start_is_refused_and_the_allow_list_stays(harness):
    harness.write(challenges={"allow": "friend"})
    async with harness.daemon():
        with socket.create_server(("127.0.0.1", 0)) as taken:
            for sections, cause in (
                ({"servers": []}, "no servers"),
                ({"web": {"listen": taken.getsockname()[1]}}, "in use"),
                ({"state_dir": str(harness.config / "state")}, "not a writable folder"),
            ):
                harness.write(**sections)
                with pytest.raises(InputError, match=cause):
                    await harness.ctl("reload")
        for text in ("", "# nothing\n", "log: {level: info}"):
            harness.config.write_text(text)
            with pytest.raises(InputError, match="no servers" if "log" in text else "is empty"):
                await harness.ctl("reload")
        assert "invited players only" in str(await harness.challenge(ranked=True))
        assert harness.account.settings.strength.level == "random"


async def test_a_stop_waits_until_the_live_game_is_recorded_but_not_for_correspondence(harness):
    async with harness.daemon(), running(harness.lifecycle.until_stopped()) as stopped:
        await harness.challenge(bot_color=Color.WHITE)
        await harness.challenge(player=11, speed="correspondence", clock=Simple(86400))
        harness.lifecycle.stop(signal.SIGTERM)
        assert "cannot play just now" in str(await harness.challenge(player=12))
        with pytest.raises(InputError, match="told to stop"):
            await harness.ctl("undrain")
        assert not stopped.done()
        harness.opponents[1].play(RESIGN)
        await asyncio.wait_for(stopped, TIMEOUT)
        assert list(harness.stored()) == ["1"]


@pytest.mark.parametrize(
    ("drain_time", "signals"),
    [("0.1s", [signal.SIGTERM]), ("1h", [signal.SIGTERM] * 2), ("1h", [signal.SIGINT])],
)
async def test_a_stop_that_cannot_wait_leaves_the_game_running(harness, drain_time, signals):
    harness.write(service={"drain_time": drain_time})
    async with harness.daemon():
        room = await harness.challenge()
        for cause in signals:
            harness.lifecycle.stop(cause)
        await asyncio.wait_for(harness.lifecycle.until_stopped(), TIMEOUT)
    assert room.referee.phase == "play"


async def test_watchdog_pings_stop_while_the_engine_cannot_recover(manager, harness, engine_settings):
    engine = StubEngine(engine_settings, healthy=False, down_for=5)
    harness.timeouts = DaemonTimeouts(engine_outage=10)
    harness.write(strength={"level": "max"})
    async with harness.daemon(engine), running(harness.lifecycle.report()):
        assert "the engine is restarting" in await manager.receive("STATUS=")
        await manager.receive("WATCHDOG=1")
        pings = []
        for engine.down_for in (11, 12, 13):  # Each new status shows that another report has been made.
            while f"has not worked for {engine.down_for} s" not in await manager.receive("STATUS="):
                pass
            pings.append(manager.received.count("WATCHDOG=1"))
        assert len(set(pings)) == 1
        engine.healthy, engine.down_for = True, 0
        await manager.receive("WATCHDOG=1")
