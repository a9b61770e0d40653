"""Inputs for networks that were trained with Benson's test made as if suicide were always legal.

A position is encoded alike for all networks, so these have its area planes made again from its stones.
"""

import numpy as np

from gobot.features.planes import ENEMY_AREA, ENEMY_STONE, OWN_AREA, OWN_STONE
from gobot.go.areas import mark_area, mark_pass_alive
from gobot.go.board import Board, clear, place
from gobot.go.points import BLACK, CELLS, ORIGIN, STRIDE, WHITE
from gobot.jit import Array, kernel, stack_array


@kernel
def mark_areas_with_suicide(board: Board, packed: Array) -> None:
    """Rewrite the area planes of one position's [y, x] packed planes. `board` is overwritten."""
    size, owner = len(packed), stack_array(np.uint8, CELLS)
    clear(board, size)
    for y in range(size):
        for x in range(size):
            if packed[y, x] & (1 << OWN_STONE | 1 << ENEMY_STONE):
                place(board, ORIGIN + y * STRIDE + x, BLACK if packed[y, x] & 1 << OWN_STONE else WHITE)
    mark_area(board, owner)
    mark_pass_alive(board, True, owner)
    for y in range(size):
        for x in range(size):
            color = owner[ORIGIN + y * STRIDE + x]
            packed[y, x] &= ~(1 << OWN_AREA | 1 << ENEMY_AREA)
            packed[y, x] |= (color == BLACK) << OWN_AREA | (color == WHITE) << ENEMY_AREA
