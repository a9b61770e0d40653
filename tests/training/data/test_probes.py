import numpy as np
import pytest
import torch

from gobot.features.samples import sample_inputs
from gobot.features.symmetry import SYMMETRIES, apply_symmetry
from gobot.network.backend import cpu_backend, gpu_backend, plain_backend
from gobot.network.cuda.runner import Gpu
from gobot.network.formats.files import load_network, save_network
from gobot.network.modules import build_network
from gobot.paths import BUNDLED_NETWORK
from gobot.training.data.probes import FEATURES, student_probe, teacher_probe
from tests.network.test_gpu import LazyQueue


@pytest.fixture(scope="module")
def teacher():
    network = load_network(BUNDLED_NETWORK)
    network.probe = teacher_probe(network)
    return network


def answers(backend, size, count, symmetries):
    return backend.start(size, *sample_inputs(size, count), np.resize(symmetries, count))()


def test_the_features_are_standardised_and_explain_the_teachers_ownership(teacher):
    found = answers(plain_backend(teacher), 19, 24, 0)
    features, ownership = found.features.reshape(-1, FEATURES), found.ownership.ravel()
    assert features.var(0).mean() == pytest.approx(1, abs=0.01) and abs(features.mean(0)).max() < 0.01
    weights = np.linalg.lstsq(features, ownership)[0]
    assert np.corrcoef(features @ weights, ownership)[0, 1] > 0.9


def test_every_back_end_gives_the_features_at_the_boards_own_points(teacher):
    symmetries, (planes, numbers) = np.arange(SYMMETRIES), sample_inputs(9, SYMMETRIES)
    turned = torch.from_numpy(apply_symmetry(planes[:, :81], 9, symmetries)).view(-1, 9, 9)
    expected = teacher(turned, torch.from_numpy(numbers)).features.detach().view(-1, 81, FEATURES)
    for backend in (
        cpu_backend(teacher, integers=True),
        gpu_backend(teacher, Gpu([LazyQueue()]), torch.float32),
    ):
        found = answers(backend, 9, SYMMETRIES, symmetries).features
        np.testing.assert_allclose(apply_symmetry(found, 9, symmetries), expected, atol=0.05)


def test_a_teacher_with_few_channels_gives_as_many_features():
    network = build_network(1, 8).eval()
    network.probe = teacher_probe(network)
    features = answers(plain_backend(network), 5, 2, 0).features
    assert features.shape == (2, 25, FEATURES) and np.isfinite(features).all() and features.any()


def test_a_probe_is_not_saved(tmp_path):
    network = build_network(1, 8)
    network.probe = student_probe(8)
    save_network(network, tmp_path / "net")
    assert load_network(tmp_path / "net").probe is None
