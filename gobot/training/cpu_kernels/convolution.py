"""A norm, a ReLU and Winograd's convolution as one step with its gradients, in 16-bit integers.

The input's gradient is another convolution, by the filters turned round. The windows that it packs also give
the filters' gradient. A few positions are finished at a time, while they are in the cache.
"""

import functools
from typing import Any

import torch
from torch import Tensor

from gobot.jit import Array, kernel
from gobot.network.cpu.layers import no_norm, pack_filters
from gobot.network.cpu.pointwise import IDENTITY, RELU
from gobot.network.cpu.vectors import LANES
from gobot.network.cpu.winograd import (
    CELLS,
    FILTER_TRANSFORM,
    WinogradScratch,
    convolve,
    new_scratch,
    positions_at_once,
)
from gobot.training.cpu_kernels.batch_norm import backpropagate, maps_of, new_maps
from gobot.training.cpu_kernels.filter_gradient import (
    GradientScratch,
    add_filter_gradient,
    new_gradient_scratch,
)

_scratch_for, _no_norm = functools.cache(new_scratch), functools.cache(no_norm)
_gradient_scratch_for = functools.cache(new_gradient_scratch)


@kernel
def _forward(
    maps: Array, size: int, step: int, norm: Array, panels: Array, scratch: WinogradScratch, result: Array
) -> None:
    for first in range(0, len(maps), step):
        last = first + step
        convolve(maps[first:last], size, norm, RELU, panels, scratch, result[first:last], False, True)


@kernel
def _backward(
    maps: Array,
    errors: Array,
    size: int,
    step: int,
    norms: tuple[Array, Array],
    panels: Array,
    scratch: WinogradScratch,
    gradient_scratch: GradientScratch,
    gradients: tuple[Array, Array, Array],
) -> None:
    """`norms` are the layer's and one that changes no errors. `gradients` are for maps, norm and cells."""
    (norm, plain), (for_maps, for_norm, for_cells) = norms, gradients
    for first in range(0, len(maps), step):
        x, result = maps[first : first + step], for_maps[first : first + step]
        convolve(errors[first : first + step], size, plain, IDENTITY, panels, scratch, result, False, True)
        backpropagate(x, norm, result, result, for_norm)
        add_filter_gradient(scratch.packed, x, size, norm, gradient_scratch, for_cells)


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, norm: Tensor, filters: Tensor) -> Tensor:
        context.save_for_backward(x, norm, filters)
        (_, inputs, size, _), result = x.shape, new_maps(x, len(filters))
        _forward(
            maps_of(x),
            size,
            positions_at_once(size),
            norm.detach().numpy(),
            pack_filters(filters, True),
            _scratch_for(size, inputs, True),
            maps_of(result),
        )
        return result

    @staticmethod
    def backward(context: Any, errors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x, norm, filters = context.saved_tensors
        (outputs, inputs, _, _), size = filters.shape, x.shape[-1]
        for_x, for_norm = new_maps(x, inputs), torch.zeros_like(norm)
        for_cells = torch.zeros(inputs // LANES, CELLS, outputs, LANES)
        _backward(
            maps_of(x),
            maps_of(errors),
            size,
            positions_at_once(size),
            (norm.detach().numpy(), _no_norm(outputs)),
            pack_filters(filters.flip(2, 3).transpose(0, 1), True),
            _scratch_for(size, outputs, True),
            _gradient_scratch_for(outputs),
            (maps_of(for_x), for_norm.numpy(), for_cells.numpy()),
        )
        turned = torch.from_numpy(FILTER_TRANSFORM).T @ for_cells.flatten(2)
        for_filters = turned.flip(1).view(-1, 9, outputs, LANES).permute(2, 0, 3, 1).reshape(filters.shape)
        return for_x, for_norm, for_filters


def convolved(x: Tensor, norm: Tensor, filters: Tensor) -> Tensor:
    """Return the 3x3 convolution of `x` after its norm and a ReLU. All widths must be whole vectors."""
    return _Convolution.apply(x, norm, filters)  # type: ignore[no-untyped-call]
