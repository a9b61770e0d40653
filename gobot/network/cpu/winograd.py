"""3x3 convolution by Winograd's F(4x4, 3x3), which needs a quarter of the multiplications.

The board is cut into tiles of 4x4 outputs, each seen through a 6x6 window. Transformed, every one of a
window's 36 cells is a plain matrix product over the channels, and the products transform back into the
tile. Feature maps are [batch, y, x, channel], and the kernels work on sixteen channels at a time.
"""

import functools

import numpy as np

from gobot.jit import Array, inline, kernel, prefetch, stack_array
from gobot.network.cpu.vectors import LANES, REGISTERS, Vector, aligned, greater, load, spread, store

TILE, WINDOW = 4, 6
CELLS = WINDOW * WINDOW
ROWS = 12 if REGISTERS > 16 else 6  # tiles multiplied at once
BLOCK = 48  # tiles transformed at once: few enough to stay in the second-level cache
WINDOW_FLOATS, _SUM_FLOATS = CELLS * LANES, ROWS * LANES

# Interpolation at 0, 1, -1, 2, -2 and infinity.
_LINE_TRANSFORM = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
FILTER_TRANSFORM = np.kron(_LINE_TRANSFORM, _LINE_TRANSFORM).astype(np.float32)  # 9 weights to 36 cells


@inline
def _forward(source: Array, at: int, step: int, target: Array, to: int, stride: int) -> None:
    """Transform one row or column of a window."""
    a, b, c = load(source, at), load(source, at + step), load(source, at + 2 * step)
    d, e, f = load(source, at + 3 * step), load(source, at + 4 * step), load(source, at + 5 * step)
    even, odd, near_even, near_odd = e - 4 * c, d - 4 * b, e - c, 2 * (d - b)
    store(target, to, 4 * a - 5 * c + e)
    store(target, to + stride, even + odd)
    store(target, to + 2 * stride, even - odd)
    store(target, to + 3 * stride, near_even + near_odd)
    store(target, to + 4 * stride, near_even - near_odd)
    store(target, to + 5 * stride, 4 * b - 5 * d + f)


@inline
def _backward(source: Array, at: int, step: int) -> tuple[Vector, Vector, Vector, Vector]:
    """Transform six products back, and return the four outputs."""
    a, b, c = load(source, at), load(source, at + step), load(source, at + 2 * step)
    d, e, f = load(source, at + 3 * step), load(source, at + 4 * step), load(source, at + 5 * step)
    return a + (b + c) + (d + e), (b - c) + 2 * (d - e), (b + c) + 4 * (d + e), (b - c) + 8 * (d - e) + f


@inline
def place(tile: int, lane: int, width: int) -> int:
    """Return a vector's offset in a cell's scratch, laid out as [group of tiles, vector, tile in group]."""
    return (tile - tile % ROWS) * width + lane * ROWS + tile % ROWS * LANES


@inline
def corner(tile: int, size: int) -> tuple[int, int, int]:
    """Return the position that a tile belongs to, and its top row and left column."""
    across = (size + TILE - 1) // TILE
    return tile // across**2, tile // across % across * TILE, tile % across * TILE


@kernel
def cut_window(maps: Array, tile: int, norm: Array, scratch: Array, slot: int) -> None:
    _, size, _, channels = maps.shape
    position, top, left = corner(tile, size)
    window, stride = stack_array(np.float32, WINDOW_FLOATS), scratch.shape[1]
    for lane in range(0, channels, LANES):
        scale, shift, floor = load(norm, lane), load(norm, channels + lane), load(norm, 2 * channels + lane)
        for row in range(WINDOW):
            start = ((position * size + top + row - 1) * size + left - 1) * channels + lane
            for column in range(WINDOW):
                seen = spread(0)
                if 0 < top + row <= size and 0 < left + column <= size:
                    seen = greater(load(maps, start + column * channels) * scale + shift, floor)
                store(window, (row * WINDOW + column) * LANES, seen)
            _forward(window, row * WINDOW * LANES, LANES, window, row * WINDOW * LANES, LANES)
        for column in range(WINDOW):
            to = (1 + column) * stride + place(slot, lane, channels)
            _forward(window, column * LANES, WINDOW * LANES, scratch, to, WINDOW * stride)


@kernel
def _multiply(scratch: Array, tiles: int, filters: Array) -> None:
    """Multiply each cell's tiles by its filters.

    Each cell's products overwrite the cell before it, which halves the cache that a block needs.
    """
    _, vectors, inputs, _ = filters.shape
    sums, stride = stack_array(np.float32, _SUM_FLOATS), scratch.shape[1]
    for cell in range(CELLS):
        for vector in range(vectors):
            panel = (cell * vectors + vector) * inputs * LANES
            for group in range(0, tiles, ROWS):
                for row in range(ROWS):
                    store(sums, row * LANES, spread(0))
                for lane in range(0, inputs, LANES):
                    start = (cell + 1) * stride + group * inputs + lane * ROWS
                    for channel in range(LANES):
                        at = panel + (lane + channel) * LANES
                        weights = load(filters, at)
                        prefetch(filters, at + inputs * LANES)
                        for row in range(ROWS):  # the sums stay in registers
                            product = scratch.flat[start + row * LANES + channel] * weights
                            store(sums, row * LANES, load(sums, row * LANES) + product)
                to = cell * stride + (group * vectors + vector * ROWS) * LANES
                for row in range(ROWS):
                    store(scratch, to + row * LANES, load(sums, row * LANES))


@kernel
def _join_tile(scratch: Array, slot: int, maps: Array, tile: int, adding: bool) -> None:
    _, size, _, channels = maps.shape
    position, top, left = corner(tile, size)
    halfway, stride = stack_array(np.float32, WINDOW_FLOATS), scratch.shape[1]
    for lane in range(0, channels, LANES):
        for column in range(WINDOW):
            outputs = _backward(scratch, column * stride + place(slot, lane, channels), WINDOW * stride)
            for row in range(TILE):
                store(halfway, (row * WINDOW + column) * LANES, outputs[row])
        for row in range(min(TILE, size - top)):
            outputs = _backward(halfway, row * WINDOW * LANES, LANES)
            for column in range(TILE):
                if left + column < size:
                    at = ((position * size + top + row) * size + left + column) * channels + lane
                    store(maps, at, outputs[column] + load(maps, at) if adding else outputs[column])


@kernel
def convolve(maps: Array, norm: Array, filters: Array, scratch: Array, result: Array, adding: bool) -> None:
    """Convolve max(maps * norm[0] + norm[1], norm[2]) into `result`, or add it to what is there."""
    tiles = len(maps) * ((maps.shape[1] + TILE - 1) // TILE) ** 2
    blocks = max(1, (tiles + BLOCK - 1) // BLOCK)
    # The blocks are made even in size, since each one reads all the filters.
    step = max(1, (tiles + blocks * ROWS - 1) // (blocks * ROWS)) * ROWS
    for first in range(0, tiles, step):
        count = min(step, tiles - first)
        for slot in range(count):
            cut_window(maps, first + slot, norm, scratch, slot)
        _multiply(scratch, count, filters)
        for slot in range(count):
            _join_tile(scratch, slot, result, first + slot, adding)


@functools.cache
def scratch_for(channels: int) -> Array:
    """Return the scratch array that all layers of a width share.

    The spare vector keeps the cells from sharing sets of the cache.
    """
    return aligned(np.zeros((CELLS + 1, BLOCK * channels + LANES)))
