"""What all the accounts of one daemon share."""

from dataclasses import dataclass, field

from gobot.daemon.ledger import Ledger
from gobot.daemon.metrics import Metrics
from gobot.daemon.rota import Rota


@dataclass(frozen=True)
class Household:
    metrics: Metrics
    ledger: Ledger = field(default_factory=Ledger)
    rota: Rota = field(default_factory=Rota)
