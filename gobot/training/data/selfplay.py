"""Games between two policies without a search, many at once, played until only eyes are left to fill."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gobot.go.game import Game
from gobot.go.points import all_points, move_at
from gobot.go.rules import CHINESE
from gobot.go.scoring import score
from gobot.jit import Array
from gobot.network.backend import Backend
from gobot.training.data.inference import InputBatch, encode_batch, evaluate_batch, move_probabilities

MAX_MOVES_PER_POINT = 3  # of the board, after which a game is stopped
GREEDY = 1e-3  # a temperature at which the first choice is all but certain


class Mover(NamedTuple):
    """A network and its sampling temperature. Without a network, every legal point is equally likely."""

    network: Backend | None
    temperature: float = 1.0


class Round(NamedTuple):
    """One move in each of some games."""

    mover: Mover
    games: Array  # their numbers
    inputs: InputBatch  # before the move
    moves: Array  # in reading order
    signs: Array  # of the side that moved


def draw(weights: Array, rng: np.random.Generator) -> Array:
    """Return a random column index for each row, drawn in proportion to the weights."""
    totals = weights.cumsum(axis=1, dtype=np.float64)
    return (totals <= rng.random((len(totals), 1)) * totals[:, -1:]).sum(axis=1)


def play_games(
    games: Sequence[Game], mover_of: Callable[[int], Mover], rng: np.random.Generator
) -> Iterator[Round]:
    """Play the games to their ends, and yield each batch of moves.

    `mover_of` returns the mover for the game with that index.
    """
    size = games[0].size
    while going := [
        n
        for n, game in enumerate(games)
        if game.passes < 2 and len(game.moves) < MAX_MOVES_PER_POINT * size**2
    ]:
        movers = {number: mover_of(number) for number in going}
        for mover in dict.fromkeys(movers.values()):
            numbers = [number for number in going if movers[number] == mover]
            inputs = encode_batch(games[number].position for number in numbers)
            if mover.network:
                weights = move_probabilities(
                    evaluate_batch(mover.network, inputs, rng).policy, inputs.sensible, mover.temperature
                )
            else:
                weights = np.column_stack([inputs.legal[:, :-1], inputs.sensible[:, -1]])
            moves, signs = draw(weights, rng), np.array([games[number].to_play.sign for number in numbers])
            for number, move in zip(numbers, moves.tolist(), strict=True):
                games[number].play(move_at(move, size))
            yield Round(mover, np.array(numbers), inputs, moves, signs)


def even_games(size: int, count: int) -> list[Game]:
    return [Game(size, CHINESE) for _ in range(count)]


def results_of(games: Sequence[Game]) -> tuple[Array, Array]:
    """Return Black's margin and each point's owner for each game.

    Every stone counts as alive, since the dead ones have been captured.
    """
    counts, points = [score(game) for game in games], all_points(games[0].size)
    owners = [
        [count.owners[point].sign if point in count.owners else 0 for point in points] for count in counts
    ]
    return np.array([count.margin for count in counts], np.float32), np.array(owners, np.float32)
