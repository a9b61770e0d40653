"""The processes that train one network together: one, or as many as torchrun has started."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from llvmlite import binding
from torch import Tensor, distributed

from gobot.errors import InputError
from gobot.network.backend import choose_device

KERNEL_THREADS = 2  # Our kernels use one thread, and are used in place of torch's own up to this many.
_TIMEOUT = timedelta(days=30)  # the others wait while the leader prepares the data


@dataclass(frozen=True)
class Distributed:
    device: torch.device
    rank: int = 0
    size: int = 1
    bfloat16: bool = False

    @property
    def is_leader(self) -> bool:
        """Return whether this is rank 0, which alone writes files."""
        return self.rank == 0

    def mixed_precision(self) -> AbstractContextManager[object]:
        """Return the autocast context. bfloat16 has the range of float32, so the loss needs no scaling."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16)

    def average(self, tensors: Sequence[Tensor]) -> None:
        """Average the tensors over all ranks, in place and with one all-reduce."""
        if self.size > 1:
            joined = torch.cat([tensor.flatten() for tensor in tensors]) / self.size
            distributed.all_reduce(joined)
            for tensor, part in zip(tensors, torch.split(joined, [t.numel() for t in tensors]), strict=True):
                tensor.copy_(part.view(tensor.shape))

    def mean(self, number: float) -> float:
        """Wait for all ranks, and return the mean of their numbers. A lone rank does not wait for its GPU."""
        if self.size == 1:
            return number
        numbers = torch.tensor([number], dtype=torch.float64, device=self.device)
        self.average([numbers])
        return numbers.item()

    def any_rank(self, flag: bool) -> bool:
        """Wait for all ranks, and return whether `flag` is true on any of them."""
        return self.mean(float(flag)) > 0

    @contextmanager
    def leader_first(self) -> Iterator[None]:
        """Run the block on the leader before the other ranks, which then find its result on disk."""
        if not self.is_leader:
            self.any_rank(False)
        try:
            yield
        finally:
            if self.is_leader:
                self.any_rank(False)


def cpu_gains_by_bfloat16(name: str, features: Mapping[str, bool]) -> bool:
    """Return whether bfloat16 is faster than float32 on a processor, as LLVM describes it.

    It is slower where it is emulated, and with Intel's AVX-512.
    """
    return bool(features.get("avx512bf16" if name.startswith("znver") else "amx-bf16"))


@contextmanager
def init_distributed(device: str) -> Iterator[Distributed]:
    """Join torchrun's process group, if there is one, on `device`: auto, cpu or cuda.

    Raise InputError if there are more local processes than GPUs.
    """
    chosen, size = choose_device(device), int(os.environ.get("WORLD_SIZE", 1))
    if chosen.type == "cuda":
        chosen = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        if (local := int(os.environ.get("LOCAL_WORLD_SIZE", 1))) > (gpus := torch.cuda.device_count()):
            raise InputError(f"torchrun has started {local} processes, and each needs one of the {gpus} GPUs")
        torch.cuda.set_device(chosen)
        torch.backends.cudnn.benchmark = True
        bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        gains = cpu_gains_by_bfloat16(binding.get_host_cpu_name(), binding.get_host_cpu_features())
        bfloat16 = gains and torch.get_num_threads() > KERNEL_THREADS
    if size == 1:
        yield Distributed(chosen, 0, 1, bfloat16)
        return
    distributed.init_process_group("nccl" if chosen.type == "cuda" else "gloo", timeout=_TIMEOUT)
    try:
        yield Distributed(chosen, distributed.get_rank(), size, bfloat16)
    finally:
        distributed.destroy_process_group()
