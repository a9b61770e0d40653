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
from gobot.training.data.examples import Examples, Source
from gobot.training.loop.distributed import Team
from gobot.training.loop.growth import grown
from gobot.training.loop.optimiser import Optimiser
from gobot.training.loop.run import OutOfTimeError, Run, is_curve_point

CHECKPOINT_STEPS = 100
CURVE_EXAMPLES, CURVE_BATCH = 512, 64  # from each side of the split, for a point of the curve


class Emphasis(NamedTuple):
    """Each head's weight in the loss."""

    policy: float
    value: float
    score: float
    ownership: float


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int  # over all board sizes and all of the team
    rate: float


@dataclass(frozen=True)
class Student:
    """A new network of some size, or one to go on from, which may first grow to that size."""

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
class Course:
    """What to learn from. The sequences go by board size, the main one first."""

    training: Sequence[Source]
    shares: Sequence[float]  # of each batch, in proportion
    validation: Sequence[Source]
    emphasis: Emphasis
    recipe: Mapping[str, Any]


def forward(network: Network, planes: Array, numbers: Array, team: Team) -> Heads:
    size = round(planes.shape[1] ** 0.5)
    inputs = (torch.from_numpy(array).to(team.device) for array in (planes.reshape(-1, size, size), numbers))
    with team.mixed_precision():
        heads = network(*inputs)
    return Heads(*(head.float() for head in heads))


def _losses(network: Network, examples: Examples, team: Team) -> Tensor:
    """The means of each head's loss, and last the value's squared error."""
    policy, outcome, lead, ownership = (torch.from_numpy(t).to(team.device).float() for t in examples[2:])
    heads = forward(network, examples.planes, examples.globals, team)
    score_errors = (heads.scores - lead[:, None]) / SCORE_UNIT
    surprise = heads.outcome.softmax(1) - outcome
    return torch.stack(
        [
            functional.cross_entropy(heads.policy, policy),
            functional.cross_entropy(heads.outcome, outcome),
            functional.huber_loss(score_errors, torch.zeros_like(score_errors), delta=0.5),
            # tanh(x) = 2 sigmoid(2x) - 1
            functional.binary_cross_entropy_with_logits(2 * heads.ownership, (ownership + 1) / 2),
            (outcome.sum(1) * (surprise[:, 0] - surprise[:, 1]) ** 2).mean().detach(),
        ]
    )


@torch.no_grad()
def examine(network: Network, source: Source, most: int, team: Team) -> dict[str, float]:
    """The mean losses over the first examples of a source."""
    network.eval()
    count, total = min(most, len(source)), torch.zeros(5, device=team.device)
    for place in range(0, count, CURVE_BATCH):
        hand = min(CURVE_BATCH, count - place)
        total += hand / count * _losses(network, source.deal(place, hand), team)
    policy, _, _, ownership, value = total.tolist()
    return {"policy_loss": policy, "value_error": value, "ownership_loss": ownership}


def learn(network: Network, course: Course, schedule: Schedule, run: Run, team: Team) -> None:
    """Train, and write the run's output. After a kill or the time limit, the same call goes on.

    A network that was loaded comes in evaluation mode, and keeps the batch statistics that it has.
    """
    keep_freed_memory()
    is_new = network.training
    optimiser = Optimiser(network, schedule.rate, team)
    first, saved = run.resume({**course.recipe, **asdict(schedule), "processes": team.size})
    optimiser.restore(saved)
    hands = [
        max(1, round(schedule.batch * share / sum(course.shares) / team.size)) for share in course.shares
    ]
    emphasis = torch.tensor([*course.emphasis, 0.0], device=team.device)

    for step in run.track(range(first, schedule.steps), "Training"):
        dice, loss = np.random.default_rng([run.seed, step, team.rank]), torch.zeros((), device=team.device)
        for source, hand in zip(course.training, hands, strict=True):
            # Play uses one set of batch statistics for all sizes, so the others must learn to live with it.
            network.train(is_new and source is course.training[0])
            examples = source.deal((step * team.size + team.rank) * hand, hand).turned(dice)
            part = _losses(network, examples, team) @ emphasis * hand / sum(hands)
            torch.autograd.backward(part)
            loss += part.detach()
        optimiser.step((step + 0.5) / schedule.steps)

        done = step + 1
        if team.leads and is_curve_point(done, schedule.steps):
            sides = {"training": course.training[0], "validation": course.validation[0]}
            figures = {side: examine(network, source, CURVE_EXAMPLES, team) for side, source in sides.items()}
            run.plot(done, **{f"{side}_{name}": x for side in sides for name, x in figures[side].items()})
        if done % CHECKPOINT_STEPS == 0 or done == schedule.steps:
            if team.anyone(not loss.isfinite()):
                raise InputError(f"the loss is not a number by step {done}; start again with a lower --rate")
            if team.leads:
                run.save(done, optimiser.state())
            if team.anyone(run.overdue) and done < schedule.steps:
                raise OutOfTimeError
    if team.leads:
        save_network(network, run.output)
