import asyncio
import time

from gobot.engine.processes.group import reap


async def test_only_a_child_that_still_runs_is_reported_even_if_the_daemon_stalls_meanwhile():
    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec("sleep", "600", stdin=pipe, stdout=pipe)
    assert await reap([child], 0.2) == [child.pid]

    def stall_and_kill():
        time.sleep(1.1)
        child.kill()

    asyncio.get_running_loop().call_later(0.01, stall_and_kill)
    assert await reap([child], 1) == []
