"""Matrix products in float32 or in 16-bit integers, of packed rows by panels of sixteen outputs' weights.

For integers, each row and each output's weights are scaled to a Euclidean length of 32,767 and rounded. So
every number fits 16 bits, no sum can overflow 32, and nothing has to be calibrated. Integers travel in
float32 arrays, two to a word.

Rows are packed in groups of ROWS: a vector of their scales, and then [vector of inputs, row, word]. A panel
is a vector of its outputs' scales, and then [word, output].
"""

import math

import numpy as np

from gobot.jit import Array, inline, kernel, prefetch, stack_array
from gobot.network.cpu.vectors import (
    LANES,
    REGISTERS,
    ROUNDING,
    add_integers,
    integers_to_floats,
    load,
    pair_products,
    pairs,
    spread,
    store,
    store_shorts,
    sum_of_lanes,
)

ROWS = 12 if REGISTERS > 16 else 5  # multiplied at once; a 19x19 board has 25 of Winograd's tiles
BLOCK = 60  # rows packed at once: few enough to stay in the cache while the weights stream past
LENGTH = 32767.0
_SUM_FLOATS = ROWS * LANES
INTEGER_VECTOR_STRIDE = _SUM_FLOATS // 2  # words from one vector of a packed row to its next
_LEAST_SQUARE = 1e-30  # keeps a row of zeros from being divided by zero


def packed_words(rows: int, inputs: int, integers: bool) -> int:
    """Return the words that packed rows take."""
    return -(-rows // ROWS) * (LANES + ROWS * (inputs >> integers))


def panel_words(inputs: int, integers: bool) -> int:
    """Return the words that a panel takes."""
    return LANES * (1 + (inputs >> integers))


packed_size, panel_size = inline(packed_words), inline(panel_words)


@inline
def row_offsets(row: int, inputs: int, integers: bool) -> tuple[int, int]:
    """Return where a row's scale and its first word are, among packed rows."""
    group = row // ROWS * packed_size(1, inputs, integers)
    return group + row % ROWS, group + LANES + row % ROWS * (LANES >> integers)


@kernel
def find_steps(
    source: Array, at: int, stride: int, rows: int, inputs: int, steps: Array, integers: bool
) -> None:
    """Store what one unit of each row's packed numbers stands for.

    This is a pass of its own, because packing would otherwise wait for each square root.
    """
    for row in range(rows):
        steps[row] = 1
        if integers:
            squares = spread(_LEAST_SQUARE)
            for lane in range(at + row * stride, at + row * stride + inputs, LANES):
                squares = squares + load(source, lane) * load(source, lane)
            steps[row] = math.sqrt(sum_of_lanes(squares)) * np.float32(1 / LENGTH)


@inline
def pack_row(
    source: Array, at: int, inputs: int, step: float, packed: Array, to: int, integers: bool
) -> None:
    """Store a row's numbers, in units of `step`, starting at its first word."""
    if integers:
        scale = spread(np.float32(1) / np.float32(step))
        for vector in range(inputs // LANES):
            store_shorts(
                packed,
                to + vector * INTEGER_VECTOR_STRIDE,
                ROUNDING + scale * load(source, at + vector * LANES),
            )
    else:
        for vector in range(inputs // LANES):
            store(packed, to + vector * _SUM_FLOATS, load(source, at + vector * LANES))


@kernel
def pack_rows(
    source: Array, at: int, stride: int, rows: int, inputs: int, packed: Array, integers: bool
) -> None:
    """Pack up to BLOCK rows, which are `stride` floats apart."""
    steps = stack_array(np.float32, BLOCK)
    find_steps(source, at, stride, rows, inputs, steps, integers)
    for row in range(rows):
        scale_at, to = row_offsets(row, inputs, integers)
        packed[scale_at] = steps[row]
        pack_row(source, at + row * stride, inputs, steps[row], packed, to, integers)


@kernel
def pack_panel(
    source: Array, at: int, stride: int, inputs: int, panels: Array, to: int, integers: bool
) -> None:
    """Pack a panel from sixteen columns of a matrix, which has a row of `stride` floats for each input."""
    if not integers:
        store(panels, to, spread(1))
        for row in range(inputs):
            store(panels, to + (1 + row) * LANES, load(source, at + row * stride))
        return
    squares = spread(_LEAST_SQUARE)
    for row in range(inputs):
        squares = squares + load(source, at + row * stride) * load(source, at + row * stride)
    store(panels, to, squares)
    for lane in range(to, to + LANES):
        panels[lane] = math.sqrt(panels[lane]) / LENGTH
    scale = 1 / load(panels, to)
    for word in range(inputs // 2):
        even = ROUNDING + scale * load(source, at + 2 * word * stride)
        odd = ROUNDING + scale * load(source, at + (2 * word + 1) * stride)
        store(panels, to + (1 + word) * LANES, pairs(even, odd))


@kernel
def pack_matrices(matrices: Array, panels: Array, integers: bool) -> None:
    """Pack [matrix, input, output] as [vector of outputs, matrix, panel]."""
    count, inputs, outputs = matrices.shape
    for matrix in range(count):
        for lane in range(0, outputs, LANES):
            to = (lane // LANES * count + matrix) * panel_size(inputs, integers)
            pack_panel(matrices, matrix * inputs * outputs + lane, outputs, inputs, panels, to, integers)


@kernel
def multiply(
    packed: Array,
    at: int,
    rows: int,
    inputs: int,
    panels: Array,
    panel: int,
    result: Array,
    to: int,
    stride: int,
    adding: bool,
    integers: bool,
) -> None:
    """Multiply packed rows by one panel, and store or add each row's vector, `stride` floats apart."""
    sums, words = stack_array(np.float32, _SUM_FLOATS), inputs >> integers
    upcoming = panel + panel_size(inputs, integers)  # The next panel is fetched while this one is in use.
    for first in range(0, rows, ROWS):
        for row in range(ROWS):  # The sums stay in registers.
            store(sums, row * LANES, spread(0))
        start, weights_at = at + LANES, panel + LANES
        if integers:
            for _ in range(inputs // LANES):
                prefetch(panels, upcoming)
                prefetch(panels, upcoming + LANES)
                for word in range(LANES // 2):
                    weights = load(panels, weights_at + word * LANES)
                    for row in range(ROWS):
                        product = pair_products(spread(packed[start + row * LANES // 2 + word]), weights)
                        store(sums, row * LANES, add_integers(load(sums, row * LANES), product))
                start, weights_at = start + ROWS * LANES // 2, weights_at + LANES * LANES // 2
                upcoming += 2 * LANES
            for row in range(ROWS):
                store(sums, row * LANES, integers_to_floats(load(sums, row * LANES)))
        else:
            for _ in range(inputs // LANES):
                for line in range(4):
                    prefetch(panels, upcoming + line * LANES)
                for word in range(LANES):
                    weights = load(panels, weights_at + word * LANES)
                    for row in range(ROWS):
                        product = packed[start + row * LANES + word] * weights
                        store(sums, row * LANES, load(sums, row * LANES) + product)
                start, weights_at = start + ROWS * LANES, weights_at + LANES * LANES
                upcoming += 4 * LANES
        for row in range(ROWS):
            if first + row < rows:
                target = to + (first + row) * stride
                product = packed[at + row] * load(panels, panel) * load(sums, row * LANES)
                store(result, target, product + load(result, target) if adding else product)
        at += LANES + ROWS * words
