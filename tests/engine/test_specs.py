import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from gobot.engine.specs import CALIBRATED, move_spec
from gobot.errors import InputError
from gobot.network.formats.files import save_network
from gobot.network.formats.traits import SMALL_NETWORK, Traits, read_traits
from gobot.network.modules import build_network
from gobot.paths import RANKS_NETWORK
from gobot.settings.model import EngineSettings
from tests.network.katago_files import random_network


def params(size=9, traits=SMALL_NETWORK, **given):
    settings = EngineSettings(**given)
    return move_spec(settings, settings.network_file, traits, size).params


def test_the_automatic_rollout_weight_follows_the_board_and_the_traits_and_a_set_one_does_not():
    sizes = (5, 9, 13, 14, 19)
    assert [params(size).rollout_weight for size in sizes] == [0.5, 0.5, 0.5, 0, 0]
    assert {params(size, Traits()).rollout_weight for size in sizes} == {0}
    assert {params(size, rollout_weight=0.3).rollout_weight for size in sizes} == {0.3}
    assert {params(size, network="none").rollout_weight for size in sizes} == {1}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, (1.5, 0, 0.45, 1.2)),
        ({"rollout_weight": 0}, (1, 0, 0.45, 1.2)),
        ({"exploration": 3, "value_bias": 0, "caution": 2}, (3, 0, 0, 2)),
        ({"network": "none", "exploration": 1}, (1, 1000, 0, 0)),
        ({"network": "none"}, (1.5, 1000, 0, 0)),
        ({"network": "none", "rave": False}, (2, 0, 0, 0)),
    ],
)
def test_rave_is_for_searches_without_a_network_and_bias_and_caution_for_those_with(given, expected):
    found = params(**given)
    assert (found.exploration, found.rave, found.value_bias, found.caution) == expected


def test_the_ranks_search_is_the_one_that_they_were_calibrated_on():
    fields = {name: getattr(CALIBRATED.params, name) for name in CALIBRATED.params.dtype.names}
    assert {name: value for name, value in fields.items() if value} == {
        "uses_network": True,
        "uses_network_value": True,
        "exploration": 1.0,
        "sequential": True,
    }


def test_traits_come_from_the_metadata_and_a_released_file_is_a_small_networks(tmp_path: Path):
    path = tmp_path / "net"
    assert read_traits(RANKS_NETWORK) == SMALL_NETWORK
    path.write_bytes(random_network(15))
    assert read_traits(path) == Traits()
    for shape, expected in {(6, 64): SMALL_NETWORK, (8, 64): Traits(), (6, 96): Traits()}.items():
        save_network(build_network(*shape), path)
        assert read_traits(path) == expected
    save_file({"w": np.zeros(1)}, path, {"traits": json.dumps({"rollouts_up_to": 9})})
    assert read_traits(path) == Traits(rollouts_up_to=9)
    save_file({"w": np.zeros(1)}, path, {"traits": json.dumps({"rollouts_up_to": "often"})})
    with pytest.raises(InputError, match="traits in its metadata"):
        read_traits(path)
