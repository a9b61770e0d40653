"""Accounts that are added, removed, drained and given new keys while the daemon plays."""

import asyncio
from dataclasses import replace

import pytest

from gobot.errors import InputError
from gobot.go.clock import Absolute
from gobot.go.points import RESIGN, Color
from gobot.go.result import Ending, Result
from gobot.practice.cgos import CgosPracticeServer
from gobot.practice.offers import Offer
from gobot.practice.rest import DeclinedError
from gobot.practice.server import PracticeServer
from tests.daemon.harness import entry_for
from tests.servers.harness import CHALLENGER, LONG_GAME, TIMEOUT, ScriptedOpponent, running, until


@pytest.fixture
async def other():
    async with PracticeServer(pace=0, first_game=100) as server:
        yield server


async def play_on(server):
    """Challenge the bot and resign. Raise DeclinedError if it declines."""
    (opponent := ScriptedOpponent()).play(RESIGN)
    await asyncio.wait_for(
        server.host(replace(LONG_GAME, bot_color=Color.WHITE), CHALLENGER, opponent), TIMEOUT
    )


def cgos_entry(server):
    return server.account.model_dump(exclude_none=True) | {
        "password": server.account.secret.get_secret_value()
    }


async def test_an_added_account_plays_and_a_removed_one_finishes_its_game_first(harness, other):
    async with harness.daemon():
        room = await harness.challenge(bot_color=Color.WHITE)
        harness.write(servers=[entry_for(other, name="new")])
        assert (await harness.ctl("reload"))["needs_restart"] == []
        await play_on(other)
        assert "cannot play just now" in str(await harness.challenge(player=11))
        assert [(view.name, view.retiring) for view in harness.registry.views()] == [
            ("ogs", True),
            ("new", False),
        ]
        harness.opponents[1].play("E5", RESIGN)
        await until(lambda: list(harness.registry.accounts) == ["new"] and len(harness.stored()) == 2)
        assert len(room.referee.game.moves) == 2 and harness.stored()["1"].result == "win"
        assert harness.problems() == []
        assert harness.metric("connection_state", account="ogs", state="connected") is None


async def test_a_new_key_takes_over_the_running_game_and_a_wrong_one_is_refused(harness):
    harness.write(servers=[entry_for(harness.server)])
    async with harness.daemon():
        room = await harness.challenge(bot_color=Color.WHITE)
        harness.server.change_key()
        harness.write(servers=[entry_for(harness.server, api_key="${KEY}")])
        with pytest.raises(InputError, match=r"new api_key of account ogs does not log in.*refused"):
            await harness.ctl("reload", variables={"KEY": "wrong"})
        before = harness.account
        await harness.ctl("reload", variables={"KEY": harness.server.account.api_key.get_secret_value()})
        await until(lambda: harness.registry.accounts.get("ogs") not in (None, before))
        harness.opponents[1].play("E5")
        await until(lambda: len(room.referee.game.moves) == 2)
        assert (await harness.challenge(player=11)).referee.phase == "play"
        after = harness.account
        await harness.lifecycle.reload()  # SIGHUP brings no variables, and the last ones hold.
        harness.opponents[1].play(RESIGN)
        await until(harness.stored)
        assert (harness.account, harness.stored()["1"].result) == (after, "win")


async def test_another_bots_key_is_used_only_once_the_old_bot_has_finished_its_game(harness):
    async with harness.daemon():
        room, before = await harness.challenge(bot_color=Color.WHITE), harness.account
        harness.server.change_key()
        harness.server.username = "another"
        harness.write()
        assert "take effect when ogs has finished" in "".join((await harness.ctl("reload"))["warnings"])
        harness.opponents[1].play("E5")
        await until(lambda: len(room.referee.game.moves) == 2)
        assert harness.account is before
        harness.opponents[1].play(RESIGN)
        await until(lambda: [view.username for view in harness.registry.views()] == ["another"])
        assert harness.stored()["1"].result == "win"


async def test_a_game_that_ends_between_the_old_key_and_the_new_is_recorded(harness):
    async with harness.daemon():
        room = await harness.challenge()
        await until(lambda: room.referee.game.moves)
        harness.server.change_key()
        harness.write()
        await harness.lifecycle.reload()
        harness.server.drop_links()
        room.finish(Result(Ending.RESIGNATION, Color.BLACK))
        await until(lambda: harness.stored() and not harness.account.has_games())
        assert [game.result for game in harness.services.store.archive.games()] == ["win"]


