"""Choosing a move from a search. A search sees no difference between two ways to win, and people do."""

from gobot.go.game import Game
from gobot.go.points import NOWHERE, PASS, Move, index_of
from gobot.jit import Array
from gobot.play.ending.endgame import Endgame, safe_moves
from gobot.play.ending.judging import SURE, settled_points
from gobot.rollout.quick_moves import sensible_moves
from gobot.search.snapshot import Candidate, Snapshot

# The fall in win rate and in score at which the search is believed that a move does harm.
REFUTED_RATE, REFUTED_SCORE = 0.15, 2.0


def _is_as_good(candidate: Candidate, best: Candidate) -> bool:
    return (
        candidate.visits >= best.visits / 10
        and candidate.win_rate > best.win_rate - 0.02
        and candidate.score > best.score - 1.5
    )


def best_move(game: Game, snapshot: Snapshot) -> Move | None:
    """Return the search's best point, or if that lies in a settled area, one as good that does not.

    It passes only for want of a move. Return None if the search has nothing to say yet.
    """
    points = [candidate for candidate in snapshot.candidates if candidate.move != PASS]
    if not points:
        likeliest = max(sensible_moves(game), key=lambda move: snapshot.priors.get(move, 0.0), default=PASS)
        return likeliest if snapshot.from_network or snapshot.candidates else None
    settled = frozenset() if snapshot.ownership is None else settled_points(game, snapshot.ownership)
    useful = (point for point in points if point.move not in settled and _is_as_good(point, points[0]))
    return next(useful, points[0]).move


def closing_move(game: Game, snapshot: Snapshot, endgame: Endgame) -> Move:
    """Return the search's best move of those that the endgame allows, with its clean-up before a pass."""
    tried = [candidate for candidate in snapshot.candidates if candidate.move in endgame.moves]
    if tried and tried[0].move != PASS:
        cleanup_moves = (
            one for one in tried if one.move in endgame.cleanup_moves and _is_as_good(one, tried[0])
        )
        return next(cleanup_moves, tried[0]).move
    refuted = {
        one.move
        for one in tried
        if one.win_rate < tried[0].win_rate - REFUTED_RATE and one.score < tried[0].score - REFUTED_SCORE
    }
    wanted = (endgame.cleanup_moves if PASS in endgame.moves else endgame.moves) - refuted
    safe = (move for move in safe_moves(game) if move in wanted)
    return max(safe, key=lambda move: snapshot.priors.get(move, 0.0), default=PASS)


def unsearched_move(game: Game, ownership: Array | None) -> Move:
    """Return the tree policy's choice. It enters what an earlier search found settled only to defend."""
    moves, last = sensible_moves(game), game.position.board.last
    if ownership is not None:
        invaded = last > NOWHERE and game.to_play.sign * ownership[index_of(last, game.size)] > SURE
        settled = settled_points(game, ownership)
        moves = [move for move in moves if invaded or move not in settled]
    return next(iter(moves), PASS)
