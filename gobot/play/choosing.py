"""From a search to its move. A search sees no difference between two ways to win, and people do."""

from gobot.go.game import Game
from gobot.go.points import PASS, Move
from gobot.play.endings import is_settled
from gobot.play.passing import REFUTED, instead_of_passing, wins_as_it_stands
from gobot.rollout.instinct import sensible_moves
from gobot.search.snapshot import Candidate, Snapshot


def _is_as_good(candidate: Candidate, best: Candidate) -> bool:
    if best.move == PASS:  # the search assumes that open borders would still get closed
        return candidate.win_rate > best.win_rate - REFUTED
    trusted = candidate.visits >= best.visits / 10
    return trusted and candidate.win_rate > best.win_rate - 0.02 and candidate.score > best.score - 1.5


def best_move(game: Game, outlook: Snapshot) -> Move | None:
    """The most visited move, or if that is a pass or idles, one as good that gets on with the game.

    None if the search has nothing to say yet.
    """
    if not outlook.candidates:
        likeliest = max(sensible_moves(game), key=lambda move: outlook.priors.get(move, 0.0), default=PASS)
        return likeliest if outlook.from_network else None
    best, ownership = outlook.candidates[0], outlook.ownership
    good = [candidate.move for candidate in outlook.candidates if _is_as_good(candidate, best)]
    points = [move for move in good if move != PASS]
    for move in points:
        if ownership is None or not is_settled(game, ownership, move):
            return move
    # What is left is a pass, or a move in settled territory, which under territory rules costs a point.
    if best.move != PASS and not (game.rules.territory and PASS in good):
        return best.move
    move = instead_of_passing(game, outlook)
    if (
        move == PASS
        and game.passes
        and points
        and best.win_rate > 0.5
        and not wins_as_it_stands(game, outlook)
    ):
        return points[0]  # the pass would end the game
    return move
