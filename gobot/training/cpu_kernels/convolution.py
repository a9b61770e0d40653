"""Winograd's convolution with its gradients, which makes training on a CPU about twice as fast.

The input's gradient is another convolution, by the filters turned round. The filters' gradient is gathered
cell by cell in the transformed space, and transformed back once.
"""

import functools
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gobot.jit import Array, inline, kernel, stack_array
from gobot.network.cpu.fusion import fits_winograd, maps_of, transform_filters
from gobot.network.cpu.vectors import LANES, REGISTERS, aligned, load, spread, store
from gobot.network.cpu.winograd import (
    BLOCK,
    CELLS,
    FILTER_TRANSFORM,
    TILE,
    WINDOW,
    WINDOW_FLOATS,
    convolve,
    corner,
    cut_window,
    place,
    scratch_for,
)

INPUTS = REGISTERS // 2  # channels whose sums stay in registers at once
_SUM_FLOATS = INPUTS * LANES


@inline
def _transform_gradient_line(source: Array, at: int, step: int, target: Array, to: int, stride: int) -> None:
    """Transform the gradients of four outputs into those of the six products that made them."""
    a, b = load(source, at), load(source, at + step)
    c, d = load(source, at + 2 * step), load(source, at + 3 * step)
    store(target, to, a)
    store(target, to + stride, (a + c) + (b + d))
    store(target, to + 2 * stride, (a + c) - (b + d))
    store(target, to + 3 * stride, (a + 4 * c) + (2 * b + 8 * d))
    store(target, to + 4 * stride, (a + 4 * c) - (2 * b + 8 * d))
    store(target, to + 5 * stride, d)


@kernel
def _transform_gradient_tile(errors: Array, tile: int, products: Array, slot: int) -> None:
    """Transform one tile's output gradients into `products`, where each cell's layout is [vector, tile]."""
    _, size, _, channels = errors.shape
    position, top, left = corner(tile, size)
    window, stride = stack_array(np.float32, WINDOW_FLOATS), products.shape[1]
    for lane in range(0, channels, LANES):
        for row in range(TILE):
            start = ((position * size + top + row) * size + left) * channels + lane
            for column in range(TILE):
                seen = spread(0)
                if top + row < size and left + column < size:
                    seen = load(errors, start + column * channels)
                store(window, (row * WINDOW + column) * LANES, seen)
            _transform_gradient_line(window, row * WINDOW * LANES, LANES, window, row * WINDOW * LANES, LANES)
        for column in range(WINDOW):
            to = column * stride + lane * BLOCK + slot * LANES
            _transform_gradient_line(window, column * LANES, WINDOW * LANES, products, to, WINDOW * stride)


@kernel
def _gather(windows: Array, products: Array, tiles: int, gradient: Array) -> None:
    """Add a block of tiles' transformed inputs times their output gradients to the filters' gradient."""
    _, vectors, inputs, _ = gradient.shape
    sums, starts = stack_array(np.float32, _SUM_FLOATS), stack_array(np.int64, BLOCK)
    for cell in range(CELLS):
        for lane in range(0, inputs, LANES):
            for slot in range(tiles):
                starts[slot] = (cell + 1) * windows.shape[1] + place(slot, lane, inputs)
            for vector in range(vectors):
                panel = cell * products.shape[1] + vector * BLOCK * LANES
                for first in range(0, LANES, INPUTS):
                    to = ((cell * vectors + vector) * inputs + lane + first) * LANES
                    for row in range(INPUTS):
                        store(sums, row * LANES, load(gradient, to + row * LANES))
                    for slot in range(tiles):
                        error, start = load(products, panel + slot * LANES), starts[slot] + first
                        for row in range(INPUTS):
                            store(
                                sums, row * LANES, load(sums, row * LANES) + windows.flat[start + row] * error
                            )
                    for row in range(INPUTS):
                        store(gradient, to + row * LANES, load(sums, row * LANES))


@kernel
def _add_filter_gradient(
    maps: Array, norm: Array, errors: Array, windows: Array, products: Array, gradient: Array
) -> None:
    tiles = len(maps) * ((maps.shape[1] + TILE - 1) // TILE) ** 2
    for first in range(0, tiles, BLOCK):
        count = min(BLOCK, tiles - first)
        for slot in range(count):
            cut_window(maps, first + slot, norm, windows, slot)
            _transform_gradient_tile(errors, first + slot, products, slot)
        _gather(windows, products, count, gradient)


@functools.cache
def _no_norm(channels: int) -> Array:
    return np.repeat(np.array([[1], [0], [-np.inf]], np.float32), channels, axis=1)


@functools.cache
def _products_for(channels: int) -> Array:
    return aligned(scratch_for(channels))


def _convolved(x: Tensor, filters: Tensor) -> Tensor:
    (count, inputs, size, _), outputs = x.shape, len(filters)
    result = torch.empty(count, outputs, size, size, memory_format=torch.channels_last)
    transformed, scratch = transform_filters(filters), scratch_for(max(inputs, outputs))
    convolve(maps_of(x), _no_norm(inputs), transformed, scratch, maps_of(result), False)
    return result


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, filters: Tensor) -> Tensor:
        context.save_for_backward(x, filters)
        return _convolved(x, filters)

    @staticmethod
    def backward(context: Any, errors: Tensor) -> tuple[Tensor, Tensor]:
        x, filters = context.saved_tensors
        outputs, inputs = filters.shape[:2]
        errors = errors.contiguous(memory_format=torch.channels_last)
        cells = torch.zeros(CELLS, outputs // LANES, inputs, LANES)
        scratch = scratch_for(inputs), _products_for(outputs)
        _add_filter_gradient(maps_of(x), _no_norm(inputs), maps_of(errors), *scratch, cells.numpy())
        weights = torch.from_numpy(FILTER_TRANSFORM).T @ cells.view(CELLS, -1)
        gradient = weights.view(3, 3, -1, inputs, LANES).permute(2, 4, 3, 0, 1).reshape(filters.shape)
        return _convolved(errors, filters.flip(2, 3).transpose(0, 1)), gradient


class WinogradConv(nn.Conv2d):
    def forward(self, x: Tensor) -> Tensor:
        return _Convolution.apply(x, self.weight)  # type: ignore[no-untyped-call]


def use_winograd(network: nn.Module) -> None:
    """Swap in the fast form wherever it fits. The weights and their names stay as they are."""
    for name, layer in list(network.named_modules()):
        if fits_winograd(layer):
            fast = WinogradConv(
                layer.in_channels, layer.out_channels, 3, padding=1, bias=False, device="meta"
            )
            fast.weight = layer.weight
            network.set_submodule(name, fast)
