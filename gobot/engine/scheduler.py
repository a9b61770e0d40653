"""A worker's round: apply the network's answers, initialise and clear trees, and search for a time slice."""

import math

import numpy as np

from gobot.engine.batches import active_lanes
from gobot.engine.cache import find_answer, key_of, store_answer
from gobot.engine.shared_memory import (
    ABANDONED,
    APPLYING,
    CLEARING,
    DONE,
    EVALUATING,
    FILLING,
    FREE,
    HELD,
    INITIALISING,
    LIVE,
    MAX_JOBS,
    NO_JOB,
    POSTED,
    QUEUED,
    VACANT,
    BoardUsage,
    Job,
    Shared,
    Slot,
)
from gobot.jit import (
    Array,
    atomic_add,
    atomic_load,
    atomic_store,
    compare_exchange,
    copy_record,
    inline,
    kernel,
    stack_array,
)
from gobot.rollout.tables import Tables
from gobot.search.params import FIRST_BATCH_DIVISOR, LIMIT_PER_REQUEST, VISITS_PER_REQUEST
from gobot.search.pool import free_arena
from gobot.search.race import simulate_race
from gobot.search.simulation import (
    BLOCKED,
    NEEDS_EVAL,
    OUT_OF_MEMORY,
    SearchScratch,
    apply_answer,
    init_root,
    sample_ownership,
    simulate,
)
from gobot.search.tree import REPLY_TABLES, copy_subtree, edge_at, follow

SLICE = 2000  # in simulations times board area: a millisecond or two
SLOW_BATCH = 4  # A network is slow on a board if its batches there may hold no more than this.

# What a round did, as bits: they say whether to sleep, and whom to wake.
WORKED, WAKE_WORKERS, WAKE_EVALUATORS, WAKE_DAEMON = 1, 2, 4, 8


@inline
def _enter(job: Job) -> bool:
    """Keep a job from being cleared until `_leave`. Return False if it is not live and held."""
    atomic_add(job, "users", 1)
    if atomic_load(job, "holder") == HELD and atomic_load(job, "state") >= LIVE:
        return True
    _leave(job)
    return False


@inline
def _leave(job: Job) -> None:
    atomic_add(job, "users", -1)


@inline
def _is_orphaned(shared: Shared, slot: Slot) -> bool:
    job = shared.jobs[slot.job]
    return job.generation != slot.generation or atomic_load(job, "holder") != HELD


@kernel
def _drop_orphaned_requests(shared: Shared) -> int:
    """Free the queued requests of jobs that were given up. A lost cluster may leave minutes' worth."""
    flags = 0
    for number in range(shared.slots_in_use):
        slot = shared.slots[number]
        is_queued = atomic_load(slot, "state") == QUEUED
        if is_queued and _is_orphaned(shared, slot) and compare_exchange(slot, "state", QUEUED, APPLYING):
            # Since the first check, it may have been answered and filled again.
            atomic_store(slot, "state", FREE if _is_orphaned(shared, slot) else QUEUED)
            flags = WAKE_WORKERS | WAKE_EVALUATORS
    return flags


@kernel
def _apply_answers(shared: Shared, memory: Array, cache: Array) -> int:
    flags = 0
    for number in range(shared.slots_in_use):
        slot = shared.slots[number]
        if atomic_load(slot, "state") == DONE and compare_exchange(slot, "state", DONE, APPLYING):
            job, tree = shared.jobs[slot.job], shared.trees[slot.job]
            if _enter(job):
                if job.generation == slot.generation:
                    apply_answer(memory, tree, slot.request)
                    atomic_add(tree, "in_flight", -1)
                _leave(job)
            store_answer(cache, slot.key, slot.request.answer)
            atomic_store(slot, "state", FREE)
            flags = WAKE_WORKERS
    return flags


@kernel
def _reuse_subtree(shared: Shared, memory: Array, number: int) -> bool:
    """Copy a job's subtree from the job that it reuses. Return False if that is not yet live and idle."""
    job = shared.jobs[number]
    if job.reuse_from != NO_JOB:
        reuse_from = shared.jobs[job.reuse_from]
        if atomic_load(reuse_from, "state") < LIVE or atomic_load(reuse_from, "users"):
            return False
        for table in range(REPLY_TABLES):
            copy_record(shared.trees[number].replies[table], shared.trees[job.reuse_from].replies[table])
        copy_record(shared.trees[number].race_policy, shared.trees[job.reuse_from].race_policy)
        at = shared.trees[job.reuse_from].root
        for move in job.reuse_moves[: job.steps]:
            at = follow(memory, at, move)
        if at and atomic_load(job, "holder") != ABANDONED:
            shared.trees[number].root = copy_subtree(memory, shared.trees[number], at)
        atomic_store(reuse_from, "holder", ABANDONED)
        job.reuse_from = NO_JOB
    return True


