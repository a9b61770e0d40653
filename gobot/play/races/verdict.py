"""Overruling a network about large chains, by reading their capturing races.

A network passes what it knows only a few points along a chain, and it counts a ring's liberties more than
once. So each large chain that is short of liberties is read, with either side to move. Where the result
contradicts the network, the search is given the true ownership, and the moves that the race calls for.
"""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from gobot.engine.engine import Engine
from gobot.engine.handle import Limits, Search
from gobot.engine.specs import SearchSpec, opinion_spec
from gobot.go.game import Game
from gobot.go.points import PASS, Color, Move, all_points
from gobot.play.races.chains import LargeChain, large_chains
from gobot.play.races.reading import RaceReading

# Shares of a move's time: for any reading, and for one that contradicts the network or is of a ring.
SCREENING_SHARE, READING_SHARE = 0.08, 0.6
# These are playouts. A reading that agrees with the network after a stage of screening goes no further.
SCREENING_STAGES, STAGES = (48, 250), (1000, 2500, 5000, 10_000)
CONTRADICTION, RING_CONTRADICTION = 0.6, 0.4  # between two ownerships, which run from -1 to 1
# A network is shown a chain's liberties if it has so few, and outside a ring is believed if it is then sure.
SHOWN_LIBERTIES, SURE_OPINION = 3, 0.95
# A chain that survives its race may still die with its surroundings, so the network is believed below this.
DEAD_OPINION = -0.5
URGENCY = 0.3  # A move is urgent if it changes the share of playouts that keep the chain by so much.


@dataclass(frozen=True)
class Verdict:
    """What the reading has to tell a search. It is empty wherever the network agrees."""

    known: Mapping[Move, float] = field(default_factory=dict)  # as in `Limits`
    urgent: frozenset[Move] = frozenset()  # If there are any, one of them must be played.
    needless: frozenset[Move] = frozenset()  # moves in a race that is won without them

    def applied_to(self, limits: Limits, game: Game) -> Limits:
        moves = {*all_points(game.size), PASS} - self.urgent if self.urgent else self.needless
        return replace(limits, known=self.known, avoid={(game.to_play, move): 1 for move in moves})


def _overrules(reading: RaceReading, opinion: float | None) -> bool:
    """Return whether a reading is to be believed against the network. For a ring it need not be sure."""
    if opinion is None:
        return False
    if reading.chain.is_ring:
        return reading.is_long and abs(reading.held - opinion) > RING_CONTRADICTION
    if reading.held > 0 and opinion < DEAD_OPINION:
        return False
    return any(map(reading.is_safe_for, Color)) and abs(reading.held - opinion) > CONTRADICTION


def _known(game: Game, now: RaceReading, opinion: float) -> dict[Move, float]:
    """Return the correction that takes a chain's ownership from the network's to the reading's."""
    chain, is_worse = now.chain, now.held < opinion
    share = abs(now.held - opinion) / (1 + opinion if is_worse else 1 - opinion)
    if is_worse:
        return dict.fromkeys(chain.race_in(game), -chain.owner.sign * share)
    return dict.fromkeys(chain.stones, chain.owner.sign * share)  # Its rivals may live too, in seki.


def _verdict(
    game: Game, now: RaceReading, later: RaceReading, opinion: float, later_opinion: float | None
) -> Verdict:
    """Return the verdict on one chain. The later reading and opinion are for the position after a pass."""
    chain, side = now.chain, 1 if game.to_play is now.chain.owner else -1
    is_won, is_turn_decisive = later.is_safe_for(game.to_play), (now.kept - later.kept) * side > URGENCY
    # A ring that is not safely won gets the reading's move. Any other such chain is left to the network.
    is_unsure = now.held * side > 0 and not is_won and not is_turn_decisive
    if is_unsure and not chain.is_ring:
        return Verdict()
    is_urgent = now.is_long and not is_won and (is_turn_decisive or (is_unsure and PASS not in now.moves))
    if _overrules(now, opinion):
        known = _known(game, now, opinion)
    elif is_urgent and _overrules(later, later_opinion):
        known = {}
    else:
        return Verdict()
    legal = frozenset(game.legal_points())
    if is_urgent:
        # A point that both sides want has been confirmed by both readings.
        return Verdict(known, urgent=(now.moves & later.moves or now.moves) & legal)
    return Verdict(known, needless=chain.race_in(game) & legal if is_won else frozenset())


