"""3x3 convolution by Winograd's F(4x4, 3x3), which needs a quarter of the multiplications.

The board is cut into tiles of 4x4 outputs, each seen through a 6x6 window. Transformed, every one of a
window's 36 cells is a plain matrix product over the channels, and the products transform back into the
tile. Maps are [position, point, channel].
"""

from typing import NamedTuple

import numpy as np

from gobot.jit import Array, inline, kernel, stack_array
from gobot.network.cpu.matmul import (
    OUTPUTS_AT_ONCE,
    find_steps,
    multiply,
    pack_row,
    packed_size,
    packed_words,
    panel_size,
    row_offsets,
)
from gobot.network.cpu.pointwise import normalise_points
from gobot.network.cpu.vectors import LANES, Vector, load, store, zeros

TILE, WINDOW = 4, 6
CELLS = WINDOW * WINDOW
WINDOW_FLOATS = CELLS * LANES
# The spare vector spreads the tiles over the sets of the cache.
_PRODUCT_STRIDE = CELLS * OUTPUTS_AT_ONCE + LANES
TILES = 50  # multiplied at once; with fewer, the weights are fetched from memory too often

# The polynomials are interpolated at 0, NEAR, -NEAR, FAR, -FAR and infinity. These points magnify rounding
# errors several times less than the usual 1 and 2.
NEAR, FAR = 0.625, 1.5
_NEAR_2, _FAR_2 = NEAR**2, FAR**2


def _filter_transform() -> Array:
    points = np.array([0, NEAR, -NEAR, FAR, -FAR])
    divisors = (points[:, None] - points + np.eye(len(points))).prod(axis=1)
    line = np.vstack([np.vander(points, 3, increasing=True) / divisors[:, None], [0, 0, 1]])
    return np.kron(line, line).astype(np.float32)


FILTER_TRANSFORM = _filter_transform()  # 9 weights to 36 cells


class WinogradScratch(NamedTuple):
    padded: Array  # one position's normalised maps, with a border of zeros, as [y, x, channel]
    halfway: Array  # a row of windows with their columns transformed, as [y, x, channel]
    cells: Array  # one transformed window, as [cell, channel]
    packed: Array  # [cell, packed tiles]
    products: Array  # for one group of outputs, as [tile, cell, output]


