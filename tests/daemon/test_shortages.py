"""`gobot run` as a real process, with nowhere to write."""

import asyncio
import json
import os
import resource
import signal
import sys
from contextlib import suppress

from gobot.daemon.control.client import ControlRequest, ask
from gobot.go.clock import Absolute
from gobot.play.players.simple import RandomPlayer
from gobot.practice.offers import Offer
from gobot.practice.server import PracticeServer
from gobot.records.reading import Archive
from tests.servers.harness import CHALLENGER

UNLIMITED = resource.RLIM_INFINITY
MAIN_WITH_SHORT_TIMEOUTS = """
from gobot.cli.main import main
from gobot.logs import handler
handler.BLOCKED_AFTER = 0.1
main()
"""


def full_pipe():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with suppress(BlockingIOError):
        while True:
            os.write(writer, b"\n" * 4096)
    os.set_blocking(writer, True)
    return reader, writer


async def test_it_plays_on_with_a_full_disk_and_a_blocked_log_and_says_so(tmp_path):
    async def status_until(condition):
        while not condition(  # noqa: ASYNC110
            (await asyncio.to_thread(ask, tmp_path, ControlRequest(command="status")))["summary"]
        ):
            await asyncio.sleep(0.1)

    reader, writer = full_pipe()
    async with PracticeServer(pace=0) as server, asyncio.timeout(180):
        account = {
            "kind": "ogs",
            "url": server.account.url,
            "api_key": server.account.secret.get_secret_value(),
        }
        settings = {"servers": [account], "strength": {"level": "random"}, "challenges": {"board_sizes": [5]}}
        (config := tmp_path / "gobot.yaml").write_text(
            json.dumps(settings | {"state_dir": ".", "web": {"listen": 0}})
        )
        daemon = await asyncio.create_subprocess_exec(
            sys.executable, "-c", MAIN_WITH_SHORT_TIMEOUTS, "run", "--config", config, stderr=writer
        )
        try:
            await server.configured.wait()
            resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (0, UNLIMITED))
            referee = await server.host(Offer(size=5, clock=Absolute(300)), CHALLENGER, RandomPlayer(1))
            await status_until(
                lambda line: "records are not being saved" in line and "log is not being read" in line
            )
            assert Archive(tmp_path).games() == []
            resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (UNLIMITED, UNLIMITED))
            await status_until(lambda _: Archive(tmp_path).games())
            daemon.send_signal(signal.SIGINT)
            assert await daemon.wait() == 0
        finally:
            if daemon.returncode is None:
                daemon.kill()
                await daemon.wait()
            os.close(reader)
            os.close(writer)
    (game,) = Archive(tmp_path).games()
    assert (game.reason, game.moves) == ("score", len(referee.game.moves))
    assert len(Archive(tmp_path).moves(game.id)) >= game.moves // 2
    assert (tmp_path / game.file).exists()
