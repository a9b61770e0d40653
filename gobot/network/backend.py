"""Running a network on a device: packed inputs in, answers out, as numpy arrays."""

import copy
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from gobot.errors import InputError
from gobot.features.planes import HAS_SUPERKO, TERRITORY
from gobot.features.samples import sample_inputs
from gobot.features.symmetry import SYMMETRIES, apply_symmetry, invert_symmetry
from gobot.jit import Array
from gobot.network.cpu.fusion import fuse
from gobot.network.cuda import CudaQueue
from gobot.network.modules import Network
from gobot.network.runners import CpuRunner, DeviceRunner, PassAliveRunner, Queue, Runner


class Answers(NamedTuple):
    """One row for each position, for the player to move."""

    policy: Array  # log probabilities: each point in reading order, then the pass
    value: Array  # the chance of a win less that of a loss
    lead: Array  # in points
    ownership: Array  # from -1 to 1


class Errors(NamedTuple):
    """The largest differences between two sets of answers. The policy's is in probability."""

    policy: float
    value: float
    lead: float
    ownership: float

    def within(self, limits: "Errors") -> bool:
        return all(error <= limit for error, limit in zip(self, limits, strict=True))


FULL_PRECISION, HALF_PRECISION = Errors(1e-4, 1e-4, 0.002, 1e-4), Errors(0.01, 0.02, 0.3, 0.03)


def _log_softmax(logits: Array) -> Array:
    logits = logits - logits.max(axis=1, keepdims=True)
    return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


class Backend:
    def __init__(self, runner: Runner, tolerance: Errors = FULL_PRECISION) -> None:
        self.runner, self.tolerance = runner, tolerance

    def start(self, size: int, planes: Array, numbers: Array, symmetries: Array) -> Callable[[], Answers]:
        """Start evaluating each position under its symmetry.

        Return a function that waits for the answers, and gives them in the original orientation.
        """
        area = size * size
        pending = self.runner.start(
            apply_symmetry(planes[:, :area], size, symmetries).reshape(-1, size, size), numbers
        )

        def collect() -> Answers:
            policy, outcome, scores, ownership = np.split(pending(), [area + 1, area + 4, area + 6], axis=1)
            # Area counting with a superko rule always gives a result.
            outcome[(numbers[:, HAS_SUPERKO] == 1) & (numbers[:, TERRITORY] == 0), 2] = -np.inf
            win, loss, _ = np.exp(_log_softmax(outcome)).T
            return Answers(
                invert_symmetry(_log_softmax(policy), size, symmetries),
                win - loss,
                scores[:, 1] * (win + loss),
                invert_symmetry(np.tanh(ownership), size, symmetries),
            )

        return collect

    def average(self, size: int, planes: Array, numbers: Array) -> Answers:
        """Return one position's answers averaged over all eight symmetries, as a single row."""
        planes, numbers = (np.tile(row, (SYMMETRIES, 1)) for row in (planes, numbers))
        policies, *others = self.start(size, planes, numbers, np.arange(SYMMETRIES))()
        policy = np.logaddexp.reduce(policies, keepdims=True) - np.log(SYMMETRIES)
        return Answers(policy, *(column.mean(axis=0, keepdims=True) for column in others))

    def errors_against(self, other: "Backend", size: int, positions: int) -> Errors:
        inputs = (size, *sample_inputs(size, positions), np.arange(positions) % SYMMETRIES)
        (ours, *our_rest), (theirs, *their_rest) = self.start(*inputs)(), other.start(*inputs)()
        pairs = zip([np.exp(ours), *our_rest], [np.exp(theirs), *their_rest], strict=True)
        return Errors(*(float(np.abs(first - second).max()) for first, second in pairs))


def choose_device(wanted: str) -> torch.device:
    """Return the device for auto, cpu, cuda or cuda:N. Raise InputError if CUDA is wanted and missing."""
    if wanted == "auto":
        wanted = "cuda" if torch.cuda.is_available() else "cpu"
    if wanted != "cpu" and not torch.cuda.is_available():
        why = "no GPU is visible" if torch.version.cuda else "this torch was built without CUDA"
        raise InputError(f"engine.device is cuda, but {why}")
    return torch.device("cuda:0" if wanted == "cuda" else wanted)


def _backend(network: Network, runner: Runner, tolerance: Errors = FULL_PRECISION) -> Backend:
    return Backend(PassAliveRunner(runner) if network.pass_alive_suicide else runner, tolerance)


def plain_backend(network: Network) -> Backend:
    """Return a back end that runs torch's own layers on the CPU, to check the others against."""
    return _backend(network, CpuRunner(network))


def _copy_to_device(network: Network, device: torch.device, precision: torch.dtype) -> Network:
    return copy.deepcopy(network).eval().to(device, precision, memory_format=torch.channels_last)  # type: ignore[call-overload]


def device_backend(
    network: Network, device: torch.device, new_queue: Callable[[torch.device], Queue]
) -> Backend:
    """Return a back end in half precision, or in full if half changes this network's answers too much."""

    def backend(precision: torch.dtype, tolerance: Errors) -> Backend:
        placed = _copy_to_device(network, device, precision)
        return _backend(network, DeviceRunner(placed, [new_queue(device), new_queue(device)]), tolerance)

    half, full = backend(torch.float16, HALF_PRECISION), backend(torch.float32, FULL_PRECISION)
    return (
        half if all(half.errors_against(full, size, 8).within(HALF_PRECISION) for size in (9, 19)) else full
    )


def open_backend(network: Network, device: torch.device) -> Backend:
    if device.type == "cuda":
        return device_backend(network, device, CudaQueue)
    return _backend(network, CpuRunner(fuse(_copy_to_device(network, device, torch.float32))))
