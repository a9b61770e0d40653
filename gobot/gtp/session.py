"""gobot as a GTP engine: reads commands and answers them in order."""

import asyncio
from contextlib import suppress

from gobot.engine.engine import Engine
from gobot.errors import InputError
from gobot.go.rules import Rules
from gobot.gtp import wire
from gobot.gtp.analysis import Analyst, info_line, read_request
from gobot.gtp.commands import Commands
from gobot.gtp.streams import Streams
from gobot.play.player import Player

_ANALYZE = "lz-analyze"


class Session:
    def __init__(self, streams: Streams, player: Player, engine: Engine | None, rules: Rules) -> None:
        """Without an engine there is no analysis."""
        self._streams, self._player = streams, player
        self._analyst = Analyst(engine) if engine else None
        self._commands = Commands(player, rules, also_known=[_ANALYZE] if engine else [])

    async def run(self) -> None:
        """Serve until `quit`, the end of the input, or a controller that no longer listens."""
        try:
            with suppress(BrokenPipeError):
                while (line := await self._streams.read_line()) is not None:
                    command = wire.parse_command(line)
                    if command and await self._reply_to(command) and command.name == "quit":
                        return
        finally:
            self._player.rest()
            if self._analyst:
                self._analyst.rest()

    async def _reply_to(self, command: wire.Command) -> bool:
        """Returns whether the command succeeded."""
        try:
            if command.too_long:
                raise InputError(f"line too long: the limit is {wire.MAX_LINE} bytes")
            if command.name == _ANALYZE and self._analyst:
                await self._analyze(command, self._analyst)
                return True
            if command.name == "genmove" and self._analyst:
                self._analyst.rest()  # the player may need the memory
            self._streams.write(wire.success(command, await self._commands.answer(command)))
        except InputError as error:
            self._streams.write(wire.failure(command, str(error)))
            return False
        return True

    async def _analyze(self, command: wire.Command, analyst: Analyst) -> None:
        """One line for each interval, until any input arrives."""
        request = read_request(command.arguments)
        game = self._commands.game_for(request.color or self._commands.game.to_play)
        self._player.rest()
        search = analyst.start(game)
        try:
            self._streams.write(f"={command.id}\n")
            while not await self._interrupted_within(request.interval):
                if line := info_line(search.snapshot(), game.size, request):
                    self._streams.write(f"{line}\n")
            self._streams.write("\n")
        finally:
            search.stop()

    async def _interrupted_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._streams.wait_for_line()
                return True
        return False
