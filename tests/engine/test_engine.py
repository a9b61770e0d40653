"""The engine with its real processes."""

import asyncio
import math
import os
import signal
import subprocess
import sys

import psutil
import pytest

from gobot.engine.engine import Engine
from gobot.engine.handle import Limits
from gobot.engine.processes.group import ProcessOptions, divide_cores
from gobot.engine.shared_memory import MAX_JOBS
from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import PASS, Color
from gobot.paths import RANKS_NETWORK
from gobot.settings.model import EngineSettings
from tests.games import played


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def test_a_small_tree_has_few_requests_in_flight_and_many_games_still_fill_the_batches():
    async with Engine(EngineSettings(memory="64MiB", rollout_weight=0), cores=1) as engine:
        await engine.result_of(engine.search(Game(19), Limits(60, 90)))
        alone = engine.stats()
        assert alone.evaluations <= 4 * alone.batches
        games = [Game(19, komi=komi) for komi in range(12)]
        await asyncio.gather(*(engine.result_of(engine.search(game, Limits(60, 40))) for game in games))
        together = engine.stats()
        assert together.evaluations - alone.evaluations > 6 * (together.batches - alone.batches)


async def test_the_reader_can_be_turned_off():
    async with Engine(EngineSettings(workers=1, memory="64MiB", network="none", reader=False)) as engine:
        await engine.result_of(engine.search(played(Game(9), "A1 A2"), Limits(60, 200)))
        assert engine.stats().rollouts >= 200 and engine.stats().reads == 0


async def test_games_of_all_sizes_share_workers_and_batches():
    async with Engine(EngineSettings(workers=2, memory="64MiB", rollout_weight=0.5)) as engine:
        games = [Game(size) for size in (9, 9, 13, 19)]
        snapshots = await asyncio.gather(
            *(engine.result_of(engine.search(game, Limits(60, 400))) for game in games)
        )
        for game, snapshot in zip(games, snapshots, strict=True):
            assert 400 <= snapshot.visits <= 402
            assert snapshot.priors.keys() == {*game.legal_points(), PASS}
        stats = engine.stats()
        assert stats.evaluations > stats.batches > 0
        assert stats.reads_skipped > stats.reads > 0

        # The average over all symmetries is itself symmetric.
        priors = (await engine.evaluate(Game(9))).priors
        corners = [priors[played(Game(9), vertex).moves[0][1]] for vertex in ("C4", "D3", "G6", "F7", "C6")]
        assert corners == pytest.approx([corners[0]] * 5, rel=0.01)

        # The same question again is answered from the cache, but not under another komi.
        before = engine.stats()
        assert (await engine.evaluate(Game(9))).priors == priors
        assert (await engine.evaluate(Game(9, komi=0))).priors != priors
        await until(lambda: engine.stats().evaluations > before.evaluations)
        assert engine.stats().cache_hits == before.cache_hits + 1
        pids = engine.pids
    assert not any(map(is_running, pids))


async def test_at_rollout_weight_zero_every_visit_is_an_evaluation():
    async with Engine(EngineSettings(memory="64MiB", rollout_weight=0)) as engine:
        snapshot = await engine.result_of(engine.search(Game(9), Limits(60, 100)))
        assert (snapshot.visits, engine.stats().rollouts) == (100, 0)
        assert 90 <= engine.stats().evaluations <= 100


async def test_one_engine_serves_boards_with_and_without_rollouts():
    async with Engine(EngineSettings(network=str(RANKS_NETWORK), memory="64MiB"), cores=2) as engine:
        assert len(engine.pids) == 3  # a worker, an evaluator and a spare one
        assert (await engine.result_of(engine.search(Game(19), Limits(60, 100)))).visits == 100
        assert engine.stats().rollouts == 0
        searches = [engine.search(Game(size, komi=0), Limits(60, 200)) for size in (9, 19)]
        assert [s.visits for s in await asyncio.gather(*map(engine.result_of, searches))] == [200, 200]
        await until(lambda: engine.stats().rollouts == 200)


async def test_a_subtree_is_reused_only_for_a_continuation(engine_settings):
    async with Engine(engine_settings) as engine:
        game = Game(7)
        search = engine.search(game, Limits(60, 3000))
        await search.wait()
        best = search.snapshot().candidates[0]
        game.play(best.move)
        search = engine.search(game, Limits(60, 1), reuse=search)
        await search.wait()
        assert search.snapshot().visits == best.visits
        search = engine.search(Game(7, komi=0), Limits(60, 1), reuse=search)
        assert (await engine.result_of(search)).visits == 1


async def test_more_searches_than_jobs_wait_their_turn_and_none_is_lost(engine_settings):
    async with Engine(engine_settings.model_copy(update={"workers": 2})) as engine:

        async def play_on(game):
            search = None
            for _ in range(3):
                search = engine.search(game, Limits(60, 20), reuse=search)
                await search.wait()
                game.play(search.snapshot().candidates[0].move)
            search.release()
            return len(game.moves)

        assert await asyncio.gather(*(play_on(Game(5)) for _ in range(MAX_JOBS + 40))) == [3] * (
            MAX_JOBS + 40
        )