def tiles_across(size: int) -> int:
    return -(-size // TILE)


inline_tiles_across = inline(tiles_across)  # for kernels to call


def positions_at_once(size: int) -> int:
    return TILES // tiles_across(size) ** 2


def new_scratch(size: int, inputs: int, integers: bool) -> WinogradScratch:
    """Return scratch arrays for up to `positions_at_once`, of just this size and number of inputs."""
    side, tiles = TILE * tiles_across(size) + 2, positions_at_once(size) * tiles_across(size) ** 2
    return WinogradScratch(
        padded=zeros(side**2 * inputs),
        halfway=zeros(WINDOW * side * inputs),
        cells=zeros(CELLS * inputs),
        packed=zeros(CELLS * packed_words(tiles, inputs, integers)),
        products=zeros(tiles * _PRODUCT_STRIDE),
    )


@inline
def _forward(source: Array, at: int, step: int, target: Array, to: int, stride: int) -> None:
    """Transform one row or column of a window."""
    a, c, e = load(source, at), load(source, at + 2 * step), load(source, at + 4 * step)
    store(target, to, _NEAR_2 * _FAR_2 * a + (e - (_NEAR_2 + _FAR_2) * c))
    near_even, far_even = e - _FAR_2 * c, e - _NEAR_2 * c
    b, d, f = load(source, at + step), load(source, at + 3 * step), load(source, at + 5 * step)
    store(target, to + 5 * stride, _NEAR_2 * _FAR_2 * b + (f - (_NEAR_2 + _FAR_2) * d))
    near_odd, far_odd = d - _FAR_2 * b, d - _NEAR_2 * b
    store(target, to + stride, near_even + NEAR * near_odd)
    store(target, to + 2 * stride, near_even + -NEAR * near_odd)
    store(target, to + 3 * stride, far_even + FAR * far_odd)
    store(target, to + 4 * stride, far_even + -FAR * far_odd)


@kernel
def _transform(source: Array, at: int, step: int, target: Array, to: int, floats: int) -> None:
    """Transform six runs of floats, which are `step` apart in both the source and the target."""
    for lane in range(0, floats, LANES):
        _forward(source, at + lane, step, target, to + lane, step)


@inline
def _backward(source: Array, at: int, step: int) -> tuple[Vector, Vector, Vector, Vector]:
    """Transform six products back, and return the four outputs."""
    b, c = load(source, at + step), load(source, at + 2 * step)
    near_even, near_odd = b + c, NEAR * (b - c)
    d, e = load(source, at + 3 * step), load(source, at + 4 * step)
    far_even, far_odd = d + e, FAR * (d - e)
    return (
        load(source, at) + near_even + far_even,
        near_odd + far_odd,
        _NEAR_2 * near_even + _FAR_2 * far_even,
        load(source, at + 5 * step) + _NEAR_2 * near_odd + _FAR_2 * far_odd,
    )


@kernel
def pack_windows(
    maps: Array, size: int, norm: Array, activation: int, scratch: WinogradScratch, integers: bool
) -> int:
    """Normalise, activate and transform every window into `scratch.packed`. Return the number of tiles."""
    padded, halfway, cells, packed, _ = scratch
    inputs, across, steps = norm.shape[1], inline_tiles_across(size), stack_array(np.float32, CELLS)
    tiles, line = len(maps) * across**2, (TILE * across + 2) * inputs
    tile, cell_words = 0, packed_size(tiles, inputs, integers)
    for position in range(len(maps)):
        for top in range(0, size, TILE):
            for y in range(top + (top > 0), min(top + TILE + 1, size)):
                at, to = (position * size + y) * size * maps.shape[2], (y + 1) * line + inputs
                normalise_points(maps, at, size, norm, activation, padded, to)
            _transform(padded, top * line + inputs, line, halfway, inputs, size * inputs)
            for left in range(0, size, TILE):
                for row in range(WINDOW):
                    _transform(
                        halfway, row * line + left * inputs, inputs, cells, row * WINDOW * inputs, inputs
                    )
                find_steps(cells, 0, inputs, CELLS, inputs, steps, integers)
                scale_at, to = row_offsets(tile, inputs, integers)
                for cell in range(CELLS):
                    packed[cell * cell_words + scale_at] = steps[cell]
                    pack_row(
                        cells, cell * inputs, inputs, steps[cell], packed, cell * cell_words + to, integers
                    )
                tile += 1
    return tiles


@inline
def _join_tile(
    products: Array, at: int, size: int, top: int, left: int, result: Array, to: int, adding: bool
) -> None:
    """Transform one vector of a tile's products back, and store or add the points that are on the board."""
    halfway, channels = stack_array(np.float32, WINDOW_FLOATS), result.shape[2]
    for column in range(WINDOW):
        outputs = _backward(products, at + column * OUTPUTS_AT_ONCE, WINDOW * OUTPUTS_AT_ONCE)
        for row in range(TILE):
            store(halfway, (row * WINDOW + column) * LANES, outputs[row])
    for row in range(min(TILE, size - top)):
        outputs = _backward(halfway, row * WINDOW * LANES, LANES)
        for column in range(TILE):
            if left + column < size:
                point = to + (row * size + column) * channels
                store(result, point, outputs[column] + load(result, point) if adding else outputs[column])


@kernel
def _join_tiles(products: Array, size: int, result: Array, first: int, width: int, adding: bool) -> None:
    """Turn a group's products into `width` of each point's channels, starting at `first`."""
    at = 0
    for position in range(len(result)):
        for top in range(0, size, TILE):
            for left in range(0, size, TILE):
                to = ((position * size + top) * size + left) * result.shape[2] + first
                for lane in range(0, width, LANES):
                    _join_tile(products, at + lane, size, top, left, result, to + lane, adding)
                at += _PRODUCT_STRIDE


@kernel
def convolve(
    maps: Array,
    size: int,
    norm: Array,
    activation: int,
    panels: Array,
    scratch: WinogradScratch,
    result: Array,
    adding: bool,
    integers: bool,
) -> None:
    """Normalise, activate and convolve `maps`, and store or add that in `result`.

    One group of outputs is finished at a time, so that its products stay in the cache.
    """
    tiles, inputs = pack_windows(maps, size, norm, activation, scratch, integers), norm.shape[1]
    packed, products = scratch.packed, scratch.products
    cell_words, panel, stride = packed_size(tiles, inputs, integers), 0, _PRODUCT_STRIDE
    for first in range(0, result.shape[2], OUTPUTS_AT_ONCE):
        width = min(OUTPUTS_AT_ONCE, result.shape[2] - first)
        for cell in range(CELLS):
            at, to = cell * cell_words, cell * OUTPUTS_AT_ONCE
            multiply(packed, at, tiles, inputs, panels, panel, width, products, to, stride, False, integers)
            panel += width // LANES * panel_size(inputs, integers)
        _join_tiles(products, size, result, first, width, adding)
