"""Normalisations, activations and pooling. Maps are [position, point, channel].

A norm is an array of [scale or shift, channel], and its activation is given by number.
"""

import math

import numpy as np

from gobot.jit import Array, inline, kernel
from gobot.network.cpu.vectors import (
    LANES,
    ROUNDING,
    Vector,
    greater,
    lesser,
    load,
    spread,
    store,
    sum_of_lanes,
    times_power_of_two,
)

IDENTITY, RELU, SILU, MISH = range(4)
LOG2_E = math.log2(math.e)
LARGEST_EXPONENT = 60.0  # of two; the square of such a power is still a normal float

# This polynomial is within 2e-7 of 2**x from -0.5 to 0.5.
_C0, _C1, _C2, _C3, _C4, _C5 = map(
    float, np.polynomial.Chebyshev.interpolate(np.exp2, 5, (-0.5, 0.5)).convert(kind=np.polynomial.Polynomial)
)


@inline
def exp2(x: Vector) -> Vector:
    """Return 2**x, for x of at most LARGEST_EXPONENT. A NaN gives some number."""
    x = greater(x, spread(-LARGEST_EXPONENT))
    rounded = ROUNDING + x
    part = x + (ROUNDING - rounded)
    power = _C0 + part * (_C1 + part * (_C2 + part * (_C3 + part * (_C4 + _C5 * part))))
    return times_power_of_two(rounded, power)


@inline
def _silu(x: Vector) -> Vector:
    return x / (1 + exp2(lesser(-LOG2_E * x, spread(LARGEST_EXPONENT))))


@inline
def _mish(x: Vector) -> Vector:
    power = exp2(lesser(LOG2_E * x, spread(LARGEST_EXPONENT)))
    grown = power * (2 + power)  # tanh(log(1 + p)) is p(2 + p) / (2 + p(2 + p))
    return x * (grown / (2 + grown))


@kernel
def normalise_points(
    maps: Array, at: int, points: int, norm: Array, activation: int, result: Array, to: int
) -> None:
    """Normalise and activate the norm's channels of consecutive points, and store them with no gaps."""
    width, stride = norm.shape[1], maps.shape[2]
    for point in range(points):
        for lane in range(0, width, LANES):
            x = load(maps, at + point * stride + lane) * load(norm, lane) + load(norm, width + lane)
            if activation == RELU:
                x = greater(x, spread(0))
            elif activation == SILU:
                x = _silu(x)
            elif activation == MISH:
                x = _mish(x)
            store(result, to + point * width + lane, x)


@kernel
def divide_by_rms(maps: Array, points: int, channels: int, epsilon: float, result: Array) -> None:
    """Divide each run of `points` points by its root mean square. `channels` leaves out the padding."""
    span = points * maps.shape[2]
    for first in range(0, maps.size, span):
        total = 0.0
        for point in range(first, first + span, maps.shape[2]):
            squares = spread(0)
            for at in range(point, point + maps.shape[2], LANES):
                squares = squares + load(maps, at) * load(maps, at)
            total += sum_of_lanes(squares)
        scale = spread(1 / math.sqrt(total / (points * channels) + epsilon))
        for at in range(first, first + span, LANES):
            store(result, at, scale * load(maps, at))


@kernel
def swiglu(maps: Array, result: Array) -> None:
    """Multiply the SiLU of the first half of each point's channels by the second half."""
    width = result.shape[2]
    for point in range(0, result.size, width):
        for lane in range(0, width, LANES):
            at = 2 * point + lane
            store(result, point + lane, _silu(load(maps, at)) * load(maps, at + width))


@kernel
def pool(maps: Array, size: int, for_value: bool, result: Array) -> None:
    """Store KataGo's three pooled numbers for each channel, as [position, 1, (number, channel)]."""
    count, area, width = maps.shape
    stretch = (size - 14) / 10
    for position in range(count):
        for lane in range(0, width, LANES):
            first = position * area * width + lane
            total, largest = spread(0), load(maps, first)
            for at in range(first, first + area * width, width):
                total, largest = total + load(maps, at), greater(largest, load(maps, at))
            mean, to = 1 / area * total, 3 * position * width + lane
            store(result, to, mean)
            store(result, to + width, stretch * mean)
            store(result, to + 2 * width, (stretch * stretch - 0.1) * mean if for_value else largest)


@kernel
def add_bias(maps: Array, bias: Array) -> None:
    """Add each position's bias, of [position, 1, channel], to the first channels of all its points."""
    count, area, stride = maps.shape
    width = bias.shape[2]
    for position in range(count):
        for point in range(position * area * stride, (position + 1) * area * stride, stride):
            for lane in range(0, width, LANES):
                store(maps, point + lane, load(maps, point + lane) + load(bias, position * width + lane))
