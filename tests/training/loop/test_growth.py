import pytest
import torch

from gobot.errors import InputError
from gobot.features.planes import GLOBALS, PLANES
from gobot.network.formats.files import load_network, save_network
from gobot.network.modules import build_network, shape_of
from gobot.training.data.corpus import load_corpus
from gobot.training.loop.distributed import Distributed
from gobot.training.loop.growth import grown
from gobot.training.loop.learning import Schedule, Student
from gobot.training.loop.run import Run
from gobot.training.stages.policy import train_policy


def used_network(blocks, channels):
    """Return a network with no two channels alike, even in their normalisation."""
    torch.manual_seed(blocks)
    network = build_network(blocks, channels).eval()
    for tensor in network.state_dict().values():
        if tensor.ndim == 1:
            tensor += torch.rand_like(tensor) / 2
    return network


@pytest.mark.parametrize(
    ("before", "after"), [((3, 16), (3, 16)), ((3, 16), (3, 40)), ((1, 8), (4, 8)), ((4, 24), (6, 34))]
)
def test_a_grown_network_gives_the_same_answers(tmp_path, before, after):
    small = used_network(*before)
    save_network(grown(small, *after), tmp_path / "large")
    large = load_network(tmp_path / "large")
    inputs = torch.randint(1 << PLANES, (3, 7, 7), dtype=torch.int32), torch.randn(3, GLOBALS)
    assert shape_of(large) == after
    torch.testing.assert_close(large(*inputs), small(*inputs), atol=1e-4, rtol=1e-4)


def test_new_blocks_and_channels_learn(records, tmp_path):
    save_network(used_network(1, 8), tmp_path / "small")
    student = Student(2, 16, tmp_path / "small", grows=True)
    run = Run(tmp_path / "large")
    train_policy(load_corpus([records]), student, Schedule(6, 8, 5e-3), run, Distributed(torch.device("cpu")))
    weights = load_network(run.output).state_dict()
    assert weights["trunk.1.3.weight"].any() and weights["trunk.0.1.weight"][:, 8:].any()
    assert not torch.equal(weights["trunk.0.1.weight"][:8], weights["trunk.0.1.weight"][8:])


def test_only_a_smaller_network_can_grow():
    with pytest.raises(InputError, match="3 blocks of 16 channels cannot grow into 4 of 8"):
        grown(build_network(3, 16), 4, 8)
    with pytest.raises(InputError, match="--from"):
        Student(2, 16, grows=True)
