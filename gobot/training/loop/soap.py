"""SOAP (Vyas and others, 2024), which is Adam in the eigenbases of a gradient's two covariances."""

import torch
from torch import Tensor

MOMENTUM, MEMORY = 0.9, 0.98  # the decays of the first moment, and of all the second ones
# The bases are found at each of the first steps, and then improved once in so many.
FIRST_STEPS, REFRESH_STEPS = 5, 20
_DAMPING = 1e-6  # of a covariance's trace
_LEAST_DEVIATION = 1e-9
# Adam's ratio stays below this by itself. A new basis can put a large mean beside small squares.
_LARGEST_RATIO = 2.0


def _conditioned(covariance: Tensor) -> Tensor:
    identity = torch.eye(len(covariance), device=covariance.device)
    return covariance / (covariance.trace() + 1e-30) + _DAMPING * identity


def _refresh(state: dict[str, Tensor], exactly: bool) -> None:
    """Turn each basis towards its covariance's eigenvectors, and keep the moments in step with it."""
    mean = state["basis 0"] @ state["mean"] @ state["basis 1"].T
    for side in (0, 1):
        covariance, basis = _conditioned(state[f"covariance {side}"]), state[f"basis {side}"]
        if exactly:
            state[f"basis {side}"] = torch.linalg.eigh(covariance).eigenvectors.flip(1)
        else:  # This is one step of power iteration, with the largest eigenvalue first.
            turned = covariance @ basis
            order = (turned * basis).sum(0).argsort(descending=True)
            state[f"basis {side}"] = torch.linalg.qr(turned[:, order]).Q
            state["squares"] = state["squares"].index_select(side, order)
    state["mean"] = state["basis 0"].T @ mean @ state["basis 1"]


def _update(state: dict[str, Tensor], gradient: Tensor) -> Tensor:
    """Take in a gradient of [output, input], and return the direction in which to descend."""
    if not state:
        state |= {"step": torch.zeros(()), "mean": gradient * 0, "squares": gradient * 0}
        for side, length in enumerate(gradient.shape):
            state[f"covariance {side}"] = gradient.new_zeros(length, length)
            state[f"basis {side}"] = torch.eye(length, device=gradient.device)
    step = int(state["step"].add_(1))
    for side, rows in enumerate((gradient, gradient.T)):
        state[f"covariance {side}"].addmm_(rows, rows.T, beta=MEMORY, alpha=1 - MEMORY)
    if step <= FIRST_STEPS or step % REFRESH_STEPS == 0:
        _refresh(state, exactly=step <= FIRST_STEPS)
    left, right = state["basis 0"], state["basis 1"]
    rotated = left.T @ gradient @ right
    mean = state["mean"].lerp_(rotated, 1 - MOMENTUM) / (1 - MOMENTUM**step)
    squares = state["squares"].lerp_(rotated * rotated, 1 - MEMORY) / (1 - MEMORY**step)
    ratio = mean / (squares.sqrt() + _LEAST_DEVIATION)
    direction: Tensor = left @ ratio.clamp(-_LARGEST_RATIO, _LARGEST_RATIO) @ right.T
    return direction


class Soap(torch.optim.Optimizer):
    """An optimiser for matrices and filters. Each group has its own `lr` and `weight_decay`."""

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                direction = _update(self.state[weight], weight.grad.flatten(1)).reshape(weight.shape)
                weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(direction, alpha=group["lr"])
