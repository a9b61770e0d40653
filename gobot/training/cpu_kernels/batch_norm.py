"""Batch normalisation and its ReLU for the CPU, where torch's two layers take a quarter of a step.

The time goes on moving maps through memory. So a norm is only a scale and a shift for each channel, which
the kernel that reads the maps next can apply.
"""

from typing import Any

import torch
from torch import Tensor, nn

from gobot.jit import Array, kernel
from gobot.network.cpu.pointwise import RELU, normalise_points
from gobot.network.cpu.vectors import LANES, load, spread, store, where_positive


def maps_of(x: Tensor) -> Array:
    """Return a tensor as an array of [position, point, channel]. A channels-last one needs no copy."""
    return x.detach().permute(0, 2, 3, 1).contiguous().flatten(1, 2).numpy()


def new_maps(like: Tensor, channels: int) -> Tensor:
    return torch.empty(len(like), channels, *like.shape[2:], memory_format=torch.channels_last)


@kernel
def _sum_powers(maps: Array, sums: Array) -> None:
    """Sum the values and their squares for each position and channel.

    One sum over the whole batch would lose precision.
    """
    count, area, channels = maps.shape
    for position in range(count):
        for lane in range(0, channels, LANES):
            total, squares = spread(0), spread(0)
            for at in range(position * area * channels + lane, (position + 1) * area * channels, channels):
                x = load(maps, at)
                total, squares = total + x, squares + x * x
            store(sums, 2 * position * channels + lane, total)
            store(sums, (2 * position + 1) * channels + lane, squares)


@kernel
def backpropagate(maps: Array, norm: Array, errors: Array, result: Array, for_norm: Array) -> None:
    """Take `errors` back through the ReLU and the norm into `result`, and add to the norm's gradient."""
    channels = maps.shape[2]
    for point in range(0, maps.size, channels):
        for lane in range(0, channels, LANES):
            x, scale = load(maps, point + lane), load(norm, lane)
            error = where_positive(x * scale + load(norm, channels + lane), load(errors, point + lane))
            store(result, point + lane, error * scale)
            store(for_norm, lane, load(for_norm, lane) + error * x)
            store(for_norm, channels + lane, load(for_norm, channels + lane) + error)


class _Moments(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        """Return each channel's mean, and its mean square."""
        context.save_for_backward(x)
        sums = torch.empty(len(x), 2, x.shape[1])
        _sum_powers(maps_of(x), sums.numpy())
        return sums.sum(0) / x[:, 0].numel()

    @staticmethod
    def backward(context: Any, errors: Tensor) -> Tensor:
        (x,) = context.saved_tensors
        for_mean, for_squares = errors[..., None, None] / x[:, 0].numel()
        return torch.addcmul(for_mean, x, 2 * for_squares)


class _Rectification(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, norm: Tensor) -> Tensor:
        context.save_for_backward(x, norm)
        result = new_maps(x, x.shape[1])
        normalise_points(maps_of(x), 0, x[:, 0].numel(), norm.detach().numpy(), RELU, maps_of(result), 0)
        return result

    @staticmethod
    def backward(context: Any, errors: Tensor) -> tuple[Tensor, Tensor]:
        x, norm = context.saved_tensors
        result, for_norm = new_maps(x, x.shape[1]), torch.zeros_like(norm)
        backpropagate(maps_of(x), norm.detach().numpy(), maps_of(errors), maps_of(result), for_norm.numpy())
        return result, for_norm


def rectified(x: Tensor, norm: Tensor) -> Tensor:
    return _Rectification.apply(x, norm)  # type: ignore[no-untyped-call]


class RectifiedNorm(nn.Sequential):
    """A replacement for a BatchNorm2d followed by a ReLU, which keeps both as its children."""

    def norm_for(self, x: Tensor) -> Tensor:
        """Return [scale or shift, channel]. In training this also updates the running statistics."""
        layer: Any = self[0]
        mean, variance = layer.running_mean, layer.running_var
        if self.training:
            mean, squares = _Moments.apply(x)  # type: ignore[no-untyped-call]
            variance, points = (squares - mean**2).clamp(min=0), x[:, 0].numel()
            layer.running_mean.lerp_(mean.detach(), layer.momentum)
            layer.running_var.lerp_(variance.detach() * points / (points - 1), layer.momentum)
            layer.num_batches_tracked += 1
        scale = layer.weight * (variance + layer.eps).rsqrt()
        return torch.stack([scale, layer.bias - mean.clone() * scale])

    def forward(self, x: Tensor) -> Tensor:
        return rectified(x, self.norm_for(x))
