"""Trying the outside engines that the settings name, for `gobot check`."""

import tempfile
from dataclasses import replace
from pathlib import Path

from gobot.go.clock import Simple
from gobot.go.game import Game
from gobot.go.points import to_gtp
from gobot.gtp.outside.confinement import Confinement, EngineCommand
from gobot.gtp.outside.controller import EngineError
from gobot.gtp.outside.engine import OutsideEngine
from gobot.gtp.outside.pool import PoolTimeouts
from gobot.gtp.outside.pools import outside_strengths
from gobot.settings.model import Settings

MOVE_TIME, MOVE_TIMEOUT = 2.0, 60.0  # seconds: what the engine is told, and what it is allowed


async def try_engines(settings: Settings, file: Path | None) -> list[str]:
    """Return a sentence about each engine. Raise InputError if one cannot play on a board that it must."""
    boards: dict[EngineCommand, set[int]] = {}
    for own, size, strength in outside_strengths(settings):
        sizes = boards.setdefault(EngineCommand.of(strength), set())
        sizes |= {size} & set(own.challenges.board_sizes)
    with tempfile.TemporaryDirectory() as folder:  # Root must leave no files in the service's state folder.
        confinement = replace(Confinement.of(settings, file), spare_folder=Path(folder))
        return [await _try_engine(confinement, command, sorted(sizes)) for command, sizes in boards.items()]


async def _try_engine(confinement: Confinement, command: EngineCommand, sizes: list[int]) -> str:
    timeouts = PoolTimeouts()
    controller = await confinement.start(command, timeouts.reply)
    try:
        engine = await OutsideEngine.greet(controller, timeouts.load)
        if not sizes:
            return f"{engine.name} starts, but challenges.board_sizes has none of its boards"
        for size in reversed(sizes):
            await engine.set_up(game := Game(size))
        if command.send_clock:
            await engine.tell_clock(Simple(MOVE_TIME), game.to_play)
        decision = await engine.genmove(MOVE_TIMEOUT, analyse=True)
    except EngineError as error:
        raise EngineError(f"strength.command: {error}") from None
    finally:
        await controller.close()
    analysis = "no analysis" if decision.win_rate is None else "analysis"
    move = to_gtp(decision.move, game.size)
    return f"{engine.name} plays {move} on {game.size}x{game.size}, and gives {analysis}"
