"""What /metrics reports. Every label takes its values from a small set: none names a game or an opponent."""

import asyncio
import math
import os
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager
from typing import Literal

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, disable_created_metrics
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gobot import __version__
from gobot.daemon import process_stats
from gobot.daemon.cluster_metrics import cluster_metrics
from gobot.daemon.engine_service import EngineService
from gobot.daemon.outside_metrics import outside_metrics
from gobot.daemon.views import AccountView
from gobot.engine.engine import Engine
from gobot.engine.rates import MEASURED_SIZES
from gobot.engine.stats import EngineLoad, EngineStats
from gobot.go.result import Ending
from gobot.gtp.outside.pooled_player import DEGRADED
from gobot.logs.handler import handler_in_use
from gobot.play.player import Decision
from gobot.records.store import Store
from gobot.servers.events import ConnectionState, DeclineReason

LAG_INTERVAL = 0.05  # seconds
MAX_MISSED_SAMPLES = 1200  # the most samples that are added for one stall
PROCESS_STATS_INTERVAL = 5.0

DEGRADED_CAUSES = ("no_time", "engine_down", "error", "refused", DEGRADED)
MOVE_BUCKETS = (0.1, 0.25, 0.5, 1, 2, 5, 10, 20, 60)
MARGIN_BUCKETS = (0.25, 0.5, 1, 2, 5, 10, 30, 60, 300, 3600)
LINK_BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 5)
LOOP_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.03, 0.04, 0.05, 0.1, 0.25, 0.5, 1, 5)


class Metrics(Collector):
    def __init__(self, engine_service: EngineService, store: Store) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.engine, self._engine_service, self._store = engine_service.engine, engine_service, store
        self._accounts: Callable[[], Sequence[AccountView]] = tuple
        self.registry = registry = CollectorRegistry()

        def counter(name: str, description: str, *labels: str) -> Counter:
            return Counter(f"gobot_{name}", description, labels, registry=registry)

        def gauge(name: str, description: str, *labels: str) -> Gauge:
            return Gauge(f"gobot_{name}", description, labels, registry=registry)

        def histogram(name: str, description: str, buckets: Sequence[float]) -> Histogram:
            return Histogram(f"gobot_{name}_seconds", description, buckets=buckets, registry=registry)

        self.games_active = gauge("games_active", "Games being played.")
        self.games_finished = counter("games_finished", "Games finished.", "account", "result", "reason")
        self.moves = counter("moves", "Moves chosen.")
        self.moves_degraded = counter("moves_degraded", "Moves made without the intended search.", "cause")
        self.reloads = counter("reloads", "Reloads of the settings.", "outcome")
        self.draining = gauge("draining", "Whether new games are being turned away.")
        self.capacity_used = gauge(
            "engine_capacity_ratio", "The share of the engine that games are promised."
        )
        self._network_moves = counter("network_moves", "Moves chosen, by their network.", "network")
        self._challenges = counter("challenges", "Challenges answered.", "account", "outcome", "reason")
        self._move_time = histogram("move", "The time taken to choose a move.", MOVE_BUCKETS)
        self._margin = histogram("clock_margin", "The time left when a move was sent.", MARGIN_BUCKETS)
        self._link_lag = histogram("link_lag", "The round trip to the server, at each move.", LINK_BUCKETS)
        self._loop_lag = histogram("event_loop_lag", "How late the event loop ran a timer.", LOOP_BUCKETS)
        self._open_files = gauge("open_files", "Descriptors open in the daemon and its children.")
        self._memory = gauge("memory_pss_bytes", "The summed PSS of the daemon and its children.")
        gauge("start_time_seconds", "When the daemon started, in epoch seconds.").set_to_current_time()
        Info("gobot_build", "The version that is running.", registry=registry).info({"version": __version__})
        registry.register(self)

        # Prometheus sees no increase in a series that first appears at 1.
        for cause in DEGRADED_CAUSES:
            self.moves_degraded.labels(cause)
        for outcome in ("applied", "refused"):
            self.reloads.labels(outcome)

    def report_accounts(self, accounts: Callable[[], Sequence[AccountView]]) -> None:
        """Have each scrape read the accounts' states from `accounts`."""
        self._accounts = accounts

    def add_account(self, account: str) -> None:
        """Create an account's main series at zero, so that Prometheus sees their first increase."""
        self._challenges.labels(account, "accepted", "none")
        for result in ("win", "loss"):
            for ending in (Ending.SCORE, Ending.RESIGNATION, Ending.TIME, Ending.OTHER):
                self.games_finished.labels(account, result, ending.value)

    def challenged(
        self,
        account: str,
        outcome: Literal["accepted", "declined", "failed"],
        reason: DeclineReason | None = None,
    ) -> None:
        self._challenges.labels(account, outcome, reason.name.lower() if reason else "none").inc()

    def moved(self, decision: Decision, *, seconds: float, time_left: float, lag: float) -> None:
        self.moves.inc()
        if decision.degraded:
            self.moves_degraded.labels(decision.degraded).inc()
        if decision.network:
            self._network_moves.labels(decision.network.name).inc()
        self._move_time.observe(seconds)
        self._link_lag.observe(lag)
        if math.isfinite(time_left):
            self._margin.observe(max(0.0, time_left))

    @asynccontextmanager
    async def sampling(self) -> AsyncIterator[None]:
        """Inside the block, sample the event loop's lag and the processes' usage."""
        tasks = [asyncio.create_task(job()) for job in (self._sample_loop_lag, self._sample_processes)]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _sample_loop_lag(self) -> None:
        """Measure how late the event loop runs a timer, until cancelled.

        A stall also counts for each sample that it prevented. Otherwise a long stall would look rare.
        """
        while True:
            due = time.monotonic() + LAG_INTERVAL
            await asyncio.sleep(LAG_INTERVAL)
            lag = max(0.0, time.monotonic() - due)
            for missed in range(min(int(lag / LAG_INTERVAL), MAX_MISSED_SAMPLES) + 1):
                self._loop_lag.observe(lag - missed * LAG_INTERVAL)

    async def _sample_processes(self) -> None:
        while True:
            outside = [pid for pool in self._engine_service.outside for pid in pool.pids]
            children = [*(self.engine.pids if self.engine else ()), *outside]
            usage = await asyncio.to_thread(process_stats.measure, [os.getpid(), *children])
            self._open_files.set(usage.open_files)
            self._memory.set(usage.memory)
            await asyncio.sleep(PROCESS_STATS_INTERVAL)

    def collect(self) -> Iterator[Metric]:
        """Yield the metrics that are read at each scrape from the accounts, engine, store and log."""
        yield from _account_metrics(self._accounts())
        yield from _engine_metrics(self.engine, up=self._engine_service.state in ("ready", "unused"))
        yield from cluster_metrics(self.engine.cluster if self.engine else None)
        yield from outside_metrics(self._engine_service.outside)
        store = self._store
        yield GaugeMetricFamily("gobot_store_healthy", "Whether records are being saved.", not store.trouble)
        yield GaugeMetricFamily("gobot_store_pending", "Changes that wait for the disk.", store.pending)
        yield CounterMetricFamily("gobot_store_dropped", "Changes given up for want of room.", store.dropped)
        yield CounterMetricFamily("gobot_store_repairs", "Times games.db was damaged or gone.", store.repairs)
        handler = handler_in_use()
        blocked, dropped = (bool(handler.trouble), handler.dropped) if handler else (False, 0)
        yield GaugeMetricFamily("gobot_log_healthy", "Whether the log is being written.", not blocked)
        yield CounterMetricFamily("gobot_log_lines_dropped", "Lines that the log could not take.", dropped)


