"""Counted games whose dead stones a network marks, for records that give only a margin."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from gobot.go.game import Game
from gobot.go.points import Move, index_of
from gobot.go.scoring import area_owners, score
from gobot.go.sgf import SgfRecord
from gobot.jit import Array
from gobot.network.backend import fastest_cpu_backend
from gobot.network.formats.files import load_network
from gobot.training.data.inference import encode_batch, evaluate_batch


def _dead_stones(game: Game, ownership: Array) -> set[Move]:
    """Return the chains that belong to their opponent, by an ownership that is for the player to move.

    Play's own `Judge` is not used, because these labels are what it is measured against.
    """
    stones, dead = game.stones(), set[Move]()
    for chain in game.chains():
        is_movers = ownership[[index_of(stone, game.size) for stone in chain]].mean() > 0
        if is_movers != (stones[min(chain)] is game.to_play):
            dead |= chain
    return dead


def judged_games(counted: Iterable[tuple[Game, SgfRecord]], judge: Path) -> Iterator[tuple[Game, SgfRecord]]:
    """Yield the games that count to their recorded margin with the dead stones of one evaluation by `judge`.

    Each record comes with its territory marked accordingly.
    """
    backend, rng = fastest_cpu_backend(load_network(judge)), np.random.default_rng(0)
    for game, record in counted:
        dead = _dead_stones(game, evaluate_batch(backend, encode_batch([game.position]), rng).ownership[0])
        if score(game, dead).margin == record.margin:
            living = game.stones().keys() - dead
            yield game, replace(record, territory=frozenset(area_owners(game, dead).keys() - living))
