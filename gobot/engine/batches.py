"""An evaluator's side of the slots: taking a batch of requests, and handing it back answered."""

from gobot.engine.layout import DONE, EVALUATING, QUEUED, Shared
from gobot.jit import Array, atomic_add, atomic_load, atomic_store, compare_exchange, kernel


@kernel
def claim_batch(shared: Shared, batch: Array) -> int:
    """Fill `batch` with the oldest request's slot and others of its board size, from whichever games."""
    count = 0
    while count < len(batch):
        oldest = -1
        for number in range(shared.slots_in_use):
            slot = shared.slots[number]
            if (
                atomic_load(slot, "state") == QUEUED
                and (count == 0 or slot.request.board_size == shared.slots[batch[0]].request.board_size)
                and (oldest < 0 or slot.ticket < shared.slots[oldest].ticket)
            ):
                oldest = number
        if oldest < 0:
            break
        if compare_exchange(shared.slots[oldest], "state", QUEUED, EVALUATING):
            if count and shared.slots[oldest].request.board_size != shared.slots[batch[0]].request.board_size:
                atomic_store(shared.slots[oldest], "state", QUEUED)  # it was answered and refilled meanwhile
            else:
                batch[count] = oldest
                count += 1
    return count


@kernel
def return_batch(shared: Shared, batch: Array) -> None:
    for number in batch:
        atomic_store(shared.slots[number], "state", DONE)
    atomic_add(shared.counters, "evaluations", len(batch))
    atomic_add(shared.counters, "batches", 1)
