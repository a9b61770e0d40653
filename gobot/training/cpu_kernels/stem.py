"""The first convolution with its gradient. Its inputs are a few ones among many zeros."""

from typing import Any

import torch
from torch import Tensor, nn

from gobot.features.planes import PLANE_BITS
from gobot.jit import Array, kernel
from gobot.network.cpu.stem import stem
from gobot.network.cpu.vectors import LANES, load, store
from gobot.training.cpu_kernels.batch_norm import maps_of


@kernel
def _add_errors(packed: Array, errors: Array, gradient: Array) -> None:
    """Add the errors round each one to its plane's gradient, of [plane, y, x, channel] turned round."""
    count, size, _ = packed.shape
    channels = errors.shape[2]
    for position in range(count):
        for y in range(size):
            for x in range(size):
                left, right = max(x - 1, 0), min(x + 2, size)
                bits, plane = packed[position, y, x] & PLANE_BITS, 0
                while bits:
                    for row in range(max(y - 1, 0), min(y + 2, size) if bits & 1 else 0):
                        at = ((position * size + row) * size + left) * channels
                        to = ((plane * 3 + row - y + 1) * 3 + left - x + 1) * channels
                        for lane in range(0, (right - left) * channels, LANES):
                            store(gradient, to + lane, load(gradient, to + lane) + load(errors, at + lane))
                    bits, plane = bits >> 1, plane + 1


class _SparseConvolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, packed: Tensor, filters: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(packed, filters)
        count, size, _ = packed.shape
        result = torch.empty(count, len(filters), size, size, memory_format=torch.channels_last)
        empty_board = nn.functional.conv2d(torch.ones(1, 1, size, size), filters[:, :1], padding=1)
        turned = filters.flip(2, 3).permute(1, 2, 3, 0).contiguous()
        stem(packed.numpy(), turned.numpy(), maps_of(empty_board)[0], bias.detach().numpy(), maps_of(result))
        return result

    @staticmethod
    def backward(context: Any, errors: Tensor) -> tuple[None, Tensor, Tensor]:
        packed, filters = context.saved_tensors
        turned = torch.zeros(*filters.shape[1:], len(filters))
        _add_errors(packed.numpy(), maps_of(errors), turned.numpy())
        return None, turned.permute(3, 0, 1, 2).flip(2, 3), errors.sum((2, 3))


class SparseStem(nn.Module):
    """A replacement for a stem of 3x3 filters, which shares its weights."""

    def __init__(self, weight: nn.Parameter) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, packed: Tensor, bias: Tensor) -> Tensor:
        return _SparseConvolution.apply(packed.contiguous(), self.weight, bias)  # type: ignore[no-untyped-call]
