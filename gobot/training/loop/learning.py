"""Fitting a network to examples: the loop that the policy, value and distillation stages share."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gobot.errors import InputError
from gobot.jit import Array
from gobot.network.cpu.heap import keep_freed_memory
from gobot.network.formats.files import load_own_network, save_network
from gobot.network.modules import SCORE_UNIT, Heads, Network, build_network
from gobot.paths import digest_of
from gobot.training.data.examples import FEATURE_UNIT, Examples, Source
from gobot.training.loop.distributed import Distributed
from gobot.training.loop.growth import grown
from gobot.training.loop.optimiser import Optimiser
from gobot.training.loop.run import Run, TimeLimitError

CURVE_BATCH = 64


class LossWeights(NamedTuple):
    """Each head's weight in the loss."""

    policy: float
    value: float
    score: float
    ownership: float
    features: float = 0.0

    def as_tensor(self, device: torch.device) -> Tensor:
        """Return a weight for each of `_losses`, the last of which is only reported."""
        return torch.tensor([*self, 0.0], device=device)


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int  # over all board sizes and all ranks
    rate: float


@dataclass(frozen=True)
class Student:
    """The network to train: a new one of some size, or a saved one, which may first grow to that size."""

    blocks: int
    channels: int
    start: Path | None = None
    grows: bool = False

    def __post_init__(self) -> None:
        if self.grows and not self.start:
            raise InputError("--grow needs a network to enlarge: name it with --from")

    def network(self, seed: int) -> Network:
        torch.manual_seed(seed)
        if not self.start:
            return build_network(self.blocks, self.channels)
        network = load_own_network(self.start)
        return grown(network, self.blocks, self.channels) if self.grows else network

    def recipe(self) -> dict[str, Any]:
        shape = {"shape": [self.blocks, self.channels]} if self.grows or not self.start else {}
        return shape | ({"start": digest_of(self.start)} if self.start else {})


@dataclass(frozen=True)
class Dataset:
    """A stage's examples and loss. Each sequence has an entry for each board size, the main one first."""

    training: Sequence[Source]
    shares: Sequence[float]  # of each batch, in proportion
    validation: Sequence[Source]
    loss_weights: LossWeights
    recipe: Mapping[str, Any]


def forward(network: Network, planes: Array, global_features: Array, world: Distributed) -> Heads:
    size = round(planes.shape[1] ** 0.5)
    inputs = (
        torch.as_tensor(array, device=world.device)
        for array in (planes.reshape(-1, size, size), global_features)
    )
    with world.mixed_precision():
        heads = network(*inputs)
    return Heads(*(head.float() for head in heads))


def _losses(network: Network, examples: Examples, world: Distributed) -> Tensor:
    """Return each head's mean loss, followed by the value's mean squared error."""
    policy, outcome, lead, ownership, features = (
        torch.as_tensor(column, device=world.device).float() for column in examples[2:]
    )
    heads = forward(network, examples.planes, examples.globals, world)
    score_errors = (heads.scores - lead[:, None]) / SCORE_UNIT
    outcome_errors = heads.outcome.softmax(1) - outcome
    return torch.stack(
        [
            functional.cross_entropy(heads.policy, policy),
            functional.cross_entropy(heads.outcome, outcome),
            functional.huber_loss(score_errors, torch.zeros_like(score_errors), delta=0.5),
            # tanh(x) = 2 sigmoid(2x) - 1
            functional.binary_cross_entropy_with_logits(2 * heads.ownership, (ownership + 1) / 2),
            functional.mse_loss(heads.features, FEATURE_UNIT * features.flatten(1), reduction="sum")
            / max(features.numel(), 1),
            (outcome.sum(1) * (outcome_errors[:, 0] - outcome_errors[:, 1]) ** 2).mean().detach(),
        ]
    )


@torch.no_grad()
def mean_losses(network: Network, source: Source, most: int, world: Distributed) -> dict[str, float]:
    """Return the mean losses over the first `most` examples of a source."""
    network.eval()
    count, total = min(most, len(source)), torch.zeros(6, device=world.device)
    for offset in range(0, count, CURVE_BATCH):
        batch_size = min(CURVE_BATCH, count - offset)
        total += batch_size / count * _losses(network, source.sample(offset, batch_size), world)
    policy, _, _, ownership, _, value = total.tolist()
    return {"policy_loss": policy, "value_error": value, "ownership_loss": ownership}


def add_gradients(
    network: Network, batches: Sequence[Examples], loss_weights: Tensor, is_new: bool, world: Distributed
) -> Tensor:
    """Add the gradients of a batch, which has a part for each board size, and return its mean loss."""
    loss, total = torch.zeros((), device=world.device), sum(len(examples.planes) for examples in batches)
    for number, examples in enumerate(batches):
        # Play uses one set of batch statistics for all sizes, so only the main size updates them.
        network.train(is_new and number == 0)
        part = _losses(network, examples, world) @ loss_weights * len(examples.planes) / total
        torch.autograd.backward(part)
        loss += part.detach()
    return loss


def add_curve_point(
    network: Network, training: Source, validation: Source, step: int, run: Run, world: Distributed
) -> None:
    figures = {
        f"{side}_{name}": figure
        for side, source in (("training", training), ("validation", validation))
        for name, figure in mean_losses(network, source, run.curve_examples, world).items()
    }
    run.add_curve_point(step, **figures)


def require_finite(loss: Tensor, step: int, world: Distributed) -> None:
    """Raise InputError on all ranks if the loss is not finite on any."""
    if world.any_rank(not loss.isfinite()):
        raise InputError(f"the loss is not a number by step {step}; start again with a lower --rate")


def learn(network: Network, dataset: Dataset, schedule: Schedule, run: Run, world: Distributed) -> None:
    """Train the network, resuming from the run's checkpoint if there is one, and write the run's output.

    A network that was loaded comes in evaluation mode, and keeps the batch statistics that it has. Raise
    TimeLimitError at the deadline, and InputError if the loss is not finite.
    """
    keep_freed_memory()
    is_new = network.training
    optimiser = Optimiser(network, schedule.rate, world)
    first, saved = run.resume({**dataset.recipe, **asdict(schedule), "processes": world.size})
    optimiser.restore(saved)
    batch_sizes = [
        max(1, round(schedule.batch * share / sum(dataset.shares) / world.size)) for share in dataset.shares
    ]
    loss_weights = dataset.loss_weights.as_tensor(world.device)

    for step in run.track(range(first, schedule.steps), "Training"):
        rng = np.random.default_rng([run.seed, step, world.rank])
        batches = [
            source.sample((step * world.size + world.rank) * batch_size, batch_size).augmented(rng)
            for source, batch_size in zip(dataset.training, batch_sizes, strict=True)
        ]
        loss = add_gradients(network, batches, loss_weights, is_new, world)
        optimiser.step((step + 0.5) / schedule.steps)

        done = step + 1
        if world.is_leader and run.is_curve_point(done, schedule.steps):
            add_curve_point(network, dataset.training[0], dataset.validation[0], done, run, world)
        if done % run.checkpoint_steps == 0 or done == schedule.steps:
            require_finite(loss, done, world)
            if world.is_leader:
                run.save(done, optimiser.state())
            if world.any_rank(run.overdue) and done < schedule.steps:
                raise TimeLimitError
    if world.is_leader:
        save_network(network, run.output)
