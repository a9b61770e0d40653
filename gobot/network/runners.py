"""Ways to get a batch through a network. A batch is started, and its result collected later."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Protocol, TypeAlias

import numpy as np
import torch
from torch import Tensor

from gobot.features.pass_alive import mark_areas_with_suicide
from gobot.features.planes import GLOBALS, TERRITORY
from gobot.go.board import Board
from gobot.jit import Array
from gobot.network.modules import Network

log = logging.getLogger(__name__)

Pending: TypeAlias = Callable[[], Array]  # waits, and returns each position's heads side by side in a row

CPU_BATCH, DEVICE_BATCH, SMALLEST_BATCH = 16, 128, 8


class Runner(Protocol):
    @property
    def batch(self) -> int:
        """The size of batch that suits it. It takes any."""

    @property
    def lanes(self) -> int:
        """How many batches it can work on at once."""

    def start(self, packed: Array, numbers: Array) -> Pending: ...


class CpuRunner:
    batch, lanes = CPU_BATCH, 1

    def __init__(self, network: Network) -> None:
        self._network = network
        torch.set_flush_denormal(True)  # A transformer's subnormal activations would slow it tenfold.

    @torch.inference_mode()
    def start(self, packed: Array, numbers: Array) -> Pending:
        rows = torch.cat(self._network(torch.from_numpy(packed), torch.from_numpy(numbers)), 1).numpy()
        return lambda: rows


class PassAliveRunner:
    """A runner that makes the area planes as if suicide were legal, and hands the batch to another."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._board = runner, Board()

    @property
    def batch(self) -> int:
        return self._runner.batch

    @property
    def lanes(self) -> int:
        return self._runner.lanes

    def start(self, packed: Array, numbers: Array) -> Pending:
        packed = packed.copy()
        for row in np.flatnonzero(numbers[:, TERRITORY] == 0):
            mark_areas_with_suicide(self._board, packed[row])
        return self._runner.start(packed, numbers)


class Queue(Protocol):
    """One stream of work on a device. These are the only calls that need a GPU."""

    device: torch.device

    def host_tensor(self, *shape: int, dtype: torch.dtype) -> Tensor:
        """Return memory that the device can copy to and from while it computes."""

    def record(self, work: Callable[[], None]) -> Callable[[], None]:
        """Record `work`, and return a function that enqueues it again quickly."""

    def wait(self) -> None:
        """Sleep until all that was enqueued is done."""


class _Program:
    """The network for one board size and one batch size, with buffers that stay where they are."""

    def __init__(self, network: Network, queue: Queue, size: int, batch: int) -> None:
        self.packed = queue.host_tensor(batch, size, size, dtype=torch.int32).fill_(1)
        self.numbers = queue.host_tensor(batch, GLOBALS, dtype=torch.float32).zero_()
        self.rows = queue.host_tensor(batch, 2 * size * size + 6, dtype=torch.float32)
        precision = next(network.parameters()).dtype

        def work() -> None:
            packed, numbers = (
                tensor.to(queue.device, non_blocking=True) for tensor in (self.packed, self.numbers)
            )
            self.rows.copy_(torch.cat(network(packed, numbers.to(precision)), 1).float(), non_blocking=True)

        self.enqueue = queue.record(work)


class _Lane:
    def __init__(self, network: Network, queue: Queue) -> None:
        self._network, self._queue = network, queue
        self._programs: dict[tuple[int, int], _Program] = {}
        self._pending: Pending | None = None

    def drain(self) -> None:
        if self._pending:
            self._pending()

    def forget_programs(self) -> None:
        self.drain()
        self._pending = None
        self._programs.clear()

    def start(self, packed: Array, numbers: Array, batch: int) -> Pending:
        self.drain()  # The last result must be out of the buffers before they are used again.
        count, size, _ = packed.shape
        if (size, batch) not in self._programs:
            self._programs[size, batch] = _Program(self._network, self._queue, size, batch)
        program = self._programs[size, batch]
        program.packed.numpy()[:count], program.numbers.numpy()[:count] = packed, numbers
        program.enqueue()

        @cache
        def collect() -> Array:
            self._queue.wait()
            return program.rows.numpy()[:count].copy()

        self._pending = collect
        return collect


class DeviceRunner:
    """A runner whose batches take turns on the queues, so that one is copied while another is computed."""

    def __init__(self, network: Network, queues: list[Queue]) -> None:
        self.batch, self.lanes = DEVICE_BATCH, len(queues)
        self._lanes = [_Lane(network, queue) for queue in queues]

    def _start_part(self, packed: Array, numbers: Array) -> Pending:
        # Each batch size needs a recording of its own, so a batch is padded up to a power of two.
        batch = min(max(SMALLEST_BATCH, 1 << (len(packed) - 1).bit_length()), self.batch)
        self._lanes.append(self._lanes.pop(0))
        return self._lanes[0].start(packed, numbers, batch)

    @torch.inference_mode()
    def start(self, packed: Array, numbers: Array) -> Pending:
        while True:
            try:
                parts = [slice(first, first + self.batch) for first in range(0, len(packed), self.batch)]
                started = [self._start_part(packed[part], numbers[part]) for part in parts]
                break
            except torch.OutOfMemoryError:
                if self.batch == 1:
                    raise
            self.batch //= 2
            log.warning("the GPU is out of memory, so batches now hold at most %d positions", self.batch)
            for lane in self._lanes:
                lane.forget_programs()
        return lambda: np.concatenate([collect() for collect in started])
