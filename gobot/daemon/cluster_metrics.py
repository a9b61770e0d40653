"""The metrics of `engine.cluster`. Without a cluster they have no samples."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from gobot.engine.cluster.status import ClusterStatus


def cluster_metrics(cluster: ClusterStatus | None) -> Iterator[Metric]:
    def gauge(name: str, description: str, *labels: str) -> GaugeMetricFamily:
        return GaugeMetricFamily(f"gobot_cluster_{name}", description, labels=labels)

    def counter(name: str, description: str) -> CounterMetricFamily:
        return CounterMetricFamily(f"gobot_cluster_{name}", description, labels=["node"])

    connected = gauge("connected", "Whether the daemon has joined the cluster.")
    evaluators = gauge("evaluators", "A node's evaluators that answer in time.", "node")
    rates = gauge("rate", "The evaluations a second that a node can do.", "node", "network", "size")
    round_trips = gauge("round_trip_seconds", "A call's time, less its evaluation.", "node")
    evaluations = counter("evaluations", "Positions that a node has evaluated in time.")
    requeued = counter("requeued", "Positions that were taken back from a late or dead node.")
    if cluster:
        connected.add_metric([], cluster.connected)
    for node in cluster.nodes if cluster else ():
        evaluators.add_metric([node.name], node.evaluators)
        evaluations.add_metric([node.name], node.evaluations)
        requeued.add_metric([node.name], node.requeued)
        if node.round_trip is not None:
            round_trips.add_metric([node.name], node.round_trip)
        for network, by_size in node.rates.items():
            for size, rate in by_size.items():
                rates.add_metric([node.name, network, str(size)], rate)
    yield from (connected, evaluators, rates, round_trips, evaluations, requeued)
