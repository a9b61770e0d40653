"""A network's kernel calls for one board size and number of positions, recorded once and replayed."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from gobot.jit import Array
from gobot.network.cpu.vectors import zeros
from gobot.network.cpu.winograd import positions_at_once

Kept = TypeVar("Kept")


class Workspace:
    """The memory that a network's programs share, since only one runs at a time."""

    def __init__(self) -> None:
        self.buffers: dict[int, Array] = {}  # by depth in a program's stack of maps
        self.kept: dict[tuple[Any, ...], Any] = {}


class Program:
    def __init__(self, workspace: Workspace, size: int, count: int) -> None:
        self.size, self.area, self.count = size, size * size, count
        self._workspace, self._depth = workspace, 0
        self._calls: list[Callable[[], None]] = []

    def call(self, kernel: Callable[..., None], *arguments: Any) -> None:
        self._calls.append(partial(kernel, *arguments))

    def run(self) -> None:
        for call in self._calls:
            call()

    def new_maps(self, points: int, width: int) -> Array:
        """Return an array of [position, point, channel], with any content, until `temporaries` ends."""
        buffers, shape = self._workspace.buffers, (self.count, points, width)
        self._depth += 1
        if len(buffers.get(self._depth, ())) < (length := positions_at_once(self.size) * points * width):
            buffers[self._depth] = zeros(length)
        return buffers[self._depth][: math.prod(shape)].reshape(shape)

    @contextmanager
    def temporaries(self) -> Iterator[None]:
        """Free the maps that are made inside, so that later ones reuse memory which is still in the cache."""
        depth = self._depth
        yield
        self._depth = depth

    def kept(self, make: Callable[..., Kept], *arguments: Any) -> Kept:
        """Return `make(*arguments)`, which is called once for all layers and programs."""
        if (key := (make, *arguments)) not in self._workspace.kept:
            self._workspace.kept[key] = make(*arguments)
        return self._workspace.kept[key]
