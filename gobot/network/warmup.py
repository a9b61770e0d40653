"""Calling each of the network's kernels on no positions, which compiles it without importing torch."""

import numpy as np

from gobot.network.cpu import attention, pointwise, winograd
from gobot.network.cpu.linear import linear
from gobot.network.cpu.matmul import pack_matrices
from gobot.network.cpu.stem import stem
from gobot.network.cpu.vectors import LANES, zeros
from gobot.network.decoding import decode


def call_network_kernels() -> None:
    flat, norm, maps = zeros(0), np.zeros((2, LANES), np.float32), np.zeros((0, 1, LANES), np.float32)
    shape = attention.HeadShape(1, 1, LANES, LANES)
    pack_matrices(maps, flat, False)
    stem(np.zeros((0, 1, 1), np.int32), maps[None], norm, maps, maps)
    linear(maps, norm, 0, flat, flat, flat, maps, False, False)
    winograd.convolve(
        maps, 1, norm, 0, flat, winograd.new_scratch(1, LANES, False), maps[..., :0].copy(), False, False
    )
    attention.rotate(maps, shape, maps[None])
    attention.attend(maps, shape, attention.new_scratch(1, shape, False), maps, False)
    pointwise.normalise_points(maps, 0, 0, norm, 0, maps, 0)
    pointwise.divide_by_rms(maps, 1, 1, 1.0, maps)
    pointwise.swiglu(maps, maps)
    pointwise.pool(maps, 1, False, maps)
    pointwise.add_bias(maps, maps)
    rows = norm[:0]
    decode(rows, rows, np.zeros((0, 1), np.int64), rows, norm, rows)
