"""A residual network with policy, value, score and ownership heads, for any board size.

The modules are assembled from ready-made layers, so our own networks and KataGo's share one forward pass.
A batch holds one board size, so no padding needs masking.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from gobot.features.human import HUMAN_RANK
from gobot.features.planes import GLOBALS, PLANES, PLAYOUT_ADVANTAGE

SCORE_UNIT = 20.0  # points


class Heads(NamedTuple):
    """Raw outputs, for the player to move."""

    policy: Tensor  # logits: each point in reading order, then the pass
    outcome: Tensor  # logits: win, loss, no result
    scores: Tensor  # in points: the final score's mean, and the lead over an even game
    ownership: Tensor  # each point's, before tanh
    features: Tensor  # each point's in turn, of which there are none without a probe


def pool(x: Tensor, *, for_value: bool = False) -> Tensor:
    """Return KataGo's global pooling: three numbers for each channel.

    The second, and for the value head the third, is scaled by the board's size, which tells the network that
    size.
    """
    mean, stretch = x.mean((2, 3)), (x.shape[-1] - 14) / 10
    return torch.cat([mean, mean * stretch, mean * (stretch**2 - 0.1) if for_value else x.amax((2, 3))], 1)


class Stem(nn.Conv2d):
    def __init__(self, channels: int, width: int) -> None:
        super().__init__(PLANES, channels, width, padding=width // 2, bias=False)

    def forward(self, packed: Tensor, bias: Tensor) -> Tensor:  # type: ignore[override]
        """Return the convolution of the planes, plus `bias`.

        `packed` is [batch, size, size], a plane in each bit, which keeps the copy to a GPU small.
        """
        planes = packed[..., None] >> torch.arange(PLANES, dtype=packed.dtype, device=packed.device) & 1
        return super().forward(planes.to(self.weight.dtype).permute(0, 3, 1, 2)) + bias[:, :, None, None]


def ignore_advantage(rules: nn.Module) -> None:
    """Zero the weights of a playout advantage, in a network that has never been trained with one."""
    rules.get_parameter("weight").data[:, PLAYOUT_ADVANTAGE : PLAYOUT_ADVANTAGE + 2] = 0


class GlobalsAndRankBias(nn.Module):
    """A human-imitation network's bias for the stem: that of the globals plus that of the rank."""

    by_rank: Tensor  # [rank, channel]

    def __init__(self, linear: nn.Linear, by_rank: Tensor) -> None:
        super().__init__()
        self.linear = linear
        self.linear.weight.data[:, HUMAN_RANK] = 0  # The network was trained with a 0 in that global.
        ignore_advantage(linear)
        self.register_buffer("by_rank", by_rank)

    def forward(self, numbers: Tensor) -> Tensor:
        return self.linear(numbers) + self.by_rank.index_select(0, numbers[:, HUMAN_RANK].long())


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)  # type: ignore[no-untyped-call]


class PooledBias(nn.Module):
    """A convolution biased by a summary of the whole board, so that a ko or a race is known everywhere."""

    def __init__(self, local: nn.Module, summary: nn.Module, bias: nn.Module) -> None:
        super().__init__()
        self.local, self.summary, self.bias = local, summary, bias

    def with_summary(self, x: Tensor) -> tuple[Tensor, Tensor]:
        summary = pool(self.summary(x))
        return self.local(x) + self.bias(summary)[:, :, None, None], summary

    def forward(self, x: Tensor) -> Tensor:
        return self.with_summary(x)[0]


class PolicyHead(nn.Module):
    def __init__(self, pooled: PooledBias, points: nn.Module, passing: nn.Module) -> None:
        super().__init__()
        self.pooled, self.points, self.passing = pooled, points, passing

    def forward(self, x: Tensor) -> Tensor:
        x, summary = self.pooled.with_summary(x)
        return torch.cat([self.points(x)[:, 0].flatten(1), self.passing(summary)[:, :1]], 1)


class ValueHead(nn.Module):
    def __init__(
        self, local: nn.Module, hidden: nn.Module, outcome: nn.Module, scores: nn.Module, ownership: nn.Module
    ) -> None:
        super().__init__()
        self.local, self.hidden = local, hidden
        self.outcome, self.scores, self.ownership = outcome, scores, ownership

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x = self.local(x)
        hidden = self.hidden(pool(x, for_value=True))
        return self.outcome(hidden), SCORE_UNIT * self.scores(hidden), self.ownership(x).flatten(1)


class Network(nn.Module):
    pass_alive_suicide = False  # whether its area planes must be made as if suicide were legal

    def __init__(
        self, stem: nn.Module, rules: nn.Module, trunk: nn.Module, policy: PolicyHead, value: ValueHead
    ) -> None:
        super().__init__()
        self.stem, self.rules, self.trunk, self.policy, self.value = stem, rules, trunk, policy, value
        self.probe: nn.Conv2d | None = None  # what distillation reads from the trunk; it is never saved

    @property
    def features(self) -> int:
        """Return the number of each point's features."""
        return self.probe.out_channels if self.probe else 0

    def trunk_maps(self, packed: Tensor, numbers: Tensor) -> Tensor:
        return self.trunk(self.stem(packed, self.rules(numbers)))

    def forward(self, packed: Tensor, numbers: Tensor) -> Heads:
        x = self.trunk_maps(packed, numbers)
        features = self.probe(x).permute(0, 2, 3, 1).flatten(1) if self.probe else x.new_empty(len(x), 0)
        outcome, scores, ownership = self.value(x)
        return Heads(self.policy(x), outcome, scores, ownership, features)


def shape_of(network: Network) -> tuple[int, int]:
    """Return the blocks and channels of a network that `build_network` made."""
    return len(list(network.trunk.children())) - 1, len(network.stem.get_parameter("weight"))


def build_network(blocks: int, channels: int) -> Network:
    """Return an untrained network of our own architecture. Every third block has global pooling."""

    def conv(inputs: int, outputs: int, width: int) -> nn.Conv2d:
        return nn.Conv2d(inputs, outputs, width, padding=width // 2, bias=False)

    def norm(width: int) -> nn.Sequential:
        return nn.Sequential(nn.BatchNorm2d(width), nn.ReLU(inplace=True))

    def pooled(outputs: int, summarised: int, width: int) -> PooledBias:
        summary = nn.Sequential(conv(channels, summarised, 1), norm(summarised))
        return PooledBias(conv(channels, outputs, width), summary, nn.Linear(3 * summarised, outputs, False))

    def block(number: int) -> Residual:
        first = pooled(channels, head // 2, 3) if number % 3 == 2 else conv(channels, channels, 3)
        return Residual(norm(channels), first, norm(channels), conv(channels, channels, 3))

    head = max(8, channels // 2)
    policy = PolicyHead(
        pooled(head, head // 2, 1), nn.Sequential(norm(head), conv(head, 1, 1)), nn.Linear(3 * (head // 2), 1)
    )
    value = ValueHead(
        nn.Sequential(conv(channels, head, 1), norm(head)),
        nn.Sequential(nn.Linear(3 * head, channels), nn.ReLU()),
        nn.Linear(channels, 3),
        nn.Linear(channels, 2),
        conv(head, 1, 1),
    )
    trunk = nn.Sequential(*map(block, range(blocks)), norm(channels))
    network = Network(Stem(channels, 3), nn.Linear(GLOBALS, channels, False), trunk, policy, value)
    ignore_advantage(network.rules)
    return network
