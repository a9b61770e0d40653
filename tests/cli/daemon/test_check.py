import asyncio
import json
import socket
import sqlite3
from contextlib import closing

import pytest
import yaml

from gobot.cli.daemon.check import check
from gobot.daemon.accounts.logins import SuccessfulLoginFile
from gobot.daemon.control.client import SOCKET_NAME, socket_address
from gobot.daemon.state_dir import locked
from gobot.errors import InputError
from gobot.paths import BUNDLED_NETWORK
from gobot.practice.cgos import CgosPracticeServer
from gobot.practice.faults import Rejection
from gobot.practice.server import PracticeServer
from gobot.servers.probe import try_login


@pytest.fixture
async def servers():
    async with PracticeServer() as ogs, CgosPracticeServer() as cgos:
        yield ogs, cgos


@pytest.fixture
def logins(servers, tmp_path, capsys):
    """Return a function that runs `check --login`, and returns the accounts' outcomes and any error."""

    async def run(*overrides):
        ogs, cgos = (server.account for server in servers)
        accounts = [
            {"kind": "ogs", "url": ogs.url, "api_key": ogs.secret.get_secret_value()},
            cgos.model_dump(include={"kind", "host", "port", "username"})
            | {"password": cgos.secret.get_secret_value()},
            {"kind": "kgs"},
        ]
        basics = [
            f"servers={json.dumps(accounts)}",
            f"state_dir={tmp_path}",
            "engine.network=none",
            "web.listen=0",
        ]
        error = ""
        try:
            await asyncio.to_thread(check, None, [*basics, *overrides], login=True, as_json=True)
        except InputError as refusal:
            error = str(refusal)
        out = capsys.readouterr().out
        for secret in (ogs.secret.get_secret_value(), cgos.secret.get_secret_value(), "hunter2"):
            assert secret not in out + error
        return " ".join(trial["outcome"] for trial in json.loads(out)["logins"]), error

    return run


async def test_a_login_answers_no_challenge_and_stays_in_no_queue(servers, logins):
    ogs, cgos = servers
    ogs.notify({"id": "waiting", "type": "challenge", "challenge_id": 1})
    assert await logins() == ("ok ok skipped", "")
    assert {command.name for command in ogs.heard} == {"net/ping", "authenticate"}
    assert (list(ogs.notifications), cgos.logins, cgos.bot_is_waiting) == (["waiting"], 1, False)


@pytest.mark.parametrize("rejection", [Rejection.EMPTY_REPLY, Rejection.ERROR_REPLY, Rejection.HANG_UP])
async def test_wrong_secrets_are_named_by_account(servers, logins, rejection):
    servers[0].faults.login_rejection = rejection
    outcomes, error = await logins("servers.0.api_key=hunter2", "servers.1.password=hunter2")
    assert outcomes == "failed failed skipped"
    assert error.startswith("account ogs: http://127.0.0.1")
    assert error.endswith("Sorry, password doesn't match")


async def test_a_server_that_is_absent_or_silent_fails(servers, logins):
    with socket.socket() as absent, socket.create_server(("127.0.0.1", 0)) as silent:
        absent.bind(("127.0.0.1", 0))
        port = absent.getsockname()[1]
        outcomes, _ = await logins(f"servers.0.url=http://127.0.0.1:{port}", f"servers.1.port={port}")
        assert outcomes == "failed failed skipped"
        with pytest.raises(InputError, match=r"has not let it in within 0\.3 s$"):
            await try_login(servers[1].account.model_copy(update={"port": silent.getsockname()[1]}), 0.3)


async def test_no_account_is_touched_beside_a_daemon_that_cannot_be_asked(servers, logins, tmp_path):
    with locked(tmp_path):
        assert await logins() == ("skipped skipped skipped", "")
    with socket.create_server(("127.0.0.1", 0)) as page:
        assert await logins(f"web.listen={page.getsockname()[1]}") == ("skipped skipped skipped", "")
    assert not servers[0].heard
    assert not servers[1].heard


async def test_beside_a_running_daemon_only_new_accounts_are_tried(servers, logins, tmp_path):
    async def answer(reader, writer):
        await reader.readline()
        writer.write(b'{"result": {"accounts": [{"name": "cgos", "state": "connected"}]}}\n')
        writer.close()

    with socket_address(tmp_path) as address:
        async with await asyncio.start_unix_server(answer, address):
            assert (tmp_path / SOCKET_NAME).exists()
            assert await logins() == ("ok skipped skipped", "")
            cgos = servers[1].account
            SuccessfulLoginFile(tmp_path, cgos.login_site, cgos.secret).worked()
            assert await logins("servers.1.name=renamed") == ("ok skipped skipped", "")
    assert not servers[1].heard


def test_the_model_is_tried(tmp_path, capsys):
    check(None, [f"state_dir={tmp_path}", "engine.device=cpu"])
    out = capsys.readouterr().out
    assert out.splitlines()[-1].startswith(f"# model: {BUNDLED_NETWORK} loads and runs")
    assert yaml.safe_load(out)["engine"]["device"] == "cpu"
    (cut := tmp_path / "cut.safetensors").write_bytes(BUNDLED_NETWORK.read_bytes()[:-100])
    with pytest.raises(InputError, match=r"engine\.network: cannot load the network .*cut\.safetensors"):
        check(None, [f"state_dir={tmp_path}", f"engine.network={cut}"])


def test_records_from_a_newer_gobot_are_named(tmp_path):
    with closing(sqlite3.connect(tmp_path / "games.db")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="schema version 99"):
        check(None, [f"state_dir={tmp_path}"])


def test_a_limit_out_of_reach_is_a_warning_and_damaged_blocks_an_error(tmp_path, capsys):
    settings = [f"state_dir={tmp_path}", "engine.network=none", "challenges.max_live_games=9"]
    check(None, settings)
    assert "warning: challenges.max_live_games is 9, which cannot be reached" in capsys.readouterr().err
    (tmp_path / "blocked.json").write_text("{")
    with pytest.raises(InputError, match=r"cannot read .*blocked\.json: it is damaged"):
        check(None, settings)


def test_it_tries_every_named_network_and_says_how_many_games_fit(tmp_path, capsys):
    accounts = "servers=[{kind: kgs}, {kind: kgs, name: easy, strength: {level: crawler}}]"
    check(None, [f"state_dir={tmp_path}", accounts], as_json=True)
    strong, easy = json.loads(capsys.readouterr().out)["capacity"]
    assert 0 < strong["games"]["blitz"] < strong["games"]["live"] and strong["size"] == 19
    assert (easy["account"], set(easy["games"].values())) == ("easy", {None})
    with pytest.raises(InputError, match=r"strength: cannot read .*absent"):
        check(None, [f"state_dir={tmp_path}", "overrides=[{speeds: live, strength: {network: absent}}]"])


def test_a_damaged_file_that_only_auto_wants_is_named_and_is_no_error(tmp_path, capsys):
    (models := tmp_path / "models").mkdir()
    (models / "b6c96.safetensors").write_bytes(BUNDLED_NETWORK.read_bytes())
    (models / "b10c128.bin.gz").write_text("half of a download")
    check(None, [f"state_dir={tmp_path}"])
    model = capsys.readouterr().out.splitlines()[-1]
    assert "auto leaves out b10c128: cannot load" in model and model.endswith("auto may also choose b6c96")
