"""Swapping the kernels into a network. Its weights and their names stay as they are."""

from typing import Any

from torch import Tensor, nn

from gobot.network.cpu.vectors import LANES
from gobot.network.modules import Network, PooledBias, Residual, pool
from gobot.training.cpu_kernels.batch_norm import RectifiedNorm, rectified
from gobot.training.cpu_kernels.convolution import convolved
from gobot.training.cpu_kernels.stem import SparseStem


class FusedResidual(Residual):
    """A block whose convolutions apply the norms before them."""

    def forward(self, x: Tensor) -> Tensor:
        layers: Any = self
        first_norm, first, second_norm, second = layers
        norm = first_norm.norm_for(x)
        if isinstance(first, PooledBias):
            summary = pool(first.summary(rectified(x, norm)))
            y = convolved(x, norm, first.local.get_parameter("weight")) + first.bias(summary)[..., None, None]
        else:
            y = convolved(x, norm, first.weight)
        return x + convolved(y, second_norm.norm_for(y), second.weight)


def use_kernels(network: Network) -> None:
    """Swap in the fast layers of one of our own networks, where their widths are whole vectors."""
    for name, layer in list(network.named_modules()):
        match list(layer.children()):
            case [nn.BatchNorm2d() as norm, nn.ReLU() as relu] if not norm.num_features % LANES:
                network.set_submodule(name, RectifiedNorm(norm, relu).train(layer.training))
    if not len(filters := network.stem.get_parameter("weight")) % LANES:
        network.stem = SparseStem(filters)
        for name, block in network.trunk.named_children():
            if type(block) is Residual:
                network.trunk.set_submodule(name, FusedResidual(*block))
