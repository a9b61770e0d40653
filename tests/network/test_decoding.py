import numpy as np
import pytest
import torch

from gobot.features.planes import GLOBALS, HAS_SUPERKO
from gobot.network.backend import Backend


class Echo:
    """A runner whose policy logits and raw ownership are its inputs, so that any orientation shows."""

    batch, lanes = 8, 1

    def start(self, packed, numbers):
        points = packed.reshape(len(packed), -1) / 4 - 3
        others = np.tile([0.5, 1.0, -1.0, 0.3, 9.0, 7.0], (len(packed), 1))
        return lambda: np.hstack([points, others, 40 * points]).astype(np.float32)


@pytest.mark.parametrize("superko", [0, 1])
def test_answers_come_back_in_the_boards_orientation_under_every_symmetry(superko):
    planes, numbers = np.tile(np.arange(25, dtype=np.int32), (8, 1)), np.zeros((8, GLOBALS), np.float32)
    numbers[:, HAS_SUPERKO] = superko
    answers = Backend(Echo()).start(5, planes, numbers, np.arange(8))()
    points = np.arange(25) / 4 - 3
    win, loss, *_ = torch.tensor([1.0, -1.0, 0.3][: 3 - superko]).softmax(0).tolist()
    for policy, value, lead, ownership in zip(*answers[:4], strict=True):
        assert policy == pytest.approx(torch.tensor([*points, 0.5]).log_softmax(0).numpy(), abs=1e-5)
        assert (value, lead) == pytest.approx((win - loss, 7 * (win + loss)))
        assert ownership == pytest.approx(np.tanh(40 * points), abs=1e-6)
