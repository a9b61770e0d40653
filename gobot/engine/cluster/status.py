"""What the cluster's driver reports, for the engine, the metrics, the page and `gobot check`."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from gobot.engine.rates import Rates
from gobot.go.points import MAX_SIZE

NodeState: TypeAlias = Literal["starting", "serving", "late", "failed"]


@dataclass(frozen=True)
class NodeStatus:
    name: str
    state: NodeState
    evaluators: int = 0  # those that serve
    processor: str = ""
    rates: dict[str, Rates] = field(default_factory=dict)  # by the network's name, of all that serve
    round_trip: float | None = None  # seconds
    evaluations: int = 0  # so far
    requeued: int = 0  # requests that were taken back from it
    problem: str | None = None
    starting: int = 0  # evaluators that have neither served nor failed yet

    def __str__(self) -> str:
        if self.state != "serving":
            return f"node {self.name}: {self.problem or self.state}"
        rates = ", ".join(f"{name} {rates[MAX_SIZE]:,.0f}" for name, rates in self.rates.items())
        return (
            f"node {self.name}: {self.evaluators} x {self.processor}; "
            f"evaluations a second on 19x19: {rates}; round trip {1000 * (self.round_trip or 0):.1f} ms"
        )


@dataclass(frozen=True)
class ClusterStatus:
    address: str
    connected: bool = False
    problem: str | None = None  # why it is not connected, once an attempt has failed
    nodes: tuple[NodeStatus, ...] = ()  # those that have cores or GPUs
    rates: dict[str, Rates] = field(default_factory=dict)  # by the network's digest, of all nodes together

    @property
    def evaluators(self) -> int:
        """Return how many serve."""
        return sum(node.evaluators for node in self.nodes)

    @property
    def is_starting(self) -> bool:
        """Return whether more may serve soon, without anybody's help."""
        return any(node.starting for node in self.nodes) if self.connected else not self.problem

    @property
    def round_trip(self) -> float:
        """Return the longest round trip of a node that serves, or 0."""
        return max((node.round_trip or 0.0 for node in self.nodes if node.state == "serving"), default=0.0)

    def problems(self) -> list[str]:
        """Return a sentence for each thing that the operator should know of."""
        if self.problem:
            return [f"engine.cluster: {self.problem}"]
        if self.connected and not self.nodes:
            return [f"engine.cluster: the cluster at {self.address} has no node with a core or a GPU"]
        return [f"engine.cluster: node {node.name}: {node.problem}" for node in self.nodes if node.problem]
