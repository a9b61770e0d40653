"""Running a whole network by the CPU's kernels, a few positions at a time so that it stays in the cache."""

from typing import NamedTuple

import numpy as np
import torch

from gobot.features.planes import GLOBALS
from gobot.jit import Array
from gobot.network import modules
from gobot.network.cpu.layers import PooledBiasLayer, after_pooling, applied, padded, plain, pooled, translate
from gobot.network.cpu.program import Program, Workspace
from gobot.network.cpu.stem import stem
from gobot.network.cpu.vectors import aligned, whole_vectors, zeros
from gobot.network.cpu.winograd import positions_at_once
from gobot.network.decoding import row_length
from gobot.network.runners import CPU_BATCH, Pending


class _Recording(NamedTuple):
    program: Program
    packed: Array
    numbers: Array
    heads: list[Array]  # side by side, they are a runner's rows


class KernelRunner:
    batch, lanes = CPU_BATCH, 1

    @torch.no_grad()
    def __init__(self, network: modules.Network, integers: bool) -> None:
        """Raise UnsupportedLayerError if the network has a layer that only torch can run."""
        torch.set_flush_denormal(True)  # A transformer's subnormal activations would slow it tenfold.
        policy, value = network.policy, network.value
        self._stem, self._rules = network.stem, translate(network.rules, False)
        self._filters = aligned(
            padded(self._stem.get_parameter("weight"), 0).flip(2, 3).permute(1, 2, 3, 0).numpy()
        )
        self._trunk = translate(network.trunk, integers)
        self._policy, self._value = PooledBiasLayer(policy.pooled, integers), translate(value.local, integers)
        self._points, self._passing = translate(policy.points, False), after_pooling(policy.passing)
        self._hidden, self._ownership = after_pooling(value.hidden), translate(value.ownership, False)
        self._outcome, self._scores = translate(value.outcome, False), translate(value.scores, False)
        self._probe = translate(network.probe, integers) if network.probe else None
        self._features = network.features
        self._workspace = Workspace()
        self._recordings: dict[tuple[int, int], _Recording] = {}

    def _empty_board(self, size: int) -> Array:
        maps = self._stem(torch.ones(1, size, size, dtype=torch.int32), torch.zeros(1, 1))
        return aligned(padded(maps[0].flatten(1).T, 1).numpy())

    @torch.no_grad()
    def _record(self, size: int, count: int) -> _Recording:
        program = Program(self._workspace, size, count)
        packed = np.zeros((count, size, size), np.int32)
        numbers = zeros(count * whole_vectors(GLOBALS)).reshape(count, 1, -1)
        bias = self._rules(program, plain(program, numbers)).values
        first = program.new_maps(program.area, self._filters.shape[3])
        program.call(stem, packed, self._filters, program.kept(self._empty_board, size), bias, first)
        x = plain(program, applied(program, self._trunk(program, plain(program, first))))

        local, summary = self._policy.with_summary(program, x)
        points, passing = self._points(program, local), self._passing(program, summary)
        local = plain(program, applied(program, self._value(program, x)))
        hidden = self._hidden(program, pooled(program, local.values, for_value=True))
        scores = applied(program, self._scores(program, hidden))
        program.call(np.multiply, scores, np.float32(modules.SCORE_UNIT), scores)
        heads = [
            points.values[:, :, 0],
            applied(program, passing)[:, 0, :1],
            applied(program, self._outcome(program, hidden))[:, 0, :3],
            scores[:, 0, :2],
            self._ownership(program, local).values[:, :, 0],
        ]
        if self._probe:
            heads.append(applied(program, self._probe(program, x)).reshape(count, -1))
        return _Recording(program, packed, numbers[:, 0, :GLOBALS], heads)

    def start(self, packed: Array, numbers: Array) -> Pending:
        total, size, _ = packed.shape
        capacity = positions_at_once(size)
        rows = np.empty((total, row_length(size, self._features)), np.float32)
        for first in range(0, total, capacity):
            count = min(capacity, total - first)
            if (size, count) not in self._recordings:
                self._recordings[size, count] = self._record(size, count)
            recording, part = self._recordings[size, count], slice(first, first + count)
            recording.packed[:], recording.numbers[:] = packed[part], numbers[part]
            recording.program.run()
            np.concatenate(recording.heads, 1, out=rows[part])
        return lambda: rows
