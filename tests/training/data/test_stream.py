import itertools
from multiprocessing.connection import Client

import numpy as np
import pytest
import torch

from gobot.errors import InputError
from gobot.features.samples import sample_inputs
from gobot.features.symmetry import SYMMETRIES, apply_symmetry
from gobot.matches.pool import JobPool
from gobot.paths import BUNDLED_NETWORK
from gobot.training.data.examples import Examples
from gobot.training.data.labelling import Labelling, label
from gobot.training.data.replay import ReplayBuffer
from gobot.training.data.serving import InferenceRequest, Jobs, ProbedNetwork, backend_for, serve_networks
from gobot.training.data.stream import LabelStream, shares_of_kinds

CPU = torch.device("cpu")
TEACHER = JobPool().send(BUNDLED_NETWORK)


def numbered(first, count):
    """Return 5x5 examples whose lead is their number, and whose points each hold their index."""
    points, lead = np.tile(np.arange(26), (count, 1)), np.arange(first, first + count, dtype=np.float32)
    board, features = points[:, :25], np.stack([points[:, :25], -points[:, :25]], 2)
    return Examples(board, np.zeros((count, 19)), points, np.zeros((count, 3)), lead, board, features)


def test_a_buffer_keeps_the_latest_examples_and_turns_inputs_and_targets_alike():
    buffer, generator = ReplayBuffer(5, 8, CPU), torch.Generator().manual_seed(0)
    for first in (0, 6):
        buffer.add(numbered(first, 6))
    assert buffer.sample(0, len(buffer)).lead.tolist() == list(range(11, 3, -1))
    assert set(buffer.draw(200, 1.0, generator).lead.tolist()) == set(range(4, 12))
    drawn = buffer.draw(200, 0.25, generator)
    assert set(drawn.lead.tolist()) == {9, 10, 11}
    assert (drawn.planes == drawn.ownership).all() and (drawn.planes == drawn.policy[:, :25]).all()
    assert (drawn.planes == -drawn.features[:, :, 1]).all()
    images = apply_symmetry(numbered(0, SYMMETRIES).policy, 5, np.arange(SYMMETRIES))
    assert np.array_equal(np.unique(drawn.policy.numpy(), axis=0), np.unique(images, axis=0))


def test_the_stream_labels_each_board_size_in_proportion_and_never_repeats_a_job(corpus):
    limits = {"job_positions": 2, "capacity": 1000, "device": CPU, "seed": 0, "numbers": itertools.count()}
    stream = LabelStream(corpus, TEACHER, Jobs(JobPool(), "cpu"), shares_of_kinds(corpus, 0.5), **limits)
    stream.fill(80, has_time=lambda: False)
    assert stream.labelled == 10
    stream.fill(80, has_time=lambda: True)
    counts = {size: len(buffer) for size, buffer in stream.buffers.items()}
    assert counts == pytest.approx({7: 36, 5: 4, 19: 20, 13: 8, 9: 12}, abs=2)
    assert len(stream.buffers[7].sample(0, 30).ownership.unique(dim=0)) == 30
    assert [len(part.planes) for part in stream.draw(20, torch.Generator())] == [9, 1, 5, 2, 3]


def request(size, count):
    planes, numbers = sample_inputs(size, count)
    return InferenceRequest(TEACHER, planes[:, : size * size].reshape(-1, size, size), numbers)


def test_a_server_gives_each_worker_its_own_answers_and_errors(tmp_path):
    (tmp_path / "bad").write_text("no network")
    with serve_networks(["cpu"]) as addresses:
        for teacher, probed in ((TEACHER, False), (ProbedNetwork(**vars(TEACHER)), True)):
            served, local = (label(Labelling(teacher, x, 5, 20, [], True, [0])) for x in (addresses, "cpu"))
            assert all(map(np.allclose, served, local)) and served.features.any() == probed
        with pytest.raises(InputError, match=r"cannot load the network .*bad"):
            label(Labelling(JobPool().send(tmp_path / "bad"), addresses, 5, 20, [], True, [0]))

        # While the first batch runs the others wait, and those of one size are joined.
        requests = [*itertools.starmap(request, [(19, 32), (5, 1), (7, 2), (5, 3), (5, 2)])]
        connections = [Client(str(addresses[0])) for _ in requests]
        for connection, each in zip(connections, requests, strict=True):
            connection.send(each)
            connection.recv()  # The server has now accepted the connection.
        for connection, each in zip(connections, requests, strict=True):
            connection.send(each)
        for connection, each in zip(connections, requests, strict=True):
            with connection:
                assert np.allclose(
                    connection.recv(), backend_for(TEACHER, "cpu").runner.start(*each[1:])(), atol=0.02
                )
    with pytest.raises(InputError, match="the process that runs the networks died"):
        label(Labelling(TEACHER, addresses, 5, 20, [], True, [0]))
