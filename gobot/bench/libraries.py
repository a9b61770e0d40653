"""Running a network with ONNX Runtime and with OpenVINO, as peers of our kernels. Each gets one thread."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from gobot.errors import InputError
from gobot.features.planes import PLANES
from gobot.features.samples import sample_inputs
from gobot.jit import Array
from gobot.network.modules import Network
from gobot.network.runners import CpuRunner

PACKAGES = ("onnx", "onnxscript", "onnxruntime", "openvino")
BATCHES = (1, 4)  # Each library is timed with both, and its better rate counts.
TOLERANCE = 0.25  # in the raw outputs; OpenVINO uses bfloat16 where the processor has it


class Library(NamedTuple):
    name: str
    batch: int
    run: Callable[[], Array]

    def rate(self, seconds: float) -> float:
        batches, started = 0, time.monotonic()
        while (took := time.monotonic() - started) < seconds:
            self.run()
            batches += 1
        return batches * self.batch / took


class _Unpacked(nn.Module):
    """A network that takes its planes as floats, so that the libraries need not unpack them."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, planes: Tensor, numbers: Tensor) -> Tensor:
        network = self.network
        first = nn.functional.conv2d(planes, network.stem.get_parameter("weight"), padding="same")
        x = network.trunk(first + network.rules(numbers)[:, :, None, None])
        return torch.cat([network.policy(x), *network.value(x)], 1)


def _onnx_runtime(model: bytes, inputs: list[Array]) -> Callable[[], Array]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    feed = {each.name: values for each, values in zip(session.get_inputs(), inputs, strict=True)}
    return lambda: session.run(None, feed)[0]


def _openvino(model: bytes, inputs: list[Array]) -> Callable[[], Array]:
    # OpenVINO reports each import to its makers, unless this module is missing.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    core = openvino.Core()
    options = {"INFERENCE_NUM_THREADS": 1, "CPU_DENORMALS_OPTIMIZATION": True, "ENABLE_CPU_PINNING": False}
    compiled = core.compile_model(core.read_model(model), "CPU", options)
    return lambda: compiled(inputs)[0]


def open_libraries(network: Network, size: int) -> Iterator[Library]:
    """Yield each library for each batch size. Raise InputError if one is missing or gives wrong answers."""
    if missing := [name for name in PACKAGES if not find_spec(name)]:
        raise InputError(f"--libraries needs more packages: pip install {' '.join(missing)}")
    for batch in BATCHES:
        packed, numbers = sample_inputs(size, batch)
        packed = packed[:, : size * size].reshape(batch, size, size)
        expected = CpuRunner(network).start(packed, numbers)()
        inputs = [(packed[:, None] >> np.arange(PLANES)[:, None, None] & 1).astype(np.float32), numbers]
        exported = torch.onnx.export(
            _Unpacked(network).eval(), tuple(map(torch.from_numpy, inputs)), verbose=False
        )
        assert exported
        model = exported.model_proto.SerializeToString()
        for name, load in (("onnx_runtime", _onnx_runtime), ("openvino", _openvino)):
            run = load(model, inputs)
            if not np.allclose(run(), expected, rtol=TOLERANCE, atol=TOLERANCE):
                raise InputError(f"{name} gives wrong answers for this network")
            yield Library(name, batch, run)
