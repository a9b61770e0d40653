"""The engine's figures, for the metrics, the page and the benchmarks."""

from dataclasses import dataclass, fields

from gobot.engine.shared_memory import Counters


@dataclass(frozen=True)
class EngineStats:
    """Totals since the engine was made."""

    rollouts: int = 0
    evaluations: int = 0
    batches: int = 0
    cache_hits: int = 0
    reads: int = 0
    reads_skipped: int = 0
    restarts: int = 0

    def plus(self, counters: Counters) -> "EngineStats":
        names = [field.name for field in fields(self) if field.name != "restarts"]
        totals = {name: getattr(self, name) + getattr(counters, name) for name in names}
        return EngineStats(**totals, restarts=self.restarts)


@dataclass(frozen=True)
class EngineLoad:
    """How busy the engine is now."""

    searches: int = 0  # unfinished
    waiting: int = 0  # of those, the ones that have no job yet
    queue_depth: int = 0  # requests that wait for the network or are in it
    batch_size: float = 0.0  # the mean of the last few seconds
    memory_used: float = 0.0  # as a share of the trees' pool
