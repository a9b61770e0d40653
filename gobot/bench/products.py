"""The speed of a library's matrix products on this processor."""

from collections.abc import Callable

from torch import Tensor

from gobot.jit import Array


def product_gflops(matrix: Tensor | Array, tries: int, clock: Callable[[], float]) -> float:
    """Return the best rate of squaring a matrix, in billions of operations a second of `clock`."""
    times = []
    for _ in range(tries):
        started = clock()
        matrix @ matrix
        times.append(clock() - started)
    return 2e-9 * len(matrix) ** 3 / min(times)
