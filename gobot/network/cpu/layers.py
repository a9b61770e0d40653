"""Torch's modules as layers whose weights are packed for the kernels, and that record their calls.

Every width is padded with zeros to whole vectors. A normalisation and its activation are no layer of their
own: the kernel that reads the maps next applies them.
"""

import math
from functools import partial
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional

from gobot.features.human import HUMAN_RANK
from gobot.jit import Array
from gobot.network import modules, transformer
from gobot.network.cpu import attention, linear, pointwise, winograd
from gobot.network.cpu.matmul import BLOCK, pack_matrices, packed_words, panel_words
from gobot.network.cpu.program import Program
from gobot.network.cpu.vectors import LANES, aligned, whole_vectors, zeros

_ACTIVATIONS = {
    nn.Identity: pointwise.IDENTITY,
    nn.ReLU: pointwise.RELU,
    nn.SiLU: pointwise.SILU,
    nn.Mish: pointwise.MISH,
}


class UnsupportedLayerError(Exception):
    """The kernels cannot run a layer, such as a dilated convolution."""


class Maps(NamedTuple):
    """The values of [position, point, channel], and what has yet to be applied to them."""

    values: Array
    norm: Array  # [scale or shift, channel]; the values may have more channels, which are ignored
    activation: int = pointwise.IDENTITY


class Layer(Protocol):
    def __call__(self, program: Program, x: Maps) -> Maps: ...


def padded(x: Tensor, *axes: int) -> Tensor:
    """Return `x` with zeros that fill each of the axes up to whole vectors."""
    spare = [-length % LANES * (axis in axes) for axis, length in enumerate(x.shape)]
    return functional.pad(x, [amount for after in reversed(spare) for amount in (0, after)])


def _norm(scale: Tensor, shift: Tensor) -> Array:
    return aligned(padded(torch.stack([scale, shift]), 1).numpy())


def no_norm(width: int) -> Array:
    return _norm(torch.ones(width), torch.zeros(width))


def plain(program: Program, values: Array, width: int | None = None) -> Maps:
    """Return values, or their first channels, as maps to which nothing has to be applied."""
    return Maps(values, program.kept(no_norm, width or values.shape[2]))


def applied(program: Program, x: Maps, first: int = 0) -> Array:
    """Return the values with their norm and activation applied, taking the channels from `first` on."""
    count, points, _ = x.values.shape
    result = program.new_maps(points, x.norm.shape[1])
    program.call(pointwise.normalise_points, x.values, first, count * points, x.norm, x.activation, result, 0)
    return result


