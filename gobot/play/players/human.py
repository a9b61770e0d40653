"""Ranks that play like people, by drawing moves from KataGo's human-imitation network."""

import logging
import time
from dataclasses import replace
from pathlib import Path

from gobot.engine.engine import Engine
from gobot.engine.handle import Limits
from gobot.engine.specs import evaluation_spec
from gobot.features.human import HUMAN_RANKS
from gobot.go.game import Game
from gobot.go.points import Move
from gobot.network.catalogue import HUMAN
from gobot.play.network_choice import NetworkChoice, choose_network
from gobot.play.players.ranked import RankPlayer
from gobot.search.snapshot import Snapshot
from gobot.settings.model import StrengthSettings, TimeSettings
from gobot.settings.values import read_rank

log = logging.getLogger(__name__)

STRONGEST_HUMAN = read_rank("9d")
# A policy's unlikeliest moves are mostly noise, so they are made rarer, as in KataGo's example settings.
TAIL_PROBABILITY, TAIL_TEMPERATURE = 0.01, 0.75
WAITING_SHARE = 0.75  # of a move's time; the rest is for the ordinary rank, should the network be late


def human_rank(rank: float) -> int:
    """Return the network's input for a rank in steps from 30 kyu, or for the nearest rank that it knows."""
    return min(max(1 + STRONGEST_HUMAN - round(rank), 1), HUMAN_RANKS)


def move_weights(priors: list[float]) -> list[float]:
    """Return the weights by which moves with these priors are drawn."""
    total = sum(priors)
    shares = (prior / total for prior in priors)
    return [share * min(share / TAIL_PROBABILITY, 1) ** (1 / TAIL_TEMPERATURE - 1) for share in shares]


class HumanPlayer(RankPlayer):
    """A rank whose stones are a person's. It passes, resigns and counts as the ordinary rank does.

    A move for which the human-imitation network gives no answer in time is the ordinary rank's, too.
    """

    def __init__(
        self,
        engine: Engine,
        strength: StrengthSettings,
        timing: TimeSettings,
        work: float,
        seed: int | None,
        rank: float,
    ) -> None:
        super().__init__(engine, strength, timing, work, seed)
        self._rank, self._as_human = human_rank(rank), strength.model_copy(update={"network": HUMAN})
        self._human_network: Path | None = None  # if this move can have it
        self._human_priors: dict[Move, float] = {}
        self._has_warned = False

    def _choose_network(self, game: Game, budget: float, affordable: float) -> NetworkChoice:
        human = choose_network(self._engine, self._as_human, game.size, budget, WAITING_SHARE * affordable)
        # The engine names another network in place of one that is missing or too slow.
        is_usable = human.network and human.network.name.partition(".")[0] == HUMAN
        self._human_network = human.network if is_usable else None
        ordinary = super()._choose_network(game, budget, affordable)
        return replace(ordinary, latency=(human.latency or 0.0) / WAITING_SHARE) if is_usable else ordinary

    def _deciding_network(self) -> Path:
        return (self._human_priors and self._human_network) or super()._deciding_network()

    async def _ask_human_network(self, game: Game, seconds: float) -> dict[Move, float]:
        if not self._human_network:
            return {}
        spec = evaluation_spec(self._human_network, human_rank=self._rank)
        snapshot = await self._engine.result_of(self._engine.search(game, Limits(seconds, visits=1), spec))
        # If it failed to load meanwhile, another network has answered.
        is_its_own = self._engine.network_named(HUMAN) == self._human_network
        return snapshot.priors if snapshot.from_network and is_its_own else {}

    async def _evaluate(self, game: Game, seconds: float) -> Snapshot:
        deadline = time.monotonic() + seconds
        self._human_priors = await self._ask_human_network(game, WAITING_SHARE * seconds)
        if self._human_priors:
            return await self._engine.calibrated(game, 1, deadline - time.monotonic())
        if not self._has_warned:
            self._has_warned = True
            log.warning("the human-imitation network is missing or too slow, so the ordinary rank plays")
        return await super()._evaluate(game, deadline - time.monotonic())

    def _pick(self, game: Game, snapshot: Snapshot, moves: list[Move]) -> Move:
        if not (moves and self._human_priors):
            return super()._pick(game, snapshot, moves)
        return self._rng.choices(moves, move_weights([self._human_priors[move] for move in moves]))[0]
