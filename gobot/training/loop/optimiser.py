"""The optimiser and its schedule."""

from collections.abc import Mapping
from typing import Literal

import torch
from torch import Tensor, nn

from gobot.errors import InputError
from gobot.jit import Array
from gobot.network.modules import Network
from gobot.training.cpu_kernels.layers import use_kernels
from gobot.training.loop.distributed import KERNEL_THREADS, Distributed
from gobot.training.loop.soap import Soap

MOMENTUM, WEIGHT_DECAY, MAX_GRADIENT_NORM = 0.95, 0.05, 2.0
WARM_UP, COOL_DOWN = 0.02, 0.7  # shares of the run

Method = Literal["soap", "muon"]


def rate_factor(progress: float) -> float:
    """Return the share of the peak rate, as `progress` goes from 0 to 1."""
    return min(progress / WARM_UP, 1.0, (1 - progress) / COOL_DOWN)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Return the matrix with every singular value brought near to 1 by Newton-Schulz iteration."""
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        square = x @ x.T
        x = torch.addmm(x, torch.addmm(square, square, square, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class _Muon(torch.optim.Optimizer):
    """Muon in float32. Torch's own uses bfloat16, which takes 40% of a step on a CPU that lacks it."""

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        rate = self.param_groups[0]["lr"]
        for filters in self.param_groups[0]["params"]:
            momentum = self.state[filters].setdefault("momentum", torch.zeros_like(filters))
            momentum.lerp_(filters.grad, 1 - MOMENTUM)
            update = _orthogonalised(filters.grad.lerp(momentum, MOMENTUM).flatten(1))
            # This scales the update to AdamW's length, so that one rate serves both.
            size = 0.2 * max(update.shape) ** 0.5
            filters.mul_(1 - rate * WEIGHT_DECAY).sub_(update.reshape(filters.shape), alpha=rate * size)


class Optimiser:
    """SOAP for all matrices, or Muon for the trunk's filters, and AdamW for the rest.

    Only the trunk's filters decay, and weights that need no gradient are left alone. It moves the network to
    this rank's device.
    """

    def __init__(
        self, network: Network, peak_rate: float, world: Distributed, method: Method = "muon"
    ) -> None:
        network.to(world.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if world.device.type == "cpu" and not world.bfloat16 and torch.get_num_threads() <= KERNEL_THREADS:
            use_kernels(network)
        self._network, self._peak_rate, self._world = network, peak_rate, world
        self._weights = [weight for weight in network.parameters() if weight.requires_grad]
        filters = [
            weight for weight in network.trunk.parameters() if weight.requires_grad and weight.ndim == 4
        ]
        others = [weight for weight in self._weights if all(weight is not f for f in filters)]
        self._parts: list[torch.optim.Optimizer]
        if method == "soap":
            vectors, matrices = ([w for w in others if (w.ndim == 1) == side] for side in (True, False))
            self._parts = [
                torch.optim.AdamW(vectors, betas=(0.9, 0.99), weight_decay=0.0),
                Soap(matrices, {"weight_decay": 0.0}),
                Soap(filters, {"weight_decay": WEIGHT_DECAY}),
            ]
        else:
            self._parts = [torch.optim.AdamW(others, weight_decay=0.0)]
            if filters:
                self._parts.append(_Muon(filters, {"lr": peak_rate}))

    def step(self, progress: float) -> None:
        """Apply the gradients at the schedule's rate for `progress`, from 0 to 1, and clear them."""
        self._world.average([weight.grad for weight in self._weights if weight.grad is not None])
        nn.utils.clip_grad_norm_(self._weights, MAX_GRADIENT_NORM)
        rate = self._peak_rate * rate_factor(progress)
        for part in self._parts:
            part.param_groups[0]["lr"] = rate
            part.step()
        self._network.zero_grad()

    def state(self) -> dict[str, Array]:
        """Return the state of the network and of the optimiser, for a checkpoint."""
        tensors = {f"network/{name}": tensor for name, tensor in self._network.state_dict().items()}
        for number, part in enumerate(self._parts):
            for index, state in part.state_dict()["state"].items():
                tensors |= {f"{number}/{index}/{name}": tensor for name, tensor in state.items()}
        return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}

    def restore(self, arrays: Mapping[str, Array]) -> None:
        """Load a saved state, unless it is empty. Raise InputError if it does not fit the network."""
        if not arrays:
            return
        try:
            self._load({name: torch.tensor(array) for name, array in arrays.items()})
        except (KeyError, ValueError, RuntimeError):
            raise InputError("the checkpoint does not fit the network; remove it to start afresh") from None

    def _load(self, tensors: Mapping[str, torch.Tensor]) -> None:
        self._network.load_state_dict(
            {name: tensors[f"network/{name}"] for name in self._network.state_dict()}
        )
        for number, part in enumerate(self._parts):
            saved = part.state_dict()
            for key in (key for key in tensors if key.startswith(f"{number}/")):
                _, index, name = key.split("/")
                saved["state"].setdefault(int(index), {})[name] = tensors[key]
            part.load_state_dict(saved)
