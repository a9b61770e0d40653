"""Running a network on a device: packed inputs in, answers out, as numpy arrays."""

from typing import NamedTuple

import numpy as np
import torch

from gobot.errors import InputError
from gobot.features.planes import HAS_SUPERKO, TERRITORY
from gobot.features.symmetry import SYMMETRIES, turn, turn_back
from gobot.jit import Array
from gobot.network.fusion import fuse
from gobot.network.modules import Network


class Answers(NamedTuple):
    """One row for each position, for the player to move."""

    policy: Array  # logits: each point in reading order, then the pass
    value: Array  # the chance of a win less that of a loss
    lead: Array  # in points
    ownership: Array  # from -1 to 1


def choose_device(wanted: str) -> torch.device:
    """`wanted` is auto, cpu, cuda, or a numbered GPU such as cuda:1."""
    if wanted == "cuda" and not torch.cuda.is_available():
        why = "no GPU is visible" if torch.backends.cuda.is_built() else "this torch was built without CUDA"  # type: ignore[no-untyped-call]
        raise InputError(f"engine.device is cuda, but {why}")
    if wanted == "auto":
        wanted = "cuda" if torch.cuda.is_available() else "cpu"
    return torch.device(wanted)


class Backend:
    def __init__(self, network: Network, device: torch.device) -> None:
        self.device = device
        self._network = network.eval().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if device.type == "cpu":
            self._network = fuse(self._network)

    @torch.inference_mode()
    def evaluate(self, size: int, planes: Array, numbers: Array, symmetries: Array) -> Answers:
        """Show the network each position under its symmetry, and turn the answers back."""
        packed = turn(planes[:, : size * size], size, symmetries).reshape(-1, size, size)
        heads = self._network(
            torch.from_numpy(packed).to(self.device), torch.from_numpy(numbers).to(self.device)
        )
        policy, outcome, scores, ownership = (head.cpu().numpy() for head in heads)
        # Area counting with a superko rule always gives a result.
        outcome[(numbers[:, HAS_SUPERKO] == 1) & (numbers[:, TERRITORY] == 0), 2] = -np.inf
        odds = np.exp(outcome - outcome.max(axis=1, keepdims=True))
        win, loss, _ = (odds / odds.sum(axis=1, keepdims=True)).T
        return Answers(
            turn_back(policy, size, symmetries),
            win - loss,
            scores[:, 1] * (win + loss),
            turn_back(np.tanh(ownership), size, symmetries),
        )

    def average(self, size: int, planes: Array, numbers: Array) -> Answers:
        """One position's answers over all eight symmetries, as a single row."""
        planes, numbers = (np.tile(row, (SYMMETRIES, 1)) for row in (planes, numbers))
        logits, *others = self.evaluate(size, planes, numbers, np.arange(SYMMETRIES))
        logits -= np.logaddexp.reduce(logits, axis=1, keepdims=True)  # so that probabilities are averaged
        policy = np.logaddexp.reduce(logits, keepdims=True)
        return Answers(policy, *(column.mean(axis=0, keepdims=True) for column in others))
