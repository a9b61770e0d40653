"""How well finished games are counted, and how often a lead of half a point is kept to the end."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AsyncExitStack, suppress
from functools import partial

from gobot.bench.half_point import half_point_ahead, is_finished, with_dame_filled
from gobot.bench.suites import PEER_REPLY_TIME, Figures
from gobot.engine.engine import Engine
from gobot.go.game import Game
from gobot.go.points import Move, to_gtp
from gobot.go.rules import CHINESE, JAPANESE, Rules
from gobot.go.scoring import score
from gobot.go.sgf import SgfRecord
from gobot.gtp.outside.controller import RefusedError
from gobot.gtp.outside.player import OutsidePlayer
from gobot.logs.context import log_context
from gobot.play.levels import make_player
from gobot.play.player import Player
from gobot.settings.model import EngineSettings, StrengthSettings, TimeSettings

log = logging.getLogger(__name__)


async def _peer_margins(peer: OutsidePlayer, game: Game) -> dict[str, float]:
    """Return the peer's margin by our count and by its own, which may differ. A refusal gives NaN."""
    margins = dict.fromkeys(("peer_by_its_dead_stones", "peer_by_its_own_count"), math.nan)
    with suppress(RefusedError):
        margins["peer_by_its_dead_stones"] = score(game, await peer.dead_stones(game)).margin
    with suppress(RefusedError, ValueError):
        winner, _, points = (
            (await (await peer.prepare(game)).controller.ask("final_score")).upper().rpartition("+")
        )
        margins["peer_by_its_own_count"] = -float(points) if winner == "W" else float(points)
    return margins


async def _keeps_win(player: Player, game: Game, dead: Collection[Move], rules: Rules) -> bool:
    ending = await half_point_ahead(game, dead, rules)
    start, lead = len(ending.game.moves), await ending.finish(player)
    player.release()
    if not (kept := lead is not None and lead > 0):
        moves = " ".join(to_gtp(move, game.size) for _, move in ending.game.moves[start:])
        log.info("a win was not kept", extra={"rules": rules.name, "lead": lead, "moves": moves})
    return kept


async def _measure(
    new_player: Callable[[], Player], peer: OutsidePlayer | None, game: Game, record: SgfRecord
) -> dict[str, int]:
    """Return one game's figures. Each trial has a new player, which remembers nothing of the position."""
    assert record.margin is not None
    figures, margins = {"games": 1}, {"gobot": score(game, await new_player().dead_stones(game)).margin}
    if abs(margins["gobot"] - record.margin) > 3:
        log.info("a game was miscounted", extra={"counted": margins["gobot"], "recorded": record.margin})
    for judge, margin in (margins | (await _peer_margins(peer, game) if peer else {})).items():
        figures[f"{judge}_within_a_point"] = abs(margin - record.margin) <= 1
        figures[f"{judge}_within_3_points"] = abs(margin - record.margin) <= 3
        figures[f"{judge}_right_winner"] = margin * record.margin > 0
    dead = record.territory.intersection(game.stones())
    if record.territory and await is_finished(game, dead):
        figures["half_point_leads"] = 1
        figures["wins_kept_by_territory"] = await _keeps_win(new_player(), game, dead, JAPANESE)
        filled, still_dead = await with_dame_filled(game, dead)
        figures["wins_kept_by_area"] = await _keeps_win(new_player(), filled, still_dead, CHINESE)
        if filled.stones() != game.stones():
            figures["leads_with_dame_left"] = 1
            figures["wins_kept_by_area_with_dame_left"] = await _keeps_win(new_player(), game, dead, CHINESE)
    return figures


async def endings(
    settings: EngineSettings,
    counted: Iterable[tuple[Game, SgfRecord]],
    seconds: float,
    command: Sequence[str],
) -> Figures:
    """Return the totals for games at their ends. Those whose records mark their territory are played on."""
    totals, timing = Counter(games=0), TimeSettings(max_move_time=seconds, ponder=False)
    async with Engine(settings) as engine, AsyncExitStack() as stack:
        peer = await stack.enter_async_context(OutsidePlayer(command, PEER_REPLY_TIME)) if command else None
        new_player = partial(make_player, StrengthSettings(), timing, engine)
        for number, (game, record) in enumerate(counted, 1):
            with log_context(game=str(number)):
                totals.update(await _measure(new_player, peer, game, record))
    return dict(totals)
