"""The gradient of a Winograd convolution's filters, gathered cell by cell in 16-bit integers.

Each cell's gradient is a sum over the tiles, of a packed window's number times a transformed tile's. The
processor multiplies two tiles at once, so both are first arranged with a pair of tiles in each word.
"""

from typing import NamedTuple

import numpy as np

from gobot.jit import Array, inline, kernel, stack_array
from gobot.network.cpu.matmul import INTEGER_VECTOR_STRIDE, LENGTH, packed_size, row_offsets
from gobot.network.cpu.vectors import (
    LANES,
    REGISTERS,
    ROUNDING,
    add_integers,
    greater,
    integers_to_floats,
    load,
    load_shorts,
    pair_products,
    pairs,
    spread,
    store,
    zeros,
)
from gobot.network.cpu.winograd import (
    CELLS,
    FAR,
    NEAR,
    TILE,
    TILES,
    WINDOW,
    WINDOW_FLOATS,
    inline_tiles_across,
)

ROWS = REGISTERS // 2  # the windows' channels whose sums stay in registers at once
PAIRS = TILES // 2
_SUM_FLOATS, _PAIR_FLOATS = ROWS * LANES, PAIRS * LANES
_CELL_STRIDE = (TILES + 1) * LANES  # the spare vector spreads the cells over the sets of the cache
_LEAST_SUM = 1e-30  # keeps a column of zeros from being divided by zero


class GradientScratch(NamedTuple):
    windows: Array  # [cell, pair of tiles, channel]
    steps: Array  # what a unit of each window's numbers stands for, as [cell, tile]
    tiles: Array  # one vector of the transformed tiles' channels, as [cell, tile]


def new_gradient_scratch(channels: int) -> GradientScratch:
    """Return scratch arrays for windows of so many channels."""
    return GradientScratch(zeros(CELLS * PAIRS * channels), zeros(CELLS * TILES), zeros(CELLS * _CELL_STRIDE))


@kernel
def _pair_windows(packed: Array, tiles: int, channels: int, scratch: GradientScratch) -> None:
    """Rearrange packed windows into `scratch`. A last odd tile is paired with itself."""
    for tile in range(0, tiles, 2):
        even_step, even = row_offsets(tile, channels, True)
        odd_step, odd = row_offsets(min(tile + 1, tiles - 1), channels, True)
        for cell in range(CELLS):
            at, to = cell * packed_size(tiles, channels, True), (cell * PAIRS + tile // 2) * channels
            scratch.steps[cell * TILES + tile] = packed[at + even_step]
            scratch.steps[cell * TILES + tile + 1] = packed[at + odd_step] * (tile + 1 < tiles)
            for lane in range(0, channels, LANES):
                both = pairs(load_shorts(packed, at + even), load_shorts(packed, at + odd))
                store(scratch.windows, to + lane, both)
                at += INTEGER_VECTOR_STRIDE


@inline
def _transform_line(source: Array, at: int, step: int, target: Array, to: int, stride: int) -> None:
    """Transform four numbers into six. This is the transpose of the way that products become outputs."""
    a, b = load(source, at), load(source, at + step)
    c, d = load(source, at + 2 * step), load(source, at + 3 * step)
    store(target, to, a)
    near_even, near_odd = a + NEAR**2 * c, NEAR * b + NEAR**3 * d
    store(target, to + stride, near_even + near_odd)
    store(target, to + 2 * stride, near_even - near_odd)
    far_even, far_odd = a + FAR**2 * c, FAR * b + FAR**3 * d
    store(target, to + 3 * stride, far_even + far_odd)
    store(target, to + 4 * stride, far_even - far_odd)
    store(target, to + 5 * stride, d)


@kernel
def _transform_tiles(maps: Array, size: int, norm: Array, lane: int, result: Array) -> None:
    """Normalise, rectify and transform one vector of the channels, in every tile."""
    channels, window, to = maps.shape[2], stack_array(np.float32, WINDOW_FLOATS), 0
    scale, shift = load(norm, lane), load(norm, channels + lane)
    for position in range(len(maps)):
        for top in range(0, size, TILE):
            for left in range(0, size, TILE):
                for row in range(TILE):
                    at, line = ((position * size + top + row) * size + left) * channels + lane, row * WINDOW
                    for column in range(TILE):
                        x = spread(0)
                        if top + row < size and left + column < size:
                            x = greater(load(maps, at + column * channels) * scale + shift, x)
                        store(window, (line + column) * LANES, x)
                    _transform_line(window, line * LANES, LANES, window, line * LANES, LANES)
                for column in range(WINDOW):
                    first = to + column * _CELL_STRIDE
                    _transform_line(
                        window, column * LANES, WINDOW * LANES, result, first, WINDOW * _CELL_STRIDE
                    )
                to += LANES


@kernel
def _add_products(scratch: GradientScratch, cell: int, tiles: int, gradient: Array, to: int) -> None:
    """Add one cell's sums over the tiles, for each of the windows' channels."""
    channels, count = gradient.shape[2], (tiles + 1) // 2
    paired, sums = stack_array(np.float32, _PAIR_FLOATS), stack_array(np.float32, _SUM_FLOATS)
    at, steps, total = cell * _CELL_STRIDE, cell * TILES, spread(_LEAST_SUM)
    for tile in range(2 * count):
        x = scratch.steps[steps + tile] * load(scratch.tiles, at + tile * LANES)
        total = total + greater(x, 0 - x)
    unit = 1 / LENGTH * total  # Magnitudes that add up to LENGTH cannot overflow a sum.
    scale = 1 / unit
    for pair in range(count):
        even = scratch.steps[steps + 2 * pair] * load(scratch.tiles, at + 2 * pair * LANES)
        odd = scratch.steps[steps + 2 * pair + 1] * load(scratch.tiles, at + (2 * pair + 1) * LANES)
        store(paired, pair * LANES, pairs(ROUNDING + scale * even, ROUNDING + scale * odd))

    for first in range(0, channels, ROWS):
        for row in range(ROWS):
            store(sums, row * LANES, spread(0))
        start = cell * PAIRS * channels + first
        for pair in range(count):
            x = load(paired, pair * LANES)
            for row in range(ROWS):
                product = pair_products(spread(scratch.windows[start + row]), x)
                store(sums, row * LANES, add_integers(load(sums, row * LANES), product))
            start += channels
        for row in range(ROWS):
            target, found = to + (first + row) * LANES, integers_to_floats(load(sums, row * LANES))
            store(gradient, target, load(gradient, target) + unit * found)


@kernel
def add_filter_gradient(
    packed: Array, maps: Array, size: int, norm: Array, scratch: GradientScratch, gradient: Array
) -> None:
    """Add to the gradient, of [vector of inputs, cell, output, lane], for the filters turned round.

    `packed` holds the windows of the outputs' gradient, and `maps` the inputs before their norm and ReLU.
    """
    tiles, outputs = len(maps) * inline_tiles_across(size) ** 2, gradient.shape[2]
    _pair_windows(packed, tiles, outputs, scratch)
    for vector in range(len(gradient)):
        _transform_tiles(maps, size, norm, vector * LANES, scratch.tiles)
        for cell in range(CELLS):
            _add_products(scratch, cell, tiles, gradient, (vector * CELLS + cell) * outputs * LANES)
