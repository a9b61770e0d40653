"""An evaluator's side of the slots: taking a batch of requests, and handing it back answered."""

from gobot.engine.shared_memory import DONE, EVALUATING, FREE, HELD, LIVE, MAX_JOBS, QUEUED, Shared, Slot
from gobot.features.symmetry import SYMMETRIES
from gobot.jit import Array, atomic_add, atomic_load, atomic_store, compare_exchange, inline, kernel
from gobot.search.simulation import ALL_SYMMETRIES


@inline
def _kind(slot: Slot) -> tuple[int, int]:
    return slot.network, slot.request.board_size


@kernel
def any_rollouts(shared: Shared) -> bool:
    """Return whether any search that is wanted has rollouts."""
    for number in range(MAX_JOBS):
        job = shared.jobs[number]
        if (
            job.state == LIVE
            and job.holder == HELD
            and job.wanted
            and shared.trees[number].params.uses_rollouts
        ):
            return True
    return False


@kernel
def active_lanes(shared: Shared) -> int:
    """Return the lanes that may take batches. The spare ones are left out while any search has rollouts."""
    return shared.lanes - shared.spare_lanes if shared.spare_lanes and any_rollouts(shared) else shared.lanes


@kernel
def claim_batch(shared: Shared, batch: Array, spare: bool) -> int:
    """Fill `batch` with the oldest request's slot and others of its network and size, from any game.

    Return how many were claimed.
    """
    lanes = active_lanes(shared)
    if spare and lanes < shared.lanes:
        return 0
    oldest, busy = -1, 0
    for number in range(shared.slots_in_use):
        slot = shared.slots[number]
        busy += slot.state != FREE
        if atomic_load(slot, "state") == QUEUED and (oldest < 0 or slot.ticket < shared.slots[oldest].ticket):
            oldest = number
    if oldest < 0:
        return 0
    most = min(len(batch), max(-(-busy // lanes), 1))  # The other evaluators must get their share.
    count, kind = 0, _kind(shared.slots[oldest])
    most = min(most, shared.networks[kind[0]].boards[kind[1]].max_batch)
    for step in range(shared.slots_in_use):
        number = (oldest + step) % shared.slots_in_use
        slot = shared.slots[number]
        if count < most and _kind(slot) == kind and compare_exchange(slot, "state", QUEUED, EVALUATING):
            if _kind(slot) == kind:
                batch[count] = number
                count += 1
            else:  # It has been answered and filled again since the first check.
                atomic_store(slot, "state", QUEUED)
    return count


@kernel
def return_batch(shared: Shared, batch: Array, seconds: float) -> None:
    """Hand a batch back, and count the `seconds` for which it occupied its evaluator."""
    for number in batch:
        slot = shared.slots[number]
        usage = shared.networks[slot.network].boards[slot.request.board_size]
        atomic_add(usage, "positions", SYMMETRIES if slot.request.symmetry == ALL_SYMMETRIES else 1)
        atomic_add(usage, "seconds", seconds / len(batch))
        atomic_store(slot, "state", DONE)
    atomic_add(shared.counters, "evaluations", len(batch))
    atomic_add(shared.counters, "batches", 1)
