"""What the engine's processes share, and who may touch what when.

A job is one search. The daemon fills a VACANT job and posts it, a worker sets up its root, and the workers
grow it while it is wanted. Only the daemon gives a job up, so it can always read the tree of one it holds.

    VACANT -> POSTED -> INITIALISING -> LIVE -> CLEARING -> VACANT

A job that is given up is ABANDONED, for any worker to clear, or HANDED_OVER to a new job that takes a
subtree from it first.

A slot carries one request from a worker to an evaluator and the answer back.

    FREE -> FILLING -> QUEUED -> EVALUATING -> DONE -> APPLYING -> FREE

A request that is out on the cluster is REMOTE in place of EVALUATING, and may go back to QUEUED.
"""

import numpy as np

from gobot.engine.system import map_memory
from gobot.go.points import MAX_SIZE
from gobot.jit import Array, Record, array
from gobot.rollout.rng import Rng
from gobot.search.pool import CHUNK
from gobot.search.simulation import EvalRequest
from gobot.search.tree import Tree

MAX_JOBS, MAX_SLOTS, MAX_CHILDREN = 256, 2048, 160
MAX_LOCAL_SLOTS = 512  # The rest are for a cluster.
MAX_NETWORKS = 64
MAX_REUSE_DEPTH = 8  # moves from an old root to a new one

VACANT, POSTED, INITIALISING, LIVE, CLEARING = range(5)
HELD, ABANDONED, HANDED_OVER = range(3)  # who holds a job
FREE, FILLING, QUEUED, EVALUATING, DONE, APPLYING, REMOTE = range(7)

NO_JOB = -1


class Job(Record):
    state: int
    holder: int
    wanted: int  # the daemon clears it to stop the work, and a worker when the work is complete
    users: int  # workers inside it
    generation: int  # tells an answer for this job from one for an earlier job in its place
    network: int  # an index into the evaluators' networks
    seeded: bool  # whether it draws from `rng`, and not from its worker's generator
    rng: Rng
    pondering: bool
    seconds: float  # its budget, which sets its share of the workers
    visits: int  # where to stop
    effort: int  # simulations so far, times the board's area
    reuse_from: int  # the job whose subtree it inherits, or NO_JOB
    steps: int
    reuse_moves: Array = array(np.int64, MAX_REUSE_DEPTH)  # the moves from that job's root to this one's


class Slot(Record):
    state: int
    job: int
    generation: int
    network: int  # an index into the evaluator's networks
    key: int  # in the cache
    ticket: int  # the oldest is served first
    request: EvalRequest


class Counters(Record):
    rollouts: int
    evaluations: int
    batches: int
    cache_hits: int
    reads: int
    reads_skipped: int


class BoardUsage(Record):
    """One network on one board size."""

    max_batch: int  # so few of a slow network's requests that a batch holds up no other for long
    positions: int  # evaluated so far
    seconds: float  # that the evaluators have spent on those
    remote_window: int  # how many requests keep the cluster busy, or 0 if it does not serve this network
    offloaded: bool  # whether the local evaluators leave it to the cluster


class NetworkUsage(Record):
    local_roots: bool  # whether its roots never go to the cluster, since they stand in for late ones
    virtual_time: float  # its local evaluators' seconds, by which networks take turns
    boards: Array = array(BoardUsage, MAX_SIZE + 1)  # by their size


class Shared(Record):
    build: int
    slots_in_use: int
    batch: int
    lanes: int  # how many batches the evaluators can work on at once
    spare_lanes: int  # those of them whose cores go to the workers while any search has rollouts
    has_cluster: bool
    idle_slots: int  # the last of those in use, which get no new requests as the cluster has shrunk
    remote_lanes: int  # how many batches the cluster may have in flight
    tickets: int
    virtual_time: float  # the latest at which any network's batch has started
    counters: Counters
    heartbeat_deadlines: Array = array(np.float64, MAX_CHILDREN)  # for each child, by time.monotonic
    networks: Array = array(NetworkUsage, MAX_NETWORKS)
    jobs: Array = array(Job, MAX_JOBS)
    trees: Array = array(Tree, MAX_JOBS)
    slots: Array = array(Slot, MAX_SLOTS)


POOL_START = -(-Shared.dtype.itemsize // CHUNK) * CHUNK


def attach(descriptor: int) -> tuple[Shared, Array, Array]:
    """Map the memory, and return the shared record, the trees' pool and the cache.

    The last two divide the memory budget, of which the cache gets an eighth.
    """
    memory = map_memory(descriptor)
    budget = np.frombuffer(memory, np.uint8, offset=POOL_START)
    pool, cache = np.split(budget, [len(budget) // CHUNK * 7 // 8 * CHUNK])
    return Shared.over(memory), pool, cache
