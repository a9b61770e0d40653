"""The choice of a move's network, on a machine with more evaluators than a test can start."""

from pathlib import Path

from gobot.engine.auto_network import Option, strongest_fed
from gobot.engine.engine import Engine
from gobot.play.network_choice import choose_network
from gobot.settings.model import EngineSettings, StrengthSettings

RATES = {Path("small"): 1000.0, Path("large"): 100.0}


class EightEvaluators(Engine):
    evaluators = 8

    def rate(self, network, size):
        return RATES[network]

    def strongest_network(self, size, *limits):
        return strongest_fed([Option(path, rate, 16) for path, rate in RATES.items()], *limits)


def test_auto_takes_no_network_whose_first_evaluation_would_overrun_the_budget():
    engine = EightEvaluators(EngineSettings())
    for budget, expected in ((0.2, "small"), (0.3, "large")):
        for affordable in (budget, 60):
            choice = choose_network(engine, StrengthSettings(), 19, budget, affordable)
            assert choice.network.name == expected and choice.latency <= budget
