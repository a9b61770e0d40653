"""Starting in the background, and children that fail."""

import asyncio
import gc
import json
import math
import os
from pathlib import Path

import psutil
import pytest

from gobot.engine.engine import Engine
from gobot.engine.handle import Limits
from gobot.engine.processes.group import ProcessOptions
from gobot.engine.processes.recovery import Recovery, RecoveryLimits
from gobot.engine.shared_memory import attach
from gobot.errors import InputError
from gobot.go.game import Game
from gobot.search.tree import Edge
from gobot.settings.model import EngineSettings
from tests.engine.test_engine import until


def shared_memories():
    links = (os.path.realpath(path) for path in Path("/dev/fd").iterdir())  # psutil lists no memfd
    return sum("memfd:gobot" in link for link in links)


async def test_a_search_waits_for_an_engine_that_is_loading_and_outlives_a_nan(engine_settings):
    gc.collect()
    before = shared_memories()
    async with Engine(engine_settings, wait=False, niceness=1) as engine:
        search = engine.search(Game(9), Limits())
        assert engine.loading and not engine.healthy and engine.down_for > 0
        assert (engine.load().searches, engine.load().waiting) == (1, 1)
        await engine.ready()
        assert os.getpriority(os.PRIO_PROCESS, engine.pids[0]) == min(os.nice(0) + 1, 19)
        await until(lambda: search.snapshot().visits > 50)
        assert (
            not engine.loading and engine.down_for == engine.load().waiting == 0 < engine.load().memory_used
        )

        # A child's command line names the descriptor of the memory, which it has from this process.
        shared, pool, _ = attach(json.loads(psutil.Process(engine.pids[0]).cmdline()[-1])["memory"])

        def inject_nan():
            Edge.over(pool[shared.trees[0].root :]).rollouts.wins = math.nan
            assert math.isfinite(search.snapshot().win_rate)
            return engine.stats().restarts

        await until(lambda: not engine.healthy or inject_nan())
        assert engine.stats().restarts == 1
        shared = pool = _ = None
    assert shared_memories() == before


async def test_searches_that_are_due_together_let_the_loop_turn_between_them(engine_settings):
    engine, order = Engine(engine_settings), []  # never started

    async def wait():
        await engine.result_of(engine.search(Game(5), Limits(0)))
        order.append("search")
        asyncio.get_running_loop().call_soon(order.append, "turn")

    await asyncio.gather(*(wait() for _ in range(5)))
    assert order == ["search", "turn"] * 5


MOCK_GPU = {
    "processes": ProcessOptions(evaluator_module="tests.engine.mock_gpu"),
    "recovery": RecoveryLimits(first_tries=2, gpu_faults=2),
}


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    return lambda fault: monkeypatch.setenv("MOCK_GPU", fault)


async def test_a_gpu_that_keeps_failing_falls_back_to_the_cpu(gpu, caplog):
    gpu("nan")
    async with Engine(EngineSettings(workers=1, memory="64MiB"), cores=2, **MOCK_GPU) as engine:
        assert engine.device == "cuda"
        gpu("dead")  # at the restart
        assert (await engine.evaluate(Game(9), 120)).from_network
        assert (engine.device, engine.gave_up_gpu, engine.stats().restarts) == ("cpu", True, 2)
        await until(lambda: engine.load().batch_size == 1)
    assert [r.levelname for r in caplog.records if "GPU keeps failing" in r.message] == ["ERROR"]


async def test_a_gpu_that_was_asked_for_and_never_works_is_an_error(gpu):
    gpu("dead")
    async with Engine(
        EngineSettings(workers=1, memory="64MiB", device="cuda"), wait=False, **MOCK_GPU
    ) as engine:
        with pytest.raises(InputError, match=r"evaluator .* each of 2 tries"):
            await engine.ready()


async def test_a_child_that_freezes_while_it_loads_is_replaced(engine_settings):
    earlier = set(psutil.Process().children())
    async with Engine(engine_settings, wait=False) as engine:
        await until(
            lambda: any(
                "child_main" in str(one.cmdline()) for one in set(psutil.Process().children()) - earlier
            )
        )
        (first,) = set(psutil.Process().children()) - earlier
        first.suspend()
        await engine.ready()
        assert engine.stats().restarts == 1 and not first.is_running() and engine.pids != [first.pid]


def test_only_failing_to_start_makes_the_wait_long():
    policy = Recovery(RecoveryLimits())
    assert [policy.wait_after(started=True) for _ in range(20)] == [0.25] * 20
    assert [policy.wait_after(started=False) for _ in range(8)] == [0.5, 1, 2, 4, 8, 16, 30, 30]
    assert policy.wait_after(started=True) == 0.25


def test_a_gpu_is_given_up_only_after_frequent_faults():
    policy = Recovery(RecoveryLimits())
    assert [policy.note_gpu_fault(second) for second in (0, 400, 800, 1200, 1300)] == [False] * 4 + [True]
