"""Batch normalisation and its ReLU as one layer for the CPU, where torch's two take a quarter of a step.

The time goes on moving maps through memory, so each direction is one pass to sum and one to write.
"""

from typing import Any

import torch
from torch import Tensor, nn

from gobot.jit import Array, inline, kernel
from gobot.network.cpu.vectors import LANES, Vector, greater, load, spread, store, where_positive
from gobot.training.cpu_kernels.convolution import maps_of


@kernel
def _sum_powers(maps: Array, sums: Array) -> None:
    """Sum the values and their squares for each position and channel.

    One sum over the whole batch would lose precision.
    """
    count, size, _, channels = maps.shape
    span = size * size * channels
    for position in range(count):
        for lane in range(0, channels, LANES):
            total, squares = spread(0), spread(0)
            for at in range(position * span + lane, (position + 1) * span, channels):
                x = load(maps, at)
                total, squares = total + x, squares + x * x
            store(sums, 2 * position * channels + lane, total)
            store(sums, (2 * position + 1) * channels + lane, squares)


@inline
def _scaled(x: Vector, norm: Array, lane: int) -> Vector:
    return x * load(norm, lane) + load(norm, norm.shape[1] + lane)


@kernel
def _rectify(maps: Array, norm: Array, result: Array) -> None:
    channels = maps.shape[3]
    for point in range(0, maps.size, channels):
        for lane in range(0, channels, LANES):
            store(result, point + lane, greater(_scaled(load(maps, point + lane), norm, lane), spread(0)))


@kernel
def _sum_errors(maps: Array, norm: Array, errors: Array, sums: Array) -> None:
    """Sum the gradients that pass the ReLU, and those times the inputs, for each position and channel."""
    count, size, _, channels = maps.shape
    span = size * size * channels
    for position in range(count):
        for lane in range(0, channels, LANES):
            total, products = spread(0), spread(0)
            for at in range(position * span + lane, (position + 1) * span, channels):
                x = load(maps, at)
                error = where_positive(_scaled(x, norm, lane), load(errors, at))
                total, products = total + error, products + error * x
            store(sums, 2 * position * channels + lane, total)
            store(sums, (2 * position + 1) * channels + lane, products)


@kernel
def _backpropagate(maps: Array, norm: Array, errors: Array, drift: Array, result: Array) -> None:
    """Write the input's gradient to `result`.

    `drift` is the gradient by way of the batch's own statistics, which is linear in the input.
    """
    channels = maps.shape[3]
    for point in range(0, maps.size, channels):
        for lane in range(0, channels, LANES):
            x = load(maps, point + lane)
            error = where_positive(_scaled(x, norm, lane), load(errors, point + lane))
            store(result, point + lane, error * load(norm, lane) - _scaled(x, drift, lane))


def _empty_like(x: Tensor) -> Tensor:
    return torch.empty(x.shape, memory_format=torch.channels_last)


class _Normalisation(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, x: Tensor, weight: Tensor, bias: Tensor, mean: Tensor, deviation: Tensor, own: bool
    ) -> Tensor:
        """Return the normalised and rectified maps. `own` says that the statistics are this batch's."""
        scale, result = weight / deviation, _empty_like(x)
        norm = torch.stack([scale, bias - mean * scale])
        _rectify(maps_of(x), norm.numpy(), maps_of(result))
        context.save_for_backward(x, norm, mean, deviation)
        context.own = own
        return result

    @staticmethod
    def backward(context: Any, errors: Tensor) -> tuple[Tensor | None, ...]:
        x, norm, mean, deviation = context.saved_tensors
        inputs = maps_of(x), norm.numpy(), maps_of(errors)
        sums, result = torch.empty(len(x), *norm.shape), _empty_like(x)
        _sum_errors(*inputs, sums.numpy())
        for_bias, products = sums.sum(0)
        for_weight = (products - mean * for_bias) / deviation
        slope = for_weight / deviation
        drift = torch.stack([slope, for_bias - mean * slope]) * norm[0] * (context.own / x[:, 0].numel())
        _backpropagate(*inputs, drift.numpy(), maps_of(result))
        return result, for_weight, for_bias, None, None, None


class RectifiedNorm(nn.Sequential):
    """A replacement for a BatchNorm2d followed by a ReLU, which keeps both as its children."""

    def forward(self, x: Tensor) -> Tensor:
        norm: Any = self[0]
        mean, variance = norm.running_mean, norm.running_var
        if self.training:
            sums, points = torch.empty(len(x), 2, x.shape[1]), x[:, 0].numel()
            _sum_powers(maps_of(x), sums.numpy())
            mean, squares = sums.sum(0) / points
            variance = (squares - mean**2).clamp(min=0)
            norm.running_mean.lerp_(mean, norm.momentum)
            norm.running_var.lerp_(variance * points / (points - 1), norm.momentum)
            norm.num_batches_tracked += 1
        statistics = mean.clone(), (variance + norm.eps).sqrt()
        return _Normalisation.apply(x, norm.weight, norm.bias, *statistics, self.training)  # type: ignore[no-untyped-call]


def use_rectified_norms(network: nn.Module) -> None:
    """Swap in the fast form wherever it fits. The weights and their names stay as they are."""
    for name, layer in list(network.named_modules()):
        match list(layer.children()):
            case [nn.BatchNorm2d() as norm, nn.ReLU() as relu] if not norm.num_features % LANES:
                network.set_submodule(name, RectifiedNorm(norm, relu).train(layer.training))
