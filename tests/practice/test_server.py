"""The practice server, from a bare websocket and HTTP client."""

import asyncio

import aiohttp
import pytest

from gobot.practice.rest import DeclinedError
from gobot.practice.server import PracticeServer
from gobot.practice.sparring import Sparring
from gobot.servers.ogs.lobby.terms import write_config
from gobot.servers.ogs.wire.payloads import User
from gobot.settings.model import PracticeSettings
from gobot.settings.policy import ChallengeSettings
from tests.servers.harness import CHALLENGER, LONG_GAME, ScriptedOpponent, running, until


@pytest.fixture
async def server():
    async with PracticeServer(pace=0) as server:
        yield server


@pytest.fixture
async def http(server):
    async with aiohttp.ClientSession(server.account.url) as http:
        yield http


def credentials(server):
    return {"apikey": server.account.api_key.get_secret_value(), "bot_id": 1}


async def test_only_the_right_key_logs_in(server, http):
    async with http.ws_connect("/") as socket:

        async def ask(*frame):
            await socket.send_json(frame)
            return await socket.receive_json()

        assert await ask("authenticate", {"jwt": "", "bot_apikey": "wrong"}, 1) == [1, None]
        assert (await ask("game/connect", {"game_id": 1}, 2))[2]["message"] == "authenticate first"
        login = {"jwt": "", "bot_apikey": credentials(server)["apikey"]}
        assert await ask("authenticate", login, 3) == [3, {"id": 1, "username": "gobot"}]
        assert (await ask("game/move", {"game_id": [1]}, 4))[2]["message"] == "there is no such game"
        assert (await ask("game/move", "pd"))[0] == "ERROR"


@pytest.mark.parametrize("encoding", ["data", "json"])
async def test_rest_takes_forms_and_json(server, http, encoding):
    async def post(path, **fields):
        async with http.post(
            f"/api/v1/me/challenges/{path}", **{encoding: credentials(server) | fields}
        ) as reply:
            return reply.status

    async with (
        running(server.host(LONG_GAME, CHALLENGER, ScriptedOpponent())),
        running(server.host(LONG_GAME, CHALLENGER, ScriptedOpponent())) as second,
    ):
        await until(lambda: len(server.notifications) == 2)
        assert await post("1/accept", apikey="wrong") == 403
        assert [await post("1/accept"), await post("1/accept")] == [200, 404]
        assert [await post("2"), await post("2", delete="true", message="No.")] == [400, 200]
        with pytest.raises(DeclinedError, match="No"):
            await second
        assert (list(server.rooms), server.notifications) == ([1], {})


@pytest.mark.parametrize("accepting", [False, True])
async def test_the_sparring_players_find_only_a_bot_that_the_picker_lists(server, accepting):
    server.bot_config = write_config(User(id=1), ChallengeSettings(), accepting=accepting)
    server.configured.set()
    async with running(Sparring(server, PracticeSettings()).run()):
        for _ in range(10):  # nothing that they do before challenging takes any time
            await asyncio.sleep(0)
        assert len(server.notifications) == (3 if accepting else 0)


async def test_a_body_that_is_no_object_is_a_bad_request(http):
    async with http.post("/api/v1/me/challenges/1", json=7) as reply:
        assert reply.status == 400
