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
# A tree of fewer chunks may draw on the reserve, so that old trees cannot starve a new one.
RESERVE_CHUNKS = 2


class Lock(Record):
    held: int


class ChunkPool(Record):
    lock: Lock
    in_use: int  # chunks
    touched: int  # chunks ever handed out; the system has not had to provide the rest yet
    returned: int  # the first of a list of chunks that are free again


class Chunk(Record):
    following: int


class TreeArena(Record):
    """One tree's chunks."""

    lock: Lock
    chunks: int
    newest: int
    used: int  # bytes of the newest


_pool_at, _chunk_at = record_viewer(ChunkPool), record_viewer(Chunk)


@inline
def acquire(lock: Lock) -> None:
    """Spin until the lock is taken.

    Locks are held for a microsecond. If a holder is killed, the engine discards all of the memory.
    """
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
def allocate(memory: Array, arena: TreeArena, size: int) -> int:
    """Return the offset of `size` zeroed bytes in a tree's arena, or 0 if the pool has no more for it."""
    size = size + 7 & ~7
    acquire(arena.lock)
    if arena.chunks == 0 or arena.used + size > CHUNK:
        chunk = _take_chunk(memory, arena.chunks < RESERVE_CHUNKS)
        if not chunk:
            release(arena.lock)
            return 0
        _chunk_at(memory, chunk).following = arena.newest
        arena.chunks, arena.newest, arena.used = arena.chunks + 1, chunk, 64
    start = arena.newest + arena.used
    arena.used += size
    release(arena.lock)
    fresh = memory[start : start + size]
    for i in range(len(fresh)):
        fresh[i] = 0
    return start


@kernel
def free_arena(memory: Array, arena: TreeArena) -> None:
    if arena.chunks:
        pool, oldest = _pool_at(memory, 0), arena.newest
        for _ in range(arena.chunks - 1):
            oldest = _chunk_at(memory, oldest).following
        acquire(pool.lock)
        _chunk_at(memory, oldest).following, pool.returned = pool.returned, arena.newest
        pool.in_use -= arena.chunks
        release(pool.lock)
        arena.chunks = 0
