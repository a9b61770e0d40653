"""Supervised learning on expert games: the move above all, and the result and ownership beside it."""

from dataclasses import replace

import numpy as np

from gobot.go.points import Color, index_of
from gobot.go.rules import RULE_SETS, Ko, Rules
from gobot.jit import Array
from gobot.rollout.playout import mean_ownership, new_playout
from gobot.rollout.tables import bundled_tables
from gobot.training.data.corpus import Corpus, GameSplit
from gobot.training.data.examples import Examples, without_features
from gobot.training.data.inference import encode_batch
from gobot.training.data.records import TrainingGame
from gobot.training.loop.distributed import Distributed
from gobot.training.loop.learning import Dataset, LossWeights, Schedule, Student, learn
from gobot.training.loop.run import Run

OWNERSHIP_PLAYOUTS = 4
# A game's result is a noisy target.
LOSS_WEIGHTS = LossWeights(policy=1.0, value=0.5, score=0.3, ownership=1.5)


def random_rules(rng: np.random.Generator) -> Rules:
    """Return rules whose counting, ko rule and suicide are drawn independently, as in KataGo's training.

    Servers play mixes that no named rule set has, such as territory counting with superko.
    """
    territory, suicide = (bool(flag) for flag in rng.integers(2, size=2))
    named = [rules for rules in RULE_SETS.values() if rules.territory == territory]
    return replace(named[rng.integers(len(named))], ko=Ko(int(rng.integers(len(Ko)))), suicide=suicide)


def under_any_rules(game: TrainingGame, rng: np.random.Generator) -> TrainingGame:
    """Return the same game under random rules, with the komi that keeps its result.

    Nearly all records are Japanese, and a network would otherwise never see the inputs of area counting.
    """
    header, rules = game.header, random_rules(rng)
    # Area and territory counts differ by the set-up stones, and by Black's extra move in half of all games.
    difference = len(header.black) - len(header.white) + int(rng.integers(2))
    komi = header.komi + header.rules.compensation.points(header.handicap)
    komi += difference * (header.rules.territory - rules.territory)
    return replace(game, header=replace(header, rules=rules, komi=komi, handicap=0))


class ExpertExamples:
    """A source that takes one random position from each game, so that no batch sees one result twice."""

    def __init__(self, game_split: GameSplit, seed: int) -> None:
        self._game_split, self._seed, self._playout = game_split, seed, new_playout(0)

    def __len__(self) -> int:
        return len(self._game_split)

    def _targets(self, game: TrainingGame, number: int) -> tuple[Array, ...]:
        header, color, move = game.header, Color(game.moves[number, 0]), int(game.moves[number, 1])
        # Records stop with dead stones standing, if not in mid-fight, so playouts say who owns what.
        end = game.position_before(len(game.moves))
        ownership = mean_ownership(self._playout, bundled_tables(), end.board, OWNERSHIP_PLAYOUTS)
        estimate = ownership.sum() - end.komi - end.territory * end.stones_placed
        return (
            np.arange(header.size**2 + 1) == index_of(move, header.size),
            np.array([header.winner is color, header.winner is color.opponent, False]),
            np.array(color.sign * (estimate if header.margin is None else header.margin)),
            color.sign * ownership,
        )

    def sample(self, offset: int, count: int) -> Examples:
        rng = np.random.default_rng([self._seed, offset])
        self._playout.rng.state = int(rng.integers(1 << 63))
        games = [under_any_rules(game, rng) for game in self._game_split.sample(offset, count)]
        numbers = [int(rng.integers(len(game.moves))) for game in games]
        inputs = encode_batch(map(TrainingGame.position_before, games, numbers))
        targets = zip(*map(self._targets, games, numbers), strict=True)
        return without_features(
            inputs.planes, inputs.globals, *(np.array(column, np.float32) for column in targets)
        )


def train_policy(corpus: Corpus, student: Student, schedule: Schedule, run: Run, world: Distributed) -> None:
    training, validation = (
        [
            ExpertExamples(game_split, run.seed)
            for game_split in corpus.game_splits(held_out=side, seed=run.seed).values()
        ]
        for side in (False, True)
    )
    # Small boards have few games. The square root lets them be seen without being learned by heart.
    shares = [len(source) ** 0.5 for source in training]
    recipe = {"stage": "policy", "games": corpus.digest, **student.recipe()}
    learn(
        student.network(run.seed),
        Dataset(training, shares, validation, LOSS_WEIGHTS, recipe),
        schedule,
        run,
        world,
    )
