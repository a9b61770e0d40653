"""The CUDA calls: a stream, pinned memory, and graphs that launch a whole network at once."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

# cuDNN picks its algorithms and allocates in these runs, which it cannot do while being recorded.
_WARM_UP_RUNS = 3

_cuda: Any = torch.cuda  # much of it has no type annotations


class CudaQueue:
    def __init__(self, device: torch.device) -> None:
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = False  # full precision is the fallback for when half is too coarse
        _cuda.set_device(device)
        _cuda.synchronize()  # the weights were sent on another stream
        self.device = device
        self._stream = _cuda.Stream(device)
        self._done = _cuda.Event(blocking=True)  # Waiting would otherwise spin.

    def host_tensor(self, *shape: int, dtype: torch.dtype) -> Tensor:
        return torch.empty(shape, dtype=dtype, pin_memory=True)

    def record(self, work: Callable[[], None]) -> Callable[[], None]:
        with _cuda.stream(self._stream):
            for _ in range(_WARM_UP_RUNS):
                work()
        self._stream.synchronize()
        graph = _cuda.CUDAGraph()
        with _cuda.graph(graph, stream=self._stream):
            work()

        def enqueue() -> None:
            with _cuda.stream(self._stream):
                graph.replay()
            self._done.record(self._stream)

        return enqueue

    def wait(self) -> None:
        self._done.synchronize()
