"""The metrics of outside engines, labelled by the name of each one's program."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from gobot.gtp.outside.pools import EnginePools


def outside_metrics(pools: EnginePools) -> Iterator[Metric]:
    labels = ["engine"]
    up = GaugeMetricFamily("gobot_outside_up", "Whether the outside engine can take a game.", labels=labels)
    running = GaugeMetricFamily("gobot_outside_processes", "Its processes that are running.", labels=labels)
    failures = CounterMetricFamily("gobot_outside_failures", "Its processes that failed.", labels=labels)
    for program in sorted({pool.command.program for pool in pools}):
        own = [pool for pool in pools if pool.command.program == program]
        up.add_metric([program], all(pool.running or pool.retired for pool in own))
        running.add_metric([program], sum(pool.running for pool in own))
        failures.add_metric([program], sum(pool.failures for pool in own))
    yield from (up, running, failures)
