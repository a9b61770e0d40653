"""Rewriting a network for the CPU. Layers that do not fit a fast form are left to torch."""

import math
from typing import TypeGuard

import torch
from torch import Tensor, nn
from torch.nn import functional

from gobot.jit import Array
from gobot.network.cpu.stem import add_active_filters
from gobot.network.cpu.vectors import LANES
from gobot.network.cpu.winograd import CELLS, FILTER_TRANSFORM, convolve, scratch_for
from gobot.network.modules import Network, PooledBias, Residual, Stem, pool


def maps_of(x: Tensor) -> Array:
    """Return a tensor as an array of [batch, y, x, channel], which needs no copy if it is channels-last."""
    return x.detach().permute(0, 2, 3, 1).contiguous().numpy()


def _tensor(maps: Tensor) -> Tensor:
    return maps.permute(0, 3, 1, 2)


def _is_plain(layer: nn.Module, width: int) -> bool:
    return isinstance(layer, nn.Conv2d) and layer.kernel_size == (width, width) and layer.dilation == (1, 1)


def fits_winograd(layer: nn.Module) -> TypeGuard[nn.Conv2d]:
    return (
        isinstance(layer, nn.Conv2d)
        and _is_plain(layer, 3)
        and not layer.in_channels % LANES + layer.out_channels % LANES
    )


def transform_filters(filters: Tensor) -> Array:
    """Return Winograd's transform of [output, input, y, x] as [cell, vector of outputs, input, lane]."""
    outputs, inputs = filters.shape[:2]
    weights = filters.detach().reshape(outputs // LANES, LANES, inputs, 9).permute(3, 0, 2, 1).reshape(9, -1)
    return (torch.from_numpy(FILTER_TRANSFORM) @ weights).view(CELLS, -1, inputs, LANES).numpy()


class Winograd(nn.Module):
    """A normalisation, its activation, and the 3x3 convolution that follows them."""

    def __init__(self, norm: nn.Module, filters: Tensor) -> None:
        super().__init__()
        batch_norm, activation = norm.children()
        assert isinstance(batch_norm, nn.BatchNorm2d)
        assert batch_norm.running_var is not None and batch_norm.running_mean is not None
        scale = batch_norm.weight / (batch_norm.running_var + batch_norm.eps).sqrt()
        shift = batch_norm.bias - batch_norm.running_mean * scale
        self._before, self._norm = None, torch.stack([scale, shift, torch.zeros_like(scale)]).numpy()
        if not isinstance(activation, nn.ReLU):
            self._before, self._norm.T[:] = norm, (1, 0, -math.inf)
        self._filters, self._outputs = transform_filters(filters), len(filters)
        self._scratch = scratch_for(max(filters.shape[:2]))

    def forward(self, x: Tensor, onto: Tensor | None = None) -> Tensor:
        """Return the convolution of `x`. If `onto` is given, the result is added to it in place."""
        maps = maps_of(self._before(x) if self._before else x)
        result = torch.empty(*maps.shape[:3], self._outputs).numpy() if onto is None else maps_of(onto)
        convolve(maps, self._norm, self._filters, self._scratch, result, onto is not None)
        return _tensor(torch.from_numpy(result))


class PooledWinograd(nn.Module):
    """A normalisation and a PooledBias. Two 3x3 convolutions of one input are made as one."""

    def __init__(self, norm: nn.Module, pooled: PooledBias) -> None:
        super().__init__()
        (summary, self._summary_norm), self._bias = pooled.summary.children(), pooled.bias
        assert isinstance(pooled.local, nn.Conv2d) and isinstance(summary, nn.Conv2d)
        self._split = pooled.local.out_channels
        # A 1x1 filter is a 3x3 one with an empty rim; the spare outputs round the width up to whole vectors.
        rim, spare = (3 - summary.kernel_size[0]) // 2, -(self._split + summary.out_channels) % LANES
        widened = functional.pad(summary.weight, (rim, rim, rim, rim, 0, 0, 0, spare))
        self._both, self._end = (
            Winograd(norm, torch.cat([pooled.local.weight, widened])),
            self._split + summary.out_channels,
        )

    def forward(self, x: Tensor) -> Tensor:
        both = self._both(x)
        summary = pool(self._summary_norm(both[:, self._split : self._end]))
        return both[:, : self._split] + self._bias(summary)[:, :, None, None]


class FusedResidual(nn.Module):
    """A residual block that overwrites its input, which nothing else reads."""

    def __init__(self, first: nn.Module, second: Winograd) -> None:
        super().__init__()
        self._first, self._second = first, second

    def forward(self, x: Tensor) -> Tensor:
        return self._second(self._first(x), x)


class SparseStem(nn.Module):
    def __init__(self, stem: Stem) -> None:
        super().__init__()
        self._stem = stem
        self._filters = stem.weight.detach().flip(2, 3).permute(1, 2, 3, 0).contiguous().numpy()
        self._empty_boards: dict[int, Tensor] = {}  # by size: what the first plane, all ones, contributes

    def forward(self, packed: Tensor, bias: Tensor) -> Tensor:
        size = packed.shape[1]
        if size not in self._empty_boards:
            ones = torch.ones(1, size, size, dtype=packed.dtype)
            self._empty_boards[size] = (
                self._stem(ones, torch.zeros_like(bias[:1])).permute(0, 2, 3, 1).contiguous()
            )
        maps = self._empty_boards[size] + bias[:, None, None, :]
        add_active_filters(packed.numpy(), self._filters, maps.numpy())
        return _tensor(maps)


def _fuse_block(block: nn.Module) -> nn.Module:
    if not isinstance(block, Residual):
        return block
    if len(block) > 4:  # blocks nested between two 1x1 convolutions
        return Residual(*map(_fuse_block, block))
    first_norm, first, second_norm, second = block
    if not fits_winograd(second):
        return block
    if fits_winograd(first):
        return FusedResidual(Winograd(first_norm, first.weight), Winograd(second_norm, second.weight))
    if isinstance(first, PooledBias) and fits_winograd(first.local):
        summary, _ = first.summary.children()
        if _is_plain(summary, 1) or _is_plain(summary, 3):
            return FusedResidual(PooledWinograd(first_norm, first), Winograd(second_norm, second.weight))
    return block


@torch.no_grad()
def fuse(network: Network) -> Network:
    """Return a faster network that computes the same function, for evaluation on the CPU only."""
    stem = network.stem
    if isinstance(stem, Stem) and _is_plain(stem, stem.kernel_size[0]) and stem.out_channels % LANES == 0:
        stem = SparseStem(stem)
    trunk = nn.Sequential(*map(_fuse_block, network.trunk.children()))
    return Network(stem, network.rules, trunk, network.policy, network.value).eval()
