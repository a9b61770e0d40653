"""Whether a pass is safe. A search alone cannot say: it sees no difference between two ways to win."""

from enum import Enum, auto

import numpy as np

from gobot.engine.engine import Engine
from gobot.engine.searches import Limits
from gobot.go.game import Game
from gobot.go.points import PASS, SIDES, Move
from gobot.play.endings import PLAYOUTS, SURE, Verdict, judge, survey
from gobot.rollout.instinct import sensible_moves
from gobot.search.snapshot import Snapshot
from gobot.tactics.nakade import is_wasteful_self_atari

NEARLY_FINISHED = 4  # points; a search's ownership is blurred by the bad moves that it tries
EARLIEST_END = 0.25  # in boardfuls of stones or moves
CHECK_VISITS = 600
RATE_TOLERANCE, SCORE_TOLERANCE = 0.05, 2.0
REFUTED = 0.15  # the drop in win rate at which the search is believed that a move does harm


class Objection(Enum):
    """To a pass."""

    UNSURE = auto()  # something is still open, or there was no time to see
    PUNISHED = auto()  # the opponent would gain by it
    LOSES = auto()  # the count would throw away what the search thinks is a win


def is_too_early(game: Game, outlook: Snapshot) -> bool:
    """To a perfect judge a high handicap settles the whole board, but the players have come to play it."""
    accepts_a_win = game.passes and (outlook.win_rate or 0.0) > 0.5
    return max(len(game.stones()), len(game.moves)) < EARLIEST_END * game.size**2 and not accepts_a_win


def looks_finished(game: Game, outlook: Snapshot) -> bool:
    """Whether the time for `justify_pass` would be well spent."""
    if is_too_early(game, outlook):
        return False
    if game.passes:
        return True
    if outlook.ownership is None or np.mean(np.abs(outlook.ownership) < SURE) > 0.15:
        return False
    verdict = judge(game, outlook.ownership, game.to_play)
    return len(verdict.uncaptured | verdict.doubtful | verdict.unclaimed) <= NEARLY_FINISHED


async def justify_pass(engine: Engine, game: Game, outlook: Snapshot, seconds: float) -> Verdict | Objection:
    """The verdict on which a pass can rest, or why play should go on."""
    player, passed = game.to_play, game.copy()
    passed.play(PASS)
    ownership = await survey(engine, passed, PLAYOUTS, seconds / 2)
    if ownership is None or outlook.win_rate is None or outlook.score is None:
        return Objection.UNSURE
    verdict = judge(passed, ownership, player)
    lead = player.sign * verdict.score.margin
    if lead <= 0 and outlook.win_rate > 0.5 + RATE_TOLERANCE and (game.passes or lead < 0):
        return Objection.LOSES

    if game.passes:  # our pass ends the game
        # A doubtful point may change sides, and a doubtful stone be a prisoner too.
        at_stake = len(verdict.unclaimed) + 4 * len(verdict.doubtful)
        wins_anyway = verdict.only_dame and not verdict.uncaptured and lead > at_stake
        return verdict if verdict.finished or wins_anyway else Objection.UNSURE

    if not verdict.finished:
        return Objection.UNSURE
    # Playouts can overlook a threat, so let the opponent search for a way to punish the pass.
    theirs = await engine.outcome(engine.search(passed, Limits(seconds / 2, CHECK_VISITS)))
    if not theirs.candidates or theirs.win_rate is None or theirs.score is None:
        return Objection.UNSURE
    keeps_rate = 1 - theirs.win_rate >= outlook.win_rate - RATE_TOLERANCE
    keeps_score = -theirs.score >= outlook.score - max(SCORE_TOLERANCE, abs(outlook.score) / 10)
    return verdict if keeps_rate and keeps_score else Objection.PUNISHED


def instead_of_passing(game: Game, outlook: Snapshot) -> Move:
    """For a search that would pass without a verdict: a border, a dame or a capture, if there is one."""
    if outlook.ownership is None or outlook.win_rate is None:
        return PASS
    verdict = judge(game, outlook.ownership, game.to_play)
    chores = verdict.unclaimed | {stone + side for stone in verdict.uncaptured for side in SIDES}
    chores -= {tried.move for tried in outlook.candidates if tried.win_rate < outlook.win_rate - REFUTED}
    board, color = game.position.board, int(game.to_play)
    safe = (
        move
        for move in sensible_moves(game)
        if move in chores and not is_wasteful_self_atari(board, move, color)
    )
    return max(safe, key=lambda move: outlook.priors.get(move, 0.0), default=PASS)


def wins_as_it_stands(game: Game, outlook: Snapshot) -> bool:
    """By the search's own ownership, and with no point in doubt."""
    if outlook.ownership is None:
        return False
    verdict = judge(game, outlook.ownership, game.to_play)
    return verdict.score.winner is game.to_play and not verdict.doubtful
