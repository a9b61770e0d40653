"""The players that use the engine: one that searches, and one that trusts the network's first choice."""

import asyncio
import time
from abc import ABC, abstractmethod
from dataclasses import replace

from gobot.engine.engine import Engine
from gobot.engine.searches import Limits, Search
from gobot.go.clock import Absolute, Clock
from gobot.go.game import Game
from gobot.go.handicap import fixed_handicap, most_fixed_stones
from gobot.go.points import CORNERS, PASS, RESIGN, SIDES, Move
from gobot.jit import Array
from gobot.play.budget import move_budget, time_to_spare
from gobot.play.choosing import best_move, unsearched_move
from gobot.play.difficulty import DECIDED_RATE, is_decided, is_in_doubt
from gobot.play.disputes import is_disputed
from gobot.play.endings import PLAYOUTS, judge, judge_dead_stones, settled_points, survey
from gobot.play.mirror import break_mirror, is_mirrored
from gobot.play.passing import CHECK_VISITS, Objection, justify_pass, looks_finished
from gobot.play.player import Decision
from gobot.play.resigning import HOPELESS_SCORE, Resignation, is_hopeless
from gobot.rollout.instinct import sensible_moves
from gobot.search.snapshot import Snapshot
from gobot.settings.model import StrengthSettings, TimeSettings

LOOKS = 5  # at the search, evenly through the budget, to see whether it can stop
SECOND_OPINION = 0.15  # the most of a move's budget that goes on it
CONVICTION = 0.3  # a prior so high that the move is played even inside settled territory
REPRIEVE = 20  # moves after a search has found hope, before the network may ask for another
OVERHEAD = 0.01  # seconds kept for reading the result
LONGEST_PONDER, LONGEST_JUDGEMENT = 120.0, 3.0  # seconds
LONGEST_WAIT, SHORTEST_RETRY = 20.0, 0.2  # seconds, for an engine that has given nothing within the budget
WAITING_SHARE, OUTAGE_SHARE = 0.2, 0.5  # of the time left; the second only where overtime will follow
TIME_IN_HAND = 0.5  # seconds that the clock affords a move, below which there is none to spare