class _RaceReader:
    """The readings of one position, and the network's opinions with either side to move."""

    def __init__(self, engine: Engine, game: Game, spec: SearchSpec, seconds: float) -> None:
        self._engine, self._game, self._spec = engine, game, opinion_spec(spec)
        self._screening_seconds = SCREENING_SHARE * seconds
        self._reading_ends = time.monotonic() + READING_SHARE * seconds
        self._games = {game.to_play: game, game.to_play.opponent: game.copy()}
        self._games[game.to_play.opponent].play(PASS)
        self._evaluations: dict[Color, Search] = {}

    async def _opinion(self, chain: LargeChain, first: Color) -> float | None:
        """Return the network's ownership of a chain, from its owner's side, or None if it comes too late."""
        if first not in self._evaluations:
            limits = Limits(max(self._reading_ends - time.monotonic(), 0.0), visits=1)
            self._evaluations[first] = self._engine.search(self._games[first], limits, self._spec)
        await self._evaluations[first].wait()
        ownership = self._evaluations[first].snapshot().ownership
        return None if ownership is None else chain.held_in(ownership, self._game.size)

    async def _is_in_doubt(self, reading: RaceReading, expected: int) -> bool:
        """Return whether a short reading leans against the network. `expected` is 1 if that says it lives."""
        deadline = min(time.monotonic() + self._screening_seconds, self._reading_ends)
        for playouts in SCREENING_STAGES:
            await reading.deepen(playouts, deadline)
            if abs(reading.held - expected) <= CONTRADICTION:
                return False
        return reading.playouts > SCREENING_STAGES[0] and reading.held * expected < 0

    async def _read_out(self, reading: RaceReading) -> None:
        for playouts in STAGES:
            if not reading.is_certain:
                await reading.deepen(playouts, self._reading_ends)

    async def verdict_on(self, chain: LargeChain) -> Verdict:
        mover = self._game.to_play
        if (opinion := await self._opinion(chain, mover)) is None:
            return Verdict()
        if not chain.is_ring and chain.liberties <= SHOWN_LIBERTIES and abs(opinion) > SURE_OPINION:
            return Verdict()
        favourite, expected = (chain.owner, 1) if opinion > 0 else (chain.owner.opponent, -1)
        # Outside a ring every ko goes the network's way, so that only an unconditional result contradicts it.
        ko_winner = None if chain.is_ring else favourite
        readings = {c: RaceReading(self._engine, game, chain, ko_winner) for c, game in self._games.items()}
        try:
            # If the favourite wins even when it moves second, that one reading is enough.
            if not (chain.is_ring or await self._is_in_doubt(readings[favourite.opponent], expected)):
                return Verdict()
            later_opinion, *_ = await asyncio.gather(
                self._opinion(chain, mover.opponent), *map(self._read_out, readings.values())
            )
        finally:
            for reading in readings.values():
                reading.release()
        return _verdict(self._game, readings[mover], readings[mover.opponent], opinion, later_opinion)

    def release(self) -> None:
        for search in self._evaluations.values():
            search.release()


async def read_races(engine: Engine, game: Game, spec: SearchSpec, seconds: float) -> Verdict:
    """Return where the reading overrules the network of `spec`. It takes a share of a move's `seconds`."""
    if not (engine.settings.races and spec.network and seconds > 0 and (chains := large_chains(game))):
        return Verdict()
    reader = _RaceReader(engine, game, spec, seconds)
    try:
        verdicts = await asyncio.gather(*map(reader.verdict_on, chains))
    finally:
        reader.release()
    # Where they differ, the largest chain decides.
    known = {point: share for verdict in reversed(verdicts) for point, share in verdict.known.items()}
    urgent = next((verdict.urgent for verdict in verdicts if verdict.urgent), frozenset[Move]())
    return Verdict(known, urgent, frozenset[Move]().union(*(verdict.needless for verdict in verdicts)))
