"""Self-attention over the board. Its input is [position, point, (queries, keys, values)], head by head."""

from typing import NamedTuple

import numpy as np

from gobot.jit import Array, kernel, stack_array
from gobot.network.cpu.matmul import (
    BLOCK,
    multiply,
    pack_panel,
    pack_rows,
    packed_words,
    panel_size,
    panel_words,
    row_offsets,
)
from gobot.network.cpu.pointwise import exp2
from gobot.network.cpu.vectors import (
    LANES,
    greater,
    greatest_lane,
    load,
    spread,
    store,
    sum_of_lanes,
    swap_neighbours,
    whole_vectors,
    zeros,
)

_MASKED = -1e30  # the score of a key that only fills the last vector


class HeadShape(NamedTuple):
    """The widths are whole vectors."""

    heads: int
    key_heads: int
    key_width: int
    value_width: int


class AttentionScratch(NamedTuple):
    matrix: Array  # one head's keys as [channel, point], or its values as [point, channel]
    keys: Array  # panels
    values: Array  # panels
    packed: Array  # a block's queries, and then its softmax
    scores: Array  # [query in the block, key]


def new_scratch(area: int, shape: HeadShape, integers: bool) -> AttentionScratch:
    keys = whole_vectors(area)
    lengths = (
        keys * max(shape.key_width, shape.value_width),
        keys // LANES * panel_words(shape.key_width, integers),
        shape.value_width // LANES * panel_words(keys, integers),
        packed_words(BLOCK, max(keys, shape.key_width), integers),
        BLOCK * keys,
    )
    return AttentionScratch(*map(zeros, lengths))


@kernel
def rotate(maps: Array, shape: HeadShape, turns: Array) -> None:
    """Turn each pair of the queries' and keys' channels in place.

    `turns` is [point, key head, (cosines, sines), channel], with the first sine of each pair negated.
    """
    count, area, stride = maps.shape
    heads, key_heads, width, _ = shape
    for point in range(count * area):
        for head in range(heads + key_heads):
            key_head = head * key_heads // heads if head < heads else head - heads
            turn = (point % area * key_heads + key_head) * 2 * width
            for lane in range(0, width, LANES):
                at = point * stride + head * width + lane
                cosines, sines, x = load(turns, turn + lane), load(turns, turn + width + lane), load(maps, at)
                store(maps, at, cosines * x + sines * swap_neighbours(x))


@kernel
def _pack_head(
    maps: Array, position: int, head: int, shape: HeadShape, scratch: AttentionScratch, integers: bool
) -> None:
    """Pack the keys and the values of one key head as panels."""
    heads, key_heads, key_width, value_width = shape
    matrix, area = scratch.matrix, maps.shape[1]
    keys = (area + LANES - 1) // LANES * LANES
    for first in range(0, area, LANES):
        for point in range(min(LANES, area - first)):
            for channel in range(key_width):
                matrix[channel * LANES + point] = maps[
                    position, first + point, (heads + head) * key_width + channel
                ]
        to = first // LANES * panel_size(key_width, integers)
        pack_panel(matrix, 0, LANES, key_width, scratch.keys, to, integers)
    for lane in range(0, value_width, LANES):
        channel = (heads + key_heads) * key_width + head * value_width + lane
        for point in range(keys):
            at = (position * area + point) * maps.shape[2] + channel
            store(matrix, point * LANES, load(maps, at) if point < area else spread(0))
        pack_panel(
            matrix, 0, LANES, keys, scratch.values, lane // LANES * panel_size(keys, integers), integers
        )


@kernel
def _pack_softmax(scores: Array, rows: int, area: int, packed: Array, integers: bool) -> None:
    """Pack the softmax of each row of scores, which are logarithms to the base two."""
    keys = (area + LANES - 1) // LANES * LANES
    for row in range(rows):
        for at in range(row * keys + area, (row + 1) * keys):
            scores[at] = _MASKED
    # Each row is passed over by itself three times, so that no pass waits for the end of the last.
    summaries = stack_array(np.float32, BLOCK)
    for row in range(rows):
        largest = spread(_MASKED)
        for at in range(row * keys, (row + 1) * keys, LANES):
            largest = greater(largest, load(scores, at))
        summaries[row] = greatest_lane(largest)
    for row in range(rows):
        largest, total = spread(summaries[row]), spread(0)
        for at in range(row * keys, (row + 1) * keys, LANES):
            weight = exp2(load(scores, at) - largest)
            store(scores, at, weight)
            total = total + weight
        summaries[row] = sum_of_lanes(total)
    pack_rows(scores, 0, keys, rows, keys, packed, integers)
    for row in range(rows):
        packed[row_offsets(row, keys, integers)[0]] /= summaries[row]


@kernel
def attend(maps: Array, shape: HeadShape, scratch: AttentionScratch, result: Array, integers: bool) -> None:
    """Store each head's weighted sum of the values. The queries must be scaled by log2(e) / sqrt(width)."""
    count, area, stride = maps.shape
    heads, key_heads, key_width, value_width = shape
    _, key_panels, value_panels, packed, scores = scratch
    keys, outputs = (area + LANES - 1) // LANES * LANES, result.shape[2]
    for position in range(count):
        for head in range(heads):
            if head % (heads // key_heads) == 0:
                _pack_head(maps, position, head * key_heads // heads, shape, scratch, integers)
            for first in range(position * area, (position + 1) * area, BLOCK):
                rows = min(BLOCK, (position + 1) * area - first)
                pack_rows(maps, first * stride + head * key_width, stride, rows, key_width, packed, integers)
                multiply(packed, 0, rows, key_width, key_panels, 0, keys, scores, 0, keys, False, integers)
                _pack_softmax(scores, rows, area, packed, integers)
                to = first * outputs + head * value_width
                multiply(
                    packed, 0, rows, keys, value_panels, 0, value_width, result, to, outputs, False, integers
                )
