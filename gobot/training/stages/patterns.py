"""Learning the rollout and tree policies from expert moves, by maximum likelihood."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from gobot.go.board import Board, is_playable, play
from gobot.go.points import CELLS, NOWHERE
from gobot.jit import Array, kernel, stack_array
from gobot.rollout.patterns import (
    DIAMOND,
    RESPONSE_SHIFT,
    SHAPE_CODES,
    diamond_for,
    diamond_images,
    response_images,
    shape_at,
    shape_for,
    shape_images,
)
from gobot.rollout.policy import FeatureMatches, match_all, softmax
from gobot.rollout.tables import (
    FIRST_PATTERN,
    MOST_ANSWERED,
    MOST_DIAMONDS,
    NO_FEATURE,
    Policies,
    Tables,
)
from gobot.training.data.corpus import Corpus
from gobot.training.data.records import TrainingGame
from gobot.training.loop.run import Run, TimeLimitError

MIN_COUNT = 4  # a diamond or a response gets a weight once it has been played this often
LEARNING_RATE = 0.15  # Adagrad's, which suits features of such unequal frequency
VOCABULARY_GAMES = 20_000  # enough to fill the tables, and it bounds the memory
CURVE_GAMES, VALIDATION_GAMES = 50, 5000  # held-out games, at most: for a point of the curve; for the report


@dataclass(frozen=True)
class PatternReport:
    patterns: int
    validation_moves: int
    rollout_accuracy: float
    tree_accuracy: float


@kernel
def _collect(board: Board, moves: Array, shape_seen: Array, diamonds: Array, responses: Array) -> None:
    """Mark the 3x3 shape of every playable point, and record the diamond and response of each move."""
    for i in range(len(moves)):
        color, move = moves[i, 0], moves[i, 1]
        for point in range(CELLS):
            if is_playable(board, point, color):
                shape_seen[shape_for(shape_at(board, point), color)] = True
        if move > NOWHERE:
            diamonds[i] = diamond_for(board, move, color)
            for cell in range(12):
                if board.last > NOWHERE and board.last + DIAMOND[cell] == move:
                    responses[i] = diamond_for(board, board.last, color) | cell << RESPONSE_SHIFT
        play(board, move, color)


def _commonest(codes: Array, most: int, min_count: int) -> Array:
    """Return, sorted, the `most` commonest codes among those that occur at least `min_count` times."""
    distinct, counts = np.unique(codes, return_counts=True)
    chosen = np.argsort(-counts, kind="stable")[:most]
    return np.sort(distinct[chosen[counts[chosen] >= min_count]])


def _choose_patterns(games: Iterable[TrainingGame]) -> Policies:
    shape_seen = np.zeros(SHAPE_CODES, np.bool_)
    all_diamonds, all_responses = [], []
    for game in games:
        diamonds, responses = np.full((2, len(game.moves)), -1)
        _collect(game.start().position.board, game.moves, shape_seen, diamonds, responses)
        all_diamonds.append(diamonds[diamonds >= 0])
        all_responses.append(responses[responses >= 0])
    shapes = np.unique(shape_images(np.flatnonzero(shape_seen)).min(axis=0))
    diamonds = _commonest(diamond_images(np.concatenate(all_diamonds)).min(axis=0), MOST_DIAMONDS, MIN_COUNT)
    responses = np.concatenate(all_responses)
    answered = diamond_images(responses).min(axis=0)
    responses = responses[np.isin(answered, _commonest(answered, MOST_ANSWERED, MIN_COUNT))]
    responses = _commonest(response_images(responses).min(axis=0), len(responses), MIN_COUNT)
    zeros = np.zeros(FIRST_PATTERN + len(shapes) + len(responses) + len(diamonds), np.float32)
    return Policies(shapes, responses, diamonds, zeros, zeros)


@kernel
def _adagrad_step(
    matches: FeatureMatches, count: int, errors: Array, weights: Array, scratch: Array, rate: float
) -> None:
    """Take one Adagrad step. A feature can match many moves, so its gradient is summed first."""
    gradients, squares = scratch[0], scratch[1]
    for i in range(count):
        gradients[matches.feature[i]] += errors[matches.point[i]]
    gradients[NO_FEATURE] = 0
    for feature in matches.feature[:count]:
        if gradients[feature] != 0:
            squares[feature] += gradients[feature] ** 2
            weights[feature] -= rate * gradients[feature] / math.sqrt(squares[feature] + 0.05)
            gradients[feature] = 0


@kernel
def _train_on_game(
    board: Board,
    moves: Array,
    tables: Tables,
    matches: FeatureMatches,
    state: Array,
    rate: float,
    tally: Array,
) -> None:
    """Predict each move of a game by both policies, and learn from it unless `rate` is 0.

    `state[policy]` is its weights and two rows of scratch. `tally` counts each policy's hits, then the moves.
    """
    errors = stack_array(np.float32, CELLS)
    for i in range(len(moves)):
        board.to_play, move = moves[i, 0], moves[i, 1]
        if is_playable(board, move, board.to_play):
            rollout_count = match_all(board, tables, matches)
            for policy, count in enumerate((rollout_count, matches.count)):
                softmax(board, matches, count, state[policy, 0], errors)
                favourite = 0
                for cell in range(CELLS):
                    favourite = cell if errors[cell] > errors[favourite] else favourite
                tally[policy] += favourite == move
                errors[move] -= 1
                if rate > 0:
                    _adagrad_step(matches, count, errors, state[policy, 0], state[policy, 1:], rate)
            tally[2] += 1
        play(board, move, board.to_play)


def train_patterns(corpus: Corpus, games: int | None, run: Run) -> PatternReport:
    """Train both policies for one epoch, or on `games` games, save them, and return their accuracy.

    It resumes from the run's checkpoint if there is one. Raise TimeLimitError at the deadline.
    """
    training, validation = (corpus.game_split(held_out=side, seed=run.seed) for side in (False, True))
    count = min(games or len(training), len(training))
    first, saved = run.resume({"stage": "patterns", "games": corpus.digest, "count": count})
    if saved:
        state = saved["state"]
        policies = Policies(saved["shapes"], saved["responses"], saved["diamonds"], state[0, 0], state[1, 0])
    else:
        numbers = run.track(range(min(count, VOCABULARY_GAMES)), "Finding patterns")
        policies = _choose_patterns(game for number in numbers for game in training.sample(number, 1))
        state = np.zeros((2, 3, len(policies.tree_weights)), np.float32)
    tables, matches = policies.tables(), FeatureMatches()

    def train_on(games: Iterable[TrainingGame], rate: float) -> Array:
        tally = np.zeros(3, np.int64)
        for game in games:
            _train_on_game(game.start().position.board, game.moves, tables, matches, state, rate, tally)
        return tally

    def validate(most: int) -> PatternReport:
        rollout_hits, tree_hits, moves = train_on(
            validation.sample(0, min(most, len(validation))), 0.0
        ).tolist()
        return PatternReport(
            state.shape[2] - FIRST_PATTERN, moves, rollout_hits / max(moves, 1), tree_hits / max(moves, 1)
        )

    for number in run.track(range(first, count), "Learning weights"):
        train_on(training.sample(number, 1), LEARNING_RATE)
        if run.is_curve_point(done := number + 1, count):
            report = validate(CURVE_GAMES)
            run.add_curve_point(
                done, rollout_accuracy=report.rollout_accuracy, tree_accuracy=report.tree_accuracy
            )
            patterns = {name: getattr(policies, name) for name in ("shapes", "responses", "diamonds")}
            run.save(done, patterns | {"state": state})
            if run.overdue and done < count:
                raise TimeLimitError
    replace(policies, rollout_weights=state[0, 0], tree_weights=state[1, 0]).save(run.output)
    return validate(VALIDATION_GAMES)
