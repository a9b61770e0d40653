"""A playout of one capturing race, which ends as soon as its target is captured or safe.

A race is won by one move and lost by one, so fixed odds play it badly. These playouts learn as the search
goes, by policy gradient: each side makes more likely what did better than expected (Graf and Platzner's
adaptive playouts).
"""

import numpy as np

from gobot.go.board import Board, liberties, play
from gobot.go.points import CELLS, EMPTY, NOWHERE, PASS, Move
from gobot.jit import Array, Record, array, inline, kernel
from gobot.rollout.patterns import DIAMOND, diamond_for, shape_at
from gobot.rollout.rng import Rng, uniform
from gobot.rollout.tables import Tables, find_row, prefetch_row, response_factor, shape_factor
from gobot.tactics.race import MAX_MOVES, RaceMoves, add_move, list_race_moves, weigh_race_moves

MAX_LENGTH = 300  # moves, after which the target has survived; a defender would learn to stall for fewer
LEARNED_MOVES = 100  # of a playout, the first
LEARNING_RATE, MAX_FACTOR, MIN_STEP = 0.2, 50.0, 0.005
# The rollout policy's responses keep the attacker's loose wall together. The defender has less use for them.
DEFENDERS_RESPONSES, MIN_RESPONSE = 0.5, 2.0
KINDS = 256  # of move
SLOTS = 1 << 13
CAPTURED, UNDECIDED, SURVIVED = -1, 0, 1


class RacePolicy(Record):
    """What one search has learned: a factor for a move of some kind, and for a move in reply to another.

    Workers change them without locks, as a lost update costs nothing.
    """

    factors: Array = array(np.float32, SLOTS)  # each less 1, so that a zeroed record has learned nothing


class Choice(Record):
    """The moves among which one was drawn, kept to learn from."""

    color: int
    count: int
    drawn: int
    chances: Array = array(np.float32, MAX_MOVES)
    slots: Array = array(np.int16, MAX_MOVES, 2)


class RacePlayout(Record):
    board: Board
    target: Move
    defender: int
    ko_winner: int  # the colour that has a threat for every ko, and so may retake at once, or 0
    safe_liberties: int  # with so many the target has escaped
    passes: int
    moves: RaceMoves
    choices: Array = array(Choice, LEARNED_MOVES + 1)


@inline
def outcome_of(playout: RacePlayout) -> int:
    """Return CAPTURED, SURVIVED or UNDECIDED. Ask after every move, as a captured point can be refilled."""
    if playout.board.color[playout.target] != playout.defender:
        return CAPTURED
    is_safe = liberties(playout.board, playout.target) >= playout.safe_liberties
    return SURVIVED if is_safe or playout.passes >= 2 else UNDECIDED


@inline
def play_in_race(playout: RacePlayout, move: Move) -> None:
    board = playout.board
    # A player who passes only because of a ko has not finished.
    playout.passes = playout.passes + 1 if move == PASS and board.ko == NOWHERE else 0
    play(board, move, board.to_play)
    if board.to_play == playout.ko_winner:
        board.ko = NOWHERE


@inline
def _slot(key: int) -> int:
    return key * 0x9E3779B1 >> 16 & SLOTS - 1


@inline
def _add_responses(race: RaceMoves, board: Board, tables: Tables, scale: float) -> None:
    """List the rollout policy's likeliest answers to the last move."""
    diamond = diamond_for(board, board.last, board.to_play)
    row = find_row(tables, diamond, prefetch_row(tables, diamond))
    for cell in range(12):
        point = board.last + DIAMOND[cell]
        if board.color[point] == EMPTY:
            weight = scale * shape_factor(tables, shape_at(board, point), board.to_play)
            weight *= response_factor(tables, row, cell)
            if weight > MIN_RESPONSE:
                add_move(race, point, weight)


@kernel
def weigh_choice(playout: RacePlayout, tables: Tables, policy: RacePolicy, choice: Choice) -> None:
    """List the moves of the side to play in `playout.moves`, and their chances in `choice`."""
    board, race, total = playout.board, playout.moves, 0.0
    list_race_moves(race, board, playout.target)
    if board.last > NOWHERE:
        _add_responses(race, board, tables, DEFENDERS_RESPONSES if board.to_play == playout.defender else 1.0)
    weigh_race_moves(race, board, playout.target)
    choice.color, choice.count = board.to_play, race.count
    for i in range(race.count):
        move = race.moves[i] * 2 + (board.to_play & 1)
        by_kind, by_reply = (
            _slot(move + 2 * CELLS * race.kinds[i]),
            _slot(move + 2 * CELLS * (KINDS + board.last)),
        )
        choice.slots[i, 0], choice.slots[i, 1] = by_kind, by_reply
        choice.chances[i] = race.weights[i] * (1 + policy.factors[by_kind]) * (1 + policy.factors[by_reply])
        total += choice.chances[i]
    for i in range(race.count):
        choice.chances[i] /= total


@inline
def _learn(policy: RacePolicy, choice: Choice, step: float) -> None:
    for i in range(choice.count):
        change = step * ((i == choice.drawn) - choice.chances[i])
        growth = np.float32(1 + change * (1 + change / 2))  # This is near enough to exp(change).
        for j in range(2):
            factor = (1 + policy.factors[choice.slots[i, j]]) * growth
            policy.factors[choice.slots[i, j]] = min(max(factor, 1 / MAX_FACTOR), MAX_FACTOR) - 1


@kernel
def play_out_race(playout: RacePlayout, tables: Tables, policy: RacePolicy, rng: Rng, expected: float) -> int:
    """Play on from `playout.board`, learn from the result, and return CAPTURED or SURVIVED.

    `expected` is the mean result so far of playouts from near here.
    """
    length = 0
    while outcome_of(playout) == UNDECIDED and length < MAX_LENGTH:
        choice = playout.choices[min(length, LEARNED_MOVES)]
        weigh_choice(playout, tables, policy, choice)
        sample, choice.drawn = uniform(rng) - choice.chances[0], 0
        while sample >= 0 and choice.drawn < choice.count - 1:
            choice.drawn += 1
            sample -= choice.chances[choice.drawn]
        play_in_race(playout, playout.moves.moves[choice.drawn])
        length += 1
    outcome = CAPTURED if outcome_of(playout) == CAPTURED else SURVIVED
    step = LEARNING_RATE * (outcome - expected)
    if abs(step) > MIN_STEP:
        for i in range(min(length, LEARNED_MOVES)):
            choice = playout.choices[i]
            _learn(policy, choice, step if choice.color == playout.defender else -step)
    return outcome
