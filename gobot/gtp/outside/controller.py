"""An outside engine's process, and the controller's half of the conversation with it."""

import asyncio
import os
import signal
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from gobot.errors import InputError
from gobot.gtp.wire import one_line

MAX_OUTPUT = 1 << 20  # bytes in answer to one command
EXIT_TIMEOUT = 2.0  # seconds to wait for an engine to exit

_STDERR_KEPT = 8192  # bytes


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
    async def start(cls, command: Sequence[str], reply_time: float) -> Self:
        """Start the engine, or raise EngineError. `reply_time` is the seconds that any one reply may take."""
        name, pipe = one_line(command[0].rpartition("/")[2]), asyncio.subprocess.PIPE
        try:
            # Its own process group lets us end a wrapper script together with the engine that it started.
            process = await asyncio.create_subprocess_exec(
                *command, stdin=pipe, stdout=pipe, stderr=pipe, limit=MAX_OUTPUT, start_new_session=True
            )
        except OSError as error:
            raise EngineError(f"cannot start {command[0]}: {error.strerror}") from None
        return cls(process, name, reply_time)

    @property
    def usable(self) -> bool:
        return not self._killed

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

    async def ask(self, command: str) -> str:
        """Send a command and return its reply.

        Raise RefusedError for `?`, and EngineError for other failures. Cancelling kills the engine, since GTP
        has no other way to stop a command.
        """
        try:
            async with asyncio.timeout(self._timeout):
                self._stdin.write(f"{command}\n".encode())
                reply = await self._read_reply()
        except TimeoutError:
            self._kill()
            raise EngineError(f"{self.name} did not answer `{command}` in {self._timeout:g} s") from None
        except OverflowError:
            self._kill()
            raise EngineError(f"{self.name} answered `{command}` with over {MAX_OUTPUT >> 20} MiB") from None
        except asyncio.CancelledError:
            self._kill()
            raise
        if reply is None:
            raise EngineError(f"{self.name} {await self._describe_exit(command)}")
        if reply.startswith("?"):
            raise RefusedError(f"{self.name} refused `{command}`: {one_line(reply[1:])}")
        return reply[1:].strip()

    async def close(self) -> None:
        """Ask the engine to quit, then make sure that it and its children have."""
        try:
            if self.usable:
                self._stdin.write(b"quit\n")
                self._stdin.close()
                await self._wait_for_exit()
        finally:
            self._kill()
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
            size += len(data)
            line = data.decode("utf-8", "replace").strip()
            if lines and not line:
                return "\n".join(lines)
            if lines or line.startswith(("=", "?")):
                lines.append(line)
        raise OverflowError

    async def _drain(self, stderr: asyncio.StreamReader) -> None:
        """Keep reading stderr, since an engine blocks once that pipe is full."""
        while data := await stderr.read(1 << 16):
            self._last_output = (self._last_output + data)[-_STDERR_KEPT:]

    async def _describe_exit(self, command: str) -> str:
        await self._wait_for_exit()
        status = self._process.returncode
        self._kill()
        if status is None:
            how = "closed its output"
        else:
            how = f"exited with status {status}" if status >= 0 else f"was killed by signal {-status}"
        last_line = one_line(self.last_output.strip().rpartition("\n")[2])
        return f"{how} at `{command}`" + (f": {last_line}" if last_line else "")

    async def _wait_for_exit(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(EXIT_TIMEOUT):
                while await self._stdout.read(1 << 16):  # asyncio sees no exit while output is unread
                    pass
                await self._process.wait()
                await asyncio.wait([self._draining])

    def _kill(self) -> None:
        if not self._killed:
            self._killed = True
            self._stdin.close()
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
