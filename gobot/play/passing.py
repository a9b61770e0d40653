"""Whether a pass is safe. A search alone cannot say: it sees no difference between two ways to win."""

import numpy as np

from gobot.engine.engine import Engine
from gobot.engine.searches import Limits
from gobot.go.game import Game
from gobot.go.points import PASS
from gobot.play.endings import PLAYOUTS, SURE, Verdict, judge
from gobot.search.snapshot import Snapshot

NEARLY_FINISHED = 4  # points; a search's ownership is blurred by the bad moves that it tries
CHECK_VISITS = 600
RATE_TOLERANCE, SCORE_TOLERANCE = 0.05, 2.0


def looks_finished(game: Game, outlook: Snapshot) -> bool:
    """Whether the time for `justify_pass` would be well spent."""
    if game.passes:
        return True
    if outlook.ownership is None or np.mean(np.abs(outlook.ownership) < SURE) > 0.15:
        return False
    verdict = judge(game, outlook.ownership, game.to_play)
    return len(verdict.doubtful) + len(verdict.unclaimed) <= NEARLY_FINISHED


async def justify_pass(engine: Engine, game: Game, outlook: Snapshot, seconds: float) -> Verdict | None:
    """The verdict on which a pass can rest, or None if play should go on."""
    player, passed = game.to_play, game.copy()
    passed.play(PASS)
    ownership = await engine.ownership(passed, PLAYOUTS, seconds / 2)
    if ownership is None:
        return None
    verdict = judge(passed, ownership, player)
    lead = player.sign * verdict.score.margin
    if lead <= 0 and outlook.win_rate > 0.5 + RATE_TOLERANCE and (game.passes or lead < 0):
        return None  # the count would throw away what the search thinks is a win

    if game.passes:  # our pass ends the game
        if not game.rules.removes_dead and lead > 0:
            return verdict
        wins_without_dame = not verdict.doubtful and verdict.only_dame and lead > len(verdict.unclaimed)
        return verdict if verdict.finished or wins_without_dame else None

    if not verdict.finished:
        return None
    # Playouts can overlook a threat, so let the opponent search for a way to punish the pass.
    theirs = await engine.outcome(engine.search(passed, Limits(seconds / 2, CHECK_VISITS)))
    keeps_rate = 1 - theirs.win_rate >= outlook.win_rate - RATE_TOLERANCE
    keeps_score = -theirs.score >= outlook.score - max(SCORE_TOLERANCE, abs(outlook.score) / 10)
    return verdict if theirs.candidates and keeps_rate and keeps_score else None
