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
from gobot.network.cpu.layers import no_norm, pack_filters
from gobot.network.cpu.matmul import ROWS, packed_size, row_offsets
from gobot.network.cpu.pointwise import IDENTITY
from gobot.network.cpu.vectors import LANES, REGISTERS, load, spread, store, zeros
from gobot.network.cpu.winograd import (
    CELLS,
    FAR,
    FILTER_TRANSFORM,
    NEAR,
    TILE,
    TILES,
    WINDOW,
    WINDOW_FLOATS,
    convolve,
    new_scratch,
    pack_windows,
    positions_at_once,
)

INPUTS = REGISTERS // 2  # channels whose sums stay in registers at once
_SUM_FLOATS = INPUTS * LANES


@inline
def _transform_gradient_line(source: Array, at: int, step: int, target: Array, to: int, stride: int) -> None:
    """Transform the gradients of four outputs into those of the six products that made them."""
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
def _transform_gradient_tile(errors: Array, tile: int, products: Array) -> None:
    """Transform one tile's output gradients into `products`, where each cell's layout is [vector, tile]."""
    _, size, _, channels = errors.shape
    across = (size + TILE - 1) // TILE
    position, top, left = tile // across**2, tile // across % across * TILE, tile % across * TILE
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
            to = column * stride + lane * TILES + tile * LANES
            _transform_gradient_line(window, column * LANES, WINDOW * LANES, products, to, WINDOW * stride)


@kernel
def _add_filter_gradient(windows: Array, errors: Array, tiles: int, products: Array, gradient: Array) -> None:
    """Add the tiles' packed windows times their output gradients to the filters' gradient."""
    for tile in range(tiles):
        _transform_gradient_tile(errors, tile, products)
    _, vectors, inputs, _ = gradient.shape
    sums, starts = stack_array(np.float32, _SUM_FLOATS), stack_array(np.int64, TILES)
    for cell in range(CELLS):
        for lane in range(0, inputs, LANES):
            for slot in range(tiles):
                starts[slot] = (
                    cell * packed_size(tiles, inputs, False)
                    + row_offsets(slot, inputs, False)[1]
                    + lane * ROWS
                )
            for vector in range(vectors):
                panel = cell * products.shape[1] + vector * TILES * LANES
                for first in range(0, LANES, INPUTS):
                    to = ((cell * vectors + vector) * inputs + lane + first) * LANES
                    for row in range(INPUTS):
                        store(sums, row * LANES, load(gradient, to + row * LANES))
                    for slot in range(tiles):
                        error, start = load(products, panel + slot * LANES), starts[slot] + first
                        for row in range(INPUTS):
                            store(sums, row * LANES, load(sums, row * LANES) + windows[start + row] * error)
                    for row in range(INPUTS):
                        store(gradient, to + row * LANES, load(sums, row * LANES))


_scratch_for, _no_norm = functools.cache(new_scratch), functools.cache(no_norm)


@functools.cache
def _products_for(channels: int) -> Array:
    """Return scratch of [cell, vector of outputs, tile]. A spare vector avoids conflicts in the cache."""
    return zeros(CELLS * (TILES * channels + LANES)).reshape(CELLS, -1)


def maps_of(x: Tensor) -> Array:
    """Return a tensor as an array of [batch, y, x, channel], which needs no copy if it is channels-last."""
    return x.detach().permute(0, 2, 3, 1).contiguous().numpy()


def _parts(x: Tensor) -> list[Array]:
    """Return a tensor as arrays of [position, y, x, channel], each as large as the kernels take."""
    step = positions_at_once(x.shape[-1])
    return np.split(maps_of(x), range(step, len(x), step))


def _by_point(maps: Array) -> Array:
    return maps.reshape(len(maps), -1, maps.shape[3])


def _convolved(x: Tensor, filters: Tensor) -> Tensor:
    (count, inputs, size, _), outputs = x.shape, len(filters)
    result = torch.empty(count, outputs, size, size, memory_format=torch.channels_last)
    norm, panels, scratch = _no_norm(inputs), pack_filters(filters, False), _scratch_for(size, inputs, False)
    for maps, part in zip(_parts(x), _parts(result), strict=True):
        convolve(_by_point(maps), size, norm, IDENTITY, panels, scratch, _by_point(part), False, False)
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
        size = x.shape[-1]
        scratch = _scratch_for(size, inputs, False)
        for maps, part in zip(_parts(x), _parts(errors), strict=True):
            tiles = pack_windows(_by_point(maps), size, _no_norm(inputs), IDENTITY, scratch, False)
            _add_filter_gradient(scratch.packed, part, tiles, _products_for(outputs), cells.numpy())
        weights = torch.from_numpy(FILTER_TRANSFORM).T @ cells.view(CELLS, -1)
        gradient = weights.view(3, 3, -1, inputs, LANES).permute(2, 4, 3, 0, 1).reshape(filters.shape)
        return _convolved(errors, filters.flip(2, 3).transpose(0, 1)), gradient


class WinogradConv(nn.Conv2d):
    def forward(self, x: Tensor) -> Tensor:
        return _Convolution.apply(x, self.weight)  # type: ignore[no-untyped-call]


def _fits_winograd(layer: nn.Conv2d) -> bool:
    is_plain = layer.kernel_size == (3, 3) and layer.dilation == (1, 1)
    return is_plain and layer.in_channels % LANES == layer.out_channels % LANES == 0


def use_winograd(network: nn.Module) -> None:
    """Swap in the fast form wherever it fits. The weights and their names stay as they are."""
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.Conv2d) and _fits_winograd(layer):
            fast = WinogradConv(
                layer.in_channels, layer.out_channels, 3, padding=1, bias=False, device="meta"
            )
            fast.weight = layer.weight
            network.set_submodule(name, fast)
