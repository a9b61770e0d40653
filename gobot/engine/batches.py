"""An evaluator's side of the slots: taking a batch of requests, and handing it back answered."""

import math

from gobot.engine.shared_memory import (
    DONE,
    EVALUATING,
    FREE,
    HELD,
    LIVE,
    MAX_JOBS,
    POSTED,
    QUEUED,
    REMOTE,
    Shared,
    Slot,
)
from gobot.features.symmetry import SYMMETRIES
from gobot.jit import Array, atomic_add, atomic_load, atomic_store, compare_exchange, inline, kernel
from gobot.search.simulation import ALL_SYMMETRIES

MAX_CREDIT = 0.25  # seconds by which a network that has been idle may then go ahead of the others


@inline
def _kind(slot: Slot) -> tuple[int, int]:
    return slot.network, slot.request.board_size


@inline
def _any_playouts(shared: Shared, of_races: bool) -> bool:
    for number in range(MAX_JOBS):
        job, params = shared.jobs[number], shared.trees[number].params
        is_wanted = POSTED <= job.state <= LIVE and job.holder == HELD and job.wanted
        if is_wanted and params.uses_rollouts and params.reads_race == of_races:
            return True
    return False


@kernel
def any_rollouts(shared: Shared) -> bool:
    """Return whether any search that is wanted plays out the whole board."""
    return _any_playouts(shared, False)


@kernel
def any_races(shared: Shared) -> bool:
    """Return whether any search that is wanted reads a race."""
    return _any_playouts(shared, True)


@kernel
def active_lanes(shared: Shared) -> int:
    """Return the lanes that may take batches. The spare ones are left out while any search has rollouts."""
    return shared.lanes - shared.spare_lanes if shared.spare_lanes and any_rollouts(shared) else shared.lanes


@inline
def _may_claim(shared: Shared, slot: Slot, state: int) -> bool:
    """Return whether a request may go to the cluster, if `state` is REMOTE, or else to a local evaluator."""
    if not shared.has_cluster:
        return True
    network = shared.networks[slot.network]
    board = network.boards[slot.request.board_size]
    # A sequential search would wait a round trip for each of its evaluations.
    if shared.trees[slot.job].params.sequential or (network.local_roots and slot.request.path.length == 1):
        return state != REMOTE
    return board.remote_window > 0 if state == REMOTE else not board.offloaded


@inline
def _start_time(shared: Shared, network: int) -> float:
    """Return the virtual time at which a network's next batch starts, as in start-time fair queueing."""
    return max(shared.networks[network].virtual_time, shared.virtual_time - MAX_CREDIT)


@inline
def _oldest_and_share(shared: Shared, state: int) -> tuple[int, int]:
    """Return the oldest slot that may be claimed, or -1, and a batch that leaves others their share.

    A local evaluator takes it from the network that has had the least time. In the order of arrival, a fast
    network would get one short batch for each long one of a slow network's.
    """
    oldest, busy, least = -1, 0, (math.inf, 0)
    for number in range(shared.slots_in_use):
        slot = shared.slots[number]
        busy += slot.state != FREE
        if atomic_load(slot, "state") == QUEUED and _may_claim(shared, slot, state):
            order = 0.0 if state == REMOTE else _start_time(shared, slot.network), slot.ticket
            if order < least:
                oldest, least = number, order
    if oldest < 0:
        return oldest, 0
    network, size = _kind(shared.slots[oldest])
    is_offloaded = shared.networks[network].boards[size].offloaded
    lanes = shared.remote_lanes + (0 if is_offloaded else active_lanes(shared))
    return oldest, max(-(-busy // max(lanes, 1)), 1)


@inline
def _claim(shared: Shared, batch: Array, oldest: int, kind: tuple[int, int], state: int) -> int:
    count = 0
    for step in range(shared.slots_in_use):
        if count == len(batch):
            break
        number = (oldest + step) % shared.slots_in_use
        slot = shared.slots[number]
        if (
            _kind(slot) == kind
            and _may_claim(shared, slot, state)
            and compare_exchange(slot, "state", QUEUED, state)
        ):
            if _kind(slot) == kind and _may_claim(shared, slot, state):
                batch[count] = number
                count += 1
            else:  # It has been answered and filled again since the first check.
                atomic_store(slot, "state", QUEUED)
    return count


@kernel
def claim_batch(shared: Shared, batch: Array, spare: bool) -> int:
    """Fill `batch` with the next request's slot and others of its network and size, from any game.

    Return how many were claimed.
    """
    if spare and active_lanes(shared) < shared.lanes:
        return 0
    oldest, share = _oldest_and_share(shared, EVALUATING)
    if oldest < 0:
        return 0
    kind = _kind(shared.slots[oldest])
    network = shared.networks[kind[0]]
    network.virtual_time = _start_time(shared, kind[0])
    shared.virtual_time = max(shared.virtual_time, network.virtual_time)
    most = min(share, network.boards[kind[1]].max_batch)
    return _claim(shared, batch[:most], oldest, kind, EVALUATING)


@kernel
def claim_remote_batch(shared: Shared, batch: Array, max_batches: Array) -> int:
    """Do as `claim_batch` does, for a remote evaluator with these limits by network and board size."""
    oldest, share = _oldest_and_share(shared, REMOTE)
    if oldest < 0:
        return 0
    kind = _kind(shared.slots[oldest])
    return _claim(shared, batch[: min(share, max_batches[kind[0], kind[1]])], oldest, kind, REMOTE)


@kernel
def requeue_remote(shared: Shared, batch: Array) -> None:
    """Put those of these slots that are out on the cluster back in the queue, each in its old place."""
    for number in batch:
        compare_exchange(shared.slots[number], "state", REMOTE, QUEUED)


@kernel
def mark_answered(shared: Shared, batch: Array) -> None:
    for number in batch:
        atomic_store(shared.slots[number], "state", DONE)
    atomic_add(shared.counters, "evaluations", len(batch))
    atomic_add(shared.counters, "batches", 1)


@kernel
def return_batch(shared: Shared, batch: Array, seconds: float) -> None:
    """Hand a batch back, and count the `seconds` for which it occupied its evaluator."""
    for number in batch:
        slot = shared.slots[number]
        usage = shared.networks[slot.network].boards[slot.request.board_size]
        atomic_add(usage, "positions", SYMMETRIES if slot.request.symmetry == ALL_SYMMETRIES else 1)
        atomic_add(usage, "seconds", seconds / len(batch))
        atomic_add(shared.networks[slot.network], "virtual_time", seconds / len(batch))
    mark_answered(shared, batch)
