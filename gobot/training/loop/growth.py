"""Enlarging a trained network without changing its answers, so that a larger one need not start afresh."""

import torch
from torch import Tensor

from gobot.errors import InputError
from gobot.network.modules import Network, build_network, shape_of

_POOLED_INPUT_WEIGHTS = (".bias.weight", ".passing.weight", ".hidden.0.weight")  # three inputs a channel


def _widened(old: Tensor, shape: torch.Size, groups: int) -> Tensor:
    """Return a weight tensor enlarged to `shape`, which gives the same old outputs.

    New output channels copy old ones, whose scale is known. The weights that read them start at zero, so the
    copies soon diverge from their originals.
    """
    if old.ndim == 0:
        return old
    rows = old[torch.arange(shape[0]) % len(old)]
    if old.ndim == 1:
        return rows
    new = torch.zeros(shape)
    for part, known in zip(new.chunk(groups, 1), rows.chunk(groups, 1), strict=True):
        part[:, : known.shape[1]] = known
    return new


def grown(network: Network, blocks: int, channels: int) -> Network:
    """Return a larger network with the same outputs. Raise InputError if either dimension would shrink."""
    had_blocks, had_channels = shape_of(network)
    if blocks < had_blocks or channels < had_channels:
        raise InputError(
            f"a network of {had_blocks} blocks of {had_channels} channels "
            f"cannot grow into {blocks} of {channels}"
        )
    wider, larger = build_network(had_blocks, channels), build_network(blocks, channels)
    old = network.state_dict()
    for name, tensor in wider.state_dict().items():
        groups = 3 if name.endswith(_POOLED_INPUT_WEIGHTS) else 1
        tensor.copy_(_widened(old[name], tensor.shape, groups))

    *old_blocks, last_norm = wider.trunk.children()
    new_blocks = list(larger.trunk.children())[had_blocks:-1]
    for block in new_blocks:
        first_norm, *_, last_convolution = block.children()
        first_norm.load_state_dict(last_norm.state_dict())  # Both normalise the same maps.
        torch.nn.init.zeros_(last_convolution.get_parameter("weight"))
    wider.trunk = torch.nn.Sequential(*old_blocks, *new_blocks, last_norm)
    return wider.eval()
