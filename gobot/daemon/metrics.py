"""What /metrics reports. Every label takes its values from a small set."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Gauge, disable_created_metrics
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from gobot.engine.engine import Engine, EngineStats


class Metrics:
    def __init__(self, engine: Engine | None) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        self.games_active = Gauge("gobot_games_active", "Games being played.", registry=registry)
        self.moves = Counter("gobot_moves", "Moves chosen.", registry=registry)
        self.moves_degraded = Counter(
            "gobot_moves_degraded", "Moves made without the intended search.", ["cause"], registry=registry
        )
        self.games_finished = Counter(
            "gobot_games_finished", "Games finished.", ["account", "result", "reason"], registry=registry
        )
        registry.register(_EngineCollector(engine))


class _EngineCollector(Collector):
    """The engine keeps its own counts. Without an engine they are zero."""

    def __init__(self, engine: Engine | None) -> None:
        self._engine = engine

    def collect(self) -> Iterator[CounterMetricFamily]:
        stats = self._engine.stats() if self._engine else EngineStats()
        for name, meaning, count in (
            ("gobot_rollouts", "Rollouts played.", stats.rollouts),
            ("gobot_network_evaluations", "Positions that the network evaluated.", stats.evaluations),
            ("gobot_network_batches", "Batches that the network ran.", stats.batches),
            ("gobot_network_cache_hits", "Positions answered from the cache.", stats.cache_hits),
            ("gobot_engine_restarts", "Restarts of the engine's processes.", stats.restarts),
        ):
            yield CounterMetricFamily(name, meaning, count)
        reads = CounterMetricFamily(
            "gobot_tactical_reads",
            "Tactical questions in rollouts: read, or skipped by age.",
            labels=["outcome"],
        )
        reads.add_metric(["read"], stats.reads)
        reads.add_metric(["skipped"], stats.reads_skipped)
        yield reads
