"""A soak's games, and the order of its faults. The same seed gives the same games. It does no I/O."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from gobot.bench.rig.terms import OGS_RULES, OPPONENT_NAMES, shuffled_cycle
from gobot.go.clock import ByoYomi, Clock, Fischer
from gobot.go.game import Game
from gobot.go.points import Color, Move
from gobot.practice.offers import Offer
from gobot.rollout.quick_moves import sensible_moves

DAY = 24 * 3600
SIZES = (9, 9, 13, 13, 19)
PRESETS: tuple[tuple[str, Clock], ...] = (
    ("blitz", Fischer(30, 5, 300)),
    ("blitz", ByoYomi(30, 10, 5)),
    ("rapid", Fischer(300, 7, 3000)),
    ("rapid", ByoYomi(300, 30, 5)),
    ("live", Fischer(600, 10, 3600)),
    ("live", ByoYomi(1200, 30, 5)),
)
CORRESPONDENCE = Fischer(3 * DAY, DAY, 7 * DAY)
MAIN_ACCOUNT, OUTSIDE_ACCOUNT = "ogs", "outside"
OUTSIDE_GAMES = 2  # at once, on one process, which must therefore be set up again and again


@dataclass(frozen=True)
class Scale:
    games: int  # live ones, at the least: play goes on until the last fault has been injected
    concurrency: int  # live games at once
    correspondence: int
    burst: int  # challenges at once
    rounds: int  # of faults
    sizes: Sequence[int]
    seed: int

    @property
    def most_games(self) -> int:
        """Return the daemon's limit on games, which leaves room for a tenth of the burst."""
        return self.concurrency + self.correspondence + self.burst // 10

    def for_outside_engine(self) -> "Scale":
        """Return the load on the outside engine's account, which plays for as long as the soak lasts."""
        return Scale(OUTSIDE_GAMES, OUTSIDE_GAMES, 0, 0, self.rounds, [min(self.sizes)], self.seed + 2)


@dataclass(frozen=True)
class SoakGame:
    offer: Offer
    opponent: str
    seed: int


class SoakFault(StrEnum):
    CORRESPONDENCE = "correspondence_on_move"
    BURST = "burst_of_challenges"
    KILL_WORKER = "workers_killed"
    FREEZE_WORKER = "workers_frozen"
    KILL_EVALUATOR = "evaluators_killed"
    FREEZE_EVALUATOR = "evaluators_frozen"
    KILL_OUTSIDE = "outside_engines_killed"
    FREEZE_OUTSIDE = "outside_engines_frozen"
    CUT_LINK = "links_cut"
    DELAY_LINK = "links_delayed"
    RELOAD = "reloads"
    KILL_DAEMON = "daemons_killed"
    KILL_NODE = "nodes_killed"
    FREEZE_NODE = "nodes_frozen"
    KILL_CLUSTER = "clusters_killed"
    FREEZE_DRIVER = "drivers_frozen"


CLUSTER_FAULTS = (SoakFault.KILL_NODE, SoakFault.FREEZE_NODE, SoakFault.KILL_CLUSTER, SoakFault.FREEZE_DRIVER)


_ROUND = (
    SoakFault.KILL_WORKER,
    SoakFault.KILL_OUTSIDE,
    SoakFault.CUT_LINK,
    SoakFault.FREEZE_EVALUATOR,
    SoakFault.RELOAD,
    SoakFault.KILL_EVALUATOR,
    SoakFault.DELAY_LINK,
    SoakFault.FREEZE_OUTSIDE,
    SoakFault.FREEZE_WORKER,
)


def fault_schedule(
    rounds: int, *, evaluators: bool, outside: bool, cluster: bool
) -> list[tuple[int | None, SoakFault]]:
    """Return the faults in order, each with its round, or with None if it is outside the rounds.

    One daemon lives through all the rounds, since a restart would hide its leaks.
    """
    absent = [] if evaluators else [SoakFault.KILL_EVALUATOR, SoakFault.FREEZE_EVALUATOR]
    absent += [] if outside else [SoakFault.KILL_OUTSIDE, SoakFault.FREEZE_OUTSIDE]
    faults = [fault for fault in _ROUND if fault not in absent]
    faults += [SoakFault.KILL_NODE, SoakFault.FREEZE_NODE] if cluster else []
    return [
        *((None, fault) for fault in (SoakFault.CORRESPONDENCE, SoakFault.BURST, SoakFault.KILL_DAEMON)),
        *((None, fault) for fault in (SoakFault.KILL_CLUSTER, SoakFault.FREEZE_DRIVER) if cluster),
        *((number, fault) for number in range(rounds) for fault in faults),
        *[(None, SoakFault.KILL_DAEMON)] * (rounds > 1),
    ]


def live_games(scale: Scale) -> Iterator[SoakGame]:
    """Yield live games without end. The last are on small boards, so that none is left to run on alone."""
    rng = random.Random(scale.seed)
    presets, rules, colors = (
        shuffled_cycle(PRESETS, rng),
        shuffled_cycle(OGS_RULES, rng),
        shuffled_cycle(list(Color), rng),
    )
    smallest = min(scale.sizes)
    for number, size in enumerate(shuffled_cycle(scale.sizes, rng)):
        games_left_per_slot = (scale.games - number) / scale.concurrency
        fits = number < scale.concurrency or (size / smallest) ** 2 < 1 + 2 * games_left_per_slot
        speed, clock = next(presets)
        offer = Offer(
            size if fits else smallest, clock, speed, next(rules), bot_color=next(colors), ranked=True
        )
        yield SoakGame(offer, rng.choice(OPPONENT_NAMES), rng.getrandbits(32))


def correspondence_games(scale: Scale) -> Iterator[tuple[Offer, list[Move]]]:
    """Yield each game's offer and its moves so far, which fill up to a third of the board.

    The opponent is to move in each.
    """
    rng, sizes = random.Random(scale.seed), sorted(set(scale.sizes))
    lines = [(size, _line(size, rng)) for size in sizes for _ in range(min(scale.correspondence, 4))]
    for _ in range(scale.correspondence):
        size, line = rng.choice(lines)
        moves = line[: rng.randrange(2, len(line))]
        color = Color.BLACK if len(moves) % 2 else Color.WHITE
        yield Offer(size, CORRESPONDENCE, "correspondence", bot_color=color, ranked=True), moves


def _line(size: int, rng: random.Random) -> list[Move]:
    game = Game(size)
    for _ in range(size * size // 3):
        game.play(rng.choice(sensible_moves(game)[:3]))
    return [move for _, move in game.moves]