@kernel
def _init_or_clear(shared: Shared, memory: Array, tables: Tables, scratch: SearchScratch, number: int) -> int:
    """Give a posted job its root, or clear an abandoned one. Return the flags for what was done."""
    job, tree = shared.jobs[number], shared.trees[number]
    if atomic_load(job, "state") == POSTED and compare_exchange(job, "state", POSTED, INITIALISING):
        # One that is no longer held needs no root, but must still let go of its predecessor.
        ready = _reuse_subtree(shared, memory, number) and (
            atomic_load(job, "holder") != HELD or init_root(memory, tree, tables, scratch)
        )
        atomic_store(job, "state", LIVE if ready else POSTED)
        return WORKED | WAKE_WORKERS if ready else 0
    if atomic_load(job, "holder") == ABANDONED and compare_exchange(job, "state", LIVE, CLEARING):
        # Since the first check, the job may have been cleared, and another posted in its place.
        if atomic_load(job, "holder") == ABANDONED and atomic_load(job, "users") == 0:
            free_arena(memory, tree.arena)
            atomic_store(job, "state", VACANT)
            return WORKED | WAKE_DAEMON
        atomic_store(job, "state", LIVE)
    return 0


@kernel
def _reserve_slot(shared: Shared) -> int:
    for number in range(shared.slots_in_use - shared.idle_slots):
        slot = shared.slots[number]
        if atomic_load(slot, "state") == FREE and compare_exchange(slot, "state", FREE, FILLING):
            return number
    return -1


@kernel
def _is_complete(shared: Shared, memory: Array, number: int) -> bool:
    job, tree = shared.jobs[number], shared.trees[number]
    return (
        tree.ownership_samples if tree.params.ownership_only else edge_at(memory, tree.root).visits
    ) >= job.visits


@inline
def _usage(shared: Shared, number: int) -> BoardUsage:
    """Return the record of a job's network and board."""
    size = shared.trees[number].position.board.size
    return shared.networks[shared.jobs[number].network].boards[size]


@inline
def _is_slow(shared: Shared, number: int) -> bool:
    usage = _usage(shared, number)
    is_local = usage.remote_window == 0
    return shared.trees[number].params.uses_network and usage.max_batch <= SLOW_BATCH and is_local


