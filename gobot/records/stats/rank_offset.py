"""`strength.hold_rank`: the offset, in ranks, at which an account should play its next games. No I/O.

Each game's record has the offset that it was played at, so the records are the only state. The results say
how far the ladder is out, and the offset moves towards cancelling that.
"""

from collections.abc import Sequence

import numpy as np

from gobot.jit import Array
from gobot.records.rows import StoredGame
from gobot.records.stats.performance import log_likelihoods, log_odds, rated_result, weights_of
from gobot.settings.ranks import MAX_RANK_OFFSET, offset_range

GAMES_PER_OPPONENT, MAX_GAMES = 10, 400  # the newest, which are all that it goes by
MAX_STEP = 0.2  # ranks for each game that ends
LADDER_ERROR = 5.0  # the standard deviation, in ranks, that is expected before any game
MIN_OPPONENTS = 3

_ERRORS = np.linspace(-2 * MAX_RANK_OFFSET, 2 * MAX_RANK_OFFSET, 401)


def next_offset(level: int, games: Sequence[StoredGame]) -> float:
    """Return the ranks to add to the work of `level`, given the newest ended games at it on one board."""
    # A game has no offset if it was cancelled at once, or got this level by `match_opponent`.
    if not (held := [game for game in games if game.rank_offset is not None]):
        return 0.0
    latest = max(held, key=lambda game: (game.began, game.id))
    current = latest.rank_offset or 0.0
    # Games that run together begin at the same offset, and each of them earns its step.
    steps = sum((game.ended or "") > latest.began or game is latest for game in held)
    wanted = -_ladder_error(level, games)
    offset = np.clip(wanted, current - steps * MAX_STEP, current + steps * MAX_STEP)
    return round(float(np.clip(offset, *offset_range(level))), 2) or 0.0


def _ladder_error(level: int, games: Sequence[StoredGame]) -> float:
    """Return by how many ranks the account plays above its work, or 0 if too few people have played it.

    The opponent who did worst against expectation is left out, and so that there is no bias, so is the one
    who did best. One player who throws games therefore counts for nothing.
    """
    rated = [(game, result) for game in games if (result := rated_result(game))]
    results = [result for _, result in rated]
    opponents, opponent_of = np.unique([result.opponent for result in results], return_inverse=True)
    if len(opponents) < MIN_OPPONENTS:
        return 0.0
    played_at = np.array([level + (game.rank_offset or 0.0) for game, _ in rated])
    points, weights = np.array([result.points for result in results]), weights_of(results)
    odds = log_odds(played_at + _ERRORS[:, None], np.array([result.opponent_rank for result in results]))
    likelihoods = log_likelihoods(odds, points)

    def most_probable(weights: Array) -> int:
        return int(np.argmax(likelihoods @ weights - (_ERRORS / LADDER_ERROR) ** 2 / 2))

    expected = (1 + np.tanh(odds[most_probable(weights)] / 2)) / 2
    surprises = np.bincount(opponent_of, weights * (points - expected))
    is_kept = ~np.isin(opponent_of, np.argsort(surprises)[[0, -1]])
    return float(_ERRORS[most_probable(weights * is_kept)])
