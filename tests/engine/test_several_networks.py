"""One engine with several networks, some of them slow. Its processes are real, and its networks mocks."""

import asyncio
import os
import signal
from pathlib import Path

import pytest
import pytest_asyncio

from gobot.engine.engine import Engine
from gobot.engine.handle import Limits
from gobot.engine.network_set import NetworkNeeds
from gobot.engine.processes.group import ProcessOptions
from gobot.errors import InputError
from gobot.go.clock import Absolute, NoClock, Simple
from gobot.go.game import Game
from gobot.play.levels import make_player
from gobot.settings.model import EngineSettings, StrengthSettings, TimeSettings
from tests.engine.test_engine import until

pytestmark = pytest.mark.asyncio(loop_scope="module")

SETTINGS = EngineSettings(memory="64MiB", device="cpu", workers=1)
INSTALLED = {"b6c96": "5000", "b10c128": "damaged", "b28c512": "5"}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("state") / "models").mkdir()
    for name, content in INSTALLED.items():
        (folder / f"{name}.bin.gz").write_text(content)
    return folder


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def engine(models):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), os.pathsep)
        needs = NetworkNeeds(models.parent, auto_seconds=60)
        processes = ProcessOptions(evaluator_module="tests.engine.mock_networks")
        async with Engine(SETTINGS, 1, needs=needs, processes=processes) as running:
            yield running


async def decide(engine, clock, seconds, komi=7.5, **strength):
    player = make_player(StrengthSettings(**strength), TimeSettings(max_move_time=seconds), engine)
    try:
        return await player.choose(Game(19, komi=komi), clock)
    finally:
        player.release()


async def test_auto_leaves_out_a_damaged_network_and_takes_the_strongest_that_the_time_feeds(engine):
    assert [one.name for one in engine.networks] == ["default", "default", "b6c96", "b28c512"]
    assert engine.network_fault is None
    chosen = [engine.strongest_network(19, seconds).name for seconds in (1e-4, 1, 600)]
    assert chosen == ["network.safetensors", "b6c96.bin.gz", "b28c512.bin.gz"]
    assert (await decide(engine, NoClock(), 3, visits=10)).network.name == "b6c96"
    assert (await decide(engine, NoClock(), 3, visits=10, network="default")).network.name == "default"


async def test_a_slow_network_makes_every_games_move_however_short_the_operators_limit(engine):
    before = engine.stats()
    moves = (decide(engine, Absolute(3600), 0.01, komi, network="b28c512") for komi in range(4))
    decisions = await asyncio.gather(*moves)
    assert [(one.network.name, one.degraded) for one in decisions] == [("b28c512", None)] * 4
    assert engine.stats().restarts == before.restarts


async def test_a_slow_networks_first_search_is_not_cut_short_by_the_operators_limit(engine, monkeypatch):
    search, given = engine.search, []

    def noting_limits(game, limits, spec, **others):
        if spec.is_for_move:
            given.append(limits.seconds + limits.grace)
        return search(game, limits, spec, **others)

    monkeypatch.setattr(engine, "search", noting_limits)
    await decide(engine, Absolute(3600), 0.01, komi=10, network="b28c512")
    assert given[0] > 1 / float(INSTALLED["b28c512"])


async def test_a_clock_too_short_for_a_named_network_gets_the_bundled_one_and_not_the_fallback(engine):
    decision = await decide(engine, Simple(1.6), 10, network="b28c512", visits=10)
    assert (decision.network.name, decision.degraded) == ("default", None)


async def test_requests_to_a_slow_network_do_not_queue_and_a_new_root_is_next(engine):
    spec = engine.move_spec(19, engine.network_named("b28c512"))
    await until(lambda: engine.load().queue_depth == 0)
    running = [engine.search(Game(19, komi=20 + komi), Limits(60), spec) for komi in range(3)]
    await until(lambda: all(search.snapshot().visits for search in running))
    assert engine.load().queue_depth <= 1
    root = engine.search(Game(19, komi=30), Limits(60, 1), spec)
    before = engine.stats().evaluations
    await root.wait()
    # At most one was running, and at most one has begun since.
    assert root.snapshot().from_network and engine.stats().evaluations - before <= 3
    for search in (*running, root):
        search.release()


async def test_after_a_fault_the_bundled_network_plays_until_autos_are_loaded_again(engine):
    os.kill(engine.pids[-1], signal.SIGKILL)
    await until(lambda: not engine.healthy)
    await until(lambda: engine.healthy)
    assert engine.strongest_network(19, 1) == engine.bundled_network
    await until(lambda: engine.strongest_network(19, 1).name == "b6c96.bin.gz")
    assert engine.stats().restarts == 1


async def test_a_change_of_networks_keeps_searches_going_and_a_refused_one_changes_nothing(engine, models):
    search, before = engine.search(Game(9), Limits()), engine.pids
    restarts = engine.stats().restarts
    await engine.reconfigure(SETTINGS, NetworkNeeds(models.parent))
    assert set(engine.pids).isdisjoint(before) and engine.stats().restarts == restarts
    assert [one.name for one in engine.networks] == ["default", "default"]
    visits, serving = search.snapshot().visits, engine.pids
    await until(lambda: search.snapshot().visits > visits)
    search.release()

    with pytest.raises(InputError, match=r"b10c128\.bin\.gz: it is damaged"):
        await engine.reconfigure(SETTINGS.model_copy(update={"network": str(models / "b10c128.bin.gz")}))
    await engine.reconfigure(SETTINGS)
    assert (engine.pids, engine.settings) == (serving, SETTINGS)


async def test_a_running_games_network_outlasts_its_file_and_a_reload_that_names_it_no_more(engine, models):
    (path := models / "mine.bin.gz").write_text("5000")
    await engine.reconfigure(SETTINGS, NetworkNeeds(models.parent, named=(path,)))
    serving = engine.pids
    path.unlink()
    assert (await decide(engine, NoClock(), 3, visits=10, network="mine")).network.path == path
    await engine.reconfigure(SETTINGS, NetworkNeeds(models.parent), in_use=["mine"])
    assert (await decide(engine, NoClock(), 3, visits=10, network="mine")).network.path == path
    assert (engine.pids, engine.network_fault) == (serving, None)


async def test_a_network_that_is_still_bad_does_not_prevent_other_changes(engine, models):
    engine.network_named("absent")
    await until(lambda: engine.network_fault)
    changed = SETTINGS.model_copy(update={"caution": 0.25})
    await engine.reconfigure(changed, NetworkNeeds(models.parent, named=(engine.network_file("absent"),)))
    assert engine.settings == changed and engine.fault_of("absent")
