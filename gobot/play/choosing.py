"""From a search to its move. A search sees no difference between two ways to win, and people do."""

from gobot.go.game import Game
from gobot.go.points import NOWHERE, PASS, Move, index_of
from gobot.jit import Array
from gobot.play.endings import SURE, settled_points
from gobot.play.passing import REFUTED, Objection, instead_of_passing, is_too_early, wins_as_it_stands
from gobot.rollout.instinct import sensible_moves
from gobot.search.snapshot import Candidate, Snapshot

FEWEST_PASS_VISITS = 3  # a pass is seldom explored, so it is trusted sooner than other moves


def _is_as_good(candidate: Candidate, best: Candidate) -> bool:
    if best.move == PASS:  # the search assumes that open borders would still get closed
        return candidate.win_rate > best.win_rate - REFUTED
    trusted = candidate.visits >= (FEWEST_PASS_VISITS if candidate.move == PASS else best.visits / 10)
    return trusted and candidate.win_rate > best.win_rate - 0.02 and candidate.score > best.score - 1.5


def best_move(game: Game, outlook: Snapshot, objection: Objection) -> Move | None:
    """The most visited move, or if that is a pass or idles, one as good that gets on with the game.

    `objection` is why the player has not simply passed. None if the search has nothing to say yet.
    """
    if not outlook.candidates:
        likeliest = max(sensible_moves(game), key=lambda move: outlook.priors.get(move, 0.0), default=PASS)
        return likeliest if outlook.from_network else None
    best, ownership = outlook.candidates[0], outlook.ownership
    good = [candidate.move for candidate in outlook.candidates if _is_as_good(candidate, best)]
    points = [move for move in good if move != PASS]
    settled = frozenset() if ownership is None else settled_points(game, ownership)
    for move in points:
        if move not in settled:
            return move
    tried = [candidate.move for candidate in outlook.candidates if candidate.move != PASS]
    playing_on = next(iter(points or tried or sensible_moves(game)), PASS)
    if is_too_early(game, outlook):
        return playing_on
    # What is left is a pass, or a move in settled territory, which under territory rules costs a point.
    if best.move != PASS and not (game.rules.territory and PASS in good and objection is Objection.UNSURE):
        return best.move
    if (chore := instead_of_passing(game, outlook)) != PASS or not game.passes:
        return chore
    # This pass would end the game.
    if objection is Objection.LOSES:
        return playing_on
    return points[0] if points and best.win_rate > 0.5 and not wins_as_it_stands(game, outlook) else PASS


def unsearched_move(game: Game, ownership: Array | None) -> Move:
    """The tree policy's choice. By an earlier search's ownership, it enters settled areas only to defend."""
    moves, last = sensible_moves(game), game.position.board.last
    if ownership is not None:
        invaded = last > NOWHERE and game.to_play.sign * ownership[index_of(last, game.size)] > SURE
        settled = settled_points(game, ownership)
        moves = [move for move in moves if invaded or move not in settled]
    return next(iter(moves), PASS)
