"""Stone age: inside a playout, read tactics only for the chains that were there before it began.

The reader's job is to preserve the status of the position being judged. Chains that the playout itself
made are noise, and what becomes of them is not worth the time.
"""

from gobot.go.board import NO_CHAIN, Board, chain_size, first_side, liberties, only_liberty, short_sides
from gobot.go.points import BLACK, NOWHERE, SIDES, Move
from gobot.jit import Record, inline
from gobot.tactics.reader import Reader, capturing_move, saving_move

OFF, TACTICS, ALL = range(3)  # the filter applies to nothing, to the reader, or to patterns and replies too
NO_READER = 3
MODES = {"no reader": NO_READER, "off": OFF, "tactics": TACTICS, "all": ALL}


class StoneAge(Record):
    mode: int
    start_move: int  # the move number at which the playout began
    # A search for a move gains more from further playouts than from reading lone stones, or threats short of
    # atari. Playouts that judge a status read those too.
    is_brief: bool
    reads: int
    skipped: int


@inline
def is_prehistoric(age: StoneAge, board: Board, stone: Move) -> bool:
    """Return whether any stone of a chain was on the board when the playout began."""
    return board.born[board.chain[stone]] <= age.start_move


@inline
def patterns_apply(age: StoneAge, board: Board) -> bool:
    """Return whether the last move gets response patterns and replies."""
    if age.mode != ALL or board.last <= NOWHERE:
        return True
    for side in SIDES:
        if board.color[board.last + side] >= BLACK and is_prehistoric(age, board, board.last + side):
            return True
    return is_prehistoric(age, board, board.last)


@inline
def _worth_reading(age: StoneAge, board: Board, stone: Move) -> bool:
    worth = age.mode == OFF or (age.mode != NO_READER and is_prehistoric(age, board, stone))
    worth &= not age.is_brief or chain_size(board, stone) > 1
    age.reads += worth
    age.skipped += not worth
    return worth


@inline
def tactical_reply(age: StoneAge, reader: Reader, board: Board) -> tuple[Move, Move]:
    """Return the answer that the last move demands and an escape that is hopeless, or NOWHERE for either.

    A chain that has tried to run and cannot is captured, and one that is threatened and can be saved is
    saved. The largest comes first.
    """
    urgent, hopeless, stake = NOWHERE, NOWHERE, 0
    last = board.last
    if last <= NOWHERE:
        return urgent, hopeless
    ran = (
        (board.color[last] == board.to_play ^ 1)
        & (chain_size(board, last) > 1)
        & (liberties(board, last) <= 2)
    )
    if ran and _worth_reading(age, board, last):
        urgent = capturing_move(reader, board, last)
        stake = 0 if urgent == NOWHERE else chain_size(board, last)
    threatened, seen = short_sides(board, last, board.to_play, 1 if age.is_brief else 2), NO_CHAIN
    while threatened:
        chain = board.chain[last + first_side(threatened)]
        if (
            chain != seen
            and chain_size(board, chain) > stake
            and _worth_reading(age, board, chain)
            and capturing_move(reader, board, chain) != NOWHERE
        ):
            rescue = saving_move(reader, board, chain)
            if rescue != NOWHERE:
                urgent, stake = rescue, chain_size(board, chain)
            elif liberties(board, chain) == 1:
                hopeless = only_liberty(board, chain)
        threatened, seen = threatened & threatened - 1, chain
    return urgent, hopeless
