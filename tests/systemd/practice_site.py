"""A practice server for the container. SIGUSR1 sends a challenge, and at SIGUSR2 the challenger resigns.

SIGHUP changes the key.
"""

import asyncio
import json
import signal
import sys
from pathlib import Path

from gobot.go.points import RESIGN
from gobot.paths import write_atomically
from gobot.practice.server import PracticeServer
from tests.servers.harness import CHALLENGER, LONG_GAME, ScriptedOpponent


async def serve(announcement):
    loop, opponent = asyncio.get_running_loop(), ScriptedOpponent()
    async with PracticeServer(pace=0) as server, asyncio.TaskGroup() as games:
        loop.add_signal_handler(
            signal.SIGUSR1, lambda: games.create_task(server.host(LONG_GAME, CHALLENGER, opponent))
        )
        loop.add_signal_handler(signal.SIGUSR2, opponent.play, RESIGN)

        def change_key():
            server.change_key()
            account = {"url": server.account.url, "key": server.account.api_key.get_secret_value()}
            write_atomically(announcement, json.dumps(account).encode())

        loop.add_signal_handler(signal.SIGHUP, change_key)
        change_key()
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(serve(Path(sys.argv[1])))
