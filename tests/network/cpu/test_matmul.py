import numpy as np
import pytest

from gobot.network.cpu.matmul import BLOCK, multiply, pack_matrices, pack_rows, packed_words, panel_words
from gobot.network.cpu.vectors import LANES, aligned, zeros


def product(rows, weights, integers=True):
    count, (inputs, outputs) = len(rows), weights.shape
    packed, result = zeros(packed_words(count, inputs, integers)), zeros(count * outputs)
    panels = zeros(outputs // LANES * panel_words(inputs, integers))
    pack_rows(aligned(rows).ravel(), 0, inputs, count, inputs, packed, integers)
    pack_matrices(aligned(weights[None]), panels, integers)
    multiply(packed, 0, count, inputs, panels, 0, outputs, result, 0, outputs, False, integers)
    return result.reshape(count, outputs)


@pytest.mark.parametrize("integers", [False, True])
def test_every_number_of_panels_gives_the_product(integers):
    rng = np.random.default_rng(0)
    for panels in range(1, 10):
        rows, weights = rng.normal(size=(3 + panels, 3 * LANES)), rng.normal(size=(3 * LANES, panels * LANES))
        assert product(rows, weights, integers) == pytest.approx(rows @ weights, abs=0.01)


@pytest.mark.parametrize("seed", range(20))
def test_a_products_error_is_small_beside_its_factors_lengths_at_any_scale(seed):
    rng = np.random.default_rng(seed)
    count, inputs = rng.integers(1, BLOCK + 1), LANES * rng.integers(1, 65)
    rows = rng.standard_cauchy((count, inputs)) * 10.0 ** rng.uniform(-6, 6, (count, 1))
    weights = rng.standard_cauchy((inputs, LANES)) * 10.0 ** rng.uniform(-6, 6, LANES)
    lengths = np.outer(np.linalg.norm(rows, axis=1), np.linalg.norm(weights, axis=0))
    assert np.abs((product(rows, weights) - rows @ weights) / lengths).max() < 1e-4


def test_the_largest_numbers_and_sums_do_not_overflow_and_zeros_stay_zeros():
    inputs = 4096
    rows = np.stack(
        [np.ones(inputs), -np.ones(inputs), np.eye(inputs)[7], -np.eye(inputs)[8], np.zeros(inputs)]
    )
    weights = np.tile(rows, (4, 1))[:LANES].T
    assert product(rows, weights) == pytest.approx(rows @ weights, rel=2e-3)
