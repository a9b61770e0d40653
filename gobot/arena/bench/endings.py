"""How well finished games are judged: the count with each side's dead stones, against the recorded one."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import AsyncExitStack, suppress

from gobot.arena.bench.suites import PEER_REPLY_TIME, Figures
from gobot.engine.engine import Engine
from gobot.go.game import Game
from gobot.go.scoring import score
from gobot.gtp.controller import RefusedError
from gobot.gtp.outside import OutsidePlayer
from gobot.play.levels import make_player
from gobot.settings.model import EngineSettings, StrengthSettings, TimeSettings


async def _peer_margins(peer: OutsidePlayer, game: Game) -> dict[str, float]:
    """It may count otherwise than we do, so it is heard both ways. A refusal is a miss."""
    margins = dict.fromkeys(("peer_by_its_dead_stones", "peer_by_its_own_count"), math.nan)
    with suppress(RefusedError):
        margins["peer_by_its_dead_stones"] = score(game, await peer.dead_stones(game)).margin
    with suppress(RefusedError, ValueError):
        winner, _, points = (await (await peer.prepare(game)).ask("final_score")).upper().rpartition("+")
        margins["peer_by_its_own_count"] = -float(points) if winner == "W" else float(points)
    return margins


async def endings(
    settings: EngineSettings, counted: Iterable[tuple[Game, float]], command: Sequence[str]
) -> Figures:
    """`counted` is each game at its end, with Black's recorded margin."""
    close, right, games = Counter[str](), Counter[str](), 0
    async with Engine(settings) as engine, AsyncExitStack() as stack:
        peer = await stack.enter_async_context(OutsidePlayer(command, PEER_REPLY_TIME)) if command else None
        player = make_player(StrengthSettings(), TimeSettings(), engine)
        for game, recorded in counted:
            games += 1
            margins = {"gobot": score(game, await player.dead_stones(game)).margin}
            for judge, margin in (margins | (await _peer_margins(peer, game) if peer else {})).items():
                close[judge] += abs(margin - recorded) <= 1
                right[judge] += margin * recorded > 0
    figures: Figures = {"games": games}
    for judge in close:
        figures |= {f"{judge}_within_a_point": close[judge], f"{judge}_right_winner": right[judge]}
    return figures
