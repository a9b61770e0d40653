"""Supervised learning on expert games: the move above all, and the result and ownership beside it."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gobot.network.files import save_network
from gobot.network.heap import keep_freed_memory
from gobot.network.modules import SCORE_UNIT, Heads, Network, build_network
from gobot.training.examples import Batch, Examples, Shelf, shelve
from gobot.training.optimiser import Optimiser
from gobot.training.records import Corpus

log = logging.getLogger(__name__)

CHECKPOINT_STEPS = 100
VALUE_WEIGHT, SCORE_WEIGHT, OWNERSHIP_WEIGHT = 0.5, 0.2, 1.5

Track = Callable[[Sequence[int], str], Iterable[int]]


@dataclass(frozen=True)
class Recipe:
    blocks: int
    channels: int
    steps: int
    batch: int
    seed: int
    validation_positions: int


@dataclass(frozen=True)
class Accuracy:
    board_size: int
    positions: int
    moves_predicted: float
    winners_named: float


def _forward(network: Network, batch: Batch, device: torch.device) -> tuple[Heads, list[Tensor]]:
    planes, numbers, *targets = (torch.from_numpy(column).to(device) for column in batch)
    return network(planes, numbers), targets


def _loss(heads: Heads, move: Tensor, outcome: Tensor, lead: Tensor, ownership: Tensor) -> Tensor:
    score_errors = (heads.scores - lead[:, None]) / SCORE_UNIT
    return (
        functional.cross_entropy(heads.policy, move)
        + VALUE_WEIGHT * functional.cross_entropy(heads.outcome, outcome)
        + SCORE_WEIGHT * functional.huber_loss(score_errors, torch.zeros_like(score_errors))
        # tanh(x) = 2 sigmoid(2x) - 1
        + OWNERSHIP_WEIGHT
        * functional.binary_cross_entropy_with_logits(2 * heads.ownership, (ownership + 1) / 2)
    )


@torch.inference_mode()
def _validate(network: Network, shelf: Shelf, recipe: Recipe, device: torch.device, track: Track) -> Accuracy:
    """The network's first choice, under one symmetry and with illegal moves not ruled out."""
    network.eval()
    examples, dice = Examples(), np.random.default_rng(0)
    batches = -(-min(recipe.validation_positions, shelf.moves) // recipe.batch)
    moves = winners = decided = 0.0
    for _ in track(range(batches), f"Validating on {shelf.size}x{shelf.size}"):
        heads, (move, outcome, *_) = _forward(network, examples.batch(shelf, recipe.batch, dice), device)
        moves += (heads.policy.argmax(1) == move).sum().item()
        winners += outcome.gather(1, heads.outcome[:, :2].argmax(1, keepdim=True)).sum().item()
        decided += outcome.sum().item()
    positions = batches * recipe.batch
    return Accuracy(shelf.size, positions, moves / positions, winners / max(decided, 1))


def train_policy(
    corpus: Corpus, recipe: Recipe, output: Path, device: torch.device, track: Track
) -> list[Accuracy]:
    """Train a network and write it to `output`. Run again after a kill, it goes on from its checkpoint."""
    keep_freed_memory()
    torch.manual_seed(recipe.seed)
    network = build_network(recipe.blocks, recipe.channels)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser, examples, shelves = Optimiser(network), Examples(), shelve(corpus.training)
    # Small boards have few games. The cube root lets them be seen without being learned by heart.
    shares = np.cbrt([shelf.moves for shelf in shelves])
    checkpoint = output.with_name(output.name + ".checkpoint")
    terms = asdict(recipe) | {"games": len(corpus.training)}
    losses = []
    for step in track(range(optimiser.restore(checkpoint, terms), recipe.steps), "Training"):
        dice = np.random.default_rng([recipe.seed, step])
        shelf = shelves[dice.choice(len(shelves), p=shares / shares.sum())]
        # Play uses one set of batch statistics for all sizes, so the other sizes must learn to live with it.
        network.train(shelf is shelves[0])
        heads, targets = _forward(network, examples.batch(shelf, recipe.batch, dice), device)
        loss = _loss(heads, *targets)
        optimiser.step(loss, (step + 0.5) / recipe.steps)
        losses.append(loss.item())
        if (step + 1) % CHECKPOINT_STEPS == 0:
            optimiser.save(checkpoint, terms, step + 1)
            log.info("step %d of %d: loss %.3f", step + 1, recipe.steps, np.mean(losses[-CHECKPOINT_STEPS:]))
    save_network(network, output)
    checkpoint.unlink(missing_ok=True)
    return [_validate(network, shelf, recipe, device, track) for shelf in shelve(corpus.validation)]
