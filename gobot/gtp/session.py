"""gobot as a GTP engine: reads commands and answers them in order."""

import asyncio
from contextlib import suppress
from functools import partial

from gobot.errors import InputError
from gobot.gtp import analysis, wire
from gobot.gtp.analysis import AnalysisRequest, info_line, read_request
from gobot.gtp.analyzer import Analyzer
from gobot.gtp.commands import Commands
from gobot.gtp.streams import Streams


class Session:
    def __init__(self, streams: Streams, commands: Commands, analyzer: Analyzer | None) -> None:
        """Without an `analyzer`, the analysis commands are not offered."""
        self._streams, self._commands, self._analyzer = streams, commands, analyzer
        if analyzer:
            commands.listed += analysis.COMMANDS

    async def run(self, ready: asyncio.Event | None = None) -> bool:
        """Serve until `quit`, the end of the input, or a controller that no longer listens.

        A command that needs a kernel waits for `ready`. Return whether it was the end of the input.
        """
        try:
            with suppress(ConnectionError):
                while (line := await self._streams.read_line()) is not None:
                    command = wire.parse_command(line)
                    if command and ready and self._commands.must_wait(command.name):
                        await ready.wait()
                    if command and await self._reply_to(command) and command.name == "quit":
                        return False
                return True
            return False
        finally:
            self._commands.release()
            if self._analyzer:
                self._analyzer.release()

    async def _reply_to(self, command: wire.Command) -> bool:
        """Run a command, write its reply, and return whether it succeeded."""
        analyzer, moving = self._analyzer, "genmove" in command.name
        try:
            if command.too_long:
                raise InputError(f"line too long: the limit is {wire.MAX_LINE} bytes")
            if analyzer and moving:
                analyzer.release()  # the player may need the memory
            if analyzer and command.name in analysis.COMMANDS:
                request = read_request(command.name, command.arguments, self._commands.game.size)
                self._streams.write(f"={command.id}\n")
                await (self._genmove_analyze if moving else self._analyze)(request, analyzer)
                self._streams.write("\n")
            else:
                self._streams.write(wire.success(command, await self._commands.answer(command)))
        except InputError as error:
            self._streams.write(wire.failure(command, str(error)))
            return False
        return True

    async def _analyze(self, request: AnalysisRequest, analyzer: Analyzer) -> None:
        """Write an `info` line at each interval, until any input arrives."""
        game = self._commands.game_for(request.color or self._commands.game.to_play)
        self._commands.release()
        starting = asyncio.create_task(analyzer.start(game, request.avoid))
        try:
            while not await self._interrupted_within(request.interval):
                if starting.done():
                    self._write_line(info_line(starting.result().snapshot(), game, request))
        finally:
            if not starting.cancel():
                starting.result().stop()

    async def _genmove_analyze(self, request: AnalysisRequest, analyzer: Analyzer) -> None:
        """Write an `info` line at each interval of the move's search and at its end, then the move."""
        game = self._commands.game_for(request.color or self._commands.game.to_play)

        def report() -> None:
            self._write_line(info_line(analyzer.snapshot(game), game, request))

        # A player cannot be told to avoid moves.
        choose = partial(analyzer.choose, request.avoid) if request.avoid else None
        moving = asyncio.create_task(self._commands.genmove(game.to_play, report, choose))
        try:
            while not (await asyncio.wait([moving], timeout=request.interval))[0]:
                report()
        finally:
            moving.cancel()
        self._write_line(f"play {moving.result()}")

    def _write_line(self, line: str) -> None:
        if line:  # an empty one would end the reply
            self._streams.write(f"{line}\n")

    async def _interrupted_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._streams.wait_for_line()
                return True
        return False
