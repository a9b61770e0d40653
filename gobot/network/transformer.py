"""The layers of KataGo's transformer networks, which treat each point of the board as a token.

Like the convolutional layers, they take and return maps of [batch, channel, y, x]. In channels-last memory a
map already is a row of channels for each point, so nothing is copied.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


def _tokens(maps: Tensor) -> Tensor:
    return maps.flatten(2).transpose(1, 2)


def _maps(tokens: Tensor, size: int) -> Tensor:
    return torch.unflatten(tokens, 1, (size, size)).permute(0, 3, 1, 2)


class RmsNorm(nn.Module):
    """Scale each token of [batch, point, channel] by the root mean square of its channels."""

    def __init__(self, gain: Tensor, epsilon: float) -> None:
        super().__init__()
        self.gain, self.epsilon = nn.Parameter(gain), epsilon

    def forward(self, x: Tensor) -> Tensor:
        # Torch sums the squares in float32, which matters because one overflows float16 above 256.
        return functional.rms_norm(x, self.gain.shape, self.gain, self.epsilon)


class TrunkFinalNorm(nn.Module):
    """The RMS normalisation that ends a trunk: by point or over the whole board, and with a shift."""

    def __init__(self, gain: Tensor, shift: Tensor, epsilon: float, *, whole_board: bool) -> None:
        super().__init__()
        self.gain, self.shift = nn.Parameter(gain), nn.Parameter(shift)
        self.epsilon, self.whole_board = epsilon, whole_board

    def forward(self, x: Tensor) -> Tensor:
        tokens = _tokens(x)
        axes = tokens.shape[1:] if self.whole_board else tokens.shape[2:]
        normalised = functional.rms_norm(tokens, axes, eps=self.epsilon)
        return _maps(torch.addcmul(self.shift, normalised, self.gain), x.shape[-1])


class FeedForward(nn.Module):
    """A SwiGLU block with its skip connection."""

    def __init__(self, norm: RmsNorm, gate: nn.Linear, up: nn.Linear, down: nn.Linear) -> None:
        super().__init__()
        self.norm, self.gate, self.up, self.down = norm, gate, up, down

    def forward(self, x: Tensor) -> Tensor:
        tokens = self.norm(_tokens(x))
        return x + _maps(self.down(functional.silu(self.gate(tokens)) * self.up(tokens)), x.shape[-1])


def fixed_frequencies(key_heads: int, key_width: int, theta: float) -> Tensor:
    """Return the fixed rotary scheme, in which the first half of the pairs turn with y, the rest with x."""
    quarter = key_width // 4
    frequencies = torch.zeros(key_heads, 2 * quarter, 2)
    frequencies[:, :quarter, 1] = frequencies[:, quarter:, 0] = theta ** (-torch.arange(quarter) / quarter)
    return frequencies


def rotary_angles(frequencies: Tensor, size: int) -> Tensor:
    """Return the angle by which queries and keys are turned, as [point, key head, pair of channels]."""
    points = torch.arange(size * size)[:, None, None]
    return points % size * frequencies[..., 0] + points // size * frequencies[..., 1]


class Attention(nn.Module):
    """Self-attention over the whole board with its skip connection. Neighbouring query heads may share keys.

    `frequencies` is [key head, pair of channels, (x, y)] in radians a point, or None for no rotary embedding.
    It is not a buffer, so that it stays in float32 when the weights are converted to half precision.
    """

    def __init__(
        self,
        norm: RmsNorm,
        query: nn.Linear,
        key: nn.Linear,
        value: nn.Linear,
        output: nn.Linear,
        heads: int,
        key_heads: int,
        frequencies: Tensor | None,
    ) -> None:
        super().__init__()
        self.norm, self.query, self.key, self.value, self.output = norm, query, key, value, output
        self.heads, self.key_heads, self.frequencies = heads, key_heads, frequencies
        self.key_width, self.value_width = key.out_features // key_heads, value.out_features // key_heads
        self._rotations: dict[tuple[int, torch.device], Tensor] = {}

    def _rotate(self, x: Tensor, size: int) -> Tensor:
        """Turn channels 2p and 2p + 1 of each head of [batch, point, channel] by that pair's angle."""
        if self.frequencies is None:
            return x
        if (size, x.device) not in self._rotations:
            angles = rotary_angles(self.frequencies, size)[:, :, None]
            self._rotations[size, x.device] = torch.polar(torch.ones_like(angles), angles).to(x.device)
        pairs = torch.view_as_complex(
            x.float().view(*x.shape[:2], self.key_heads, -1, self.key_width // 2, 2)
        )
        return torch.view_as_real(pairs * self._rotations[size, x.device]).flatten(2).to(x.dtype)

    def _by_head(self, x: Tensor, width: int) -> Tensor:
        """Return [batch, point, channel] as [batch, query head, point, channel]."""
        x = torch.unflatten(x, 2, (-1, width)).transpose(1, 2)
        # With `enable_gqa` instead, CUDA's only fused kernel for float32 or unequal widths could not be used.
        return x if x.shape[1] == self.heads else x.repeat_interleave(self.heads // self.key_heads, 1)

    def forward(self, x: Tensor) -> Tensor:
        size, tokens = x.shape[-1], self.norm(_tokens(x))
        mixed = functional.scaled_dot_product_attention(
            self._by_head(self._rotate(self.query(tokens), size), self.key_width),
            self._by_head(self._rotate(self.key(tokens), size), self.key_width),
            self._by_head(self.value(tokens), self.value_width),
        )
        return x + _maps(self.output(mixed.transpose(1, 2).flatten(2)), size)
