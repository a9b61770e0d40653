"""The jobs in which a teacher labels positions: from expert games, and from games of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import starmap

import numpy as np

from gobot.go.game import Game
from gobot.go.handicap import fixed_handicap, most_fixed_stones
from gobot.go.points import PASS, Move, index_of, move_at
from gobot.go.position import Position, advance
from gobot.matches.pool import SharedFile
from gobot.network.backend import Backend
from gobot.rollout.quick_moves import sensible_moves_in
from gobot.training.data.examples import FEATURE_UNIT, Examples, outcome_of
from gobot.training.data.inference import (
    InputBatch,
    encode_batch,
    evaluate_batch,
    move_probabilities,
)
from gobot.training.data.records import TrainingGame
from gobot.training.data.selfplay import draw
from gobot.training.data.serving import JobDevice, backend_for
from gobot.training.stages.policy import random_rules, under_any_rules

# These are each board size's weight in self-play. The records have few games on the small ones.
SELF_PLAY_PARTS = {19: 5, 13: 2, 9: 3}
SELF_PLAY_RECORDS = 64  # games that a job's self-play may go on from
RECORD_START_SHARE = 0.55  # of self-play; half of it starts at a record's end, and half at any move
# This share of expert positions is changed by a detour of at most so many weak moves.
DETOUR_SHARE, LONGEST_DETOUR = 0.5, 4
# The teacher plays so many moves of a game, since many short games teach more than a few whole ones.
SEGMENT_MOVES = 60
BLUNDER_RATES = (0.0, 0.0, 0.03, 0.15)
RANDOM_PASS_RATE = 0.01


@dataclass(frozen=True)
class Labelling:
    teacher: SharedFile
    device: JobDevice
    size: int
    positions: int
    games: Sequence[TrainingGame]  # one position is taken from each; for self-play, games to play on from
    self_play: bool
    seed: Sequence[int]
    # This is a share of the policy target. Experts are stronger than a small teacher, but name only one move.
    expert_share: float = 0.3


def _labelled(teacher: Backend, inputs: InputBatch, rng: np.random.Generator) -> Examples:
    answers = evaluate_batch(teacher, inputs, rng)
    policy = move_probabilities(answers.policy, inputs.legal)
    features = (answers.features / FEATURE_UNIT).clip(-127, 127).round().astype(np.int8)
    outcome = outcome_of(answers.value)
    return Examples(inputs.planes, inputs.globals, policy, outcome, answers.lead, answers.ownership, features)


def _shift_komi(position: Position, points: float) -> None:
    position.komi += round(2 * points) / 2


def _weak_move(position: Position, rng: np.random.Generator) -> Move:
    """Return one of the tree policy's first few choices, which is plausible and often wrong."""
    moves = sensible_moves_in(position)
    return moves[min(rng.geometric(0.5), len(moves)) - 1] if moves else PASS


def _from_records(teacher: Backend, task: Labelling, rng: np.random.Generator) -> Examples:
    """Return one labelled position from each of the task's games.

    A search mostly evaluates what follows a mistake, so some positions first get a few weak moves.
    """
    played: dict[int, int] = {}  # the expert's move by row, for positions without a detour

    def position_in(row: int, game: TrainingGame) -> Position:
        number = int(rng.integers(len(game.moves)))
        position = under_any_rules(game, rng).position_before(number)
        _shift_komi(position, rng.normal(0, task.size / 3) * (rng.random() < 0.3))
        if rng.random() < DETOUR_SHARE:
            for _ in range(1 + rng.integers(LONGEST_DETOUR)):
                advance(position, _weak_move(position, rng), position.board.to_play)
        else:
            played[row] = index_of(int(game.moves[number, 1]), task.size)
        return position

    examples = _labelled(teacher, encode_batch(starmap(position_in, enumerate(task.games))), rng)
    examples.policy[list(played)] *= 1 - task.expert_share
    examples.policy[list(played), list(played.values())] += task.expert_share
    return examples


def _opening(task: Labelling, rng: np.random.Generator) -> Game:
    """Return a game for the teacher to continue: part or all of a record, a fresh board, or weak play."""
    if task.games and rng.random() < RECORD_START_SHARE:
        record = under_any_rules(task.games[int(rng.integers(len(task.games)))], rng)
        length = len(record.moves)
        return record.before(length if rng.random() < 0.5 else int(rng.integers(length)))
    rules, size = random_rules(rng), task.size
    if most_fixed_stones(size) and rng.random() < 0.25:
        stones = int(rng.integers(2, min(most_fixed_stones(size), size // 2) + 1))
        game = Game(size, rules, 0.5, handicap=stones, black=fixed_handicap(size, stones))
    else:
        game = Game(size, rules)
    for _ in range(rng.integers(9 * size * size // 10) if rng.random() < 0.5 else 0):
        if (move := _weak_move(game.position, rng)) != PASS:
            game.play(move)
    return game


def _new_games(teacher: Backend, task: Labelling, count: int, rng: np.random.Generator) -> list[Game]:
    """Return `count` games to continue.

    Most get a komi that makes them close, since a decided game teaches the value head little.
    """
    games = [_opening(task, rng) for _ in range(count)]
    leads = evaluate_batch(teacher, encode_batch(game.position for game in games), rng).lead
    for game, lead in zip(games, leads.tolist(), strict=True):
        if game.moves or game.black:
            shift = game.to_play.sign * lead + rng.normal(0, task.size / 4) if rng.random() < 0.6 else 0
        else:
            shift = rng.normal(0, task.size / 4) if rng.random() < 0.5 else 0
        _shift_komi(game.position, shift)
    return games


def _play_segment(
    teacher: Backend, games: list[Game], moves: int, rng: np.random.Generator
) -> list[Examples]:
    """Play up to `moves` moves of each game, and return the labelled positions of each move.

    Blunders and random passes are mixed into the teacher's choices, since opponents online make them too.
    """
    active = [(game, rng.choice(BLUNDER_RATES, 2)) for game in games]
    parts = []
    for _ in range(moves):
        inputs = encode_batch(game.position for game, _ in active)
        parts.append(_labelled(teacher, inputs, rng))
        choices, blunders = draw(parts[-1].policy, rng), draw(inputs.sensible, rng)
        for (game, rates), choice, blunder in zip(active, choices, blunders, strict=True):
            move = move_at(blunder if rng.random() < rates[game.to_play & 1] else choice, inputs.size)
            game.play(PASS if not game.passes and rng.random() < RANDOM_PASS_RATE else move, lenient=True)
        # The position after two passes is labelled too, since a search asks about it.
        if not (active := [(game, rates) for game, rates in active if game.passes < 3]):
            break
    return parts


def label(task: Labelling) -> Examples:
    """Run a labelling job, and return its examples."""
    teacher, rng = backend_for(task.teacher, task.device), np.random.default_rng(task.seed)
    if not task.self_play:
        return _from_records(teacher, task, rng)
    parts: list[Examples] = []
    while (missing := task.positions - sum(len(part.planes) for part in parts)) > 0:
        games = _new_games(teacher, task, -(-missing // SEGMENT_MOVES), rng)
        parts += _play_segment(teacher, games, -(-missing // len(games)), rng)
    return Examples.joined(parts).rows(slice(task.positions))
