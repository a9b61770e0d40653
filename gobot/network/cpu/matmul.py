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

ROWS = 5  # multiplied at once; a 19x19 board has 25 of Winograd's tiles
PANELS = 4 if REGISTERS > 16 else 1  # multiplied at once, so that each number that is loaded serves several
OUTPUTS_AT_ONCE = PANELS * LANES
BLOCK = 60  # rows packed at once: few enough to stay in the cache while the weights stream past
LENGTH = 32767.0
_FLOAT_VECTOR_STRIDE = ROWS * LANES
_SUM_FLOATS = ROWS * OUTPUTS_AT_ONCE
INTEGER_VECTOR_STRIDE = _FLOAT_VECTOR_STRIDE // 2  # words from one vector of a packed row to its next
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
            store(packed, to + vector * _FLOAT_VECTOR_STRIDE, load(source, at + vector * LANES))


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
    """Pack [matrix, input, output] as [group of up to PANELS vectors of outputs, matrix, panel]."""
    count, inputs, outputs = matrices.shape
    to = 0
    for first in range(0, outputs, OUTPUTS_AT_ONCE):
        for matrix in range(count):
            for lane in range(first, min(first + OUTPUTS_AT_ONCE, outputs), LANES):
                pack_panel(matrices, matrix * inputs * outputs + lane, outputs, inputs, panels, to, integers)
                to += panel_size(inputs, integers)


@inline
def _sum_products(
    packed: Array,
    at: int,
    inputs: int,
    panels: Array,
    panel: int,
    count: int,
    ahead: int,
    sums: Array,
    integers: bool,
) -> None:
    """Multiply a group of rows by `count` panels into `sums`, while the panels at `ahead` are fetched.

    `count` and `integers` must be constants, so that the loops unroll and the sums stay in registers.
    """
    words, apart = LANES >> integers, panel_size(inputs, integers)
    for index in range(ROWS * count):
        store(sums, index * LANES, spread(0))
    for _ in range(inputs // LANES):
        for _ in range(count * words // 4):
            prefetch(panels, ahead)
            ahead += LANES
        for word in range(words):
            for row in range(ROWS):
                number = spread(packed[at + row * words + word])
                for column in range(count):
                    weights, to = (
                        load(panels, panel + column * apart + word * LANES),
                        (row * count + column) * LANES,
                    )
                    if integers:
                        store(sums, to, add_integers(load(sums, to), pair_products(number, weights)))
                    else:
                        store(sums, to, load(sums, to) + number * weights)
        at, panel = at + ROWS * words, panel + words * LANES
    if integers:
        for index in range(ROWS * count):
            store(sums, index * LANES, integers_to_floats(load(sums, index * LANES)))


@inline
def _multiply_by(
    packed: Array,
    at: int,
    rows: int,
    inputs: int,
    panels: Array,
    panel: int,
    count: int,
    result: Array,
    to: int,
    stride: int,
    adding: bool,
    integers: bool,
) -> None:
    """Do `multiply`'s work for `count` panels, which must be a constant."""
    sums, apart = stack_array(np.float32, _SUM_FLOATS), panel_size(inputs, integers)
    ahead = panel + count * apart
    for first in range(0, rows, ROWS):
        if integers:
            _sum_products(packed, at + LANES, inputs, panels, panel + LANES, count, ahead, sums, True)
        else:
            _sum_products(packed, at + LANES, inputs, panels, panel + LANES, count, ahead, sums, False)
        for row in range(ROWS):
            if first + row < rows:
                for column in range(count):
                    target = to + (first + row) * stride + column * LANES
                    scale = packed[at + row] * load(panels, panel + column * apart)
                    product = scale * load(sums, (row * count + column) * LANES)
                    store(result, target, product + load(result, target) if adding else product)
        at, ahead = at + packed_size(1, inputs, integers), ahead + count * apart // 4


@kernel
def multiply(
    packed: Array,
    at: int,
    rows: int,
    inputs: int,
    panels: Array,
    panel: int,
    outputs: int,
    result: Array,
    to: int,
    stride: int,
    adding: bool,
    integers: bool,
) -> None:
    """Multiply packed rows by a run of panels, and store or add each row's outputs, `stride` floats apart."""
    for lane in range(0, outputs, OUTPUTS_AT_ONCE):
        count = min(PANELS, (outputs - lane) // LANES)
        if count == 4:
            _multiply_by(packed, at, rows, inputs, panels, panel, 4, result, to, stride, adding, integers)
        elif count == 3:
            _multiply_by(packed, at, rows, inputs, panels, panel, 3, result, to, stride, adding, integers)
        elif count == 2:
            _multiply_by(packed, at, rows, inputs, panels, panel, 2, result, to, stride, adding, integers)
        else:
            _multiply_by(packed, at, rows, inputs, panels, panel, 1, result, to, stride, adding, integers)
        panel, to = panel + count * panel_size(inputs, integers), to + count * LANES
