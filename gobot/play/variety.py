"""Varying the early moves and leaving lost lines, so that one win against the bot cannot be replayed.

A move's cost is how much worse it looks than the best, in units of the most that one early move may give up.
"""

import math
import random
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from gobot.go.game import Game
from gobot.go.points import MAX_SIZE, PASS, Color, Move
from gobot.play.lost_lines import LostLines, PositionKey, position_key
from gobot.search.snapshot import Candidate, Snapshot

# Either of these losses is a cost of 1. The score decides where the win rate is saturated, as with handicap.
RATE_UNIT, SCORE_UNIT = 0.02, 0.6
PRIOR_UNIT = 2.0  # Without a search, a move with a third of the best one's prior has a cost of 1.
ALLOWANCE = 1.25  # the cost of a whole game's variety
MIN_VISITS, MIN_VISIT_SHARE = 8, 0.05  # for a move's values to be trusted; the share is of the best move's
OPENING_SHARE = 1 / 12  # of a boardful of moves
LINES_PER_SHARPNESS = 7  # so that on 9x9 one change uses up the allowance
# The cost that leaving a lost line may have rises by 1 with so many moves, and the visits needed fall alike.
# The limit keeps a forced move from being given up.
MOVES_PER_UNIT, MAX_TOLERANCE = 10, 6.0


@dataclass(frozen=True)
class _Option:
    """A move, which stands for all that make the same position up to symmetry."""

    move: Move
    cost: float
    support: float  # the square root of its visits, or without a search its prior
    trust: float = 1.0  # its visits, over those that are needed


def _position_after(game: Game, move: Move) -> PositionKey:
    after = game.copy()
    after.play(move, lenient=True)
    return position_key(after)


def _by_position(game: Game, moves: Iterable[Move]) -> dict[PositionKey, list[Move]]:
    """Return the moves, in their order, grouped by the position that they make. The pass is left out."""
    groups = defaultdict(list)
    for move in moves:
        if move != PASS:
            groups[_position_after(game, move)].append(move)
    return groups


def _pooled(candidates: list[Candidate]) -> tuple[int, float, float]:
    """Return the visits, win rate and score of symmetrical moves, among which a search divides its visits."""
    visits = sum(one.visits for one in candidates)
    win_rate = sum(one.visits * one.win_rate for one in candidates) / visits
    return visits, win_rate, sum(one.visits * one.score for one in candidates) / visits


def _moves_played(game: Game) -> int:
    """Return how far the game has come, which for a position that was set up is its number of stones."""
    return max(len(game.moves), len(game.stones()) - game.handicap)


def _is_opening(game: Game) -> bool:
    placed = 0 if game.black else game.handicap  # A free handicap is among the moves.
    return _moves_played(game) - placed < round(OPENING_SHARE * game.size**2)


def _sharpness(size: int) -> float:
    """Return how wary of other moves to be on a board, which is 0 on the largest.

    On a small board they lose far more than the search believes. So this is added to the cost of each one
    that is played, and it is the power of a move's support by which the move is drawn.
    """
    return (MAX_SIZE - size) / LINES_PER_SHARPNESS


class Variety:
    """One player's draws, with what they have cost in the game that it is playing."""

    def __init__(self, seed: int | None = None, lost_lines: LostLines | None = None) -> None:
        self._rng, self._lost = random.Random(seed), lost_lines or LostLines()
        self._costs: list[tuple[list[tuple[Color, Move]], float]] = []  # each with the moves that it ends

    def among_candidates(self, game: Game, snapshot: Snapshot, best: Move) -> Move:
        """Return `best`, or another of the search's candidates that is nearly as good."""
        candidates = {candidate.move: candidate for candidate in snapshot.candidates}
        if best not in candidates or not self._may_vary(game, best):
            return best
        groups = _by_position(game, dict.fromkeys([best, *candidates]))
        figures = {key: _pooled([candidates[move] for move in moves]) for key, moves in groups.items()}
        best_visits, best_rate, best_score = next(iter(figures.values()))
        needed = max(MIN_VISITS, MIN_VISIT_SHARE * best_visits)
        options = {
            key: _Option(
                groups[key][0],
                max(0.0, (best_rate - rate) / RATE_UNIT, (best_score - score) / SCORE_UNIT),
                math.sqrt(visits),
                visits / needed,
            )
            for key, (visits, rate, score) in figures.items()
        }
        return self._draw(game, options, best)

    def by_priors(self, game: Game, priors: Mapping[Move, float], moves: list[Move]) -> Move:
        """Return the first of `moves`, or one nearly as likely."""
        best = moves[0]
        if not self._may_vary(game, best):
            return best
        costs = {move: (priors[best] / priors[move] - 1) / PRIOR_UNIT for move in moves if priors[move]}
        groups = _by_position(game, (move for move in costs if costs[move] <= MAX_TOLERANCE))
        options = {key: _Option(move, costs[move], priors[move]) for key, (move, *_) in groups.items()}
        return self._draw(game, options, best)

    def _may_vary(self, game: Game, best: Move) -> bool:
        if best == PASS or game.passes:
            return False
        return _is_opening(game) or self._lost.losses(_position_after(game, best)) > 0

    def _draw(self, game: Game, options: dict[PositionKey, _Option], best: Move) -> Move:
        # This forgets other games, and moves that were taken back or never arrived.
        self._costs = [(moves, cost) for moves, cost in self._costs if game.moves[: len(moves)] == moves]
        left = min(1.0, ALLOWANCE - sum(cost for _, cost in self._costs))
        is_opening, sharpness = _is_opening(game), _sharpness(game.size)
        good = [
            (option, self._lost.losses(key))
            for key, option in options.items()
            if option.move == best or (is_opening and option.cost <= left and option.trust >= 1)
        ]
        if fresh := [option for option, losses in good if not losses]:
            chosen = self._rng.choices(fresh, [option.support**sharpness for option in fresh])[0]
        elif way_out := self._way_out(game, options):
            chosen = way_out
        elif good:
            weights = [option.support**sharpness / losses for option, losses in good]
            chosen = self._rng.choices([option for option, _ in good], weights)[0]
        else:
            return best
        if chosen.move != best:
            self._costs.append(([*game.moves, (game.to_play, chosen.move)], chosen.cost + sharpness))
        return chosen.move

    def _way_out(self, game: Game, options: dict[PositionKey, _Option]) -> _Option | None:
        """Return the best move that leaves every lost line, if one is worth its cost this far along them."""
        tolerance = min(_moves_played(game) / MOVES_PER_UNIT, MAX_TOLERANCE)
        ways = (
            option
            for key, option in options.items()
            if not self._lost.losses(key) and option.cost <= tolerance and option.trust * tolerance >= 1
        )
        return min(ways, key=lambda option: option.cost + 1 / option.trust, default=None)
