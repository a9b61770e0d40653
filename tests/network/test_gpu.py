"""Everything of the GPU's path but its CUDA calls, run on the CPU."""

import gc
import weakref

import numpy as np
import pytest
import torch

from gobot.bench.agreement import ROUNDS, failures, gpu_subjects, largest_errors
from gobot.features.samples import sample_inputs
from gobot.network.backend import (
    FULL_PRECISION,
    HALF_PRECISION,
    TF32_PRECISION,
    fastest_gpu_backend,
    gpu_backend,
    plain_backend,
)
from gobot.network.cuda.runner import EAGER_RUNS, Gpu
from gobot.network.formats.katago import parse_katago
from tests.network.katago_files import random_network


class LazyQueue:
    """Like a GPU, it works only after the call has returned, so a buffer that is reused too soon shows."""

    device = torch.device("cpu")

    def __init__(self, room=None):
        self.room, self.submitted, self.graphs = room, [], []

    def host_tensor(self, *shape, dtype):
        if self.room and shape[0] > self.room:
            raise torch.OutOfMemoryError
        return torch.empty(shape, dtype=dtype)

    def submit(self, work):
        self.submitted.append(work)

    def capture(self, work):
        assert not self.submitted
        self.graphs.append(work)
        graphs, number = self.graphs, len(self.graphs) - 1
        return lambda: graphs[number]()

    def wait(self):
        with torch.inference_mode():
            while self.submitted:
                self.submitted.pop(0)()

    wait_for_device = wait

    def clear(self):
        assert not self.submitted
        self.graphs.clear()
        self.graphs = []  # A graph of the old list that is replayed now raises.


@pytest.fixture
def queues():
    return [LazyQueue(), LazyQueue()]


def tiny(version=15, **options):
    return parse_katago(random_network(version, **options)).eval()


def batches(count=12):
    planes, numbers = sample_inputs(7, count)
    return [(7, planes[n:], numbers[n:], np.zeros(count - n, int)) for n in range(count)]


def test_the_batches_of_several_networks_keep_their_own_answers_and_share_a_few_graphs(queues):
    gpu, networks = Gpu(queues), [tiny(), tiny(17, transformer=True, tip="board"), tiny(17, human=True)]
    backends = {network: gpu_backend(network, gpu, torch.float32) for network in networks}
    jobs = [(network, batch) for batch in 2 * batches() for network in networks]
    started = [backends[network].start(*batch) for network, batch in jobs]
    for (network, batch), collect in zip(jobs, started, strict=True):
        assert collect().value == pytest.approx(plain_backend(network).start(*batch)().value, abs=1e-5)
    assert [len(queue.graphs) for queue in queues] == [6, 6]  # batches of 8 and 16 for each network


def test_nothing_is_captured_before_the_first_batches(queues):
    backend = fastest_gpu_backend(tiny(), Gpu(queues))
    for _ in range(EAGER_RUNS * len(queues)):
        backend.start(*batches(1)[0])()
    assert not any(queue.graphs for queue in queues)
    backend.start(*batches(1)[0])()
    assert sum(len(queue.graphs) for queue in queues) == 1


def test_a_discarded_network_is_freed_between_batches_and_without_the_garbage_collector(queues):
    gpu, batch = Gpu(queues), batches(1)[0]
    kept, discarded = (gpu_backend(tiny(), gpu, torch.float32) for _ in range(2))
    for backend in 6 * [kept] + 6 * [discarded]:
        expected = backend.start(*batch)().value
    runner = weakref.ref(discarded.runner)
    gc.disable()
    try:
        del backend, discarded
        assert runner() is None
    finally:
        gc.enable()
    assert [len(queue.graphs) for queue in queues] == [2, 2]
    assert all(kept.start(*batch)().value == expected for _ in range(6))
    assert [len(queue.graphs) for queue in queues] == [1, 1]


def test_a_gpu_that_runs_out_of_memory_gets_smaller_batches(caplog):
    network = tiny()
    backend = gpu_backend(network, Gpu([LazyQueue(room=5), LazyQueue(room=5)]), torch.float32)
    assert backend.errors_against(plain_backend(network), 9, 30).within(FULL_PRECISION)
    assert backend.runner.batch == 4
    assert "out of memory" in caplog.text


@pytest.mark.parametrize("options", [{}, {"transformer": True, "tip": "point", "human": True}])
def test_half_precision_is_used_only_where_it_stays_accurate(queues, options):
    network, gpu = tiny(17, **options), Gpu(queues)
    assert fastest_gpu_backend(network, gpu).tolerance == HALF_PRECISION
    network.stem.weight.data *= 1e6  # beyond what half precision can hold
    assert fastest_gpu_backend(network, gpu).tolerance == TF32_PRECISION


def test_rms_normalisation_squares_in_float32(queues):
    network = tiny(17, transformer=True, tip="board")
    network.stem.weight.data *= 1000  # Its outputs fit half precision, and their squares do not.
    backend = gpu_backend(network, Gpu(queues), torch.float16)
    assert backend.errors_against(plain_backend(network), 9, 4).within(HALF_PRECISION)
    assert backend.runner.precision == torch.float16


def test_an_overflow_in_play_is_answered_in_float32_without_a_restart(queues, caplog):
    network = tiny()
    network.rules.weight.data[:, 12] = 1000  # Only a position that has this input overflows.
    backend = fastest_gpu_backend(network, Gpu(queues))
    assert backend.runner.precision == torch.float16
    jobs = batches(3)
    jobs[0][2][:, 12] = 1000
    for job, collect in zip(jobs, [backend.start(*job) for job in jobs], strict=True):
        assert collect().value == pytest.approx(plain_backend(network).start(*job)().value, abs=1e-4)
    assert backend.runner.precision == torch.float32 and caplog.text.count("overflowed") == 1


class FrozenGraphs(LazyQueue):
    def capture(self, work):
        return lambda: None


def test_the_gpu_check_passes_a_sound_device_and_fails_every_network_on_one_whose_graphs_do_nothing():
    sound, broken = (gpu_subjects(Gpu([kind(), kind()])) for kind in (LazyQueue, FrozenGraphs))
    assert failures(sound, largest_errors(sound, [5], 8, ROUNDS)) == []
    assert failures(broken, largest_errors(broken, [5], 8, ROUNDS)) == list(broken)
