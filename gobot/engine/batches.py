"""An evaluator's side of the slots: taking a batch of requests, and handing it back answered."""

from gobot.engine.layout import DONE, EVALUATING, QUEUED, Shared
from gobot.jit import Array, atomic_add, atomic_load, atomic_store, compare_exchange, kernel


@kernel
def claim_batch(shared: Shared, batch: Array) -> int:
    """Fill `batch` with the oldest request's slot and others of its board size, from whichever games."""
    oldest = -1
    for number in range(shared.slots_in_use):
        slot = shared.slots[number]
        if atomic_load(slot, "state") == QUEUED and (oldest < 0 or slot.ticket < shared.slots[oldest].ticket):
            oldest = number
    if oldest < 0:
        return 0
    count, size = 0, shared.slots[oldest].request.board_size
    for step in range(shared.slots_in_use):
        number = (oldest + step) % shared.slots_in_use
        slot = shared.slots[number]
        if (
            count < len(batch)
            and slot.request.board_size == size
            and compare_exchange(slot, "state", QUEUED, EVALUATING)
        ):
            if slot.request.board_size == size:
                batch[count] = number
                count += 1
            else:  # it was answered and filled again since the first look
                atomic_store(slot, "state", QUEUED)
    return count


@kernel
def return_batch(shared: Shared, batch: Array) -> None:
    for number in batch:
        atomic_store(shared.slots[number], "state", DONE)
    atomic_add(shared.counters, "evaluations", len(batch))
    atomic_add(shared.counters, "batches", 1)
