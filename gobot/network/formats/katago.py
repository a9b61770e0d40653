"""Reading KataGo's network files, versions 8 to 17.

A file is a run of text tokens and float arrays with no index, so the order of the reads below is the format.
"""

import re

import numpy as np
import torch
from torch import Tensor, nn

from gobot.features.human import HUMAN_RANKS, METADATA, rank_metadata
from gobot.features.planes import GLOBALS, PLANES
from gobot.network.modules import (
    SCORE_UNIT,
    GlobalsAndRankBias,
    Network,
    PolicyHead,
    PooledBias,
    Residual,
    Stem,
    ValueHead,
)
from gobot.network.transformer import Attention, FeedForward, RmsNorm, TrunkFinalNorm, fixed_frequencies

OLDEST, NEWEST = 8, 17
# A small file could otherwise ask for any amount of memory or time.
MAX_REACH = 37  # points that a filter may span; from a corner, that covers the board
MAX_WIDTH = 4096  # a layer's inputs or outputs
MAX_HEADS = 64  # in one attention block
MAX_KEY_CHANNELS = 65_536  # in all of them together, since each needs a table of angles for every point
MAX_ARRAYS = 10_000

_TOKEN = re.compile(rb"\s*(\S{1,200})")
_BINARY = re.compile(rb"\s*@BIN@")
_ACTIVATIONS = {
    "ACTIVATION_RELU": nn.ReLU,
    "ACTIVATION_MISH": nn.Mish,
    "ACTIVATION_SILU": nn.SiLU,
    "ACTIVATION_IDENTITY": nn.Identity,
}
_DEEPEST_NESTING = 8


def _not_a_number(word: str) -> ValueError:
    return ValueError(f"it has {word[:20]!r} where a KataGo network has a number")


def _require_equal(*widths: int) -> None:
    """Raise ValueError unless the widths of values that are added or multiplied together are equal.

    Torch would broadcast a single channel, but the CPU's kernels would go outside their arrays.
    """
    if len(set(widths)) > 1:
        raise ValueError("its layers do not fit each other")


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
                raise _not_a_number(word)
        return [int(word) for word in words]

    def flag(self, meaning: str) -> bool:
        if (number := self.integers(1)[0]) not in (0, 1):
            raise ValueError(f"its {meaning} is {number}, and gobot knows only 0 and 1")
        return bool(number)

    def reserved(self, count: int, place: str) -> None:
        if any(self.integers(count)):
            raise ValueError(f"its {place} sets an option of a newer KataGo, which gobot cannot run")

    def number(self) -> float:
        word = self.word()
        try:
            return float(word)
        except ValueError:
            raise _not_a_number(word) from None

    def positive(self) -> float:
        if not 0 < (number := self.number()) < np.inf:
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
            values = np.fromiter((self.number() for _ in range(count)), np.float32, count)
        return torch.from_numpy(values).reshape(shape)


