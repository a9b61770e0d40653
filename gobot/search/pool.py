"""The memory that all trees share: a pool of chunks, handed out whole and taken back a tree at a time.

A reference is a byte offset into the pool. 0 is none, as the pool's own header lies there.
"""

from gobot.jit import (
    Array,
    Record,
    atomic_store,
    compare_exchange,
    inline,
    kernel,
    record_viewer,
    yield_core,
)

CHUNK = 1 << 16
SAPLING = 2  # a tree of fewer chunks may draw on the reserve, so that old trees cannot starve a new one


class Lock(Record):
    held: int


class Pool(Record):
    lock: Lock
    in_use: int  # chunks
    touched: int  # chunks ever handed out; the system has not had to provide the rest yet
    returned: int  # the first of a list of chunks that are free again


class Chunk(Record):
    following: int


class Plot(Record):
    """One tree's chunks."""

    lock: Lock
    chunks: int
    newest: int
    used: int  # bytes of the newest


_pool_at, _chunk_at = record_viewer(Pool), record_viewer(Chunk)


@inline
def acquire(lock: Lock) -> None:
    """Locks are held for a microsecond. If a holder is killed, the engine discards all of the memory."""
    while not compare_exchange(lock, "held", 0, 1):
        yield_core()


@inline
def release(lock: Lock) -> None:
    atomic_store(lock, "held", 0)


@kernel
def share_used(memory: Array) -> float:
    return _pool_at(memory, 0).in_use / (len(memory) // CHUNK - 1)


@kernel
def _take_chunk(memory: Array, from_reserve: bool) -> int:
    pool, chunk, total = _pool_at(memory, 0), 0, len(memory) // CHUNK - 1
    acquire(pool.lock)
    if pool.in_use < (total if from_reserve else total - total // 8):
        pool.in_use += 1
        if pool.returned:
            chunk, pool.returned = pool.returned, _chunk_at(memory, pool.returned).following
        else:
            pool.touched += 1
            chunk = pool.touched * CHUNK
    release(pool.lock)
    return chunk


@kernel
def allocate(memory: Array, plot: Plot, size: int) -> int:
    """Zeroed bytes for a tree, or 0 if the pool has no more for it."""
    size = size + 7 & ~7
    acquire(plot.lock)
    if plot.chunks == 0 or plot.used + size > CHUNK:
        chunk = _take_chunk(memory, plot.chunks < SAPLING)
        if not chunk:
            release(plot.lock)
            return 0
        _chunk_at(memory, chunk).following = plot.newest
        plot.chunks, plot.newest, plot.used = plot.chunks + 1, chunk, 64
    start = plot.newest + plot.used
    plot.used += size
    release(plot.lock)
    fresh = memory[start : start + size]
    for i in range(len(fresh)):
        fresh[i] = 0
    return start


@kernel
def free_plot(memory: Array, plot: Plot) -> None:
    if plot.chunks:
        pool, oldest = _pool_at(memory, 0), plot.newest
        for _ in range(plot.chunks - 1):
            oldest = _chunk_at(memory, oldest).following
        acquire(pool.lock)
        _chunk_at(memory, oldest).following, pool.returned = pool.returned, plot.newest
        pool.in_use -= plot.chunks
        release(pool.lock)
        plot.chunks = 0