async def test_pondering_gives_way_to_a_game_on_move(engine_settings):
    async with Engine(engine_settings) as engine:
        pondering = engine.search(Game(9), Limits(ponder=True))
        await until(lambda: pondering.snapshot().visits > 50)
        on_move = engine.search(Game(9), Limits(60))
        await until(lambda: on_move.snapshot().visits > 0)
        before = pondering.snapshot().visits
        await until(lambda: on_move.snapshot().visits > 500)
        assert pondering.snapshot().visits == before


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
async def test_a_search_outlives_a_dead_or_frozen_worker(engine_settings, fault):
    # Only the missing heartbeat can then reveal the stopped worker.
    async with Engine(engine_settings, processes=ProcessOptions(stopped_limit=math.inf)) as engine:
        search = engine.search(Game(9), Limits())
        await until(lambda: search.snapshot().visits > 100)
        (worker,) = engine.pids
        os.kill(worker, fault)
        assert search.snapshot().candidates
        await until(lambda: engine.stats().restarts == 1)
        visits, rollouts = search.snapshot().visits, engine.stats().rollouts
        assert visits > 100 and rollouts > 50
        await until(lambda: search.snapshot().visits > visits)
        assert engine.healthy and not is_running(worker)


async def test_a_seed_fixes_a_search_whatever_else_the_engine_is_doing():
    async def results():
        searches = [engine.search(played(Game(size), "C3 D4"), Limits(visits=60)) for size in (9, 19)]
        snapshots = await asyncio.gather(*map(engine.result_of, searches))
        lines = [[(one.pv, one.visits) for one in snapshot.candidates] for snapshot in snapshots]
        return lines, list(await engine.ownership(Game(5), 40))

    async with Engine(EngineSettings(memory="64MiB"), 1, seed=1) as engine:
        alone = await results()
        engine.search(played(Game(9), "C3"), Limits())
        assert await results() == alone


async def test_a_bad_network_is_named(tmp_path):
    (tmp_path / "net.bin").write_text("some notes")
    with pytest.raises(InputError, match=r"cannot load the network .*net\.bin"):
        await Engine(EngineSettings(network=str(tmp_path / "net.bin"), memory="64MiB")).__aenter__()


DAEMON = """
import asyncio, signal, sys
signal.signal(signal.SIGHUP, signal.SIG_IGN)  # as under nohup
from numba.core import event
from gobot.engine.engine import Engine
from gobot.go.game import Game
from gobot.settings.model import *
from gobot.engine.warmup import compile_kernels
from gobot.go.clock import NoClock
from gobot.go.rules import JAPANESE
from gobot.play.levels import make_player

async def main():
    async with Engine(EngineSettings(network="none", workers=2, memory="64MiB")) as engine:
        levels = [StrengthSettings(level=level, resign=False) for level in ("max", "crawler", "policy")]
        players = [make_player(level, TimeSettings(max_move_time=0.1), engine) for level in levels]
        game = Game(5, JAPANESE)
        with event.install_recorder("numba:compiler_lock") as loads:
            while game.passes < 2 and len(game.moves) < 60:
                game.play((await players[len(game.moves) % 3].choose(game, NoClock())).move)
            await players[0].dead_stones(game), await players[1].dead_stones(game)
        print(len(loads.buffer), int("torch" in sys.modules), *engine.pids, flush=True)
        await asyncio.sleep(60)

compile_kernels()
asyncio.run(main())
"""


async def test_the_daemon_needs_no_compiler_and_no_torch_and_its_children_die_with_it():
    daemon = await asyncio.create_subprocess_exec(sys.executable, "-c", DAEMON, stdout=subprocess.PIPE)
    try:
        loads, has_torch, *children = map(int, (await daemon.stdout.readline()).split())
        os.kill(children[0], signal.SIGSTOP)
    finally:
        daemon.kill()
        await daemon.wait()
    assert (loads, has_torch, len(children)) == (0, 0, 2)
    await until(lambda: not any(map(is_running, children)))


@pytest.mark.parametrize(
    ("cores", "workers", "weight", "gpus", "plan"),
    [
        (2, None, 1.0, None, (2, 0)),
        (1, None, 0.5, 0, (1, 1)),
        (2, None, 0.5, 0, (1, 1)),
        (2, 2, 0.5, 0, (2, 1)),
        (2, None, 0.0, 0, (1, 2)),
        (16, None, 0.5, 2, (14, 2)),
    ],
)
def test_cores_are_divided(cores, workers, weight, gpus, plan):
    assert divide_cores(cores, workers, weight, gpus) == plan


async def test_it_shows_a_search_of_the_same_position_for_as_long_as_that_is_held(engine_settings):
    async with Engine(engine_settings) as engine:
        search, other_side = engine.search(Game(5), Limits(visits=20)), Game(5)
        other_side.set_to_play(Color.WHITE)
        await search.wait()
        assert engine.snapshot(Game(5)).visits >= 20
        assert engine.snapshot(other_side).visits == engine.snapshot(Game(5, komi=0)).visits == 0
        search.release()
        assert engine.snapshot(Game(5)).visits == 0
