"""Whether a player is fooled by generated rings and their races."""

import asyncio
from collections import Counter
from collections.abc import Sequence

from gobot.bench.rings import KINDS, RingPosition
from gobot.engine.engine import Engine
from gobot.go.clock import NoClock
from gobot.go.points import index_of
from gobot.play.levels import make_player
from gobot.play.player import Decision
from gobot.settings.model import EngineSettings, StrengthSettings, TimeSettings


def is_solved(position: RingPosition, decision: Decision) -> bool:
    """Return whether the move is right, or where any move will do, whether the ring's owner is."""
    if position.right or position.wrong:
        return decision.move in position.right if position.right else decision.move not in position.wrong
    ring = [index_of(stone, position.game.size) for stone in position.ring]
    return decision.ownership is not None and position.owner.sign * float(decision.ownership[ring].mean()) > 0


async def _decisions(
    settings: EngineSettings, positions: Sequence[RingPosition], seconds: float
) -> list[Decision]:
    strength, timing = StrengthSettings(resign=False), TimeSettings(max_move_time=seconds)
    decisions = []
    async with Engine(settings) as engine:
        for position in positions:
            player = make_player(strength, timing, engine, seed=0)
            decisions.append(await player.choose(position.game, NoClock()))
            player.release()
    return decisions


def races(
    settings: EngineSettings, positions: Sequence[RingPosition], seconds: float
) -> list[dict[str, object]]:
    """Return a row for each kind of position, and one for all, with the number that `max` solves."""
    tried, solved = Counter[str](), Counter[str]()
    for position, decision in zip(
        positions, asyncio.run(_decisions(settings, positions, seconds)), strict=True
    ):
        for kind in (position.kind, "all"):
            tried[kind] += 1
            solved[kind] += is_solved(position, decision)
    return [{"kind": kind, "positions": tried[kind], "solved": solved[kind]} for kind in (*KINDS, "all")]
