"""The CUDA calls: a stream, pinned memory, and graphs that launch a whole network at once."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import torch
from torch import Tensor

Work: TypeAlias = Callable[[], None]

_cuda: Any = torch.cuda  # much of it has no type annotations


class Queue(Protocol):
    """One stream of work on a device."""

    device: torch.device

    def host_tensor(self, *shape: int, dtype: torch.dtype) -> Tensor:
        """Return memory that the device can copy to and from while it computes."""

    def submit(self, work: Work) -> None:
        """Call `work`, whose operations are enqueued and not waited for."""

    def capture(self, work: Work) -> Work:
        """Capture `work` as a graph, and return a function that replays it when called under `submit`.

        The work must have run on this queue before, and must keep no tensor that it allocates.
        """

    def wait(self) -> None:
        """Sleep until all that was submitted is done."""

    def wait_for_device(self) -> None:
        """Wait also for what was started outside any queue, such as the conversion of weights."""

    def clear(self) -> None:
        """Free every graph of an idle queue. None may be replayed afterwards."""


class CudaQueue:
    """A stream and its graphs, which share one memory pool because they never run at the same time.

    Only this object holds the graphs, and it frees them all together. Freeing one frees the cuBLAS workspace
    that all graphs of its stream point to, and freeing one during a capture spoils that capture.
    """

    def __init__(self, device: torch.device) -> None:
        # Benchmarks, and cuDNN's compiling of attention, would take seconds for each shape while clocks run.
        torch.backends.cudnn.benchmark = False
        torch.backends.cuda.enable_cudnn_sdp(False)
        # TF32 has the range that half precision lacks, and runs on the tensor cores.
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = True
        _cuda.set_device(device)
        self.device, self._stream = device, _cuda.Stream(device)
        self._done = _cuda.Event(blocking=True)  # Waiting would otherwise spin.
        self._graphs: list[Any] = []

    def host_tensor(self, *shape: int, dtype: torch.dtype) -> Tensor:
        return torch.empty(shape, dtype=dtype, pin_memory=True)

    def submit(self, work: Work) -> None:
        with _cuda.stream(self._stream):
            work()
        self._done.record(self._stream)

    def capture(self, work: Work) -> Work:
        # A pool ends with its last graph, and torch aborts if it is named after that.
        graph, pool = _cuda.CUDAGraph(), self._graphs[0].pool() if self._graphs else None
        with _cuda.graph(graph, pool=pool, stream=self._stream):
            work()
        self._graphs.append(graph)
        number = len(self._graphs) - 1
        return lambda: self._graphs[number].replay()

    def wait(self) -> None:
        self._done.synchronize()

    def wait_for_device(self) -> None:
        _cuda.synchronize(self.device)

    def clear(self) -> None:
        self.wait_for_device()  # Work that failed part-way has recorded no event.
        self._graphs.clear()
        _cuda.empty_cache()
