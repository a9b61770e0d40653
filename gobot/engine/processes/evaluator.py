"""The evaluator process: it runs the network on batches of leaves from all games."""

import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from gobot.engine.batches import claim_batch, return_batch
from gobot.engine.processes.child import HEARTBEAT_TIMEOUT, Child, run_child
from gobot.engine.shared_memory import ALL_SYMMETRIES, Slot
from gobot.engine.system import notify
from gobot.features.planes import GLOBALS
from gobot.go.points import MAX_AREA
from gobot.jit import Array
from gobot.network.backend import HALF_PRECISION, Answers, Backend, choose_device, open_backend
from gobot.network.cpu.heap import keep_freed_memory
from gobot.network.formats.files import load_network
from gobot.network.runners import SMALLEST_BATCH

WARM_UP_SIZES = (9, 13, 19)  # on a GPU; other sizes' CUDA graphs are recorded at their first use
RECORDING_TIMEOUT = 15.0  # seconds for a batch that may have to record a CUDA graph


def _write(requests: Array, slots: Array, answers: Answers) -> None:
    if not all(np.isfinite(column).all() for column in answers):
        raise SystemExit("the network's output is not a number")
    fields, area = requests["answer"], answers.ownership.shape[1]
    fields["policy"][slots, : area + 1], fields["ownership"][slots, :area] = answers.policy, answers.ownership
    fields["value"][slots], fields["lead"][slots] = answers.value, answers.lead


def start_batch(backend: Backend, requests: Array, batch: Array) -> Callable[[], None]:
    """Start evaluating a batch of slots, and return a function that waits and writes the answers.

    `requests` is every slot's request, as a structured array.
    """
    size, symmetries = int(requests["board_size"][batch[0]]), requests["symmetry"]
    planes, numbers = requests["inputs"]["planes"], requests["inputs"]["globals"]
    for slot in batch[symmetries[batch] == ALL_SYMMETRIES]:
        _write(requests, slot[None], backend.average(size, planes[slot], numbers[slot]))
    batch = batch[symmetries[batch] != ALL_SYMMETRIES]
    if not len(batch):
        return lambda: None
    collect = backend.start(size, planes[batch], numbers[batch], symmetries[batch])
    return lambda: _write(requests, batch, collect())


def _time_batch(backend: Backend, size: int, count: int) -> float:
    """Run a batch of empty boards, and return the seconds that it took."""
    started = time.monotonic()
    planes, numbers = np.ones((count, MAX_AREA), np.int32), np.zeros((count, GLOBALS), np.float32)
    backend.start(size, planes, numbers, np.zeros(count, np.int64))()
    return time.monotonic() - started


def _warm_up(backend: Backend, device: torch.device) -> float:
    """Run trial batches, and return how long a batch may take before the evaluator counts as frozen."""
    runner = backend.runner
    if device.type == "cpu":  # A large network needs seconds for a batch there.
        return HEARTBEAT_TIMEOUT + 3 * runner.batch * min(_time_batch(backend, 19, 1) for _ in range(2))
    for size in WARM_UP_SIZES:
        for doubling in range((runner.batch // SMALLEST_BATCH).bit_length()):
            for _ in range(runner.lanes):
                _time_batch(backend, size, SMALLEST_BATCH << doubling)
    return HEARTBEAT_TIMEOUT


def main(child: Child) -> None:
    args, shared = child.args, child.shared
    keep_freed_memory()
    device = choose_device(args.device)
    child.report(gpus=torch.cuda.device_count() if device.type == "cuda" else 0)
    backends = [open_backend(load_network(Path(network)), device) for network in args.networks]
    timeout, first = max(_warm_up(backend, device) for backend in backends), backends[0].runner
    full_batches = [backend.runner.batch for backend in backends]
    slots = np.frombuffer(shared.slots, Slot.dtype)
    requests = slots["request"]
    running: deque[tuple[Array, Callable[[], None]]] = deque()

    def work() -> bool:
        child.heartbeat(timeout)
        batch = np.zeros(min(backend.runner.batch for backend in backends), np.int64)
        batch = batch[: claim_batch(shared, batch, args.spare)]
        if len(batch):
            network, size = slots["network"][batch[0]], requests["board_size"][batch[0]]
            backend = backends[network]
            is_recorded = size in WARM_UP_SIZES and backend.runner.batch == full_batches[network]
            if device.type == "cuda" and not is_recorded:
                child.heartbeat(RECORDING_TIMEOUT)
            running.append((batch, start_batch(backend, requests, batch)))
        if not running:
            return False
        if len(running) == first.lanes or not len(batch):
            batch, finish = running.popleft()
            finish()
            return_batch(shared, batch)
            notify(args.wakeups.workers)
        return True

    child.serve(
        args.wakeups.evaluators,
        work,
        half=backends[0].tolerance == HALF_PRECISION,
        batch=first.batch,
        lanes=first.lanes,
    )


if __name__ == "__main__":
    run_child(main)
