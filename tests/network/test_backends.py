"""The CPU's fast path against plain torch."""

import pytest
import torch

from gobot.network.backend import FULL_PRECISION, Backend, open_backend
from gobot.network.cpu.fusion import FusedResidual, SparseStem, fuse
from gobot.network.formats.files import load_network
from gobot.network.formats.katago import parse_katago
from gobot.network.runners import CpuRunner
from gobot.paths import BUNDLED_NETWORK
from tests.network.katago_files import random_network

CPU = torch.device("cpu")


@pytest.mark.parametrize(("size", "positions"), [(5, 1), (8, 3), (9, 16), (13, 5), (19, 3)])
@pytest.mark.parametrize("kind", ["bundled", "nested with mish"])
def test_the_cpus_fast_path_changes_no_answer(kind, size, positions):
    network = (
        load_network(BUNDLED_NETWORK)
        if kind == "bundled"
        else parse_katago(random_network(15, trunk=32, inner=16)).eval()
    )
    parts = [type(module) for module in fuse(network).modules()]
    assert parts.count(FusedResidual) >= 4 and SparseStem in parts
    errors = open_backend(network, CPU).errors_against(Backend(CpuRunner(network)), size, positions)
    assert errors.within(FULL_PRECISION)
