"""The CPU's kernels against plain torch."""

import functools

import numpy as np
import pytest
from torch import nn

from gobot.features.samples import sample_inputs
from gobot.network.backend import (
    FULL_PRECISION,
    INT16_PRECISION,
    cpu_backend,
    fastest_cpu_backend,
    plain_backend,
)
from gobot.network.cpu.runner import KernelRunner
from gobot.network.cpu.vectors import INTEGERS_ARE_FASTER
from gobot.network.formats.files import load_network
from gobot.network.formats.katago import parse_katago
from gobot.paths import BUNDLED_NETWORK
from tests.network.katago_files import random_network

KINDS = {
    "nested with mish": {"version": 15, "trunk": 32, "inner": 16},
    "odd widths": {"version": 8, "trunk": 21, "inner": 37},
    "transformer": {"version": 17, "transformer": True, "tip": "board", "trunk": 40, "inner": 16},
    "human imitation": {"version": 17, "human": True, "tip": "point"},
}


@functools.cache
def network_of(kind):
    if kind == "bundled":
        return load_network(BUNDLED_NETWORK)
    return parse_katago(random_network(**KINDS[kind])).eval()


@pytest.mark.parametrize("integers", [False, True])
@pytest.mark.parametrize("kind", ["bundled", *KINDS])
def test_the_kernels_give_torchs_answers_as_sizes_and_batches_alternate(kind, integers):
    backend, plain = cpu_backend(network_of(kind), integers=integers), plain_backend(network_of(kind))
    assert isinstance(backend.runner, KernelRunner)
    for size, positions in [(5, 1), (19, 3), (8, 3), (9, 16), (13, 5), (19, 1), (5, 13)]:
        errors = backend.errors_against(plain, size, positions)
        assert errors.within(INT16_PRECISION if integers else FULL_PRECISION), (size, positions)


@pytest.mark.parametrize("kind", ["bundled", "transformer"])
def test_an_answer_in_integers_does_not_depend_on_the_rest_of_its_batch(kind):
    backend, (planes, numbers) = cpu_backend(network_of(kind), integers=True), sample_inputs(9, 7)
    together = backend.start(9, planes, numbers, np.zeros(7, int))()
    for row in range(7):
        alone = backend.start(9, planes[row : row + 1], numbers[row : row + 1], np.zeros(1, int))()
        assert all(np.array_equal(one[0], each[row]) for one, each in zip(alone, together, strict=True))


@pytest.mark.parametrize("integers", [False, True])
@pytest.mark.parametrize("layer", ["3.norm.gain", "0.1.weight"])
def test_a_nan_in_the_trunk_reaches_the_answers(layer, integers):
    network = parse_katago(random_network(**KINDS["transformer"])).eval()
    network.trunk.get_parameter(layer).data.view(-1)[0] = np.nan
    answers = cpu_backend(network, integers=integers).start(9, *sample_inputs(9, 2), np.zeros(2, int))()
    assert np.isnan(answers.value).all()


def test_integers_are_used_only_where_they_stay_accurate():
    network = load_network(BUNDLED_NETWORK)
    assert (fastest_cpu_backend(network).tolerance == INT16_PRECISION) == INTEGERS_ARE_FASTER
    (norm, _), convolution, *_ = network.trunk[0]
    norm.weight.data[0] *= 1e5  # The same function, with one channel far larger than the rest.
    norm.bias.data[0] *= 1e5
    convolution.weight.data[:, 0] /= 1e5
    errors = fastest_cpu_backend(network).errors_against(plain_backend(network_of("bundled")), 9, 4)
    assert errors.within(FULL_PRECISION)


def test_a_dilated_convolution_is_left_to_torch():
    network = parse_katago(random_network(15)).eval()
    network.trunk[0][1] = nn.Conv2d(8, 6, 3, padding=2, dilation=2, bias=False)
    assert (
        cpu_backend(network, integers=True)
        .errors_against(plain_backend(network), 9, 2)
        .within(FULL_PRECISION)
    )
