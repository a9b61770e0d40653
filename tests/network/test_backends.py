"""The fast paths against plain torch. Everything of the GPU's but its CUDA calls runs here on the CPU."""

import numpy as np
import pytest
import torch

from gobot.features.samples import sample_inputs
from gobot.network.backend import FULL_PRECISION, HALF_PRECISION, Backend, device_backend, open_backend
from gobot.network.cpu.fusion import FusedResidual, SparseStem, fuse
from gobot.network.formats.files import load_network
from gobot.network.formats.katago import parse_katago
from gobot.network.runners import CpuRunner, DeviceRunner
from gobot.paths import BUNDLED_NETWORK
from tests.network.katago_files import random_network

CPU = torch.device("cpu")


class LazyQueue:
    """Like a GPU, it works only after the call has returned, so a buffer that is reused too soon shows."""

    def __init__(self, device, room=None):
        self.device, self.room, self.enqueued, self.recordings = device, room, [], 0

    def host_tensor(self, *shape, dtype):
        if self.room and shape[0] > self.room:
            raise torch.OutOfMemoryError
        return torch.empty(shape, dtype=dtype)

    def record(self, work):
        self.recordings += 1
        return lambda: self.enqueued.append(work)

    def wait(self):
        with torch.inference_mode():
            while self.enqueued:
                self.enqueued.pop(0)()


def tiny():
    return parse_katago(random_network(15)).eval()


@pytest.mark.parametrize(("size", "positions"), [(5, 1), (8, 3), (9, 16), (13, 5), (19, 3)])
@pytest.mark.parametrize("kind", ["bundled", "nested with mish"])
def test_the_cpus_fast_path_changes_no_answer(kind, size, positions):
    network = (
        load_network(BUNDLED_NETWORK)
        if kind == "bundled"
        else parse_katago(random_network(15, trunk=32, inner=16)).eval()
    )
    parts = [type(module) for module in fuse(network).modules()]
    assert parts.count(FusedResidual) >= 4 and SparseStem in parts
    errors = open_backend(network, CPU).errors_against(Backend(CpuRunner(network)), size, positions)
    assert errors.within(FULL_PRECISION)


def test_batches_in_flight_keep_their_own_answers_and_share_a_few_recordings():
    network, queues = tiny(), [LazyQueue(CPU), LazyQueue(CPU)]
    staged, plain = Backend(DeviceRunner(network, queues)), Backend(CpuRunner(network))
    planes, numbers = sample_inputs(7, 12)
    batches = [(7, planes[n:], numbers[n:], np.zeros(12 - n, int)) for n in range(12)]
    for batch, collect in zip(batches, [staged.start(*batch) for batch in batches], strict=True):
        assert collect().value == pytest.approx(plain.start(*batch)().value, abs=1e-5)
    assert [queue.recordings for queue in queues] == [2, 2]


def test_a_device_that_runs_out_of_memory_gets_smaller_batches(caplog):
    network = tiny()
    runner = DeviceRunner(network, [LazyQueue(CPU, room=5), LazyQueue(CPU, room=5)])
    assert Backend(runner).errors_against(Backend(CpuRunner(network)), 9, 30).within(FULL_PRECISION)
    assert runner.batch == 4
    assert "out of memory" in caplog.text


def test_half_precision_is_used_only_where_it_stays_accurate():
    network = tiny()
    assert device_backend(network, CPU, LazyQueue).tolerance == HALF_PRECISION
    network.stem.weight.data *= 1e5  # beyond what half precision can hold
    assert device_backend(network, CPU, LazyQueue).tolerance == FULL_PRECISION
