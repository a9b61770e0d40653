"""Stopping a command's event loop so that its child processes are ended first."""

import asyncio
import signal
from collections.abc import Awaitable
from typing import TypeVar

import typer

Result = TypeVar("Result")


def run_until_stopped(work: Awaitable[Result]) -> Result:
    """Run the work as `asyncio.run` does, and return its result.

    SIGINT, SIGTERM or SIGHUP cancels it, and raises typer.Exit with 128 plus the signal's number.
    """
    received: list[int] = []

    async def main() -> Result:
        task = asyncio.ensure_future(work)

        def stop(number: int) -> None:
            received.append(number)
            task.cancel()

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:  # as nohup leaves SIGHUP
                asyncio.get_running_loop().add_signal_handler(number, stop, number)
        return await task

    try:
        return asyncio.run(main())
    except asyncio.CancelledError:
        raise typer.Exit(128 + received[0]) from None
