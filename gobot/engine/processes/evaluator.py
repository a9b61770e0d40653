"""The evaluator process: it runs the network on batches of leaves from all games."""

import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from gobot.engine.batches import any_races, any_rollouts, claim_batch, return_batch
from gobot.engine.processes.child import HEARTBEAT_TIMEOUT, Child, run_child
from gobot.engine.processes.measuring import backend_rates, processor_of, run_empty_batch
from gobot.engine.processes.worker import Worker
from gobot.engine.rates import max_batch, rate_at
from gobot.engine.shared_memory import Slot
from gobot.engine.system import notify
from gobot.features.symmetry import SYMMETRIES
from gobot.go.points import MAX_SIZE, MIN_SIZE
from gobot.jit import Array
from gobot.network.backend import HALF_PRECISION, Answers, Backend, choose_device, open_backend
from gobot.network.cpu.heap import keep_freed_memory
from gobot.network.formats.files import load_network
from gobot.search.simulation import ALL_SYMMETRIES

RECORDING_TIMEOUT = 15.0  # seconds for a batch that may have to record a CUDA graph
MAX_SLOWDOWN = 30  # On a busy machine, a batch may take so many times its measured time and not be frozen.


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


def main(child: Child) -> None:
    args, shared = child.args, child.shared
    keep_freed_memory()
    device = choose_device(args.device)
    child.report(gpus=torch.cuda.device_count() if device.type == "cuda" else 0)
    backends = [open_backend(load_network(Path(network)), device) for network in args.networks]
    first, rates = backends[0].runner, []
    for number, (backend, digest) in enumerate(zip(backends, args.digests, strict=True)):
        run_empty_batch(backend, MIN_SIZE, 1)  # This loads its kernels before any clock runs.
        rates.append(backend_rates(backend, digest, device))
        for size in range(MIN_SIZE, MAX_SIZE + 1):
            shared.networks[number].boards[size].max_batch = max_batch(rates[-1], size, backend.runner.batch)
    slots = np.frombuffer(shared.slots, Slot.dtype)
    requests = slots["request"]
    running: deque[tuple[Array, Callable[[], None]]] = deque()
    busy_since = 0.0
    # Without rollouts, choosing the next leaves takes less time than handing the core to a worker and back.
    worker = Worker(child) if device.type == "cpu" and not args.single_worker else None
    if worker:
        any_rollouts(shared)  # These load their kernels.
        any_races(shared)
        worker.replenish()

    def work() -> bool:
        nonlocal busy_since
        if not running:
            busy_since = time.monotonic()
        batch = np.zeros(min(backend.runner.batch for backend in backends), np.int64)
        batch = batch[: claim_batch(shared, batch, args.spare)]
        if len(batch):
            network, size = slots["network"][batch[0]], requests["board_size"][batch[0]]
            backend = backends[network]
            positions = len(batch) + (SYMMETRIES - 1) * np.sum(requests["symmetry"][batch] == ALL_SYMMETRIES)
            timeout = RECORDING_TIMEOUT if device.type == "cuda" else HEARTBEAT_TIMEOUT
            child.heartbeat(timeout + MAX_SLOWDOWN * positions / rate_at(rates[network], size))
            running.append((batch, start_batch(backend, requests, batch)))
        if not running:  # A move waits for its races to be read, and this core is free.
            return worker is not None and any_races(shared) and worker.work()
        if len(running) == first.lanes or not len(batch):
            batch, finish = running.popleft()
            finish()
            started, busy_since = busy_since, time.monotonic()
            return_batch(shared, batch, busy_since - started)
            if worker and not any_rollouts(shared):
                worker.replenish()
            else:
                notify(args.wakeups.workers)
        return True

    child.serve(
        args.wakeups.evaluators,
        work,
        half=backends[0].tolerance == HALF_PRECISION,
        batch=first.batch,
        lanes=first.lanes,
        processor=processor_of(device),
        rates=[list(each.values()) for each in rates],
    )


if __name__ == "__main__":
    run_child(main)
