"""An outside engine behind the daemon."""

import asyncio
import json

import pytest
from typer.testing import CliRunner

from gobot.cli.main import app
from gobot.errors import InputError
from gobot.go.points import RESIGN, from_gtp
from tests.gtp.scripted import commands_in, is_running, mock_engine, processes_in
from tests.servers.harness import until


def strength(log, name="Mock", **replies):
    replies = {"list_commands": "= name version", "name": f"= {name}", "version": "= 1.0"} | replies
    return {"level": "crawler", "command": mock_engine(log, **replies), "instances": 1}


async def test_the_records_and_metrics_say_who_made_each_move(harness, tmp_path):
    harness.write(strength=strength(tmp_path / "log", genmove=["= C3", "= resign"]))
    async with harness.daemon():
        room = await harness.challenge()
        for number in (1, 3):  # The engine answers C3 both times, and the second is illegal.
            await until(lambda number=number: len(room.referee.game.moves) == number)
            assert [view.level for view in harness.registry.games()] == ["outside"]
            harness.opponents[1].play("pass")
        await harness.hosts[0]
        assert room.referee.game.moves[0][1] == from_gtp("C3", room.referee.game.size)
        await until(lambda: not harness.account.games)
        (engine,) = harness.services.engine_service.outside
        assert harness.metric("outside_failures_total", engine=engine.command.program) == 1
        assert harness.metric("moves_degraded_total", cause="outside_failed") == 1
    stored, archive = harness.stored()["1"], harness.services.store.archive
    assert (stored.level, stored.network) == ("outside", "Mock 1.0")
    assert [each.network for each in archive.player_versions(stored.id)] == ["Mock 1.0", "none", "Mock 1.0"]
    assert not any(map(is_running, processes_in(tmp_path / "log")))


async def test_a_challenge_waits_for_a_starting_engine_and_is_declined_if_it_fails(harness, tmp_path):
    harness.write(strength=strength(tmp_path / "log", list_commands="wait"))
    async with harness.daemon():
        challenge = asyncio.create_task(harness.challenge())
        await until(lambda: commands_in(tmp_path / "log"))
        assert harness.health.why_unready().endswith("is starting")
        (tmp_path / "log.go").touch()
        assert not isinstance(await challenge, Exception)

        harness.write(strength=strength(tmp_path / "broken", list_commands="crash"))
        await harness.lifecycle.reload()
        assert "cannot play just now" in str(await harness.challenge(player=11))
        assert any("cannot start" in problem and "out of stones" in problem for problem in harness.problems())


async def test_a_reload_changes_the_engine_for_new_games_only(harness, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    harness.write(strength=strength(old, genmove="= C3"))
    async with harness.daemon():
        first = await harness.challenge()
        await until(lambda: first.referee.game.moves)
        harness.write(strength={"level": "crawler", "command": "./absent"})
        with pytest.raises(InputError, match="absent is not a program"):
            await harness.lifecycle.reload()
        harness.write(strength=strength(new, genmove="= D4"))
        await harness.lifecycle.reload()
        second = await harness.challenge(player=11)
        await until(lambda: second.referee.game.moves)
        assert second.referee.game.moves[0][1] == from_gtp("D4", second.referee.game.size)

        harness.opponents[1].play("E5")
        await until(lambda: "play W E5" in commands_in(old))
        harness.opponents[1].play(RESIGN)
        await until(lambda: not any(map(is_running, processes_in(old))))
        assert "play W E5" not in commands_in(new)


async def test_a_missing_program_stops_the_start(harness):
    harness.write(strength={"level": "crawler", "command": "absent"})
    with pytest.raises(InputError, match="absent is not on the PATH"):
        async with harness.daemon():
            pass


def test_gobot_check_tries_each_board_and_a_move(tmp_path):
    def check(**replies):
        settings = {"strength": strength(tmp_path / "log", **replies), "engine": {"network": "none"}}
        (tmp_path / "gobot.yaml").write_text(json.dumps(settings | {"state_dir": "state"}))
        return CliRunner().invoke(app, ["check", "--config", str(tmp_path / "gobot.yaml")])

    assert "# engine: Mock 1.0 plays C3 on 9x9, and gives no analysis\n" in check(genmove="= C3").stdout
    assert {"boardsize 19", "boardsize 13"} < set(commands_in(tmp_path / "log"))
    assert "refused `boardsize 19`: unacceptable size" in str(
        check(boardsize="? unacceptable size").exception
    )
