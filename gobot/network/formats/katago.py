"""Reading KataGo's convolutional network files, versions 8 to 16.

A file is a run of text tokens and float arrays with no index, so the order of the reads below is the format.
"""

import re

import numpy as np
import torch
from torch import Tensor, nn

from gobot.features.planes import GLOBALS, PLANES
from gobot.network.modules import SCORE_UNIT, Network, PolicyHead, PooledBias, Residual, Stem, ValueHead

OLDEST, NEWEST = 8, 16
# A small file could otherwise ask for any amount of memory or time.
MAX_REACH = 37  # points that a filter may span; from a corner, that covers the board
MAX_WIDTH = 4096  # a layer's inputs or outputs
MAX_ARRAYS = 10_000

_TOKEN = re.compile(rb"\s*(\S{1,200})")
_BINARY = re.compile(rb"\s*@BIN@")
_ACTIVATIONS = {"ACTIVATION_RELU": nn.ReLU, "ACTIVATION_MISH": nn.Mish, "ACTIVATION_IDENTITY": nn.Identity}
_DEEPEST_NESTING = 8


class _Tokens:
    def __init__(self, data: bytes) -> None:
        self._data, self._at, self._arrays = data, 0, 0

    def word(self) -> str:
        if not (found := _TOKEN.match(self._data, self._at)):
            raise ValueError("it ends too soon")
        self._at = found.end()
        return found[1].decode("ascii", "replace")

    def integers(self, count: int) -> list[int]:
        words = [self.word() for _ in range(count)]
        for word in words:
            if not word.removeprefix("-").isdecimal():
                raise ValueError(f"it has {word[:20]!r} where a KataGo network has a number")
        return [int(word) for word in words]

    def positive(self) -> float:
        if not 0 < (number := float(self.word())) < np.inf:
            raise ValueError("one of its constants is not positive")
        return number

    def floats(self, *shape: int) -> Tensor:
        count = int(np.prod(shape, dtype=object))
        if min(shape) < 1 or count > len(self._data) - self._at:
            raise ValueError("it ends too soon, or a layer's size is damaged")
        self._arrays += 1
        if max(shape) > MAX_WIDTH or self._arrays > MAX_ARRAYS:
            raise ValueError(f"it has a layer wider than {MAX_WIDTH:,}, or more than {MAX_ARRAYS:,} arrays")
        if marker := _BINARY.match(self._data, self._at):
            self._at = marker.end() + 4 * count
            if self._at > len(self._data):
                raise ValueError("it ends too soon")
            values = np.frombuffer(self._data, "<f4", count, marker.end()).copy()
        else:
            values = np.fromiter((self.word() for _ in range(count)), np.float32, count)
        return torch.from_numpy(values).reshape(shape)


