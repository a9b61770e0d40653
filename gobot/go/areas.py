"""Who owns each point: by plain area counting, and by Benson's proof of unconditional life."""

import numpy as np

from gobot.go.board import NO_CHAIN, Board, end_of, new_neighbour, touches
from gobot.go.points import BLACK, CELLS, EMPTY, MAX_AREA, ORIGIN, SIDES, WHITE, Move
from gobot.jit import Array, kernel, stack_array

_MOST_VITAL_PAIRS = 4 * MAX_AREA


@kernel
def flood(board: Board, seed: Move, colors: int, seen: Array, points: Array, end: int) -> int:
    """Append to `points[:end]` the region round `seed` whose cells are in a bit set of colours.

    Return the new end of the list.
    """
    seen[seed], points[end] = True, seed
    cursor, end = end, end + 1
    while cursor < end:
        for side in SIDES:
            cell = points[cursor] + side
            if colors >> board.color[cell] & 1 and not seen[cell]:
                seen[cell], points[end] = True, cell
                end += 1
        cursor += 1
    return end


@kernel
def mark_area(board: Board, owner: Array) -> None:
    """Give each stone to its colour, and each empty region to the only colour that it reaches, if any."""
    seen, region = stack_array(np.bool_, CELLS), stack_array(np.int16, MAX_AREA)
    for point in range(ORIGIN, end_of(board)):
        if board.color[point] != EMPTY:
            owner[point] = board.color[point]
        elif not seen[point]:
            count = flood(board, point, 1 << EMPTY, seen, region, 0)
            reached = 0
            for i in range(count):
                for side in SIDES:
                    reached |= 1 << board.color[region[i] + side]
            black, white = reached >> BLACK & 1, reached >> WHITE & 1
            for i in range(count):
                owner[region[i]] = EMPTY if black == white else BLACK if black else WHITE


@kernel
def _is_vital(board: Board, region: Array, chain: int, suicide: bool) -> bool:
    # With suicide the opponent can empty the region again, so the points under its stones count too.
    for point in region:
        if (suicide or board.color[point] == EMPTY) and not touches(board, point, chain):
            return False
    return True


@kernel
def _borders(board: Board, region: Array, chains: Array) -> bool:
    for point in region:
        for side in SIDES:
            if chains[board.chain[point + side]]:
                return True
    return False


@kernel
def _has_room_to_live(board: Board, region: Array, color: int) -> bool:
    """Return whether a region has the two points, not touching `color`, that two eyes would need."""
    inner = 0
    for point in region:
        touching = False
        for side in SIDES:
            touching |= board.color[point + side] == color
        inner += not touching
    return inner > 1


@kernel
def _mark_pass_alive_of(board: Board, color: int, suicide: bool, owner: Array) -> None:
    seen, points = stack_array(np.bool_, CELLS), stack_array(np.int16, MAX_AREA)
    starts = stack_array(np.int16, CELLS)  # region r is points[starts[r] : starts[r + 1]]
    vital_region, vital_chain = (
        stack_array(np.int16, _MOST_VITAL_PAIRS),
        stack_array(np.int16, _MOST_VITAL_PAIRS),
    )
    regions = pairs = 0
    for seed in range(ORIGIN, end_of(board)):
        if board.color[seed] == EMPTY and not seen[seed]:
            starts[regions + 1] = flood(
                board, seed, 1 << EMPTY | 1 << (color ^ 1), seen, points, starts[regions]
            )
            region = points[starts[regions] : starts[regions + 1]]
            for side in range(4):
                chain = new_neighbour(board, seed, side)
                if board.color[chain] == color and _is_vital(board, region, chain, suicide):
                    vital_region[pairs], vital_chain[pairs] = regions, chain
                    pairs += 1
            regions += 1
    if pairs < 2:
        return

    dropped_chains, dropped_regions = stack_array(np.bool_, CELLS), stack_array(np.bool_, CELLS)
    changed = True
    while changed:
        changed = False
        eyes = stack_array(np.int16, CELLS)
        for pair in range(pairs):
            eyes[vital_chain[pair]] += not dropped_regions[vital_region[pair]]
        for point in range(ORIGIN, end_of(board)):
            if board.color[point] == color and board.chain[point] == point and eyes[point] < 2:
                changed |= not dropped_chains[point]
                dropped_chains[point] = True
        for r in range(regions):
            dropped_regions[r] = dropped_regions[r] or _borders(
                board, points[starts[r] : starts[r + 1]], dropped_chains
            )

    for point in range(ORIGIN, end_of(board)):
        if (
            board.chain[point] != NO_CHAIN
            and board.color[point] == color
            and not dropped_chains[board.chain[point]]
        ):
            owner[point] = color
    for r in range(regions):
        region = points[starts[r] : starts[r + 1]]
        if not dropped_regions[r] and not _has_room_to_live(board, region, color):
            for point in region:
                owner[point] = color


@kernel
def mark_pass_alive(board: Board, suicide: bool, owner: Array) -> None:
    """Mark the chains that live, and the territory that holds, even if their owner passes for ever."""
    _mark_pass_alive_of(board, BLACK, suicide, owner)
    _mark_pass_alive_of(board, WHITE, suicide, owner)
