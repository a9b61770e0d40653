"""Ways to get a batch through a network. A batch is started, and its result collected later."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

import numpy as np
import torch

from gobot.features.pass_alive import mark_areas_with_suicide
from gobot.features.planes import TERRITORY
from gobot.go.board import Board
from gobot.jit import Array
from gobot.network.modules import Network

Pending: TypeAlias = Callable[[], Array]  # waits, and returns each position's heads side by side in a row

CPU_BATCH = 16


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