def pack_filters(filters: Tensor, integers: bool) -> Array:
    """Return the panels of 1x1 or 3x3 filters of [output, input, y, x], whose widths are whole vectors."""
    outputs, inputs = filters.shape[:2]
    matrices = filters.detach().flatten(2).permute(2, 1, 0).flatten(1)
    if len(matrices) > 1:
        matrices = torch.from_numpy(winograd.FILTER_TRANSFORM) @ matrices
    panels = zeros(len(matrices) * outputs // LANES * panel_words(inputs, integers))
    pack_matrices(matrices.contiguous().view(-1, inputs, outputs).numpy(), panels, integers)
    return panels


def _linear_scratch(inputs: int, integers: bool) -> tuple[Array, Array]:
    return zeros(BLOCK * inputs), zeros(packed_words(BLOCK, inputs, integers))


class Convolution:
    """A 3x3 or 1x1 convolution, or a linear layer, which has filters of [output, input]."""

    def __init__(self, filters: Tensor, integers: bool) -> None:
        filters = padded(filters if filters.ndim == 4 else filters[..., None, None], 0, 1)
        self._outputs, self._inputs, self._width, _ = filters.shape
        self._panels, self._integers = pack_filters(filters, integers), integers

    def __call__(self, program: Program, x: Maps, onto: Array | None = None) -> Maps:
        """If `onto` is given, the result is added to it in place."""
        result = program.new_maps(x.values.shape[1], self._outputs) if onto is None else onto
        tail = result, onto is not None, self._integers
        if self._width == 1:
            normalised, packed = program.kept(_linear_scratch, self._inputs, self._integers)
            program.call(linear.linear, *x, self._panels, normalised, packed, *tail)
        else:
            size = program.size
            scratch = program.kept(winograd.new_scratch, size, self._inputs, self._integers)
            program.call(
                winograd.convolve, x.values, size, x.norm, x.activation, self._panels, scratch, *tail
            )
        return plain(program, result)


class Affine:
    """A scale and a shift for each channel. It must follow a layer that leaves nothing to be applied."""

    def __init__(self, scale: Tensor, shift: Tensor) -> None:
        self._norm = _norm(scale, shift)

    def __call__(self, program: Program, x: Maps) -> Maps:
        return Maps(x.values, self._norm)


class RmsNormLayer:
    def __init__(
        self, gain: Tensor, epsilon: float, shift: Tensor | None = None, whole_board: bool = False
    ) -> None:
        self._norm = _norm(gain, torch.zeros_like(gain) if shift is None else shift)
        self._channels, self._epsilon, self._whole_board = len(gain), epsilon, whole_board

    def __call__(self, program: Program, x: Maps) -> Maps:
        result, points = program.new_maps(*x.values.shape[1:]), program.area if self._whole_board else 1
        program.call(pointwise.divide_by_rms, x.values, points, self._channels, self._epsilon, result)
        return Maps(result, self._norm)


class Sequence:
    def __init__(self, *layers: Layer) -> None:
        self._layers = layers

    def __call__(self, program: Program, x: Maps) -> Maps:
        for layer in self._layers:
            x = layer(program, x)
        return x


class ResidualLayer:
    """A residual block that overwrites its input, which nothing else reads."""

    def __init__(self, branch: Layer, last: Convolution) -> None:
        self._branch, self._last = branch, last

    def __call__(self, program: Program, x: Maps) -> Maps:
        with program.temporaries():
            return self._last(program, self._branch(program, x), onto=x.values)


def pooled(program: Program, values: Array, *, for_value: bool = False) -> Maps:
    result = program.new_maps(1, 3 * values.shape[2])
    program.call(pointwise.pool, values, program.size, for_value, result)
    return plain(program, result)


def after_pooling(module: nn.Module) -> Layer:
    """Return the layer for a module that starts with a linear layer on pooled numbers, which are padded."""
    first, *rest = module.children() if isinstance(module, nn.Sequential) else [module]
    assert isinstance(first, nn.Linear)
    weight = padded(torch.unflatten(first.weight, 1, (3, -1)), 2).flatten(1)
    return Sequence(_linear(weight, first.bias), *(translate(each, False) for each in rest))


class PooledBiasLayer:
    """Its two convolutions have the same input, so they are made as one."""

    def __init__(self, module: modules.PooledBias, integers: bool) -> None:
        summary, norm = module.summary.children()
        filters = [padded(_filters(each), 0) for each in (module.local, summary)]
        width = max(each.shape[-1] for each in filters)  # A 1x1 filter is a 3x3 one with an empty rim.
        widened = [functional.pad(each, [(width - each.shape[-1]) // 2] * 4) for each in filters]
        self._both, self._local_width = Convolution(torch.cat(widened), integers), len(filters[0])
        self._norm, self._bias = translate(norm, integers), after_pooling(module.bias)

    def with_summary(self, program: Program, x: Maps) -> tuple[Maps, Maps]:
        both = self._both(program, x)
        summary = pooled(program, applied(program, self._norm(program, both), self._local_width))
        program.call(pointwise.add_bias, both.values, self._bias(program, summary).values)
        return plain(program, both.values, self._local_width), summary

    def __call__(self, program: Program, x: Maps) -> Maps:
        return self.with_summary(program, x)[0]


def _swiglu(program: Program, x: Maps) -> Maps:
    result = program.new_maps(program.area, x.values.shape[2] // 2)
    program.call(pointwise.swiglu, x.values, result)
    return plain(program, result)


def _feed_forward(module: transformer.FeedForward, integers: bool) -> ResidualLayer:
    both = Convolution(torch.cat([padded(each.weight, 0) for each in (module.gate, module.up)]), integers)
    return ResidualLayer(
        Sequence(translate(module.norm, integers), both, _swiglu), Convolution(module.down.weight, integers)
    )


class AttentionLayer:
    """Attention from its projected queries, keys and values to the input of its last linear layer."""

    def __init__(self, module: transformer.Attention, integers: bool) -> None:
        widths = map(whole_vectors, (module.key_width, module.value_width))
        self._shape, self._integers = attention.HeadShape(module.heads, module.key_heads, *widths), integers
        self._angles = (
            None if module.frequencies is None else partial(transformer.rotary_angles, module.frequencies)
        )

    def _turns(self, size: int) -> Array:
        assert self._angles
        angles = self._angles(size)
        cosines, sines = angles.cos(), angles.sin()
        turns = [torch.stack(pair, -1).flatten(2) for pair in ((cosines, cosines), (-sines, sines))]
        return aligned(padded(torch.stack(turns, 2), 3).numpy())

    def __call__(self, program: Program, x: Maps) -> Maps:
        if self._angles:
            program.call(attention.rotate, x.values, self._shape, program.kept(self._turns, program.size))
        scratch = program.kept(attention.new_scratch, program.area, self._shape, self._integers)
        result = program.new_maps(program.area, self._shape.heads * self._shape.value_width)
        program.call(attention.attend, x.values, self._shape, scratch, result, self._integers)
        return plain(program, result)


def _attention(module: transformer.Attention, integers: bool) -> ResidualLayer:
    def by_head(weight: Tensor, width: int) -> Tensor:
        return padded(torch.unflatten(weight, 0, (-1, width)), 1).flatten(0, 1)

    queries = by_head(module.query.weight, module.key_width) * pointwise.LOG2_E / math.sqrt(module.key_width)
    keys, values = (
        by_head(module.key.weight, module.key_width),
        by_head(module.value.weight, module.value_width),
    )
    projections = Convolution(torch.cat([queries, keys, values]), integers)
    output = Convolution(by_head(module.output.weight.T, module.value_width).T, integers)
    return ResidualLayer(
        Sequence(translate(module.norm, integers), projections, AttentionLayer(module, integers)), output
    )


class RankBiasLayer:
    def __init__(self, module: modules.GlobalsAndRankBias) -> None:
        self._linear, self._by_rank = translate(module.linear, False), padded(module.by_rank, 1).numpy()

    def _add_ranks(self, numbers: Array, bias: Array) -> None:
        bias += self._by_rank[numbers[..., HUMAN_RANK].astype(int)]

    def __call__(self, program: Program, x: Maps) -> Maps:
        bias = self._linear(program, x)
        program.call(self._add_ranks, x.values, bias.values)
        return bias


def _filters(module: nn.Module) -> Tensor:
    if isinstance(module, nn.Conv2d) and module.kernel_size in ((1, 1), (3, 3)) and module.dilation == (1, 1):
        return module.weight
    raise UnsupportedLayerError(module)


def _biased(product: Convolution, bias: Tensor | None) -> Layer:
    return product if bias is None else Sequence(product, Affine(torch.ones_like(bias), bias))


def _linear(weight: Tensor, bias: Tensor | None) -> Layer:
    """Return a linear layer in float32. There is one row for each position, so its time does not matter."""
    return _biased(Convolution(weight, False), bias)


def translate(module: nn.Module, integers: bool) -> Layer:
    """Return the layer for a module, or raise UnsupportedLayerError."""
    match module:
        case nn.Conv2d():
            return _biased(Convolution(_filters(module), integers), module.bias)
        case nn.Linear():
            return _linear(module.weight, module.bias)
        case nn.BatchNorm2d(running_mean=Tensor() as mean, running_var=Tensor() as variance):
            scale = module.weight / (variance + module.eps).sqrt()
            return Affine(scale, module.bias - mean * scale)
        case transformer.TrunkFinalNorm():
            return RmsNormLayer(module.gain, module.epsilon, module.shift, module.whole_board)
        case transformer.RmsNorm():
            return RmsNormLayer(module.gain, module.epsilon)
        case transformer.Attention():
            return _attention(module, integers)
        case transformer.FeedForward():
            return _feed_forward(module, integers)
        case modules.GlobalsAndRankBias():
            return RankBiasLayer(module)
        case modules.PooledBias():
            return PooledBiasLayer(module, integers)
        case modules.Residual():
            *branch, last = module
            return ResidualLayer(
                translate(nn.Sequential(*branch), integers), Convolution(_filters(last), integers)
            )
        case nn.Sequential():
            return Sequence(*(translate(each, integers) for each in module))
    if (activation := _ACTIVATIONS.get(type(module))) is None:
        raise UnsupportedLayerError(module)
    return lambda program, x: x._replace(activation=activation)
