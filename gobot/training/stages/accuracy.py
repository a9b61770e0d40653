"""A network's accuracy on the held-out expert games, under their own rules and komi."""

from dataclasses import dataclass

import numpy as np

from gobot.go.points import MAX_AREA, index_of
from gobot.network.backend import Backend
from gobot.training.data.corpus import Corpus, GameSplit
from gobot.training.data.inference import encode_batch, evaluate_batch, move_probabilities
from gobot.training.data.records import TrainingGame
from gobot.training.loop.run import Track

BATCH_SIZE = 256
JUDGED_MOVE = 150  # on 19x19, and in proportion to the area on other boards
MAX_POSITIONS_PER_GAME = 20


@dataclass(frozen=True)
class Accuracy:
    board_size: int
    positions: int
    moves_predicted: float
    judged_at_move: int
    games: int  # those that lasted so long and had a winner
    winners_named: float | None


def _moves_predicted(
    backend: Backend, size: int, game_split: GameSplit, count: int, track: Track
) -> list[bool]:
    """Return whether the first choice is the move played, for each position. `track` may stop it early."""
    rng, hits = np.random.default_rng(0), []
    for offset in track(range(0, count, BATCH_SIZE), f"Predicting {size}x{size} moves"):
        games = list(game_split.sample(offset, min(BATCH_SIZE, count - offset)))
        numbers = [int(rng.integers(len(game.moves))) for game in games]
        inputs = encode_batch(map(TrainingGame.position_before, games, numbers))
        played = [index_of(int(game.moves[n, 1]), size) for game, n in zip(games, numbers, strict=True)]
        policy = move_probabilities(evaluate_batch(backend, inputs, rng).policy, inputs.legal)
        hits += (policy.argmax(1) == played).tolist()
    return hits


def _winners_named(backend: Backend, game_split: GameSplit, most: int, moves: int) -> list[bool]:
    """Return whether the value after `moves` moves names the winner, for each game that can be judged."""
    rng, named, count = np.random.default_rng(0), [], min(most, len(game_split))
    for offset in range(0, count, BATCH_SIZE):
        sampled = game_split.sample(offset, min(BATCH_SIZE, count - offset))
        if games := [game for game in sampled if len(game.moves) > moves and game.header.winner]:
            values = evaluate_batch(
                backend, encode_batch(game.position_before(moves) for game in games), rng
            ).value
            named += ((values > 0) == [game.moves[moves, 0] == game.header.winner for game in games]).tolist()
    return named


def measure(backend: Backend, corpus: Corpus, positions: int, track: Track) -> list[Accuracy]:
    """Return the accuracy of the network's first legal choice and of its value, for each board size.

    Each position is evaluated under one random symmetry.
    """
    reports = []
    for size, game_split in corpus.game_splits(held_out=True).items():
        count, moves = (
            min(positions, MAX_POSITIONS_PER_GAME * len(game_split)),
            JUDGED_MOVE * size * size // MAX_AREA,
        )
        predicted = _moves_predicted(backend, size, game_split, count, track)
        named = _winners_named(backend, game_split, positions, moves)
        reports.append(
            Accuracy(
                size,
                len(predicted),
                float(np.mean(predicted)),
                moves,
                len(named),
                float(np.mean(named)) if named else None,
            )
        )
    return reports