@inline
def _share_of_slots(shared: Shared, number: int, on_move: int) -> int:
    """Return how many slots a job may fill, while so many are on move."""
    usage = _usage(shared, number)
    batch = usage.max_batch if usage.remote_window else shared.batch
    slots = min((active_lanes(shared) + 1) * batch + usage.remote_window, shared.slots_in_use)
    return max(batch, slots // max(on_move, 1))


@kernel
def _slow_lanes_in_use(shared: Shared) -> float:
    """Return how many batches the pending requests to slow networks would fill."""
    batches = 0.0
    for number in range(shared.slots_in_use):
        slot = shared.slots[number]
        if slot.state == QUEUED or slot.state == EVALUATING:
            usage = shared.networks[slot.network].boards[slot.request.board_size]
            if usage.max_batch <= SLOW_BATCH and usage.remote_window == 0:
                batches += 1 / usage.max_batch
    return batches


@inline
def _request_limit(shared: Shared, memory: Array, number: int, share: int) -> int:
    """Return how many requests a job may have pending, if `share` of the slots may be its."""
    tree = shared.trees[number]
    if tree.params.sequential:
        return min(share, 1)
    if tree.params.uses_rollouts:
        return share
    usage = _usage(shared, number)
    at_first = shared.lanes * max(usage.max_batch // FIRST_BATCH_DIVISOR, 1)
    at_first += usage.remote_window // FIRST_BATCH_DIVISOR
    if not _is_slow(shared, number):  # A slow network needs every lane to reach its limit in time.
        at_first = min(at_first, max(shared.jobs[number].visits // LIMIT_PER_REQUEST, 1))
    return min(share, at_first + edge_at(memory, tree.root).visits // VISITS_PER_REQUEST)


@kernel
def _simulate_once(
    shared: Shared,
    memory: Array,
    cache: Array,
    tables: Tables,
    scratch: SearchScratch,
    number: int,
    max_in_flight: int,
) -> int:
    job, tree = shared.jobs[number], shared.trees[number]
    if tree.params.ownership_only:
        sample_ownership(tree, tables, scratch)
        return WORKED
    root = edge_at(memory, tree.root)
    if root.visits + root.pending >= job.visits:
        return 0
    if tree.params.reads_race:
        simulate_race(memory, tree, tables, scratch.race, scratch.playout.rng)
        return WORKED
    if tree.params.sequential and atomic_load(tree, "in_flight"):
        return 0
    may_request = atomic_load(tree, "in_flight") < _request_limit(shared, memory, number, max_in_flight)
    reserved = _reserve_slot(shared) if tree.params.uses_network and may_request else -1
    if (
        reserved < 0
        and tree.params.uses_network
        and (tree.params.sequential or not tree.params.uses_rollouts)
    ):
        return 0
    slot = shared.slots[max(reserved, 0)]
    outcome = simulate(memory, tree, tables, scratch, slot.request, reserved >= 0)
    if outcome == NEEDS_EVAL:
        slot.network = job.network
        slot.key = key_of(slot.request, tree.params.shares_transpositions) ^ slot.network
        # A cached answer has the symmetry that some other search drew.
        if job.seeded or not find_answer(cache, slot.key, slot.request.answer):
            slot.job, slot.generation, slot.ticket = number, job.generation, atomic_add(shared, "tickets", 1)
            atomic_add(tree, "in_flight", 1)
            atomic_store(slot, "state", QUEUED)
            return WORKED | WAKE_EVALUATORS
        apply_answer(memory, tree, slot.request)
        atomic_add(shared.counters, "cache_hits", 1)
    if reserved >= 0:
        atomic_store(slot, "state", FREE)
    if outcome == OUT_OF_MEMORY:
        atomic_store(job, "wanted", 0)
        return WAKE_DAEMON
    return 0 if outcome == BLOCKED else WORKED


@kernel
def _work_slice(
    shared: Shared,
    memory: Array,
    cache: Array,
    tables: Tables,
    scratch: SearchScratch,
    number: int,
    max_in_flight: int,
    slow_lanes: int,
) -> int:
    job, flags = shared.jobs[number], 0
    if not _enter(job):
        return 0
    area = shared.trees[number].position.board.size ** 2
    for _ in range(SLICE // area):
        if not atomic_load(job, "wanted"):
            break
        if _is_complete(shared, memory, number):
            atomic_store(job, "wanted", 0)
            flags |= WAKE_DAEMON
            break
        if _is_slow(shared, number) and _slow_lanes_in_use(shared) >= slow_lanes:
            max_in_flight = 0
        if job.seeded:
            copy_record(scratch.playout.rng, job.rng)
        step = _simulate_once(shared, memory, cache, tables, scratch, number, max_in_flight)
        if job.seeded:
            copy_record(job.rng, scratch.playout.rng)
        flags |= step
        if not step & WORKED:
            break
        atomic_add(job, "effort", area)
    _leave(job)
    return flags


@inline
def _priority_key(job: Job) -> float:
    """Return a sort key that puts the least effort for each second of budget first, and pondering last."""
    return job.effort / job.seconds + (1e15 if job.pondering else 0.0)


@kernel
def _publish_counts(shared: Shared, scratch: SearchScratch) -> None:
    age = scratch.playout.age
    atomic_add(shared.counters, "rollouts", scratch.rollouts)
    atomic_add(shared.counters, "reads", age.reads)
    atomic_add(shared.counters, "reads_skipped", age.skipped)
    scratch.rollouts = age.reads = age.skipped = 0


@kernel
def work_round(shared: Shared, memory: Array, cache: Array, tables: Tables, scratch: SearchScratch) -> int:
    """Run one round, and return WORKED and the WAKE flags that apply, or 0 if there was nothing to do."""
    flags = _apply_answers(shared, memory, cache)
    waiting, count, on_move, slow, fast = stack_array(np.int16, MAX_JOBS), 0, 0, 0, 0
    for number in range(MAX_JOBS):
        job = shared.jobs[number]
        if atomic_load(job, "state") != VACANT:
            flags |= _init_or_clear(shared, memory, tables, scratch, number)
            if job.state == LIVE and job.holder == HELD and job.wanted:
                waiting[count] = number
                count, on_move = count + 1, on_move + (not job.pondering)
                if shared.trees[number].params.uses_network and not job.pondering:
                    slow, fast = slow + _is_slow(shared, number), fast + (not _is_slow(shared, number))
    if shared.has_cluster and flags & WORKED:  # A job has begun or been cleared.
        flags |= _drop_orphaned_requests(shared)
    # Requests to a slow network never queue, so that a new root is the next to be evaluated. They also leave
    # the fast networks' searches their share of the lanes.
    slow_lanes = max(active_lanes(shared) * slow // (slow + fast), 1) if fast else active_lanes(shared)

    # A search that is waiting for the network gives way to the next.
    for remaining in range(count, 0, -1):
        first, least = 0, math.inf
        for i in range(remaining):
            if _priority_key(shared.jobs[waiting[i]]) < least:
                first, least = i, _priority_key(shared.jobs[waiting[i]])
        number, waiting[first] = waiting[first], waiting[remaining - 1]
        # Pondering must not take the slots that a game on move is waiting for.
        yields = on_move > 0 and shared.jobs[number].pondering
        max_in_flight = 0 if yields else _share_of_slots(shared, number, on_move)
        step = _work_slice(shared, memory, cache, tables, scratch, number, max_in_flight, slow_lanes)
        flags |= step
        if step & WORKED:
            break
    _publish_counts(shared, scratch)
    return flags
