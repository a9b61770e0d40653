"""Running a network on a device: packed inputs in, answers out, as numpy arrays."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from gobot.errors import InputError
from gobot.features.samples import sample_inputs
from gobot.features.symmetry import SYMMETRIES, symmetry_orders
from gobot.jit import Array
from gobot.network.cpu.layers import UnsupportedLayerError
from gobot.network.cpu.runner import KernelRunner
from gobot.network.cpu.vectors import INTEGERS_ARE_FASTER
from gobot.network.cuda.runner import Gpu, GpuRunner, cuda_gpu
from gobot.network.decoding import decode, row_length
from gobot.network.modules import Network
from gobot.network.runners import CpuRunner, PassAliveRunner, Runner


class Answers(NamedTuple):
    """One row for each position, for the player to move."""

    policy: Array  # log probabilities: each point in reading order, then the pass
    value: Array  # the chance of a win less that of a loss
    lead: Array  # in points
    ownership: Array  # from -1 to 1
    features: Array  # [position, point, feature], of which there are none without a probe


class Errors(NamedTuple):
    """The largest differences between two sets of answers. The policy's is in probability."""

    policy: float
    value: float
    lead: float
    ownership: float

    @classmethod
    def between(cls, first: Answers, second: Answers) -> "Errors":
        pairs = zip(*((np.exp(x.policy), x.value, x.lead, x.ownership) for x in (first, second)), strict=True)
        return cls(*(float(np.abs(one - other).max()) for one, other in pairs))

    def within(self, limits: "Errors") -> bool:
        return all(error <= limit for error, limit in zip(self, limits, strict=True))


FULL_PRECISION, INT16_PRECISION = Errors(1e-4, 1e-4, 0.002, 1e-4), Errors(0.005, 0.01, 0.2, 0.01)
# These are the largest errors that KataGo allows its own GPU code. A value's is twice a win rate's.
TF32_PRECISION, HALF_PRECISION = Errors(0.0135, 0.027, 0.9, 0.054), Errors(0.06, 0.1, 3.0, 0.2)


class Backend:
    def __init__(self, runner: Runner, tolerance: Errors = FULL_PRECISION) -> None:
        self.runner, self.tolerance = runner, tolerance

    def start(self, size: int, planes: Array, numbers: Array, symmetries: Array) -> Callable[[], Answers]:
        """Start evaluating each position under its symmetry.

        Return a function that waits for the answers, and gives them in the original orientation.
        """
        count, area, orders = len(planes), size * size, symmetry_orders(size)[symmetries]
        numbers = np.ascontiguousarray(numbers)
        packed = planes[np.arange(count)[:, None], orders[:, :area]]
        pending = self.runner.start(packed.reshape(count, size, size), numbers)

        def collect() -> Answers:
            policy, ownership = np.empty((count, area + 1), np.float32), np.empty((count, area), np.float32)
            values = np.empty((2, count), np.float32)
            decode(rows := pending(), numbers, orders, policy, values, ownership)
            features = rows[:, row_length(size) :].reshape(count, area, -1)
            if features.size:
                features = features[np.arange(count)[:, None], orders[:, :area].argsort(1)]
            return Answers(policy, values[0], values[1], ownership, features)

        return collect

    def average(self, size: int, planes: Array, numbers: Array) -> Answers:
        """Return one position's answers averaged over all eight symmetries, as a single row."""
        planes, numbers = (np.tile(row, (SYMMETRIES, 1)) for row in (planes, numbers))
        policies, *others = self.start(size, planes, numbers, np.arange(SYMMETRIES))()
        policy = np.logaddexp.reduce(policies, keepdims=True) - np.log(SYMMETRIES)
        return Answers(policy, *(column.mean(axis=0, keepdims=True) for column in others))

    def errors_against(self, other: "Backend", size: int, positions: int) -> Errors:
        inputs = (size, *sample_inputs(size, positions), np.arange(positions) % SYMMETRIES)
        return Errors.between(self.start(*inputs)(), other.start(*inputs)())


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


def cpu_backend(network: Network, *, integers: bool) -> Backend:
    """Return a back end that runs our kernels, in float32 or in 16-bit integers, if they fit the network."""
    try:
        return _backend(
            network, KernelRunner(network, integers), INT16_PRECISION if integers else FULL_PRECISION
        )
    except UnsupportedLayerError:
        return plain_backend(network)


def fastest_cpu_backend(network: Network) -> Backend:
    """Return a back end in integers where they are faster, or in float32 if they are too coarse for it."""
    backend = cpu_backend(network, integers=INTEGERS_ARE_FASTER)
    if backend.tolerance != INT16_PRECISION:
        return backend
    # A row has one scale, so a channel that is far larger than the rest leaves them too few bits.
    if backend.errors_against(plain_backend(network), 9, 4).within(TF32_PRECISION):
        return backend
    del backend  # Its weights are freed before they are packed again.
    return cpu_backend(network, integers=False)


def gpu_backend(network: Network, gpu: Gpu, precision: torch.dtype) -> Backend:
    tolerance = HALF_PRECISION if precision == torch.float16 else TF32_PRECISION
    return _backend(network, GpuRunner(network, gpu, precision), tolerance)


def fastest_gpu_backend(network: Network, gpu: Gpu) -> Backend:
    """Return a back end in half precision, or in float32 if half overflows or is too coarse for it."""
    runner, full = GpuRunner(network, gpu, torch.float16), gpu_backend(network, gpu, torch.float32)
    half = _backend(network, runner, HALF_PRECISION)
    agrees = all(half.errors_against(full, size, 8).within(HALF_PRECISION) for size in (9, 19))
    return half if agrees and runner.precision == torch.float16 else full


def open_backend(network: Network, device: torch.device) -> Backend:
    """Return the fastest back end for the device."""
    if device.type == "cuda":
        return fastest_gpu_backend(network, cuda_gpu(device))
    return fastest_cpu_backend(network)
