"""A network's inputs: 22 planes and 19 global numbers, as KataGo's networks of versions 8 to 16 take them.

The planes are all zeros and ones, so each point's are packed into the bits of one word.
"""

import numpy as np

from gobot.features.ladders import ATTACK_ON, LADDERED, Ladders, find_marks
from gobot.go.areas import mark_area, mark_pass_alive
from gobot.go.board import Board, liberties
from gobot.go.points import CELLS, EMPTY, MAX_AREA, ORIGIN, PASS, STRIDE, WHITE, index_of
from gobot.go.position import (
    KO,
    POSITIONAL_SUPERKO,
    SIMPLE_KO,
    SUPERKO,
    Position,
    is_plainly_legal,
    legality_under,
    passed_here_before,
    turn_ago,
)
from gobot.jit import Array, Record, array, inline, kernel, stack_array

PLANES, GLOBALS = 22, 19
PLANE_BITS = (1 << PLANES) - 1  # Kernels check no bounds, so they ignore the other bits of a damaged word.
HISTORY = 5

# The first plane of each group. The others belong to phases of a game that servers do not have.
ON_BOARD, OWN_STONE, ENEMY_STONE, LIBERTIES, KO_BAN = 0, 1, 2, 3, 6
RECENT_MOVE, LADDER, LADDER_ATTACK, OWN_AREA, ENEMY_AREA = 9, 14, 17, 18, 19
ORDER_OF_PLAY = (1 << HISTORY) - 1 << RECENT_MOVE | 0b11 << LADDER + 1  # the last moves, and earlier ladders

# The first global of each group.
RECENT_PASS, KOMI, HAS_SUPERKO, SUPERKO_KIND, SUICIDE, TERRITORY, SEKI_TAX = 0, 5, 6, 7, 8, 9, 10
PASS_ENDS_GAME, PLAYOUT_ADVANTAGE, KOMI_PARITY = 14, 15, 18


class Inputs(Record):
    planes: Array = array(np.int32, MAX_AREA)  # in reading order
    globals: Array = array(np.float32, GLOBALS)


@kernel
def _mark_ladders(ladders: Ladders, board: Board, ago: int, planes: Array) -> None:
    marks = ladders.cached[find_marks(ladders, board)].marks
    attack = ATTACK_ON << (board.to_play & 1 ^ 1) if ago == 0 else 0
    for index in range(board.size**2):
        planes[index] |= (marks[index] & LADDERED) << LADDER + ago | (
            marks[index] & attack != 0
        ) << LADDER_ATTACK


@kernel
def _mark_points(position: Position, planes: Array) -> None:
    board, mover = position.board, position.board.to_play
    owner = stack_array(np.uint8, CELLS)
    if not position.territory:
        mark_area(board, owner)
        mark_pass_alive(board, position.suicide, owner)
    for y in range(board.size):
        for x in range(board.size):
            point = ORIGIN + y * STRIDE + x
            color, count = board.color[point], liberties(board, point)
            bits = 1 << ON_BOARD | (color == mover) << OWN_STONE | (color == mover ^ 1) << ENEMY_STONE
            bits |= ((color != EMPTY) & (count <= 3)) << LIBERTIES + min(count, 3) - 1
            bits |= (owner[point] == mover) << OWN_AREA | (owner[point] == mover ^ 1) << ENEMY_AREA
            if (color == EMPTY) & (not is_plainly_legal(position, point)):
                ban = legality_under(position, point, mover, position.ko_rule)
                bits |= (ban == KO or ban == SUPERKO) << KO_BAN
            planes[y * board.size + x] = bits


@kernel
def _describe_rules(position: Position, numbers: Array) -> None:
    area = position.board.size**2
    komi = position.komi + (position.stones_placed if position.territory else 0)
    komi = min(max(komi if position.board.to_play == WHITE else -komi, -area - 20.0), area + 20.0)
    numbers[KOMI] = komi / 20
    if position.ko_rule != SIMPLE_KO:
        numbers[HAS_SUPERKO] = 1
        numbers[SUPERKO_KIND] = 0.5 if position.ko_rule == POSITIONAL_SUPERKO else -0.5
    numbers[SUICIDE] = position.suicide
    if position.territory:
        numbers[TERRITORY] = numbers[SEKI_TAX] = 1
    else:
        # Area scores move in steps of two, so it matters where komi falls between two of them.
        phase = (komi - area % 2) % 2
        numbers[KOMI_PARITY] = phase if phase < 0.5 else 1 - phase if phase < 1.5 else phase - 2


@inline
def describe_advantage(doublings: float, numbers: Array) -> None:
    """Tell a network that the player to move has so many doublings of the opponent's playouts."""
    if doublings:
        numbers[PLAYOUT_ADVANTAGE], numbers[PLAYOUT_ADVANTAGE + 1] = 1, doublings / 2


@kernel
def encode(position: Position, ladders: Ladders, inputs: Inputs) -> None:
    """Fill `inputs` with a position's planes and globals, as the player to move sees them."""
    board, planes, numbers = position.board, inputs.planes, inputs.globals
    for i in range(GLOBALS):
        numbers[i] = 0
    _describe_rules(position, numbers)
    _mark_points(position, planes)

    shown, repeats_pass = min(position.alternating_moves, HISTORY), passed_here_before(position)
    if position.passes == 1 and position.removes_dead and not position.territory and not repeats_pass:
        shown = 0  # If shown the pass, a network would capture every dead stone before it passed too.
    else:
        numbers[PASS_ENDS_GAME] = position.passes > 0 or repeats_pass
    for i in range(shown):
        move = turn_ago(position, i + 1).move
        if move == PASS:
            numbers[RECENT_PASS + i] = 1
        else:
            planes[index_of(move, board.size)] |= 1 << RECENT_MOVE + i

    _mark_ladders(ladders, board, 0, planes)
    for ago in (1, 2):
        if ago <= shown:
            _mark_ladders(ladders, position.earlier[(board.move_number - ago) % 2], ago, planes)
        else:
            for index in range(board.size**2):
                planes[index] |= (planes[index] & 1 << LADDER + ago - 1) << 1
