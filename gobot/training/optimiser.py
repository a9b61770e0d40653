"""The optimiser, and checkpoints from which a killed run goes on."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from gobot.errors import InputError
from gobot.network.modules import Network
from gobot.paths import write_atomically

FORMAT, VERSION = "gobot-checkpoint", "1"
PEAK_RATE, WEIGHT_DECAY = 6e-3, 0.05


def _as_matrix(filters: Tensor) -> Tensor:
    """A channels-last convolution's weights, as a matrix in the same memory."""
    return filters.permute(0, 2, 3, 1).view(len(filters), -1)


class Optimiser:
    """Muon for the trunk's convolutions, which learn faster with it, and AdamW for the rest."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._filters = [layer.weight for layer in network.trunk.modules() if isinstance(layer, nn.Conv2d)]
        self._matrices = [_as_matrix(filters.detach()) for filters in self._filters]
        others = [weight for weight in network.parameters() if all(weight is not f for f in self._filters)]
        self._parts: list[torch.optim.Optimizer] = [
            torch.optim.Muon(self._matrices, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, weight_decay=0.0),
        ]

    def step(self, loss: Tensor, progress: float) -> None:
        """`progress` runs from 0 to 1: the rate warms up, holds, and falls to nothing."""
        self._network.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self._network.parameters(), 2.0)
        for matrix, filters in zip(self._matrices, self._filters, strict=True):
            assert filters.grad is not None
            matrix.grad = _as_matrix(filters.grad)
        for part in self._parts:
            part.param_groups[0]["lr"] = PEAK_RATE * min(progress / 0.02, 1.0, (1 - progress) / 0.7)
            part.step()

    def save(self, path: Path, recipe: dict[str, Any], step: int) -> None:
        tensors = {f"network/{name}": tensor for name, tensor in self._network.state_dict().items()}
        for number, part in enumerate(self._parts):
            for index, state in part.state_dict()["state"].items():
                tensors |= {f"{number}/{index}/{name}": tensor for name, tensor in state.items()}
        tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
        metadata = {"format": FORMAT, "version": VERSION, "recipe": json.dumps(recipe), "step": str(step)}
        write_atomically(path, safetensors.torch.save(tensors, metadata))

    def restore(self, path: Path, recipe: dict[str, Any]) -> int:
        """Returns the steps already taken: 0 if there is no checkpoint."""
        if not path.exists():
            return 0
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
            tensors = safetensors.torch.load_file(path)
        except (OSError, SafetensorError) as error:
            raise InputError(f"cannot read the checkpoint {path}: {error}") from None
        if (metadata.get("format"), metadata.get("version")) != (FORMAT, VERSION):
            raise InputError(f"{path} is not a {FORMAT} file of version {VERSION}")
        if json.loads(metadata["recipe"]) != recipe:
            raise InputError(
                f"{path} belongs to another run, {metadata['recipe']}; repeat that, or remove it"
            )
        self._network.load_state_dict(
            {name: tensors[f"network/{name}"] for name in self._network.state_dict()}
        )
        for number, part in enumerate(self._parts):
            saved = part.state_dict()
            for key in (key for key in tensors if key.startswith(f"{number}/")):
                _, index, name = key.split("/")
                saved["state"].setdefault(int(index), {})[name] = tensors[key]
            part.load_state_dict(saved)
        return int(metadata["step"])
