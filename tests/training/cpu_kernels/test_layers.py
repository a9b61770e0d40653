import copy

import pytest
import torch
from torch import nn

from gobot.features.planes import GLOBALS, PLANES
from gobot.network.decoding import row_length
from gobot.network.modules import Stem, build_network
from gobot.training.cpu_kernels.batch_norm import RectifiedNorm
from gobot.training.cpu_kernels.convolution import convolved
from gobot.training.cpu_kernels.layers import FusedResidual, use_kernels
from gobot.training.cpu_kernels.stem import SparseStem


def largest_relative_error(ours, theirs):
    return max(float((x - y).norm() / y.norm()) for x, y in zip(ours, theirs, strict=True))


def with_gradients(output, errors, *inputs):
    return output.detach(), *torch.autograd.grad(output, inputs, errors)


@pytest.mark.parametrize(
    ("size", "inputs", "outputs", "count"), [(19, 32, 16, 3), (13, 16, 16, 4), (9, 16, 48, 7), (5, 16, 16, 1)]
)
@pytest.mark.parametrize("scale", [1e-7, 1e3])
def test_the_convolution_has_torchs_gradients_whatever_their_scale(size, inputs, outputs, count, scale):
    torch.manual_seed(size)
    shapes = (count, inputs, size, size), (2, inputs), (outputs, inputs, 3, 3)
    x, norm, filters = leaves = [torch.randn(shape, requires_grad=True) for shape in shapes]
    errors = scale * torch.randn(count, outputs, size, size) ** 5
    plain = nn.functional.conv2d(
        (x * norm[0, :, None, None] + norm[1, :, None, None]).relu(), filters, padding=1
    )
    ours, theirs = (with_gradients(y, errors, *leaves) for y in (convolved(*leaves), plain))
    assert largest_relative_error(ours, theirs) < 0.005


def test_gradients_of_zero_stay_zero():
    leaves = [torch.randn(shape, requires_grad=True) for shape in ((3, 16, 9, 9), (2, 16), (16, 16, 3, 3))]
    _, *gradients = with_gradients(convolved(*leaves), torch.zeros(3, 16, 9, 9), *leaves)
    assert not any(gradient.any() for gradient in gradients)


@pytest.mark.parametrize("learning_statistics", [True, False])
@pytest.mark.parametrize(("size", "channels", "count"), [(19, 48, 3), (5, 16, 1)])
def test_the_normalisation_has_torchs_gradients_and_statistics(size, channels, count, learning_statistics):
    torch.manual_seed(size)
    plain = nn.Sequential(nn.BatchNorm2d(channels), nn.ReLU()).train(learning_statistics)
    for tensor in (*plain.parameters(), plain[0].running_mean):
        nn.init.normal_(tensor)
    fast = RectifiedNorm(*copy.deepcopy(plain)).train(learning_statistics)
    errors = torch.randn(count, channels, size, size)
    x = (3 * torch.randn_like(errors) + 2).requires_grad_()
    ours, theirs = (
        (with_gradients(layer(x), errors, x, *layer.parameters()), layer.state_dict())
        for layer in (fast, plain)
    )
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-4)


def test_the_stem_has_torchs_gradients_and_ignores_the_bits_that_are_no_planes():
    torch.manual_seed(0)
    plain, bias = Stem(32, 3), torch.randn(3, 32, requires_grad=True)
    packed, errors = (
        torch.randint(-(1 << 31), 1 << 31, (3, 7, 7), dtype=torch.int32) | 1,
        torch.randn(3, 32, 7, 7),
    )
    ours, theirs = (
        with_gradients(stem(packed, bias), errors, plain.weight, bias)
        for stem in (SparseStem(plain.weight), plain)
    )
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("learning_statistics", [True, False])
def test_a_network_keeps_its_weights_names_and_its_gradients(learning_statistics):
    torch.manual_seed(0)
    plain = build_network(3, 32).train(learning_statistics)
    use_kernels(fast := copy.deepcopy(plain))
    assert all(isinstance(block, FusedResidual) for block in fast.trunk[:-1])
    assert list(fast.state_dict()) == list(plain.state_dict())
    inputs = torch.randint(1 << PLANES, (4, 9, 9), dtype=torch.int32) | 1, torch.randn(4, GLOBALS)
    errors = torch.randn(4, row_length(9, plain.features))
    ours, theirs = (with_gradients(torch.cat(x(*inputs), 1), errors, *x.parameters()) for x in (fast, plain))
    # Rounding puts a few values on the other side of a ReLU, and their gradients are then quite different.
    assert largest_relative_error(ours[:1], theirs[:1]) < 0.002 and largest_relative_error(ours, theirs) < 0.1