async def test_a_removed_kgs_account_stays_while_its_bridge_may_have_accepted_a_game(harness, tmp_path):
    async with harness.daemon():
        harness.write(servers=[entry_for(harness.server), {"kind": "kgs", "socket": str(tmp_path / "s")}])
        await harness.ctl("reload")
        await until((tmp_path / "s").exists)
        _, bridge = await asyncio.open_unix_connection(tmp_path / "s")
        await harness.connected()
        harness.write()
        await harness.ctl("reload")
        assert not harness.registry.named("kgs").is_idle()
        bridge.close()
        await until(lambda: list(harness.registry.accounts) == ["ogs"])


async def test_an_account_that_moves_to_another_server_finishes_its_game_on_the_old_one(harness, other):
    async with harness.daemon():
        await harness.challenge(bot_color=Color.WHITE)
        harness.write(servers=[entry_for(other)])
        assert any(
            "take effect when ogs has finished" in one for one in (await harness.ctl("reload"))["warnings"]
        )
        harness.opponents[1].play(RESIGN)
        await play_on(other)
        await until(lambda: len(harness.stored()) == 2)


async def test_a_refused_login_after_a_reload_is_reported_and_can_be_corrected(harness, other):
    async with harness.daemon():
        harness.write(servers=[entry_for(other, name="new", api_key="wrong")])
        await harness.ctl("reload")
        await until(lambda: list(harness.registry.accounts) == ["new"] and harness.account.login_error)
        assert "account new has stopped" in (await harness.ctl("status"))["summary"]
        harness.write(servers=[entry_for(other, name="new")])
        await harness.ctl("reload")
        await play_on(other)
        assert not harness.playing.done()


async def test_a_removed_cgos_account_leaves_after_its_game(harness):
    async with CgosPracticeServer() as cgos, harness.daemon():
        harness.write(servers=[entry_for(harness.server), cgos_entry(cgos)])
        await harness.ctl("reload")
        opponent = ScriptedOpponent()
        async with running(cgos.host(Offer(5, Absolute(600)), CHALLENGER, opponent)):
            await until(lambda: cgos.referee and cgos.referee.game.moves)
            harness.write()
            await harness.ctl("reload")
            opponent.play(RESIGN)
            await until(lambda: list(harness.registry.accounts) == ["ogs"])
        assert harness.stored()["1"].result == "win" and "ready" not in cgos.heard


async def test_a_new_cgos_password_waits_while_the_link_is_up_and_takes_over_when_it_is_cut(harness):
    async with CgosPracticeServer() as cgos:
        harness.write(servers=[cgos_entry(cgos)])
        opponent = ScriptedOpponent()
        async with harness.daemon(), running(cgos.host(Offer(5, Absolute(600)), CHALLENGER, opponent)):
            await until(lambda: cgos.referee and cgos.referee.game.moves)
            cgos.change_password()
            harness.write(servers=[cgos_entry(cgos)])
            assert "take effect when" in "".join((await harness.ctl("reload"))["warnings"])
            opponent.play(cgos.referee.game.legal_points()[0])
            await until(lambda: len(cgos.referee.game.moves) == 3)
            assert cgos.logins == 1
            cgos.drop_links()
            await until(lambda: cgos.logins == 2)
            opponent.play(RESIGN)
            await until(lambda: [game.result for game in harness.stored().values()] == ["win"])
            assert len(harness.services.store.archive.games()) == 1


async def test_one_account_is_drained_alone_and_stays_so_over_a_reload(harness, other):
    harness.write(servers=[entry_for(harness.server), entry_for(other, name="other")])
    async with harness.daemon():
        await harness.challenge()
        assert (await harness.ctl("drain", account="other"))["live_games"] == 0
        await harness.ctl("reload")
        with pytest.raises(DeclinedError, match="cannot play just now"):
            await play_on(other)
        assert (await harness.challenge(player=11)).referee.phase == "play"
        status = await harness.ctl("status")
        assert (status["state"], status["problems"]) == ("starting", ["account other is draining"])
        assert other.bot_config["hidden"] and not harness.server.bot_config["hidden"]
        await harness.ctl("undrain", account="other")
        await play_on(other)
        await harness.ctl("drain")
        with pytest.raises(InputError, match="whole daemon is draining"):
            await harness.ctl("undrain", account="other")