class EnginePlayer(ABC):
    """What both have in common: the budget, the handicap, passing, resigning, and a move come what may."""

    def __init__(self, engine: Engine, strength: StrengthSettings, timing: TimeSettings) -> None:
        self._engine, self._strength, self._timing = engine, strength, timing
        self._resignation, self._last_was_degraded = Resignation(), False
        self._passed_on: tuple[Game, frozenset[Move]] | None = None  # the last pass's position, and its dead
        self._last_search: tuple[Game, Snapshot] | None = None

    async def choose(self, game: Game, clock: Clock, lag: float = 0.0) -> Decision:
        started, game = time.monotonic(), game.copy()
        affordable = move_budget(clock, game.size**2, len(game.stones()), lag)
        budget = min(affordable, self._timing.max_move_time)
        if game.handicap_left:
            return Decision(_handicap_stone(game))
        if self._has_just_passed(game):
            return Decision(PASS)
        grace = self._grace(budget, time_to_spare(clock, lag))
        move, outlook = await self._think(game, started + budget - OVERHEAD, grace)
        if move is not None and time.monotonic() > started + budget:
            budget += grace
        deadline = started + min(LONGEST_WAIT, self._patience(clock, affordable, lag))
        while move is None and (now := time.monotonic()) < deadline - OVERHEAD:
            move, outlook = await self._think(game, min(deadline, now + max(budget, SHORTEST_RETRY)))
        self._last_was_degraded = move is None
        if move is None:
            cause = "no_time" if self._engine.healthy else "engine_down"
            return Decision(unsearched_move(game, self._last_ownership(game)), budget=budget, degraded=cause)
        self._last_search = game, outlook
        if self._strength.resign and await self._gives_up(game, outlook, started + budget - OVERHEAD):
            move = RESIGN
        elif (
            move != PASS
            and is_mirrored(game)
            and (outlook.win_rate or 0.0) < DECIDED_RATE
            and affordable > TIME_IN_HAND
        ):
            move = await asyncio.to_thread(break_mirror, game) or move
        return Decision(
            move, outlook.win_rate, outlook.score, outlook.visits, budget, ownership=outlook.ownership
        )

    def _grace(self, budget: float, spare: float) -> float:
        """How long a hard move may go on past its budget."""
        return 0.0

    def _patience(self, clock: Clock, affordable: float, lag: float) -> float:
        """For an engine that has given nothing. It goes beyond a move's share only once in an outage."""
        if self._engine.healthy:
            waits = affordable > TIME_IN_HAND and not self._last_was_degraded
            return WAITING_SHARE * clock.time_left - lag if waits else 0.0
        if self._last_was_degraded:
            return affordable
        return (WAITING_SHARE if isinstance(clock, Absolute) else OUTAGE_SHARE) * clock.time_left - lag

    async def _gives_up(self, game: Game, outlook: Snapshot, deadline: float) -> bool:
        return self._resignation.is_due(game, outlook, self._hopeless_score(game))

    def _hopeless_score(self, game: Game) -> float:
        return HOPELESS_SCORE

    def _has_just_passed(self, game: Game) -> bool:
        """And nothing has been played since, so that there is nothing to think about anew."""
        since = game.moves_since(self._passed_on[0]) if self._passed_on else None
        return bool(since and since[0][0] is game.to_play and all(move == PASS for _, move in since))

    def _last_ownership(self, game: Game) -> Array | None:
        if self._last_search and game.moves_since(self._last_search[0]) is not None:
            return self._last_search[1].ownership
        return None

    @abstractmethod
    async def _think(self, game: Game, deadline: float, grace: float = 0.0) -> tuple[Move | None, Snapshot]:
        """The move, or None if the engine has given nothing by the deadline."""

    async def _objection_to_pass(self, game: Game, outlook: Snapshot, seconds: float) -> Objection | None:
        ruling = await justify_pass(self._engine, game, outlook, seconds)
        if isinstance(ruling, Objection):
            return ruling
        self._passed_on = game, ruling.dead
        return None

    def _best_move(self, game: Game, outlook: Snapshot, objection: Objection) -> Move | None:
        move = best_move(game, outlook, objection)
        if move == PASS and outlook.ownership is not None:  # then it is the search's view that it rests on
            self._passed_on = game, judge(game, outlook.ownership, game.to_play).dead
        return move

    def rest(self) -> None:
        self._last_search = None

    async def dead_stones(self, game: Game) -> frozenset[Move]:
        game = game.copy()
        if self._passed_on:  # a fresh judgement could differ from the one that made the pass look safe
            passed_in, dead = self._passed_on
            if (passed_in.stones(), passed_in.rules.removes_dead) == (game.stones(), game.rules.removes_dead):
                return dead
        ownership = await survey(self._engine, game, 2 * PLAYOUTS, LONGEST_JUDGEMENT)
        return (
            await judge_dead_stones(game) if ownership is None else judge(game, ownership, game.to_play).dead
        )


