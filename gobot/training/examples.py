"""Turning expert games into a network's inputs and targets."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gobot.features.ladders import new_ladders
from gobot.features.planes import Inputs, encode
from gobot.features.symmetry import SYMMETRIES, turn
from gobot.go.points import Color, index_of
from gobot.go.rules import RULE_SETS
from gobot.jit import Array
from gobot.rollout.playout import mean_ownership, new_playout
from gobot.rollout.tables import bundled_tables
from gobot.training.records import TrainingGame

OWNERSHIP_PLAYOUTS = 4


class Batch(NamedTuple):
    """Positions of one size. Targets are for the player to move."""

    planes: Array
    globals: Array
    move: Array  # in reading order
    outcome: Array  # the chances of a win, a loss and no result; zeros if the record does not say
    lead: Array
    ownership: Array


class Shelf:
    """The games of one board size."""

    def __init__(self, games: Sequence[TrainingGame]) -> None:
        self._games, self._starts = games, np.cumsum([0, *(len(game.moves) for game in games)])
        self.size, self.moves = games[0].header.size, int(self._starts[-1])

    def draw(self, dice: np.random.Generator) -> tuple[TrainingGame, int]:
        """A game and a move number, every move of every game being as likely."""
        ticket = int(dice.integers(self.moves))
        chosen = int(np.searchsorted(self._starts, ticket, "right")) - 1
        return self._games[chosen], ticket - int(self._starts[chosen])


def shelve(games: Iterable[TrainingGame]) -> list[Shelf]:
    """The shelf with the most moves comes first."""
    groups = defaultdict(list)
    for game in games:
        groups[game.header.size].append(game)
    return sorted(map(Shelf, groups.values()), key=lambda shelf: -shelf.moves)


def _under_any_rules(game: TrainingGame, dice: np.random.Generator) -> TrainingGame:
    """The same game under a rule set drawn at random, with the komi that keeps its result.

    Nearly all records are Japanese, and a network would otherwise never see the inputs of area counting.
    """
    header, rules = game.header, list(RULE_SETS.values())[dice.integers(len(RULE_SETS))]
    # Area less territory: the set-up stones, and Black's extra move in half of all games.
    difference = len(header.black) - len(header.white) + int(dice.integers(2))
    komi = header.komi + header.rules.compensation.points(header.handicap)
    komi += difference * (header.rules.territory - rules.territory)
    return replace(game, header=replace(header, rules=rules, komi=komi, handicap=0))


class Examples:
    def __init__(self) -> None:
        self._ladders, self._playout, self._tables = new_ladders(), new_playout(0), bundled_tables()

    def _example(self, game: TrainingGame, number: int) -> tuple[Array, ...]:
        header, inputs = game.header, Inputs()
        encode(game.position_before(number), self._ladders, inputs)
        color, move = Color(game.moves[number, 0]), int(game.moves[number, 1])
        # Records stop with dead stones standing, if not in mid-fight, so playouts say who owns what.
        end = game.position_before(len(game.moves))
        ownership = mean_ownership(self._playout, self._tables, end.board, OWNERSHIP_PLAYOUTS)
        estimate = ownership.sum() - end.komi - end.territory * end.stones_placed
        return (
            inputs.planes[: header.size**2],
            inputs.globals,
            np.arange(header.size**2 + 1) == index_of(move, header.size),
            np.array([header.winner is color, header.winner is color.opponent, 0], np.float32),
            np.array(color.sign * (estimate if header.margin is None else header.margin), np.float32),
            color.sign * ownership,
        )

    def batch(self, shelf: Shelf, count: int, dice: np.random.Generator) -> Batch:
        """Random positions, each under a random symmetry."""
        self._playout.dice.state = int(dice.integers(1 << 63))
        drawn = [shelf.draw(dice) for _ in range(count)]
        rows = [self._example(_under_any_rules(game, dice), number) for game, number in drawn]
        planes, numbers, move, outcome, lead, ownership = map(np.stack, zip(*rows, strict=True))
        size, symmetries = shelf.size, dice.integers(SYMMETRIES, size=count)
        planes, move, ownership = (turn(rows, size, symmetries) for rows in (planes, move, ownership))
        return Batch(
            planes.reshape(count, size, size), numbers, move.argmax(axis=1), outcome, lead, ownership
        )
