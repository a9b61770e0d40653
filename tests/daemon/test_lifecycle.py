"""Reloads, stops and the watchdog."""

import asyncio
import signal
import socket
from types import SimpleNamespace
from unittest.mock import ANY

import pytest

from gobot.daemon.household import MAX_ENGINE_OUTAGE
from gobot.daemon.reloading import reloaded, removed_accounts
from gobot.errors import InputError
from gobot.go.clock import Simple
from gobot.go.points import RESIGN, Color
from gobot.settings.model import Settings
from tests.servers.harness import TIMEOUT, running, until


async def test_a_reload_reaches_new_games_and_the_server_but_no_running_game(harness):
    async with harness.daemon():
        await harness.challenge(bot_color=Color.WHITE, speed="correspondence", clock=Simple(86400))
        harness.write(strength={"level": "crawler"}, challenges={"board_sizes": [7]}, engine={"workers": 3})
        assert await harness.ctl("reload") == {"needs_restart": ["engine.workers"], "warnings": ANY}
        await until(lambda: harness.server.bot_config["allowed_board_sizes"] == [7])
        await harness.challenge(player=11, size=7)
        harness.opponents[1].play("E5")
        await until(lambda: all(game.move_stats for game in harness.household.games()))
        assert [game.level for game in harness.household.games()] == ["random", "crawler"]
        assert "a restart is needed for engine.workers" in harness.lifecycle.status_line()


async def test_a_bad_file_changes_nothing(harness):
    async with harness.daemon():
        before = harness.household.settings
        harness.write(strength={"level": "crawler"}, time={"pondr": True})
        with pytest.raises(InputError, match="pondr"):
            await harness.ctl("reload")
        assert harness.household.settings is before
        assert "the last reload was refused" in harness.lifecycle.status_line()
        harness.write()
        await harness.ctl("reload")
        assert harness.lifecycle.troubles() == []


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
            with pytest.raises(InputError, match="no servers"):
                await harness.ctl("reload")
        assert "invited players only" in str(await harness.challenge(ranked=True))
        assert harness.account.settings.strength.level == "random"


def test_no_account_takes_the_policy_of_one_that_inherits_its_name():
    first = {"kind": "ogs", "api_key": "a", "challenges": {"allow": "friend"}}
    second = {"kind": "ogs", "api_key": "b", "strength": {"level": "crawler"}}
    old, new = Settings(servers=[first, second]), Settings(servers=[second])
    applied, deferred = reloaded(old, new)
    assert (applied.servers, deferred) == (old.servers, ["servers.ogs", "servers.ogs-2.name"])
    assert removed_accounts(old, new) == {"ogs"}


def test_a_reload_changes_an_accounts_sections_but_not_its_identity():
    def settings(*entries, **sections):
        return Settings(servers=[{"kind": "ogs", **entry} for entry in entries], **sections)

    old = settings({"name": "a", "api_key": "old"}, {"name": "b", "api_key": "b"})
    new = settings(
        {"name": "c", "api_key": "c"},
        {"name": "a", "api_key": "new", "strength": {"level": "policy"}},
        web={"listen": "9", "live_analysis": True},
    )
    applied, deferred = reloaded(old, new)
    assert deferred == ["web.listen", "servers.a.api_key", "servers.b", "servers.c"]
    assert [(entry.name, entry.secret.get_secret_value()) for entry in applied.servers] == [
        ("a", "old"),
        ("b", "b"),
    ]
    assert applied.for_account(applied.servers[0]).strength.level == "policy"
    assert (applied.web.listen, applied.web.live_analysis) == (old.web.listen, True)
    assert reloaded(old, old) == (old, [])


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


async def test_watchdog_pings_stop_while_the_engine_cannot_recover(manager, harness):
    engine = SimpleNamespace(
        healthy=False, loading=False, gave_up_gpu=False, down_for=5, failure=None, network_fault=None
    )
    async with harness.daemon(), running(harness.lifecycle.report()):
        harness.household.engine = engine
        harness.household.engine_wanted.set()
        await manager.hears("STATUS=")
        await manager.hears("WATCHDOG=1")
        engine.down_for = MAX_ENGINE_OUTAGE + 1
        while "has not worked" not in await manager.hears("STATUS="):
            pass
        pings = manager.heard.count("WATCHDOG=1")
        await asyncio.sleep(0.15)
        assert manager.heard.count("WATCHDOG=1") == pings
        engine.healthy, engine.down_for = True, 0
        await manager.hears("WATCHDOG=1")
