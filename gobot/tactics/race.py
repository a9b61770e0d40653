"""The moves of a capturing race round one chain, the target, and how promising each is.

The target's rivals are the enemy chains beside it that it might capture first. Each side fills the other's
outside liberties before shared ones, makes approach moves, and gains liberties where it can. A big eye needs
no table of liberties, since its nakade stones are played and captured like any others.
"""

import numpy as np

from gobot.go.board import (
    Board,
    both_liberties,
    chain_size,
    empty_sides,
    is_playable,
    liberties,
    liberties_after,
    new_neighbour,
    only_liberty,
    short_sides,
    touches,
)
from gobot.go.points import CELLS, EMPTY, NOWHERE, PASS, SIDES, Move
from gobot.jit import Array, Record, array, inline, kernel
from gobot.tactics.nakade import NO_SHAPE, is_wasteful_self_atari, nakade_after_capture

MAX_MOVES, MAX_RIVALS = 64, 16
# A rival may have so many more liberties than the target, whose big eye may be worth more than it shows.
# It may have one more for every few of its stones, since a large rival shares liberties with the target.
MIN_MARGIN, MAX_MARGIN, STONES_PER_LIBERTY = 3, 7, 4

# These are a move's weights. They only start a search off, which learns corrections as it goes.
CAPTURE, RESCUE, NAKADE, BASE, PASSING = 300.0, 100.0, 200.0, 0.3, 1.0
OUTSIDE_LIBERTY, LIBERTY_GAINED, VITAL_POINT = 12.0, 6.0, 4.0
# These are factors. An approach move gets a share of the weight of the self-atari that it prepares.
SHARED_LIBERTY, OWN_LIBERTY, THROW_IN, APPROACH = 0.15, 0.02, 0.15, 0.8


class RaceMoves(Record):
    count: int
    moves: Array = array(np.int16, MAX_MOVES)
    weights: Array = array(np.float32, MAX_MOVES)
    factors: Array = array(np.float32, MAX_MOVES)  # what is left of a weight after the move's drawbacks
    kinds: Array = array(np.uint8, MAX_MOVES)  # a summary of each move's effect, to learn by
    # The rest is working space. An entry counts only if it has the current stamp, so none is ever cleared.
    stamp: int
    listed: Array = array(np.int64, CELLS)
    place: Array = array(np.uint8, CELLS)  # in `moves`
    is_rival: Array = array(np.int64, CELLS)  # by chain
    importance: Array = array(np.float32, CELLS)  # by chain
    rivals: Array = array(np.int16, MAX_RIVALS)


@inline
def add_move(race: RaceMoves, point: Move, weight: float) -> None:
    """List an empty point, or add to its weight if it is listed."""
    if race.listed[point] == race.stamp:
        race.weights[race.place[point]] += weight
    elif race.count < MAX_MOVES - 1:
        race.listed[point], race.place[point] = race.stamp, race.count
        race.moves[race.count], race.weights[race.count] = point, weight
        race.count += 1