def _account_metrics(accounts: Sequence[AccountView]) -> Iterator[Metric]:
    states = GaugeMetricFamily(
        "gobot_connection_state", "1 for the state that the account is in.", labels=["account", "state"]
    )
    ratings = GaugeMetricFamily("gobot_rating", "The rating, on the server's scale.", labels=["account"])
    for account in accounts:
        for state in ConnectionState:
            states.add_metric([account.name, state.value], account.state is state)
        if account.rating is not None:
            ratings.add_metric([account.name], account.rating)
    yield from (states, ratings)


def _engine_metrics(engine: Engine | None, *, up: bool) -> Iterator[Metric]:
    """Yield the engine's metrics. Without an engine the counts are zero."""
    stats = engine.stats() if engine else EngineStats()
    for name, description, count in (
        ("gobot_rollouts", "Rollouts played.", stats.rollouts),
        ("gobot_network_evaluations", "Positions that the network evaluated.", stats.evaluations),
        ("gobot_network_batches", "Batches that the network ran.", stats.batches),
        ("gobot_network_cache_hits", "Positions answered from the cache.", stats.cache_hits),
        ("gobot_engine_restarts", "Restarts of the engine's processes.", stats.restarts),
    ):
        yield CounterMetricFamily(name, description, count)
    reads = CounterMetricFamily(
        "gobot_tactical_reads", "Tactical questions in rollouts: read, or skipped by age.", labels=["outcome"]
    )
    reads.add_metric(["read"], stats.reads)
    reads.add_metric(["skipped"], stats.reads_skipped)
    yield reads
    rates = GaugeMetricFamily(
        "gobot_network_rate", "The evaluations a second that a network can do.", labels=["network", "size"]
    )
    # The ranks' network has the bundled one's name, and comes after it.
    for name, path in {one.name: one.path for one in reversed(engine.networks)}.items() if engine else ():
        for size in MEASURED_SIZES:
            rates.add_metric([name, str(size)], (engine and engine.rate(path, size)) or 0.0)
    yield rates
    load = engine.load() if engine else EngineLoad()
    for name, description, value in (
        ("up", "Whether the engine is running, if one is needed.", up),
        ("gpu_given_up", "Whether a failing GPU gave way to the CPU.", bool(engine and engine.gave_up_gpu)),
        ("searches", "Searches under way, pondering included.", load.searches),
        ("searches_waiting", "Searches that the engine has yet to take.", load.waiting),
        ("queue_depth", "Positions waiting for the network, or in it.", load.queue_depth),
        ("batch_size", "The mean size of the network's latest batches.", load.batch_size),
        ("tree_memory_ratio", "The share of the trees' memory that is in use.", load.memory_used),
    ):
        yield GaugeMetricFamily(f"gobot_engine_{name}", description, value)