class _Layers(_Tokens):
    """A reader with a method for each kind of layer. Each layer starts with a name, which is skipped."""

    version = 0

    def conv(self) -> nn.Conv2d:
        self.word()
        height, width, inputs, outputs, down, across = self.integers(6)
        for taps, dilation in ((height, down), (width, across)):
            if taps % 2 == 0 or not 0 < dilation < MAX_REACH or (taps - 1) * dilation >= MAX_REACH:
                raise ValueError(
                    f"it has a filter of size {taps} and dilation {dilation}, which fits no board"
                )
        weight = self.floats(height, width, inputs, outputs).permute(3, 2, 0, 1).contiguous()
        layer = nn.Conv2d(
            inputs, outputs, (height, width), 1, "same", (down, across), bias=False, device="meta"
        )
        layer.weight = nn.Parameter(weight)
        return layer

    def stem(self) -> Stem:
        filters = (layer := self.conv()).weight
        if filters.shape[1:] != (PLANES, filters.shape[2], filters.shape[2]) or layer.dilation != (1, 1):
            raise ValueError("its first filter is dilated, is not square, or does not fit the planes")
        stem = Stem(len(filters), filters.shape[2])
        stem.weight = filters
        return stem

    def activation(self) -> nn.Module:
        self.word()
        kind = self.word() if self.version >= 11 else "ACTIVATION_RELU"
        if kind not in _ACTIVATIONS:
            raise ValueError(f"it uses {kind[:40]!r}, which gobot cannot run")
        return _ACTIVATIONS[kind]()

    def norm(self) -> nn.Sequential:
        """Read a batch normalisation and its activation."""
        self.word()
        (width,), epsilon, (has_scale, has_bias) = self.integers(1), self.positive(), self.integers(2)
        mean, variance = self.floats(width), self.floats(width)
        layer = nn.BatchNorm2d(width, epsilon)
        layer.running_mean, layer.running_var = mean, variance
        if has_scale:
            layer.weight.data = self.floats(width)
        if has_bias:
            layer.bias.data = self.floats(width)
        return nn.Sequential(layer, self.activation())

    def linear(self, *, bias: bool = False) -> nn.Linear:
        self.word()
        weight = self.floats(*self.integers(2)).T.contiguous()
        layer = nn.Linear(weight.shape[1], weight.shape[0], bias=False, device="meta")
        layer.weight = nn.Parameter(weight)
        if bias:
            self.word()
            layer.bias = nn.Parameter(self.floats(*self.integers(1)))
        return layer

    def pooled_bias(self) -> PooledBias:
        return PooledBias(self.conv(), nn.Sequential(self.conv(), self.norm()), self.linear())

    def block(self, depth: int = 0) -> Residual:
        kind, _ = self.word(), self.word()
        if kind == "ordinary_block":
            return Residual(self.norm(), self.conv(), self.norm(), self.conv())
        if kind == "gpool_block":
            return Residual(self.norm(), self.pooled_bias(), self.norm(), self.conv())
        if kind == "nested_bottleneck_block" and depth < _DEEPEST_NESTING:
            (count,), down = self.integers(1), (self.norm(), self.conv())
            return Residual(*down, *(self.block(depth + 1) for _ in range(count)), self.norm(), self.conv())
        if kind.startswith("transformer"):
            raise ValueError("it is a transformer network, and gobot runs only convolutional ones")
        raise ValueError(f"it has a block of the unknown kind {kind[:40]!r}")

    def policy_head(self) -> PolicyHead:
        self.word()
        pooled, points = self.pooled_bias(), nn.Sequential(self.norm(), self.conv())
        if self.version < 15:
            return PolicyHead(pooled, points, self.linear())
        return PolicyHead(
            pooled, points, nn.Sequential(self.linear(bias=True), self.activation(), self.linear())
        )

    def value_head(self, mean_unit: float, lead_unit: float) -> ValueHead:
        self.word()
        local = nn.Sequential(self.conv(), self.norm())
        hidden = nn.Sequential(self.linear(bias=True), self.activation())
        outcome, scores = self.linear(bias=True), self.linear(bias=True)
        if min(scores.out_features, len(scores.bias)) < 4:
            raise ValueError("its score head is too narrow")
        # Of its score outputs we keep the mean and the lead, in our own unit.
        units = torch.tensor([mean_unit, lead_unit]) / SCORE_UNIT
        scores.weight = nn.Parameter(scores.weight[[0, 2]] * units[:, None])
        scores.bias = nn.Parameter(scores.bias[[0, 2]] * units)
        return ValueHead(local, hidden, outcome, scores, self.conv())

    def no_options(self, count: int) -> None:
        if any(self.integers(count)):
            raise ValueError("it uses options of newer KataGo networks, which gobot cannot run")

    def network(self) -> Network:
        self.word()
        self.version, planes, numbers = self.integers(3)
        if not OLDEST <= self.version <= NEWEST:
            raise ValueError(
                f"it is a KataGo network of version {self.version}; gobot runs {OLDEST} to {NEWEST}"
            )
        if (planes, numbers) != (PLANES, GLOBALS):
            raise ValueError(f"it takes {planes} planes and {numbers} globals, not {PLANES} and {GLOBALS}")
        mean_unit = lead_unit = 20.0
        if self.version >= 13:
            _, mean_unit, _, lead_unit, *_ = (self.positive() for _ in range(7))
        if self.version >= 15:
            if self.integers(1) != [0]:
                raise ValueError("it is a human-imitation network, which needs inputs that gobot lacks")
            self.no_options(7)
        self.word()
        blocks, *_ = self.integers(6)
        if self.version >= 15:
            self.no_options(6)
        stem, rules = self.stem(), self.linear()
        trunk = nn.Sequential(*(self.block() for _ in range(blocks)), self.norm())
        return Network(stem, rules, trunk, self.policy_head(), self.value_head(mean_unit, lead_unit))


def parse_katago(data: bytes) -> Network:
    """Build a network from a file's uncompressed bytes, or raise ValueError with the reason."""
    return _Layers(data).network()
