"""The eight symmetries of the board, applied to batches in reading order."""

import functools

import numpy as np

from gobot.jit import Array

SYMMETRIES = 8


@functools.cache
def symmetry_orders(size: int) -> Array:
    """Return each symmetry's permutation of the moves.

    Bits 1, 2 and 4 of a symmetry flip the rows, flip the columns and transpose, in that order.
    """
    orders = []
    for symmetry in range(SYMMETRIES):
        grid = np.arange(size * size).reshape(size, size)
        grid = grid[:: -1 if symmetry & 1 else 1, :: -1 if symmetry & 2 else 1]
        orders.append([*(grid.T if symmetry & 4 else grid).flat, size * size])  # the pass stays last
    return np.array(orders)


def apply_symmetry(rows: Array, size: int, symmetries: Array) -> Array:
    """Return each row under its symmetry. A row has a value for each point, and perhaps for the pass."""
    return rows[np.arange(len(rows))[:, None], symmetry_orders(size)[symmetries, : rows.shape[1]]]
