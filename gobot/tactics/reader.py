"""The tactical reader: can a chain with one or two liberties be captured, and can it be saved?

It reads every line of ataris to its end, so it sees ladders, short captures and counter-captures. Suicide
is illegal in its lines and superko is ignored. The same reading gives a network its ladder planes.
"""

import numpy as np

from gobot.go.board import (
    Board,
    add_once,
    both_liberties,
    chain_size,
    empty_sides,
    first_side,
    is_playable,
    liberties,
    liberties_after,
    new_neighbour,
    only_liberty,
    play,
    short_sides,
    touches,
)
from gobot.go.points import EDGE, NOWHERE, SIDES, STRIDE, Move
from gobot.jit import Array, Record, array, copy_record, inline, kernel, stack_array

MOST_DEFENCES = 24
MAX_BRANCHES = 96  # in one line; a line with more is given up as not caught

CAUGHT, FREE, OPEN = range(3)


class Branch(Record):
    """A place in the reading where moves remain to be tried."""

    board: Board
    defending: bool  # whose turn it is
    depth: int
    untried: int
    moves: Array = array(np.int16, MOST_DEFENCES)  # tried from the last to the first


class Reader(Record):
    node_budget: int  # the moves that one reading may try before it calls the chain free
    longest: int  # the moves in the last reading's longest line
    branches: Array = array(Branch, MAX_BRANCHES)


@kernel
def list_defences(board: Board, stone: Move, moves: Array) -> int:
    """List a chain's playable liberties, then its captures of a neighbour, and return the count.

    The chain must have one or two liberties.
    """
    color = board.color[stone]
    count = 0
    if liberties(board, stone) == 1:
        first = second = only_liberty(board, stone)
    else:
        first, second = both_liberties(board, stone)
    for liberty in (first, second):
        if is_playable(board, liberty, color):
            count = add_once(moves, count, liberty)
    for _ in range(chain_size(board, stone)):
        victims = short_sides(board, stone, color ^ 1, 1)
        while victims:
            capture = only_liberty(board, stone + first_side(victims))
            if capture != board.ko:
                count = add_once(moves, count, capture)
            victims &= victims - 1
        stone = board.next_stone[stone]
    return count


@kernel
def _is_ko_mouth(board: Board, point: Move, defender: int) -> bool:
    in_atari = 0
    for side in SIDES:
        if board.color[point + side] != EDGE:
            if board.color[point + side] != defender:
                return False
            if liberties(board, point + side) == 1:
                in_atari += 1 if chain_size(board, point + side) == 1 else 2
    return in_atari == 1


@kernel
def _dies_in_double_ko(board: Board, stone: Move, first: Move, second: Move) -> bool:
    defender = board.color[stone]
    for mouth in (first, second):
        if not _is_ko_mouth(board, mouth, defender) or liberties_after(board, mouth, defender, 3) > 2:
            return False
    for _ in range(chain_size(board, stone)):
        for side in SIDES:
            if board.color[stone + side] == defender ^ 1 and liberties(board, stone + side) == 1:
                return False
        stone = board.next_stone[stone]
    return True


@inline
def _escapes_at_once(board: Board, escape: Move, atari: Move) -> bool:
    """Return whether running out of an atari plainly gains three liberties, which spares the reading."""
    return empty_sides(board, escape) - (abs(escape - atari) == 1 or abs(escape - atari) == STRIDE) >= 3


@kernel
def _classify(branch: Branch, stone: Move) -> int:
    """Return CAUGHT or FREE if that needs no reading. Otherwise list the branch's moves and return OPEN."""
    board = branch.board
    count = liberties(board, stone)
    if branch.defending:
        if count > 1 or board.ko != NOWHERE:
            return FREE  # A capture that depends on a ko is not certain.
        if liberties_after(board, only_liberty(board, stone), board.color[stone], 3) == 3:
            return FREE
        branch.untried = list_defences(board, stone, branch.moves)
        return OPEN if branch.untried else CAUGHT
    if count != 2:
        return CAUGHT if count == 1 else FREE
    first, second = both_liberties(board, stone)
    if _dies_in_double_ko(board, stone, first, second):
        return CAUGHT
    branch.untried = 0
    for atari, escape in ((first, second), (second, first)):
        if not _escapes_at_once(board, escape, atari) and is_playable(board, atari, board.color[stone] ^ 1):
            branch.moves[branch.untried] = atari
            branch.untried += 1
    return OPEN if branch.untried else FREE