@inline
def _is_within_reach(board: Board, chain: int, target: Move) -> bool:
    margin = min(max(board.stones[chain] // STONES_PER_LIBERTY, MIN_MARGIN), MAX_MARGIN)
    return liberties(board, chain) <= liberties(board, target) + margin


@kernel
def _list_target(race: RaceMoves, board: Board, target: Move) -> int:
    """List the target's liberties and its rivals, and return the number of rivals."""
    enemy, rivals, stone = board.color[target] ^ 1, 0, target
    for _ in range(chain_size(board, target)):
        for side in SIDES:
            chain = board.chain[stone + side]
            is_new_enemy = (board.color[chain] == enemy) & (race.is_rival[chain] != race.stamp)
            if board.color[stone + side] == EMPTY:
                add_move(race, stone + side, 0.0)
            elif is_new_enemy and rivals < MAX_RIVALS and _is_within_reach(board, chain, target):
                race.is_rival[chain], race.rivals[rivals] = race.stamp, chain
                race.importance[chain] = _importance(board, chain, target)
                rivals += 1
        stone = board.next_stone[stone]
    return rivals


@inline
def _importance(board: Board, rival: Move, target: Move) -> float:
    """Return from 0 to 1 how much the race depends on a rival: more if it is large and short of liberties."""
    lead = max(liberties(board, rival) - liberties(board, target), 0)
    size = min(chain_size(board, rival), 8) / 8
    return max(size, 1 / liberties(board, rival) ** 2) / (1 + lead)


@kernel
def _list_rival(race: RaceMoves, board: Board, rival: Move, target: Move) -> None:
    """List a rival's liberties, and those of the short chains beside it, by whose capture it would gain."""
    importance, defender, stone = race.importance[rival], board.color[target], rival
    for _ in range(chain_size(board, rival)):
        for side in SIDES:
            there = stone + side
            if board.color[there] == EMPTY:
                add_move(race, there, 0.0)
            elif (board.color[there] == defender) & (liberties(board, there) <= 2):
                if liberties(board, there) == 1:
                    add_move(
                        race, only_liberty(board, there), importance * RESCUE / liberties(board, rival) ** 2
                    )
                else:
                    for liberty in both_liberties(board, there):
                        add_move(race, liberty, importance * BASE)
        stone = board.next_stone[stone]


@kernel
def _liberties_gained(board: Board, point: Move, chain: int) -> int:
    """Return roughly the liberties that a chain gains by playing on one of them, or -1 for a plain loss."""
    gain, color = -1, board.color[chain]
    for side in range(4):
        there, other = point + SIDES[side], new_neighbour(board, point, side)
        if board.color[there] == EMPTY:
            gain += not touches(board, there, chain)
        elif board.color[other] == color and other != chain:
            gain += liberties(board, other) - 1
        elif board.color[other] == color ^ 1 and liberties(board, other) == 1:
            gain += min(chain_size(board, other), 3)
    return gain


@inline
def _divides_eye(board: Board, point: Move, color: int) -> bool:
    """Return whether a point touches several empty ones and no enemy stone, as an eye's vital point does."""
    for side in SIDES:
        if board.color[point + side] == color ^ 1:
            return False
    return empty_sides(board, point) > 1


@kernel
def _weigh(race: RaceMoves, board: Board, target: Move, place: int) -> None:
    """Add to a listed move's weight what it does to the target and to the rivals."""
    point, color = race.moves[place], board.to_play
    attack, defence, loss = 0.0, 0.0, 0.0
    for side in range(4):
        chain = new_neighbour(board, point, side)
        is_target = chain == board.chain[target]
        if not (is_target or race.is_rival[chain] == race.stamp):
            continue
        importance = 1.0 if is_target else race.importance[chain]
        count, gain = liberties(board, chain), min(_liberties_gained(board, point, chain), 4)
        if board.color[chain] != color:
            blocking = OUTSIDE_LIBERTY * (1 + max(gain, 0) ** 2) * (1 + 0.5 * (empty_sides(board, point) > 1))
            attack += importance * (blocking + CAPTURE * (count == 1) * (100 if is_target else importance))
        elif gain > 0:
            defence += gain * (importance * LIBERTY_GAINED * gain + RESCUE * (count == 1))
        elif gain == 0:
            defence += importance * BASE * empty_sides(board, point) ** 2
        elif _divides_eye(board, point, color):
            defence += importance * VITAL_POINT
        else:
            loss = max(loss, importance)
    race.weights[place] += BASE + attack + defence
    captures, free_sides = short_sides(board, point, color ^ 1, 1) != 0, empty_sides(board, point)
    factor = 1.0 if captures else 1 - loss * (2 - loss) * (1 - (SHARED_LIBERTY if attack else OWN_LIBERTY))
    is_self_atari = not captures and free_sides < 2 and liberties_after(board, point, color, 2) < 2
    if is_self_atari:
        _add_approach(race, board, point, APPROACH * factor * race.weights[place])
        gives_up = color == board.color[target] and touches(board, point, board.chain[target])
        factor *= 0.0 if gives_up or is_wasteful_self_atari(board, point, color) else THROW_IN
    race.factors[place] = factor
    race.kinds[place] = (attack > 0) | (loss > 0) << 1 | is_self_atari << 2 | captures << 3 | free_sides << 4


@inline
def _add_approach(race: RaceMoves, board: Board, point: Move, weight: float) -> None:
    """List the moves that would connect a stone at `point` before it is played, or capture for it."""
    for side in SIDES:
        there = point + side
        if board.color[there] == EMPTY:
            add_move(race, there, weight)
        elif board.color[there] == board.to_play and liberties(board, there) == 2:
            first, second = both_liberties(board, there)
            add_move(race, first + second - point, weight)


@kernel
def list_race_moves(race: RaceMoves, board: Board, target: Move) -> None:
    """List the points that matter to the race. `weigh_race_moves` finishes the list."""
    race.stamp, race.count = race.stamp + 1, 0
    rivals = _list_target(race, board, target)
    target_liberties = race.count
    for rival in race.rivals[:rivals]:
        _list_rival(race, board, rival, target)
    # Nets, jumps and the vital points of eyes lie one step beyond the liberties.
    for liberty in race.moves[:target_liberties]:
        for side in SIDES:
            if board.color[liberty + side] == EMPTY:
                add_move(race, liberty + side, BASE * empty_sides(board, liberty + side))
    shape, vital = nakade_after_capture(board)
    if shape != NO_SHAPE and vital != NOWHERE:
        add_move(race, vital, NAKADE)


@kernel
def weigh_race_moves(race: RaceMoves, board: Board, target: Move) -> None:
    """Weigh the listed moves, and add the pass. Those that cannot be played weigh nothing."""
    place = 0
    while place < race.count:  # Approach moves lengthen the list.
        if is_playable(board, race.moves[place], board.to_play):
            _weigh(race, board, target, place)
        else:
            race.factors[place] = race.kinds[place] = 0
        place += 1
    for place in range(race.count):
        race.weights[place] *= race.factors[place]
    # The attacker gains nothing by waiting, but the defender must be able to stand still in seki.
    race.moves[race.count], race.kinds[race.count] = PASS, 0
    race.weights[race.count] = PASSING if board.to_play == board.color[target] else 1e-12
    race.count += 1
