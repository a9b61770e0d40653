"""Checking a device's answers against plain torch on the CPU, with several networks at work together."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from gobot.features.human import HUMAN_RANK, HUMAN_RANKS
from gobot.features.samples import sample_inputs
from gobot.features.symmetry import SYMMETRIES
from gobot.network.backend import Answers, Backend, Errors, gpu_backend, open_backend, plain_backend
from gobot.network.cuda.runner import EAGER_RUNS, LANES, Gpu, GpuRunner
from gobot.network.modules import GlobalsAndRankBias, Network, Residual, build_network
from gobot.network.transformer import Attention, FeedForward, RmsNorm, TrunkFinalNorm, fixed_frequencies

ROUNDS = LANES * (EAGER_RUNS + 2)  # enough for every graph to be captured, and then replayed on other inputs
_CHANNELS, _HEADS, _HEAD_WIDTH = 64, 2, 32


@dataclass(frozen=True)
class NetworkUnderTest:
    network: Network
    backend: Backend
    precision: torch.dtype | None = None  # that in which its runner must end, if it is a GPU's


def _attention(key_heads: int, value_width: int, frequencies: torch.Tensor) -> Attention:
    widths = _HEADS * _HEAD_WIDTH, key_heads * _HEAD_WIDTH, key_heads * value_width
    query, key, value = (nn.Linear(_CHANNELS, width, False) for width in widths)
    output, norm = nn.Linear(_HEADS * value_width, _CHANNELS, False), RmsNorm(torch.ones(_CHANNELS), 1e-6)
    return Attention(norm, query, key, value, output, _HEADS, key_heads, frequencies)


def _transformer_trunk() -> nn.Sequential:
    """Return a nested block like those of KataGo's public transformers, and one with grouped queries."""

    def projection() -> tuple[nn.Module, nn.Module]:
        return nn.Sequential(nn.BatchNorm2d(_CHANNELS), nn.SiLU()), nn.Conv2d(
            _CHANNELS, _CHANNELS, 1, bias=False
        )

    gate, up, down = (nn.Linear(_CHANNELS, _CHANNELS, False) for _ in range(3))
    learned = _attention(_HEADS, _HEAD_WIDTH, torch.randn(_HEADS, _HEAD_WIDTH // 2, 2))
    feed_forward = FeedForward(RmsNorm(torch.ones(_CHANNELS), 1e-6), gate, up, down)
    grouped = _attention(1, _HEAD_WIDTH // 2, fixed_frequencies(1, _HEAD_WIDTH, 100.0))
    tip = TrunkFinalNorm(torch.ones(_CHANNELS), torch.zeros(_CHANNELS), 1e-6, whole_board=True)
    nested = Residual(*projection(), learned, feed_forward, *projection())
    return nn.Sequential(nested, grouped, nn.Sequential(tip, nn.SiLU()))


def sample_networks() -> dict[str, Network]:
    """Return small networks with random weights, so that the check needs no download."""
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.default_generator.manual_seed(0)
        transformer, human = build_network(1, _CHANNELS), build_network(3, _CHANNELS)
        transformer.trunk = _transformer_trunk()
        for weight in (*transformer.parameters(), *human.parameters()):
            if weight.dim() > 1:  # Torch's own start is so small that all positions would get one answer.
                nn.init.kaiming_normal_(weight, nonlinearity="linear")
        assert isinstance(human.rules, nn.Linear)
        human.rules = GlobalsAndRankBias(human.rules, torch.randn(HUMAN_RANKS + 1, _CHANNELS))
    return {"transformer": transformer.eval(), "human imitation": human.eval()}


def cpu_subjects() -> dict[str, NetworkUnderTest]:
    cpu = torch.device("cpu")
    return {
        name: NetworkUnderTest(network, open_backend(network, cpu))
        for name, network in sample_networks().items()
    }


def gpu_subjects(gpu: Gpu) -> dict[str, NetworkUnderTest]:
    """Return each sample network in both precisions, and one that overflows in half precision."""
    subjects = {
        f"{name} in {words}": NetworkUnderTest(network, gpu_backend(network, gpu, precision), precision)
        for name, network in sample_networks().items()
        for words, precision in (("half", torch.float16), ("float32", torch.float32))
    }
    huge = sample_networks()["transformer"]
    huge.stem.get_parameter("weight").data *= 1e6
    return subjects | {
        "overflow": NetworkUnderTest(huge, gpu_backend(huge, gpu, torch.float16), torch.float32)
    }


def largest_errors(
    subjects: Mapping[str, NetworkUnderTest], sizes: list[int], positions: int, rounds: int
) -> dict[str, Errors]:
    """Run the subjects' batches in turn, without waiting for any, and return each one's largest errors."""
    found: dict[str, list[Errors]] = {name: [] for name in subjects}
    symmetries = np.arange(positions) % SYMMETRIES
    for size in sizes:
        planes, numbers = sample_inputs(size, positions)
        ranked = numbers.copy()
        ranked[:, HUMAN_RANK] = np.arange(positions) % HUMAN_RANKS + 1
        inputs = {
            name: (
                planes,
                ranked if isinstance(subject.network.rules, GlobalsAndRankBias) else numbers,
                symmetries,
            )
            for name, subject in subjects.items()
        }
        expected = {
            name: plain_backend(subjects[name].network).start(size, *inputs[name])() for name in subjects
        }
        # Each round has the positions in another order, so that an answer left from an earlier one is wrong.
        started = [
            (name, order, subject.backend.start(size, *(column[order] for column in inputs[name])))
            for order in (np.roll(np.arange(positions), shift) for shift in range(rounds))
            for name, subject in subjects.items()
        ]
        for name, order, collect in started:
            found[name].append(
                Errors.between(collect(), Answers(*(column[order] for column in expected[name])))
            )
    return {name: Errors(*np.max(errors, axis=0).tolist()) for name, errors in found.items()}


def failures(subjects: Mapping[str, NetworkUnderTest], errors: Mapping[str, Errors]) -> list[str]:
    """Return the names of the subjects whose errors are too large, or that ended in the wrong precision."""

    def passes(subject: NetworkUnderTest, found: Errors) -> bool:
        runner = subject.backend.runner
        precision = runner.precision if isinstance(runner, GpuRunner) else None
        return found.within(subject.backend.tolerance) and subject.precision in (None, precision)

    return [name for name, subject in subjects.items() if not passes(subject, errors[name])]
