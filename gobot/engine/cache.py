"""The network's recent answers, shared by all games and workers without locks.

The key is a hash of what the network was shown, so komi, rules, ko bans and passes are part of it.
"""

import numpy as np

from gobot.features.planes import ORDER_OF_PLAY
from gobot.jit import (
    Array,
    Record,
    atomic_add,
    atomic_load,
    compare_exchange,
    copy_record,
    inline,
    kernel,
    record_viewer,
)
from gobot.search.simulation import ALL_SYMMETRIES, Answer, EvalRequest


class CacheEntry(Record):
    version: int  # odd while it is being written
    key: int
    answer: Answer


_entry_at, _ENTRY_BYTES = record_viewer(CacheEntry), CacheEntry.dtype.itemsize


@inline
def _mix(state: int, word: int) -> int:
    mixed = np.uint64(state ^ word) * np.uint64(0x9E3779B97F4A7C15)
    return int(np.int64(mixed ^ mixed >> np.uint64(29)))


@kernel
def key_of(request: EvalRequest, in_any_order: bool) -> int:
    """Return a request's cache key. With `in_any_order`, all move orders to a position share one key."""
    ignored = ORDER_OF_PLAY if in_any_order else 0
    key = _mix(_mix(request.board_size, ignored), request.symmetry == ALL_SYMMETRIES)
    for number in request.inputs.globals:
        key = _mix(key, np.float32(number).view(np.int32))  # type: ignore[arg-type]
    for index in range(request.board_size**2):
        key = _mix(key, request.inputs.planes[index] & ~ignored)
    return key


@inline
def _entry_for(cache: Array, key: int) -> CacheEntry:
    return _entry_at(cache, key % (len(cache) // _ENTRY_BYTES) * _ENTRY_BYTES)


@kernel
def store_answer(cache: Array, key: int, answer: Answer) -> None:
    entry = _entry_for(cache, key)
    version = atomic_load(entry, "version")
    if version % 2 == 0 and compare_exchange(entry, "version", version, version + 1):
        entry.key = key
        copy_record(entry.answer, answer)
        atomic_add(entry, "version", 1)


@kernel
def find_answer(cache: Array, key: int, answer: Answer) -> bool:
    """Copy the cached answer into `answer`. Return False if there is none, or if a write overlapped."""
    entry = _entry_for(cache, key)
    version = atomic_load(entry, "version")
    if version == 0 or version % 2 or entry.key != key:
        return False
    copy_record(answer, entry.answer)
    # Unlike a load, this is ordered after the copy.
    return compare_exchange(entry, "version", version, version)
