"""An outside engine's process, and the controller's half of the conversation with it."""

import asyncio
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from gobot.errors import InputError
from gobot.gtp.wire import one_line

MAX_OUTPUT = 1 << 20  # bytes in answer to one command
EXIT_TIMEOUT = 2.0  # seconds to wait for an engine to exit

_STDERR_KEPT = 8192  # bytes
_CHUNK = 1 << 16  # bytes
_FLOOD_PAUSE = 0.01  # seconds after each full chunk of stderr, so that a flood cannot occupy the event loop
_MIN_LINE_SIZE = 64  # bytes that any line counts for, since a million empty ones would stall the event loop


class EngineError(InputError):
    """The outside engine could not start, died, hung or broke the protocol."""


class RefusedError(EngineError):
    """The engine answered `?`, and is still running."""


class Controller:
    """The GTP controller of one engine process. Create it with `start`, and `close` it afterwards."""

    def __init__(self, process: asyncio.subprocess.Process, name: str, timeout: float) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.name = name
        self._process, self._timeout = process, timeout
        self._stdin, self._stdout = process.stdin, process.stdout
        self._last_output = b""
        self._killed = False
        self._draining = asyncio.create_task(self._drain(process.stderr))

    @classmethod
    async def start(
        cls,
        command: Sequence[str],
        reply_time: float,
        *,
        name: str | None = None,
        environment: Mapping[str, str] | None = None,
        directory: Path | None = None,
    ) -> Self:
        """Start the engine, or raise EngineError. `reply_time` is the seconds that any one reply may take."""
        name, pipe = one_line(name or command[0].rpartition("/")[2]), asyncio.subprocess.PIPE
        try:
            # Its own process group lets us end a wrapper script together with the engine that it started.
            process = await asyncio.create_subprocess_exec(
                *command,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                limit=MAX_OUTPUT,
                env=environment,
                cwd=directory,
                start_new_session=True,
            )
        except OSError as error:
            raise EngineError(f"cannot start {command[0]}: {error.strerror}") from None
        return cls(process, name, reply_time)

    @property
    def usable(self) -> bool:
        return not self._killed

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def last_output(self) -> str:
        """The end of what the engine has written to stderr."""
        return self._last_output.decode("utf-8", "replace")

    async def watch(self, command: str, seconds: float) -> list[tuple[float, str]]:
        """Run an analysis for `seconds`, and return its lines with their arrival times.

        Raise RefusedError if the engine refuses the command.
        """
        loop, lines = asyncio.get_running_loop(), []
        self._stdin.write(f"{command}\n".encode())
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while line := (await self._stdout.readline()).decode("utf-8", "replace"):
                    if line.startswith("?"):
                        raise RefusedError(f"{self.name} refused `{command}`: {one_line(line[1:])}")
                    lines.append((loop.time(), line))
        await self.ask("protocol_version")  # any command ends an analysis
        return lines

    async def ask(self, command: str, seconds: float | None = None) -> str:
        """Send a command and return its reply, which may take `seconds` if given, or else the usual time.

        Raise RefusedError for `?`, and EngineError for other failures. Cancelling kills the engine, since GTP
        has no other way to stop a command.
        """
        seconds = self._timeout if seconds is None else seconds
        try:
            async with asyncio.timeout(seconds):
                self._stdin.write(f"{command}\n".encode())
                reply = await self._read_reply()
        except TimeoutError:
            self.kill()
            raise EngineError(f"{self.name} did not answer `{command}` in {seconds:.3g} s") from None
        except OverflowError:
            self.kill()
            raise EngineError(f"{self.name} answered `{command}` with over {MAX_OUTPUT >> 20} MiB") from None
        except asyncio.CancelledError:
            self.kill()
            raise
        if reply is None:
            raise EngineError(f"{self.name} {await self.describe_exit(command)}")
        if reply.startswith("?"):
            raise RefusedError(f"{self.name} refused `{command}`: {one_line(reply[1:])}")
        return reply[1:].strip()

    async def exited(self) -> None:
        """Wait until the process has exited and its output has been closed."""
        await self._process.wait()

    async def close(self) -> None:
        """Ask the engine to quit, then make sure that it and its children have."""
        try:
            if self.usable:
                self._stdin.write(b"quit\n")
                self._stdin.close()
                await self._wait_for_exit()
        finally:
            self.kill()
            await self._wait_for_exit()
            self._draining.cancel()

    async def _read_reply(self) -> str | None:
        """Return the next reply, or None at the end of the output. Raise OverflowError if it is too long.

        What comes before the `=` or `?`, such as a banner, is skipped.
        """
        lines: list[str] = []
        size = 0
        while size <= MAX_OUTPUT:
            try:
                data = await self._stdout.readline()
            except ValueError:  # one line was over the limit
                break
            if not data:
                return None
            size += max(len(data), _MIN_LINE_SIZE)
            line = data.decode("utf-8", "replace").strip()
            if lines and not line:
                return "\n".join(lines)
            if lines or line.startswith(("=", "?")):
                lines.append(line)
        raise OverflowError

    async def _drain(self, stderr: asyncio.StreamReader) -> None:
        """Keep reading stderr, since an engine blocks once that pipe is full."""
        while data := await stderr.read(_CHUNK):
            self._last_output = (self._last_output + data)[-_STDERR_KEPT:]
            if len(data) == _CHUNK:
                await asyncio.sleep(_FLOOD_PAUSE)

    async def describe_exit(self, command: str = "") -> str:
        """Return how the engine ended, at `command` if given, with its last line on stderr."""
        await self._wait_for_exit()
        status = self._process.returncode
        self.kill()
        if status is None:
            how = "closed its output"
        else:
            how = f"exited with status {status}" if status >= 0 else f"was killed by signal {-status}"
        last_line = one_line(self.last_output.strip().rpartition("\n")[2])
        return how + (f" at `{command}`" if command else "") + (f": {last_line}" if last_line else "")

    async def _wait_for_exit(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(EXIT_TIMEOUT):
                while await self._stdout.read(_CHUNK):  # asyncio sees no exit while output is unread
                    pass
                await self._process.wait()
                await asyncio.wait([self._draining])

    def kill(self) -> None:
        """End the engine and its children at once."""
        if not self._killed:
            self._killed = True
            self._stdin.close()
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
