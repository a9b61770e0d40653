"""Batches on a GPU. All of a process's networks take turns on the same queues."""

import copy
import logging
import weakref
from collections import deque
from collections.abc import Iterable
from functools import cache

import numpy as np
import torch

from gobot.errors import InputError
from gobot.features.planes import GLOBALS
from gobot.jit import Array
from gobot.network.cuda.queue import CudaQueue, Queue, Work
from gobot.network.decoding import row_length
from gobot.network.modules import Network
from gobot.network.runners import Pending

log = logging.getLogger(__name__)

SMALLEST_BATCH, LARGEST_BATCH = 8, 128
LANES = 2  # One batch is copied while another is computed.
# A shape's first batches run without a graph. In them the libraries choose algorithms and allocate, which
# they cannot do during a capture, so nothing has to be warmed up before the first move.
EAGER_RUNS = 2


class _Program:
    """A network for one board size and one batch size, with buffers that stay where they are."""

    def __init__(self, network: Network, queue: Queue, size: int, batch: int) -> None:
        self._network, self._queue = network, queue  # A graph needs the weights, but does not keep them.
        self._host = (
            queue.host_tensor(batch, size, size, dtype=torch.int32).fill_(1),
            queue.host_tensor(batch, GLOBALS, dtype=torch.float32).zero_(),
            queue.host_tensor(batch, row_length(size, network.features), dtype=torch.float32),
        )
        self._packed, self._numbers, self._rows = (
            torch.empty_like(x, device=queue.device) for x in self._host
        )
        self._runs = 0
        self._replay: Work | None = None

    def _compute(self) -> None:
        precision = next(self._network.parameters()).dtype
        self._rows.copy_(torch.cat(self._network(self._packed, self._numbers.to(precision)), 1))

    def _enqueue(self) -> None:
        packed, numbers, rows = self._host
        self._packed.copy_(packed, non_blocking=True)
        self._numbers.copy_(numbers, non_blocking=True)
        (self._replay or self._compute)()
        rows.copy_(self._rows, non_blocking=True)

    def start(self, packed: Array, numbers: Array) -> Pending:
        count, (host_packed, host_numbers, rows) = len(packed), (x.numpy() for x in self._host)
        host_packed[:count], host_numbers[:count] = packed, numbers
        if self._runs == EAGER_RUNS:
            self._replay = self._queue.capture(self._compute)
        self._runs += 1
        self._queue.submit(self._enqueue)
        wait = self._queue.wait

        @cache
        def collect() -> Array:
            wait()
            return rows[:count].copy()

        return collect


class _Lane:
    """A queue, and the one batch that may be on it."""

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self._programs: dict[tuple[Network, int, int], _Program] = {}
        self._pending: Pending | None = None

    def _drain(self) -> None:
        if self._pending:
            self._pending()

    def clear(self) -> None:
        self._drain()
        self.queue.clear()
        self._programs.clear()

    def start(self, network: Network, packed: Array, numbers: Array, batch: int) -> Pending:
        self._drain()  # The last result must be out of the buffers before they are used again.
        if (key := (network, packed.shape[1], batch)) not in self._programs:
            self._programs[key] = _Program(network, self.queue, packed.shape[1], batch)
        self._pending = self._programs[key].start(packed, numbers)
        return self._pending


class Gpu:
    def __init__(self, queues: Iterable[Queue]) -> None:
        self.lanes = deque(map(_Lane, queues))
        self._holds_unused = False

    def discard_unused(self) -> None:
        """Have the memory of a network that is no longer used freed before the next batch.

        This makes no CUDA call, so the garbage collector may call it at any moment.
        """
        self._holds_unused = True

    def clear(self) -> None:
        self._holds_unused = False
        for lane in self.lanes:
            lane.clear()

    def place(self, network: Network, precision: torch.dtype) -> Network:
        """Return a copy of a network on the GPU. Raise InputError if there is no room for it."""
        queue = self.lanes[0].queue
        placed = copy.deepcopy(network).eval()
        try:
            placed.to(queue.device, precision, memory_format=torch.channels_last)  # type: ignore[call-overload]
        except torch.OutOfMemoryError:
            raise InputError("the GPU has too little free memory for the network's weights") from None
        queue.wait_for_device()
        return placed

    def start(self, network: Network, packed: Array, numbers: Array, batch: int) -> Pending:
        if self._holds_unused:
            self.clear()
        self.lanes.rotate()
        return self.lanes[0].start(network, packed, numbers, batch)


@cache
def cuda_gpu(device: torch.device) -> Gpu:
    return Gpu(CudaQueue(device) for _ in range(LANES))


class GpuRunner:
    """A network on a GPU. If half precision overflows, the batch and all later ones run in float32."""

    def __init__(self, network: Network, gpu: Gpu, precision: torch.dtype) -> None:
        self.batch, self.lanes, self.precision = LARGEST_BATCH, len(gpu.lanes), precision
        self._original, self._gpu, self._placed = network, gpu, gpu.place(network, precision)
        weakref.finalize(self, gpu.discard_unused)

    def _start_part(self, packed: Array, numbers: Array) -> Pending:
        # Each batch size needs a graph of its own, so a batch is padded up to a power of two.
        batch = min(max(SMALLEST_BATCH, 1 << (len(packed) - 1).bit_length()), self.batch)
        return self._gpu.start(self._placed, packed, numbers, batch)

    @torch.inference_mode()
    def _start_parts(self, packed: Array, numbers: Array) -> list[Pending]:
        while True:
            try:
                parts = [slice(first, first + self.batch) for first in range(0, len(packed), self.batch)]
                return [self._start_part(packed[part], numbers[part]) for part in parts]
            except torch.OutOfMemoryError:
                if self.batch == 1:
                    raise
            self.batch //= 2
            log.warning("the GPU is out of memory, so batches now hold at most %d positions", self.batch)
            self._gpu.clear()

    def start(self, packed: Array, numbers: Array) -> Pending:
        started, may_overflow = self._start_parts(packed, numbers), self.precision == torch.float16
        inputs = packed.copy(), numbers.copy()

        def collect() -> Array:
            rows = np.concatenate([part() for part in started])
            if not may_overflow or np.isfinite(rows).all():
                return rows
            if self.precision == torch.float16:  # Another batch may have overflowed first.
                log.warning("a network has overflowed in half precision, so it now runs in float32")
                self._gpu.clear()
                self.precision, self._placed = torch.float32, self._gpu.place(self._original, torch.float32)
            return self.start(*inputs)()

        return collect