class _Layers(_Tokens):
    """A reader with a method for each kind of layer. Each layer starts with a name, which is skipped."""

    version = key_channels = 0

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
            _require_equal(layer.out_features, len(layer.bias))
        return layer

    def ranked_rules(self, rules: nn.Linear) -> GlobalsAndRankBias:
        """Read a metadata encoder, and keep only its result for each rank."""
        self.word()
        if (inputs := self.integers(1)[0]) != METADATA:
            raise ValueError(f"its metadata encoder takes {inputs} inputs, not {METADATA}")
        hidden = [layer for _ in range(2) for layer in (self.linear(bias=True), self.activation())]
        encoder = nn.Sequential(*hidden, last := self.linear())
        _require_equal(rules.out_features, last.out_features)
        # A request that names no rank gets the strongest.
        metadata = np.stack([rank_metadata(max(rank, 1)) for rank in range(HUMAN_RANKS + 1)])
        try:
            return GlobalsAndRankBias(rules, encoder(torch.from_numpy(metadata)).detach())
        except (RuntimeError, IndexError):
            raise ValueError("the layers of its metadata encoder do not fit each other") from None

    def pooled_bias(self) -> PooledBias:
        local, summary, bias = self.conv(), nn.Sequential(self.conv(), self.norm()), self.linear()
        _require_equal(local.out_channels, bias.out_features)
        return PooledBias(local, summary, bias)

    def rms_norm(self) -> RmsNorm:
        self.word()
        (width,), epsilon = self.integers(1), self.positive()
        return RmsNorm(self.floats(width), epsilon)

    def tip_norm(self, trunk_width: int) -> nn.Sequential:
        """Read the trunk's last RMS normalisation and its activation."""
        self.word()
        (width,), epsilon = self.integers(1), self.positive()
        _require_equal(trunk_width, width)
        whole_board = self.flag("kind of final normalisation")
        if self.integers(1) != [0]:
            raise ValueError("its final normalisation is by groups of channels, which gobot cannot run")
        norm = TrunkFinalNorm(self.floats(width), self.floats(width), epsilon, whole_board=whole_board)
        return nn.Sequential(norm, self.activation())

    def frequencies(self, key_heads: int, key_width: int, *, learned: bool) -> Tensor:
        self.word()
        if key_width % (2 if learned else 4):
            raise ValueError(f"its rotary embedding cannot pair the channels of keys of width {key_width}")
        if not learned:
            return fixed_frequencies(key_heads, key_width, self.positive())
        if self.integers(3) != [key_heads, key_width // 2, 2]:
            raise ValueError("its rotary embedding does not fit its attention heads")
        if not (frequencies := self.floats(key_heads, key_width // 2, 2)).isfinite().all():
            raise ValueError("some of its rotary frequencies are not numbers")
        return frequencies

    def attention(self, width: int) -> Attention:
        heads, key_heads, key_width, value_width = sizes = self.integers(4)
        rotary, learned = self.flag("rotary embedding"), self.flag("kind of rotary embedding")
        if min(sizes) < 1 or heads > MAX_HEADS:
            raise ValueError(f"an attention block has no heads, empty ones, or more than {MAX_HEADS}")
        if heads % key_heads:
            raise ValueError(f"its {heads} query heads cannot share {key_heads} key heads evenly")
        norm, query, key, value, output = self.rms_norm(), *(self.linear() for _ in range(4))
        widths = query.out_features, key.out_features, value.out_features, output.in_features
        if widths != (heads * key_width, key_heads * key_width, key_heads * value_width, heads * value_width):
            raise ValueError("the matrices of an attention block do not fit its heads")
        _require_equal(width, output.out_features)
        self.key_channels += key.out_features
        if self.key_channels > MAX_KEY_CHANNELS:
            raise ValueError(f"its attention blocks have more than {MAX_KEY_CHANNELS:,} key channels in all")
        frequencies = self.frequencies(key_heads, key_width, learned=learned) if rotary else None
        return Attention(norm, query, key, value, output, heads, key_heads, frequencies)

    def feed_forward(self, width: int) -> FeedForward:
        self.integers(2)  # The matrices state these widths again.
        if not self.flag("kind of feed-forward block"):
            raise ValueError("it has a feed-forward block without a gate, whose activation is not stated")
        norm, gate, up, down = self.rms_norm(), self.linear(), self.linear(), self.linear()
        _require_equal(gate.out_features, up.out_features)
        _require_equal(width, down.out_features)
        return FeedForward(norm, gate, up, down)

    def residual(self, width: int, *start: nn.Module) -> Residual:
        """Read the normalisation and the convolution that end a block, and return the whole block."""
        norm, last = self.norm(), self.conv()
        _require_equal(width, last.out_channels)
        return Residual(*start, norm, last)

    def block(self, width: int, depth: int = 0) -> nn.Module:
        kind, _ = self.word(), self.word()
        if kind == "ordinary_block":
            return self.residual(width, self.norm(), self.conv())
        if kind == "gpool_block":
            return self.residual(width, self.norm(), self.pooled_bias())
        if kind == "nested_bottleneck_block":
            if depth == _DEEPEST_NESTING:
                raise ValueError(f"its blocks are nested more than {_DEEPEST_NESTING} deep")
            (count,), norm, down = self.integers(1), self.norm(), self.conv()
            inner = [self.block(down.out_channels, depth + 1) for _ in range(count)]
            return self.residual(width, norm, down, *inner)
        if kind == "transformer_attention_block":
            return self.attention(width)
        if kind == "transformer_ffn_block":
            return self.feed_forward(width)
        raise ValueError(f"it has a block of the unknown kind {kind[:40]!r}")

    def policy_head(self) -> PolicyHead:
        self.word()
        if self.version >= 17:
            if (channels := self.integers(1)[0]) not in (2, 4):
                raise ValueError(f"its policy has {channels} channels, and gobot knows only 2 and 4")
            self.reserved(3, "policy head")
        pooled, points = self.pooled_bias(), nn.Sequential(self.norm(), self.conv())
        if self.version < 15:
            return PolicyHead(pooled, points, self.linear())
        return PolicyHead(
            pooled, points, nn.Sequential(self.linear(bias=True), self.activation(), self.linear())
        )

    def value_head(self, mean_unit: float, lead_unit: float) -> ValueHead:
        self.word()
        if self.version >= 17:
            self.reserved(3, "value head")
        local = nn.Sequential(self.conv(), self.norm())
        hidden = nn.Sequential(self.linear(bias=True), self.activation())
        outcome, scores = self.linear(bias=True), self.linear(bias=True)
        if scores.out_features < 4:
            raise ValueError("its score head is too narrow")
        # Of its score outputs we keep the mean and the lead, in our own unit.
        units = torch.tensor([mean_unit, lead_unit]) / SCORE_UNIT
        scores.weight = nn.Parameter(scores.weight[[0, 2]] * units[:, None])
        scores.bias = nn.Parameter(scores.bias[[0, 2]] * units)
        return ValueHead(local, hidden, outcome, scores, self.conv())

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
        imitates_humans = pass_alive_suicide = rms_tip = False
        if self.version >= 15:
            imitates_humans = self.flag("metadata encoder's version")
            pass_alive_suicide = self.flag("pass-alive option")
            self.flag(
                "territory option"
            )  # It concerns territory without a seki tax, which no rules here have.
            self.reserved(5, "header")
        self.word()
        blocks, *_ = self.integers(6)
        if self.version >= 15:
            rms_tip = self.flag("kind of trunk")
            self.reserved(5, "trunk")
        stem, linear = self.stem(), self.linear()
        _require_equal(width := stem.out_channels, linear.out_features)
        rules = self.ranked_rules(linear) if imitates_humans else linear
        trunk = nn.Sequential(*(self.block(width) for _ in range(blocks)))
        trunk.append(self.tip_norm(width) if rms_tip else self.norm())
        network = Network(stem, rules, trunk, self.policy_head(), self.value_head(mean_unit, lead_unit))
        network.pass_alive_suicide = pass_alive_suicide
        return network


def parse_katago(data: bytes) -> Network:
    """Build a network from a file's uncompressed bytes, or raise ValueError with the reason."""
    return _Layers(data).network()
