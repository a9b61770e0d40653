"""Last good reply, with forgetting: what the winner of a playout answered is tried first in the next.

A reply is kept with the 3x3 shape it was played into, and is repeated only into that shape.
"""

import numpy as np

from gobot.go.board import Board
from gobot.go.points import CELLS, EMPTY, NOWHERE, Move
from gobot.jit import Array, Record, array, inline, kernel, prefetch
from gobot.rollout.sampler import Sampler

_PAIRS = 1 << 13
_MOVE_BITS = 9


class Replies(Record):
    """Workers write these without locks: an entry is one word, and a lost one costs nothing."""

    to_move: Array = array(np.int32, 2, CELLS)
    to_pair: Array = array(np.int32, 2, _PAIRS)


@inline
def as_reply(sampler: Sampler, move: Move) -> int:
    return sampler.shape[move] << _MOVE_BITS | move


@inline
def move_of(reply: int) -> Move:
    return reply & (1 << _MOVE_BITS) - 1


@inline
def _pair(second_last: Move, last: Move) -> int:
    return (second_last * 1237 + last) & _PAIRS - 1


@inline
def prefetch_reply(replies: Replies, board: Board, move: Move) -> None:
    """Start to fetch the reply to a move that is about to be played."""
    prefetch(replies.to_pair[board.to_play & 1 ^ 1], _pair(board.last, move))


@inline
def good_reply(replies: Replies, sampler: Sampler, board: Board) -> Move:
    """Return the stored reply to the last two moves, or else to the last one, or else NOWHERE.

    Its shape was played into before, so it is neither suicide nor an eye.
    """
    side, last = board.to_play & 1, board.last
    for reply in (replies.to_pair[side, _pair(board.second_last, last)], replies.to_move[side, last]):
        if (board.color[move_of(reply)] == EMPTY) & (as_reply(sampler, move_of(reply)) == reply):
            return move_of(reply)
    return NOWHERE


@inline
def _revise(table: Array, key: int, reply: int, won: bool) -> None:
    if won != (table[key] == reply):  # A needless write would evict the line from other workers' caches.
        table[key] = reply if won else 0


@kernel
def learn(replies: Replies, line: Array, first: int, winner: int) -> None:
    """Store the winner's replies, and forget the loser's.

    `line` holds the two moves before a playout and then its own, of which the colour `first` played the
    first.
    """
    for i in range(2, len(line)):
        second_last, last, color = move_of(line[i - 2]), move_of(line[i - 1]), first ^ i & 1
        if last > NOWHERE and move_of(line[i]) > NOWHERE:
            _revise(replies.to_move[color & 1], last, line[i], color == winner)
            _revise(replies.to_pair[color & 1], _pair(second_last, last), line[i], color == winner)
