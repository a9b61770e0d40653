"""Which network a player searches a move with."""

import math
from dataclasses import dataclass
from pathlib import Path

from gobot.engine.engine import Engine
from gobot.engine.handle import Search
from gobot.settings.model import StrengthSettings

LATENCY_MARGIN = 1.5  # times the expected wait for a first evaluation, which a move must be able to afford
SLOW_LATENCY = 0.05  # seconds


@dataclass(frozen=True)
class NetworkChoice:
    network: Path | None
    latency: float | None  # the seconds to allow for its first evaluation, or None while it is being loaded

    @property
    def is_slow(self) -> bool:
        return self.latency is None or self.latency > SLOW_LATENCY


def choose_network(
    engine: Engine,
    strength: StrengthSettings,
    size: int,
    budget: float,
    affordable: float,
    last_search: Search | None = None,
) -> NetworkChoice:
    """Return the network for a move that is meant to take `budget`, and that the clock allows `affordable`.

    A named network gives way to the bundled one only if the clock leaves no time for one of its evaluations.
    """
    if not (network := engine.network_named(strength.network)):
        return NetworkChoice(None, 0.0)
    concurrent = engine.concurrent_searches(last_search)
    # The evaluators finish what they are running, and then take the other searches' roots and this one.
    until_root = LATENCY_MARGIN * (2 * engine.evaluators + concurrent)  # in evaluations
    if engine.is_auto(strength.network):
        current = last_search.spec.network if last_search else None
        min_rate = until_root / budget if budget else math.inf
        network = engine.strongest_network(
            size, budget / (1 + concurrent), strength.visits, current, min_rate
        )
    if (rate := engine.rate(network, size)) is None:
        return NetworkChoice(network, None)
    latency = until_root / rate
    if engine.cluster and network != engine.bundled_network:  # That one's roots stay here.
        latency += LATENCY_MARGIN * engine.cluster.round_trip
    return (
        NetworkChoice(network, latency)
        if latency <= affordable
        else NetworkChoice(engine.bundled_network, 0.0)
    )