class PolicyPlayer(EnginePlayer):
    """It searches only to pass or to resign, as the end of a game is too grave for a guess."""

    _reprieved_at = -REPRIEVE

    def ponder(self, game: Game) -> None:
        """It keeps no tree, so it has nothing to gain."""

    async def _glance(self, game: Game, seconds: float) -> Snapshot:
        return await self._engine.evaluate(game, seconds)

    def _may_be_ending(self, game: Game, outlook: Snapshot) -> bool:
        return bool(game.passes) or len(game.stones()) > game.size**2 / 4

    def _pick(self, game: Game, outlook: Snapshot, moves: list[Move]) -> Move:
        """`moves` come with the likeliest first."""
        return next(iter(moves), PASS)

    async def _think(self, game: Game, deadline: float, grace: float = 0.0) -> tuple[Move | None, Snapshot]:
        glance = outlook = await self._glance(game, deadline - time.monotonic())
        if not glance.visits:
            return None, glance
        priors, seconds = glance.priors, (deadline - time.monotonic()) / 3
        moves = useful = sorted(sensible_moves(game), key=lambda move: -priors[move])
        # A network that has learned from expert records has never seen a game played to its very end.
        late = self._may_be_ending(game, glance)
        ownership = await self._engine.ownership(game, PLAYOUTS // 5, seconds) if late else None
        if ownership is not None:
            settled = settled_points(game, ownership)
            useful = [move for move in moves if priors[move] >= CONVICTION or move not in settled]
            if looks_finished(game, replace(glance, ownership=ownership)) and (
                game.passes or judge(game, ownership, game.to_play).unclaimed.isdisjoint(useful)
            ):
                outlook = await self._check(game, seconds)
                if not (
                    objection := await self._objection_to_pass(game, outlook, deadline - time.monotonic())
                ):
                    return PASS, outlook
                if moves and outlook.candidates and (not useful or useful[0] in settled):
                    return self._best_move(game, outlook, objection), outlook
        return self._pick(game, glance, useful or moves[:1]), outlook

    async def _check(self, game: Game, seconds: float) -> Snapshot:
        return await self._engine.outcome(self._engine.search(game, Limits(seconds, CHECK_VISITS)))

    async def _gives_up(self, game: Game, outlook: Snapshot, deadline: float) -> bool:
        due = await super()._gives_up(game, outlook, deadline)
        if not due or 0 <= len(game.moves) - self._reprieved_at < REPRIEVE:
            return False
        if is_hopeless(await self._check(game, deadline - time.monotonic()), self._hopeless_score(game)):
            return True
        self._reprieved_at = len(game.moves)
        return False


class SearchPlayer(EnginePlayer):
    _search: Search | None = None
    _disputed = False  # when it last had to move; pondering goes by that too

    def _start(self, game: Game, limits: Limits) -> Search:
        self._search = self._engine.search(game, limits, reuse=self._search, disputed=self._disputed)
        return self._search

    def _grace(self, budget: float, spare: float) -> float:
        longest = min(self._timing.stretch * budget, budget + spare, self._timing.max_move_time)
        return 0.0 if self._strength.visits else longest - budget

    def _last_win_rate(self, game: Game) -> float | None:
        """As it seemed at this side's last move."""
        if self._last_search and len(game.moves_since(self._last_search[0]) or ()) == 2:
            return self._last_search[1].win_rate
        return None

    async def _think(self, game: Game, deadline: float, grace: float = 0.0) -> tuple[Move | None, Snapshot]:
        self._disputed = (
            self._engine.hears_disputes(game.size)
            and not self._strength.visits
            and await is_disputed(self._engine, game, SECOND_OPINION * (deadline - time.monotonic()))
        )
        budget = deadline - time.monotonic()
        search = self._start(game, Limits(budget, self._strength.visits, grace=grace))
        expected, left = self._last_win_rate(game), budget
        objection: Objection | None = None
        previous: Snapshot | None = None
        try:
            while True:
                await search.wait(min(budget / LOOKS, left) if grace and left > 0 else budget / LOOKS)
                outlook, left = search.snapshot(), deadline - time.monotonic()
                if outlook.candidates and not objection and looks_finished(game, outlook):
                    seconds = 0.8 * (left if left > 0 else left + grace)
                    if not (objection := await self._objection_to_pass(game, outlook, seconds)):
                        return PASS, outlook
                    outlook, left, previous = search.snapshot(), deadline - time.monotonic(), None
                to_come = (outlook.visits - previous.visits) * LOOKS * left / budget if previous else None
                decided = not self._strength.visits and is_decided(outlook, to_come)
                if search.finished or decided or (left <= 0 and not is_in_doubt(outlook, expected)):
                    return self._best_move(game, outlook, objection or Objection.UNSURE), outlook
                previous = outlook if outlook.visits else None
        finally:
            search.stop()

    def ponder(self, game: Game) -> None:
        if self._timing.ponder and not self._strength.visits and not game.handicap_left and game.passes < 2:
            self._start(game, Limits(LONGEST_PONDER, ponder=True))

    def rest(self) -> None:
        super().rest()
        if self._search:
            self._search.release()
            self._search = None


def _handicap_stone(game: Game) -> Move:
    """The star points, and beyond those wherever the tree policy likes that is clear of other stones."""
    stones, stars = game.stones(), min(game.handicap, most_fixed_stones(game.size))
    choices = [
        *(fixed_handicap(game.size, stars) if stars else ()),
        *sensible_moves(game),
        *game.legal_points(),
    ]
    free = [point for point in choices if point not in stones]
    return next((p for p in free if not any(p + step in stones for step in SIDES + CORNERS)), free[0])
