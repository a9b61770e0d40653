"""`gobot run` as a real process."""

import asyncio
import json
import signal
import socket
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from gobot.go.clock import Absolute
from gobot.go.sgf import read_game
from gobot.play.levels import levels_on_offer
from gobot.play.players.simple import RandomPlayer
from gobot.practice.cgos import CgosPracticeServer
from gobot.practice.offers import Offer
from gobot.practice.referee import Member
from gobot.practice.server import PracticeServer
from gobot.settings.ranks import bundled_ranks
from gobot.settings.values import read_rank
from tests.servers.harness import CHALLENGER, until

TIMEOUT = 180


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


class DaemonProcess:
    def __init__(self, process):
        self.process, self.log = process, []

    async def wait_for_event(self, event):
        async for line in self.process.stderr:
            self.log.append(json.loads(line))
            if self.log[-1]["event"] == event:
                return self.log[-1]
        pytest.fail(f"{event!r} was never logged: {self.log}")

    async def wait_for_exit(self):
        rest = (await self.process.stderr.read()).decode()
        assert "Traceback" not in rest
        return await self.process.wait(), rest


@pytest.fixture
def gobot_run(tmp_path):
    @asynccontextmanager
    async def gobot_run(*flags, **settings):
        defaults = {"state_dir": str(tmp_path), "web": {"listen": f"127.0.0.1:{free_port()}"}}
        config = tmp_path / "gobot.yaml"
        config.write_text(json.dumps({"log": {"format": "json"}, **defaults, **settings}))
        command = ["-c", "from gobot.cli.main import main; main()", "run", "--config", config, *flags]
        process = await asyncio.create_subprocess_exec(
            sys.executable, *command, stderr=asyncio.subprocess.PIPE
        )
        try:
            async with asyncio.timeout(TIMEOUT):
                yield DaemonProcess(process)
        finally:
            if process.returncode is None:
                process.kill()
                await process.communicate()

    return gobot_run


def children_of(pid):
    return [Path("/proc", child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


async def scrape(url):
    async with aiohttp.ClientSession() as http, http.get(url) as response:
        families = list(text_string_to_metric_families(await response.text()))
    samples = {
        (s.name, *(s.labels[key] for key in sorted(s.labels))): s.value
        for family in families
        for s in family.samples
    }
    return {family.name for family in families}, samples


async def test_it_plays_practice_games_on_the_engine_and_stops_cleanly(gobot_run, tmp_path):
    async with gobot_run(
        engine={"network": "none", "workers": 1, "memory": "64MiB"},
        time={"max_move_time": "0.05s"},
        challenges={"board_sizes": [7]},
        service={"drain_time": 0},
    ) as run:
        url = (await run.wait_for_event("serving metrics"))["url"]
        assert any("practice server" in line["event"] for line in run.log)
        finished = await run.wait_for_event("game finished")
        names, samples = await scrape(url)
        children = children_of(run.process.pid)
        run.process.send_signal(signal.SIGTERM)
        assert (await run.wait_for_exit())[0] == 0
    assert finished["reason"] in ("score", "resignation")
    assert len(read_game(Path(finished["sgf"]).read_bytes()).moves) == finished["moves"]  # noqa: ASYNC240
    assert names >= {"gobot_moves_degraded", "gobot_network_evaluations", "gobot_network_batches"}
    assert samples["gobot_games_finished_total", "practice", finished["reason"], finished["result"]] >= 1
    for name in [
        ("gobot_moves_total",),
        ("gobot_rollouts_total",),
        ("gobot_tactical_reads_total", "skipped"),
    ]:
        assert samples[name] > 0
    assert ("gobot_games_active",) in samples
    assert children
    assert not any(child.exists() for child in children)


async def test_it_exits_when_the_practice_games_are_done_and_their_transcript_replays(gobot_run, tmp_path):
    settings = {"strength": {"level": "random"}, "challenges": {"board_sizes": [5]}, "practice": {"games": 2}}
    async with gobot_run(f"--transcript={tmp_path}/ogs.jsonl", **settings) as run:
        assert (await run.wait_for_exit())[0] == 0
    assert len(list(tmp_path.glob("games/practice/*.sgf"))) == 2
    replayed = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "gobot", "replay", "--json", tmp_path / "ogs.jsonl"),
        stdout=asyncio.subprocess.PIPE,
    )
    report = json.loads((await replayed.communicate())[0])
    assert (len(report["games"]), report["unexpected"], report["differences"]) == (2, [], [])


