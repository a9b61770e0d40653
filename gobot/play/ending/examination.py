"""When a game looks finished, and the searches that then settle what is still worth playing."""

import time
from collections.abc import Mapping

import numpy as np

from gobot.engine.handle import Limits
from gobot.engine.specs import SearchSpec
from gobot.go.game import Game
from gobot.go.points import NOWHERE, PASS, Color, Move
from gobot.jit import Array
from gobot.play.ending.endgame import MAX_OPEN_POINTS, Endgame, endgame_of
from gobot.play.ending.fights import FightReader
from gobot.play.ending.judging import SURE, Judge, settled_points
from gobot.play.ending.status import Status, estimate_ownership, settle
from gobot.search.snapshot import Snapshot

EARLIEST_END = 0.25  # in boardfuls of stones or moves
MAX_DOUBTFUL_SHARE = 0.25  # of the board; with more in doubt, the game is not about to end
CHECK_VISITS = 600  # for a search that checks a pass or a resignation
SUSPECTS = 2  # So many of the search's best moves are played out, in case they answer a threat.


def _is_too_early(game: Game, snapshot: Snapshot) -> bool:
    """Return whether too little has been played for a pass, unless it accepts a win.

    To a perfect judge a high handicap settles the whole board, but the players have come to play it.
    """
    accepts_a_win = game.passes and (snapshot.win_rate or 0.0) > 0.5
    return max(len(game.stones()), len(game.moves)) < EARLIEST_END * game.size**2 and not accepts_a_win


def _is_divided(judge: Judge, ownership: Array) -> bool:
    """Return whether each side has a part of the board, with every border closed."""
    areas = judge.areas(ownership)
    return not areas.open and set(judge.score(areas).owners.values()) == set(Color)


def is_open(ownership: Array) -> bool:
    """Return whether too much of the board is in doubt for the game to be near its end."""
    return bool(np.mean(np.abs(ownership) < SURE) > MAX_DOUBTFUL_SHARE)


def looks_finished(judge: Judge, snapshot: Snapshot) -> bool:
    """Return whether the time for `examine` would be well spent."""
    game = judge.game
    if (ownership := snapshot.ownership) is None:
        return False
    if _is_too_early(game, snapshot):
        return not is_open(ownership) and _is_divided(judge, ownership)
    best = snapshot.candidates[0].move if snapshot.candidates else None
    if game.passes or best == PASS:
        return True
    if is_open(ownership):
        return False
    if best in settled_points(game, ownership) and game.position.board.ko == NOWHERE:
        return True
    # A dead group that is taken for alive makes the territory round it look open.
    return any(len(judge.areas(ownership, dead_below).open) <= MAX_OPEN_POINTS for dead_below in (0, SURE))


async def examine(
    reader: FightReader,
    judge: Judge,
    snapshot: Snapshot,
    seconds: float,
    spec: SearchSpec,
    known: Mapping[Move, float],
) -> Endgame:
    """Return what is left to play, after settling the groups' status for up to `seconds`.

    The ownership in `snapshot` stands in for that status if there is no time to settle it. `known` is as in
    `Limits`.
    """
    assert snapshot.ownership is not None
    game, engine, deadline, passed = judge.game, reader.engine, time.monotonic() + seconds, judge.game.copy()
    passed.play(PASS)
    is_due = seconds > 0 and (game.passes or not is_open(snapshot.ownership))
    if not (is_due and (estimate := await estimate_ownership(engine, passed, seconds / 2, spec, known))):
        guess = Status(snapshot.ownership, dict.fromkeys(Color, frozenset()), frozenset(), complete=False)
        return endgame_of(judge, snapshot, guess, Snapshot())
    suspects = [candidate.move for candidate in snapshot.candidates[:SUSPECTS]]
    if suspects and suspects[0] in judge.areas(snapshot.ownership).unclaimed:
        # A dame costs nothing, so the time is better spent on choosing which.
        return endgame_of(judge, snapshot, await settle(reader, passed, estimate, deadline, ()), Snapshot())
    reply = engine.search(passed, Limits(deadline - time.monotonic(), CHECK_VISITS, known=known), spec)
    try:
        status = await settle(reader, passed, estimate, deadline, suspects)
        await reply.wait(max(0.0, deadline - seconds / 3 - time.monotonic()))
        return endgame_of(judge, snapshot, status, reply.snapshot())
    finally:
        reply.release()
