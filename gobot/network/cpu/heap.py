"""Keeping torch's scratch memory between calls."""

import ctypes

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # options of glibc's mallopt


def keep_freed_memory() -> None:
    """Tell glibc to keep freed memory.

    It otherwise returns every large tensor to the system, and faulting it in again can take 40% of the time.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_MMAP_THRESHOLD, 32 << 20)
        mallopt(_TRIM_THRESHOLD, 1 << 30)