async def test_a_wrong_key_stops_only_its_own_account(gobot_run):
    async with PracticeServer() as server:
        account = {"kind": "ogs", "url": server.account.url}
        good = account | {"name": "good", "api_key": server.account.api_key.get_secret_value()}
        bad = account | {"name": "bad", "api_key": "mistyped"}
        async with gobot_run("--require-servers", servers=[good, bad], strength={"level": "random"}) as run:
            assert (await run.wait_for_event("account stopped"))["account"] == "bad"
            await until(server.configured.is_set)
            run.process.send_signal(signal.SIGINT)
            assert (await run.wait_for_exit())[0] == 0


async def test_a_cgos_account_plays_its_games_beside_one_whose_password_is_wrong(gobot_run, tmp_path):
    async with CgosPracticeServer() as server:
        account = server.account.model_dump(mode="json", exclude_unset=True)
        good = account | {"password": server.account.password.get_secret_value(), "games": 1}
        bad = account | {"name": "bad", "username": "other", "password": "mistyped"}
        async with gobot_run(servers=[good, bad], strength={"level": "crawler"}) as run:
            assert (await run.wait_for_event("account stopped"))["account"] == "bad"
            await server.host(Offer(5, Absolute(600)), CHALLENGER, RandomPlayer(1))
            status, output = await run.wait_for_exit()
    assert (status, len(list(tmp_path.glob("games/practice-cgos/*.sgf")))) == (0, 1)
    assert not any(secret in output + str(run.log) for secret in ("mistyped", good["password"]))


async def test_it_exits_when_no_account_can_log_in(gobot_run):
    async with PracticeServer() as server:
        account = {"kind": "ogs", "url": server.account.url, "api_key": "mistyped"}
        async with gobot_run(servers=[account], strength={"level": "random"}) as run:
            status, output = await run.wait_for_exit()
    assert status == 2
    assert "refuses the api_key of account ogs" in output
    assert "mistyped" not in output


async def test_the_systemd_units_flag_refuses_the_practice_server(gobot_run):
    unit = (Path(__file__).parents[2] / "systemd/gobot.service").read_text()
    (command,) = (line for line in unit.splitlines() if line.startswith("ExecStart="))
    async with gobot_run(command.split()[-1]) as run:
        status, output = await run.wait_for_exit()
    assert (status, output.count("\n")) == (2, 1)
    assert "no servers" in output


async def test_a_key_that_worked_in_an_earlier_run_is_not_given_up(gobot_run, tmp_path):
    async with PracticeServer() as server:
        account = {
            "kind": "ogs",
            "url": server.account.url,
            "api_key": server.account.api_key.get_secret_value(),
        }
        settings = {"servers": [account], "strength": {"level": "random"}}
        async with gobot_run(**settings):
            await until(lambda: list(tmp_path.glob("logins/*")))
        server.faults.refuse_logins = 1
        async with gobot_run(**settings) as run:
            assert (await run.wait_for_event("not connected"))["retry_in"] >= 120


async def test_every_level_finishes_a_game_as_the_challengers_rank_or_the_board_calls_for(gobot_run):
    levels = dict(zip((7, 6, 8, 9), ("random", "crawler", "max", "policy"), strict=True))
    overrides = [{"board_sizes": size, "strength": {"level": level}} for size, level in levels.items()]
    pairings = [(size, True, "15k") for size in levels] + [(5, False, rank) for rank in bundled_ranks()]
    async with PracticeServer(pace=0) as server:
        account = {
            "kind": "ogs",
            "url": server.account.url,
            "api_key": server.account.api_key.get_secret_value(),
        }
        async with gobot_run(
            servers=[account],
            strength={"match_opponent": True},
            overrides=[*overrides, {"board_sizes": 8, "time": {"max_move_time": 0.05}}],
            challenges={"board_sizes": "5 6 7 8 9", "max_games": 100},
            engine={"memory": "64MiB"},
        ) as run:
            await run.wait_for_event("engine ready")
            await until(server.configured.is_set)
            games = asyncio.gather(
                *(
                    server.host(
                        Offer(size, Absolute(3600), "live", ranked=ranked),
                        Member(1000 + number, f"guest{number}", read_rank(rank)),
                        RandomPlayer(number),
                    )
                    for number, (size, ranked, rank) in enumerate(pairings)
                )
            )
            endings = [await run.wait_for_event("game finished") for _ in pairings]
            await games
    assert {ending["reason"] for ending in endings} <= {"score", "resignation"}
    assert sorted(line["strength"] for line in run.log if line["event"] == "playing") == sorted(
        levels_on_offer()
    )
    assert not [line for line in run.log if line["level"].lower() == "error"]