@kernel
def _read(reader: Reader, stone: Move, defending: bool) -> bool:
    """Return whether the chain is caught on the first branch's board, or False if the budget runs out.

    A branch's last move is played on the branch's own board, so a straight ladder copies no board at all.
    """
    top, branch = 0, reader.branches[0]
    branch.defending, branch.depth, reader.longest = defending, 0, 0
    defender, deepest = branch.board.color[stone], 3 * branch.board.size**2 // 2
    verdict = _classify(branch, stone)
    for _ in range(reader.node_budget):
        while verdict != OPEN:
            if top == 0:
                return verdict == CAUGHT
            top -= 1
            if (verdict == CAUGHT) == reader.branches[top].defending:
                verdict = OPEN  # That move failed for its player, who has another to try.
        branch = reader.branches[top]
        branch.untried -= 1
        move, defending, depth = branch.moves[branch.untried], branch.defending, branch.depth
        if branch.untried:
            top += 1
            if top == MAX_BRANCHES:
                break
            copy_record(reader.branches[top].board, branch.board)
            branch = reader.branches[top]
        play(branch.board, move, defender if defending else defender ^ 1)
        branch.defending, branch.depth = not defending, depth + 1
        reader.longest = max(reader.longest, branch.depth)
        verdict = CAUGHT if branch.depth >= deepest else _classify(branch, stone)
    return False


@inline
def _load_board(reader: Reader, board: Board) -> Board:
    """Copy a board into the first branch, where `_read` starts, and return the copy."""
    copy_record(reader.branches[0].board, board)
    return reader.branches[0].board


@kernel
def cannot_escape(reader: Reader, board: Board, stone: Move) -> bool:
    """Return whether a chain in atari is caught even if its owner moves first and has no ko to wait for."""
    _load_board(reader, board).ko = NOWHERE
    return _read(reader, stone, True)


@kernel
def atari_captures(reader: Reader, board: Board, stone: Move, atari: Move) -> bool:
    """Return whether playing on one of a chain's two liberties catches it."""
    attacker = board.color[stone] ^ 1
    first, second = both_liberties(board, stone)
    escape = first + second - atari
    if _escapes_at_once(board, escape, atari) or not is_playable(board, atari, attacker):
        return False
    if not short_sides(board, escape, attacker, 1) and liberties_after(board, escape, attacker ^ 1, 4) == 4:
        return False  # The atari can take away only one of those four liberties.
    scratch = _load_board(reader, board)
    play(scratch, atari, attacker)
    scratch.ko = NOWHERE
    return _read(reader, stone, True)


@kernel
def is_snapback(board: Board, stone: Move) -> bool:
    """Return whether taking a lone stone in atari leaves the taker's chain to be taken back at once."""
    capture, taker = only_liberty(board, stone), board.color[stone] ^ 1
    if chain_size(board, stone) > 1 or liberties_after(board, capture, taker, 2) > 1:
        return False
    for side in range(4):
        if board.color[new_neighbour(board, capture, side)] == taker:
            return True
    return False  # A lone capturing stone makes a ko.


@kernel
def capturing_move(reader: Reader, board: Board, stone: Move) -> Move:
    """Return a move that takes a chain with one or two liberties by force, or NOWHERE."""
    if liberties(board, stone) == 1:
        capture = only_liberty(board, stone)
        return NOWHERE if capture == board.ko or is_snapback(board, stone) else capture
    first, second = both_liberties(board, stone)
    if empty_sides(board, first) < empty_sides(board, second):
        first, second = second, first  # Blocking the more open side is tried first.
    for atari in (first, second):
        if atari_captures(reader, board, stone, atari):
            return atari
    return NOWHERE


@kernel
def saving_move(reader: Reader, board: Board, stone: Move) -> Move:
    """Return a move that saves a chain with one or two liberties, or NOWHERE. Captures are tried first."""
    moves = stack_array(np.int16, MOST_DEFENCES)
    for i in range(list_defences(board, stone, moves) - 1, -1, -1):
        if (
            touches(board, moves[i], board.chain[stone])
            and liberties_after(board, moves[i], board.color[stone], 3) == 3
        ):
            return moves[i]
        play(_load_board(reader, board), moves[i], board.color[stone])
        if not _read(reader, stone, False):
            return moves[i]
    return NOWHERE
