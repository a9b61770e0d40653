"""The evaluator process: it runs the network on batches of leaves from all games."""

import time
from pathlib import Path

import numpy as np
import torch

from gobot.engine.batches import claim_batch, return_batch
from gobot.engine.child import PATIENCE, Child, run_child
from gobot.engine.layout import ALL_SYMMETRIES, Slot
from gobot.engine.system import ring
from gobot.go.points import MAX_SIZE
from gobot.jit import Array
from gobot.network.backend import Backend, choose_device
from gobot.network.files import load_network
from gobot.network.heap import keep_freed_memory

CPU_BATCH, GPU_BATCH = 8, 64


def answer(backend: Backend, requests: Array, batch: Array) -> None:
    """`requests` is every slot's request, as a structured array."""
    size = int(requests["board_size"][batch[0]])
    planes, numbers = requests["inputs"]["planes"][batch], requests["inputs"]["globals"][batch]
    symmetries = requests["symmetry"][batch]
    averaged = symmetries == ALL_SYMMETRIES
    groups = [
        (batch[[row]], backend.average(size, planes[row], numbers[row])) for row in np.flatnonzero(averaged)
    ]
    if not averaged.all():
        single = ~averaged
        groups.append(
            (batch[single], backend.evaluate(size, planes[single], numbers[single], symmetries[single]))
        )
    for slots, answers in groups:
        if not all(np.isfinite(column).all() for column in answers):
            raise SystemExit("the network's output is not a number")
        requests["policy"][slots, : size * size + 1] = answers.policy
        requests["ownership"][slots, : size * size] = answers.ownership
        requests["value"][slots], requests["lead"][slots] = answers.value, answers.lead


def main(child: Child) -> None:
    orders, shared = child.orders, child.shared
    keep_freed_memory()
    device = choose_device(orders.device)
    backend = Backend(load_network(Path(orders.network)), device)
    requests = np.frombuffer(shared.slots, Slot.dtype)["request"]
    batch = np.zeros(GPU_BATCH if device.type == "cuda" else CPU_BATCH, np.int64)

    # A large network on a CPU takes seconds for a batch, and must not be taken for frozen.
    started, blank = time.monotonic(), np.zeros(1, Slot.dtype)["request"]
    blank["board_size"] = MAX_SIZE
    answer(backend, blank, batch[:1])
    patience = PATIENCE + (3 * len(batch) * (time.monotonic() - started) if device.type == "cpu" else 0)

    def work() -> bool:
        claimed = batch[: claim_batch(shared, batch)]
        if len(claimed):
            child.beat(patience)
            answer(backend, requests, claimed)
            return_batch(shared, claimed)
            ring(orders.bells.workers)
        return len(claimed) > 0

    gpus = torch.cuda.device_count() if device.type == "cuda" else 0
    child.serve(orders.bells.evaluators, work, gpus=gpus, batch=len(batch))


if __name__ == "__main__":
    run_child(main)
