"""Admission by capacity: the engine's time that the running games have been promised, and what is left."""

from collections.abc import Callable
from typing import TypeAlias

from gobot.daemon.admission.quotas import Key, Quotas, Reservation
from gobot.daemon.engine_service import EngineService
from gobot.go.points import MAX_SIZE
from gobot.play.capacity import Demand, time_per_move_needed
from gobot.play.levels import GameContext, settings_for
from gobot.servers.events import Challenge, DeclineReason, GameSnapshot, Refusal
from gobot.settings.model import Settings

# Given an account's name and a game's id, it returns the account's own settings and the game, where known.
GameFinder: TypeAlias = Callable[[str, str], tuple[Settings | None, GameSnapshot | None]]

NO_CAPACITY = Refusal(
    DeclineReason.NO_CAPACITY,
    "My computer is too busy with other games to think at this speed. Please try later, or a slower clock.",
)


def judge_capacity(demand: Demand, cost: float, used: float) -> Refusal | None:
    """Return why a game whose moves have this cost is declined, while the share `used` is taken, or None."""
    if demand.share(cost) > 1:
        seconds = time_per_move_needed(cost)
        message = f"I need about {seconds:.1f} seconds a move, and this clock is too fast for that."
        return Refusal(DeclineReason.TOO_FAST, message)
    return NO_CAPACITY if demand.share(cost) and used + demand.share(cost) > 1 else None


def _typical_demand(settings: Settings, speed: str, size: int = MAX_SIZE) -> Demand:
    return Demand.of(*settings_for(settings, GameContext(size, speed)), size, speed)


class Capacity:
    """The running games' demands. Their shares follow the engine's present rates."""

    def __init__(self, engine: EngineService, quotas: Quotas) -> None:
        self.find_game: GameFinder = lambda account, game: (None, None)
        self._engine, self._quotas = engine, quotas
        self._demands: dict[Key, Demand] = {}  # of the games whose clocks are known

    def used(self) -> float:
        """Return the share of the engine that is promised. It passes 1 if the machine has slowed down."""
        running = {
            reservation.key: reservation for reservation in self._quotas.reservations() if reservation.running
        }
        self._demands = {key: demand for key, demand in self._demands.items() if key in running}
        demands = filter(None, map(self._demand_of, running.values()))
        # However short its clock, a game can take no more than the whole engine.
        return sum(min(demand.share(self._cost(demand)), 1.0) for demand in demands)

    def _cost(self, demand: Demand) -> float:
        return self._engine.move_cost(demand.strength, demand.size)

    def _demand_of(self, reservation: Reservation) -> Demand | None:
        """Return a game's demand. One that came with no challenge has a typical one until it is described."""
        if reservation.key in self._demands:
            return self._demands[reservation.key]
        settings, snapshot = self.find_game(reservation.account, reservation.game)
        if not settings:
            return None
        if not (snapshot and (clock := snapshot.time_control or snapshot.clocks.get(snapshot.color))):
            return _typical_demand(settings, reservation.speed, snapshot.game.size if snapshot else MAX_SIZE)
        size, speed = snapshot.game.size, snapshot.speed or reservation.speed
        context = GameContext(size, speed, snapshot.ranked, snapshot.opponent.rank)
        demand = self._demands[reservation.key] = Demand.of(
            *settings_for(settings, context), size, speed, clock
        )
        return demand

    def admit(self, key: Key, settings: Settings, challenge: Challenge, *, force: bool) -> Refusal | None:
        """Return why the engine cannot feed a challenge's game, or else note its demand and return None.

        `settings` are the account's own. With `force` the game is never declined.
        """
        size, speed = challenge.width, challenge.speed
        strength, timing = settings_for(settings, GameContext(size, speed, challenge.ranked, challenge.rank))
        demand = Demand.of(strength, timing, size, speed, challenge.clock, challenge.lag)
        cost = self._cost(demand)
        if cost and not force and (refusal := judge_capacity(demand, cost, self.used())):
            return refusal
        if challenge.clock:
            self._demands[key] = demand
        return None

    def has_room_for_pairing(self, settings: Settings) -> bool:
        """Return whether an account may wait for a game whose clock the server will choose."""
        demand, used = _typical_demand(settings, ""), self.used()
        return not used or not judge_capacity(demand, self._cost(demand), used)

    def advertised(self, settings: Settings) -> Settings:
        """Return an account's settings with `min_time_per_move` raised to what this machine needs.

        A server then offers the bot only on clocks that it would accept while idle.
        """
        challenges = settings.challenges
        # The cheapest kind of game decides, since a dearer one is still declined with its reason.
        cost = min(
            self._cost(_typical_demand(settings, speed, max(challenges.board_sizes)))
            for speed in challenges.speeds
        )
        if (needed := round(time_per_move_needed(cost), 1)) <= challenges.min_time_per_move:
            return settings
        return settings.model_copy(
            update={"challenges": challenges.model_copy(update={"min_time_per_move": needed})}
        )
