"""A replay buffer: the latest examples of one board size, in the memory of the learner's device."""

from typing import Any

import numpy as np
import torch

from gobot.features.symmetry import SYMMETRIES, apply_symmetry
from gobot.training.data.examples import BY_POINT, HALF_PRECISION_COLUMNS, Examples


class ReplayBuffer:
    """Its examples have tensors for columns."""

    def __init__(self, size: int, capacity: int, device: torch.device) -> None:
        self._capacity, self._device, self._added = capacity, device, 0
        self._columns: dict[str, Any] = {}
        moves = np.tile(np.arange(size * size + 1), (SYMMETRIES, 1))
        self._symmetries = torch.as_tensor(apply_symmetry(moves, size, np.arange(SYMMETRIES)), device=device)

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, examples: Examples) -> None:
        """Store the examples, in place of the oldest if there is no room."""
        examples = examples.rows(slice(-self._capacity, None))
        places = (self._added + torch.arange(len(examples.planes), device=self._device)) % self._capacity
        for name, column in examples._asdict().items():
            kind = torch.float16 if name in HALF_PRECISION_COLUMNS else None
            rows = torch.as_tensor(column, dtype=kind, device=self._device)
            if name not in self._columns:
                self._columns[name] = rows.new_empty((self._capacity, *rows.shape[1:]))
            self._columns[name][places] = rows
        self._added += len(places)

    def _rows(self, ages: torch.Tensor) -> dict[str, Any]:
        places = (self._added - 1 - ages) % self._capacity
        return {name: column.index_select(0, places) for name, column in self._columns.items()}

    def sample(self, offset: int, count: int) -> Examples:
        """Return examples in order, the latest first."""
        return Examples(**self._rows(torch.arange(offset, offset + count, device=self._device) % len(self)))

    def draw(self, count: int, share: float, generator: torch.Generator) -> Examples:
        """Return random examples under random symmetries, from the latest `share` of all that were added."""
        latest = min(len(self), max(1, round(share * self._added)))
        ages, symmetries = (
            torch.randint(limit, (count,), generator=generator, device=self._device)
            for limit in (latest, SYMMETRIES)
        )
        rows, orders = self._rows(ages), self._symmetries[symmetries]
        for name in BY_POINT:
            length = rows[name].shape[1]
            places = orders[:, :length] + length * torch.arange(count, device=self._device)[:, None]
            rows[name] = rows[name].flatten(0, 1).index_select(0, places.flatten()).view_as(rows[name])
        return Examples(**rows)
